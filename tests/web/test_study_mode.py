"""A whole session in Chromium, through to the table."""

import json
from statistics import fmean

import pytest
from playwright.sync_api import expect

from processes import onlevel

METHODS = ["baseline", "detailed", "fudge", "overgenerate"]
WITHOUT_REPLIES = """() => {
  const page = document.documentElement.cloneNode(true);
  for (const word of page.querySelectorAll(".word")) word.parentElement?.replaceChildren();
  return page.outerHTML;
}"""


def begin(page, participant):
    page.get_by_label("Participant").fill(participant)
    page.get_by_role("combobox").select_option("A2")
    page.get_by_role("button", name="Begin").click()


def test_a_session_becomes_the_table(page):
    requested, shares = [], []
    page.on("request", lambda r: "chat/" in r.url and requested.append(r.post_data_json["method"]))
    page.goto("/study")
    begin(page, "p1")
    for tutor in range(4):
        expect(page.locator(".topics button")).to_have_count(3)
        page.locator(".topics button").first.click()
        shares.append([])
        for number in range(6):
            if number:
                page.keyboard.type("ok\n")
            expect(page.locator(".verdict")).to_have_count(number + 1)
            expect(page.get_by_label("Send", exact=True)).to_be_disabled()
            words = page.locator(".round").last.locator(".word")
            puzzled = number < tutor
            if puzzled:
                words.first.press("Enter")
            shares[-1].append(100 * puzzled / words.count())
            page.get_by_role("button", name="No" if puzzled else "Yes", exact=True).last.click()
        # The model writes random words, which may by chance be a method's name.
        markup = page.evaluate(WITHOUT_REPLIES)
        assert "Continue" in markup
        assert not any(method in markup for method in METHODS)
        page.reload()
        for scale in page.get_by_role("group").all():
            scale.get_by_label(str(tutor + 2), exact=True).check()
        page.locator("button", has_text="Continue").click()
    with page.expect_download() as download:
        page.locator("button", has_text="Export").click()

    order = requested[::6]
    assert sorted(order) == METHODS
    assert requested == [method for method in order for _ in range(6)]
    rows = json.loads(onlevel("eval", "study", download.value.path(), "--json").stdout)["methods"]
    for tutor, method in enumerate(order):
        ratings = ["understandable", "effortful", "comfortable", "natural", "again"]
        rates = {"not_understood_percent": 100 * tutor / 6, "tmr_percent": fmean(shares[tutor])}
        expected = {"rounds": 6, **rates, **dict.fromkeys(ratings, tutor + 2)}
        assert rows[method] == pytest.approx(expected)


def test_orders_differ_sessions_are_kept_and_a_selection_marks_a_span(page):
    page.goto("/study")
    for number in range(8):
        begin(page, f"p{number}")
        page.locator("button", has_text="Sessions").click()
    sessions = json.loads(page.evaluate("localStorage['onlevel.study']"))["sessions"]
    assert len({str(session["conversations"]) for session in sessions}) > 1
    page.locator("button", has_text="Open").nth(7).click()
    page.locator(".topics button").first.click()
    words = page.locator(".word")
    words.nth(0).drag_to(words.nth(1), steps=3)
    expect(page.locator(".word.marked")).to_have_text(words.all_text_contents()[:2])
