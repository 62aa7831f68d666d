"""Study mode under reloads, second tabs, stray clicks and a server that fails."""

import json

from playwright.sync_api import expect

from onlevel_eval.study import read_sessions
from web.visitor import CHAT, exported, hold, open_with, piece, press, refuse, send, stored

KEY = "onlevel.study"
TEXT = "Cats like warm milk"
SPANS = [{"start": start, "end": start + 4} for start in (0, 5, 10, 15)]
REPLY = "".join(
    f"data: {json.dumps(event)}\n\n"
    for event in (piece(TEXT), {"onlevel": {"text": TEXT, "seed": "1", "words": SPANS}})
)


def session(name, rounds=1):
    done = {"message": "Hi", "text": TEXT, "words": SPANS, "marked": [], "understood": True}
    talks = [
        {"method": "fudge", "topic": "Food", "rounds": [done] * rounds},
        {"method": "baseline", "topic": None, "rounds": []},
    ]
    identity = {"format": "onlevel-study", "version": 1, "id": name, "participant": name}
    return identity | {"level": "A2", "topics": ["Food", "Music"], "conversations": talks}


def open_study(page, *sessions, is_open=True):
    state = {"version": 1, "open": sessions[0]["id"] if is_open else None, "sessions": sessions}
    open_with(page, state, KEY, "/study")


def rounds(page):
    return stored(page, KEY)["sessions"][0]["conversations"][0]["rounds"]


def test_a_message_survives_a_reload_and_can_be_stopped_and_edited(page):
    open_study(page, session("ann"))
    hold(page, CHAT)
    send(page, "I like tea")
    page.reload()
    expect(page.locator(".message").last).to_have_text("I like tea")
    hold(page, CHAT)
    press(page, "Try again")
    press(page, "Stop")
    refuse(page, CHAT, 400, code="context_length_exceeded")
    press(page, "Try again")
    expect(page.get_by_role("alert")).to_contain_text("too long")
    press(page, "Edit")
    expect(page.get_by_label("Message", exact=True)).to_have_value("I like tea")
    send(page, "Tea")
    expect(page.locator(".verdict")).to_have_count(2)
    assert [each["message"] for each in rounds(page)] == ["Hi", "Tea"]


def test_ratings_survive_corrections_and_a_reload_and_the_later_export_counts(page):
    open_study(page, session("ann", 6))
    scales = page.get_by_role("group").all()
    for scale in scales[:3]:
        scale.get_by_label("7", exact=True).check()
    page.locator(".word").first.click()
    page.get_by_role("button", name="No", exact=True).first.click()
    expect(page.locator(":checked")).to_have_count(3)
    page.reload()
    expect(page.locator(":checked")).to_have_count(3)

    exports = []
    for _ in range(2):
        page.locator(".word").nth(1).click()
        press(page, "Sessions")
        exports.append(exported(page, "Export"))
        press(page, "Open")
    assert "unfinished" not in json.loads(exports[0].read_text())
    exports[0].touch()
    [counted] = read_sessions(exports[::-1])
    assert counted.conversations[0].rounds[0].tmr == 0.25


def test_a_double_click_deletes_one_session_and_each_deletion_can_be_undone(page):
    open_study(page, *map(session, ["ann", "bo", "cy"]), is_open=False)
    page.get_by_label("Participant").fill("di")
    names = page.locator(".sessions b")
    page.get_by_label("Delete the session of ann").dblclick()
    expect(names).to_have_text(["bo", "cy"])
    page.get_by_label("Delete the session of cy").click()
    press(page, "Undo")
    press(page, "Undo")
    expect(names).to_have_text(["ann", "bo", "cy"])
    expect(page.get_by_label("Participant")).to_have_value("di")


def test_a_reply_does_not_take_the_keys(page):
    open_study(page, session("ann"))
    held = hold(page, CHAT)
    send(page, "Hello")
    page.keyboard.type("and I ")
    held[0].fulfill(body=REPLY)
    expect(page.locator(".verdict")).to_have_count(2)
    page.keyboard.type("go on typing\n")
    expect(page.get_by_label("Message", exact=True)).to_have_value("and I go on typing")
    assert [each["marked"] for each in rounds(page)] == [[], []]


def test_a_drag_marks_its_words_wherever_it_begins_and_ends(page):
    # Each point is a word's number, a share of its width, and pixels to the right and down.
    drags = [
        ((1, 0, 1, 0), (1, 1, -1, 0), ["like"]),
        ((1, 0, -1, 0), (2, 1, 1, 0), ["like", "warm"]),
        ((0, 0, -8, 0), (1, 0, 0, 0), ["Cats"]),
        ((2, 0.5, 0, 0), (3, 1, 0, 200), ["warm", "milk"]),
        ((1, 0.5, 0, 0), (0, 0, -200, 0), ["Cats", "like"]),
    ]
    page.set_viewport_size({"width": 1280, "height": 1400})
    open_study(page, session("ann", len(drags)))
    for place, (*points, _) in zip(page.locator(".round").all(), drags, strict=True):
        for (number, share, right, down), act in zip(points, ["down", "up"], strict=True):
            box = place.locator(".word").nth(number).bounding_box()
            x, y = box["x"] + share * box["width"] + right, box["y"] + box["height"] / 2 + down
            page.mouse.move(x, y, steps=3)
            getattr(page.mouse, act)()
    marked = [[TEXT[s["start"] : s["end"]] for s in each["marked"]] for each in rounds(page)]
    assert marked == [words for *_, words in drags]


def test_nothing_of_one_participant_is_shown_to_the_next(page):
    open_study(page, session("ann"), session("bo"), session("zelda"))
    box = page.get_by_label("Message", exact=True)
    box.fill("my secret")
    press(page, "Sessions")
    page.get_by_label("Delete the session of zelda").click()
    assert "zelda" not in page.content()
    page.get_by_role("button", name="Open").nth(1).click()
    expect(box).to_have_value("")
    expect(page.locator("#notice")).to_be_hidden()
    press(page, "Sessions")
    page.get_by_role("button", name="Open").first.click()
    expect(box).to_have_value("my secret")


def test_a_second_tab_adds_no_round_and_leaves_the_first_in_its_session(page):
    open_study(page, session("ann", 5))
    other = page.context.new_page()
    other.goto("/study")
    held, held_too = hold(page, CHAT), hold(other, CHAT)
    send(page, "Last one")
    press(other, "Try again")
    expect(other.locator(".writing")).to_be_visible()
    held[0].fulfill(body=REPLY)
    expect(other.locator(".verdict")).to_have_count(6)
    with other.expect_event("requestfinished"):
        held_too[0].fulfill(body=REPLY)
    press(other, "Sessions")
    page.reload()
    # The form slides under the pointer, and the second click must not rate the tutor.
    page.get_by_role("button", name="Yes", exact=True).last.dblclick()
    expect(page.locator("#progress")).to_contain_text("Ratings")
    assert len(rounds(page)) == 6 and page.locator(":checked").count() == 0


def test_each_screen_opens_at_its_top_and_a_stored_seventh_round_can_be_rated(page):
    page.set_viewport_size({"width": 390, "height": 500})
    open_study(page, session("ann", 7), *(session(f"p{n}") for n in range(20)))
    expect(page.get_by_text("How was this tutor?")).to_be_in_viewport()
    press(page, "Sessions")
    expect(page.get_by_text("Compare four tutors")).to_be_in_viewport()
    page.get_by_role("button", name="Open").first.click()
    for scale in page.get_by_role("group").all():
        scale.get_by_label("3", exact=True).check()
    press(page, "Continue")
    expect(page.get_by_text("Choose a topic")).to_be_in_viewport()
