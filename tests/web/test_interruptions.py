"""Whatever interrupts a conversation, no text is lost and the learner can go on."""

import signal
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from onlevel import Client
from processes import serving
from web.visitor import (
    CHAT,
    answer_with,
    hold,
    next_reply_is,
    open_with,
    piece,
    press,
    refuse,
    say,
    send,
    stored,
)


def allow_tokens(page, count):
    def limit(route):
        route.fallback(post_data=route.request.post_data_json | {"max_tokens": count})

    page.unroute(CHAT)
    page.route(CHAT, limit)


def contents(request):
    return [turn["content"] for turn in request["messages"]]


def rounds_of(*messages):
    reply = {"text": "Yes.", "words": [], "basis": "false"}
    rounds = [
        {"seed": seed, "level": "A1", "message": message, "fudge": reply}
        for seed, message in enumerate(messages)
    ]
    book = {"level": "A1", "rounds": rounds, "marks": [], "decks": [], "decksOnly": False}
    return {"version": 2, "en": book}


def test_a_reply_outlives_a_reload_a_hang_a_kill_and_a_shutdown(browser, tiny_server):
    @contextmanager
    def front(port):
        variables = {"ONLEVEL_HTTP_PORT": port}
        addresses = "--llm-address", tiny_server.address
        with serving("orchestrator", *addresses, **variables) as server:
            yield server.process, server.ready["http"]

    def go_on(label):
        """Waits until the reply has grown, and returns what is on screen."""
        before = "".join(page.locator(".passage").all_text_contents())
        press(page, label)
        expect(page.locator(".passage")).not_to_have_text(before)
        text = page.locator(".passage").text_content()
        assert text.startswith(before)
        return text

    def assert_kept(text, note):
        expect(page.locator("footer .note")).to_contain_text(note)
        assert page.locator(".passage").text_content().startswith(text)

    with browser.new_page() as page:
        allow_tokens(page, 3000)
        with front("0") as (process, address):
            page.goto(f"http://{address}")
            text = go_on("Music")
            page.get_by_label("Message", exact=True).fill("half a thou")
            page.reload()
            assert_kept(text, "broke off")
            expect(page.get_by_label("Message", exact=True)).to_have_value("half a thou")

            text = go_on("Continue")
            process.send_signal(signal.SIGSTOP)
            press(page, "Stop")
            assert_kept(text, "stopped")
            process.send_signal(signal.SIGCONT)

            text = go_on("Continue")
        assert_kept(text, "broke off")
        expect(page.get_by_role("alert")).to_have_text("The server can't be reached.")

        [asked] = stored(page)["en"]["rounds"]
        tokens = len(asked["fudge"]["tokens"]) + 40
        allow_tokens(page, tokens)
        with front(address.rpartition(":")[2]) as (process, _):
            text = go_on("Continue")
            process.terminate()
            assert_kept(text, "length limit")
        with Client(tiny_server.address) as client:
            whole = client.generate(asked["message"], "A1", seed=asked["seed"], max_tokens=tokens)
        assert page.locator(".passage").text_content() == whole.text


def test_a_reply_cut_by_the_token_limit_says_so_and_goes_on(page):
    page.goto("/")
    say(page, "Hello")
    expect(page.locator(".note")).to_have_text("This reply reached its length limit.")
    start = page.locator(".passage").text_content()
    next_reply_is(page, " The end.")
    with page.expect_request(CHAT) as sent:
        press(page, "Continue")
    request = sent.value.post_data_json
    assert request["resume"]["text"] == start
    assert request["max_tokens"] == len(request["resume"]["token_ids"]) + 256
    expect(page.locator(".share")).to_be_visible()
    expect(page.locator(".note")).to_have_count(0)
    assert page.locator(".passage").text_content() == f"{start} The end."


def test_messages_that_got_no_reply_reach_the_tutor_with_the_next(page):
    page.goto("/")
    page.route(CHAT, lambda route: route.abort(), times=1)
    send(page, "One")
    expect(page.get_by_role("alert")).to_be_visible()
    hold(page, CHAT)
    send(page, "Two")
    press(page, "Stop")
    answer_with(page, CHAT, piece("Half a"), {"error": {"code": "unavailable"}})
    say(page, "Three")
    assert contents(say(page, "Four")) == ["One", "Two", "Three", "Half a", "Four"]
    expect(page.locator("article")).to_have_count(2)


def test_a_new_chat_during_a_reply_can_be_undone(page):
    allow_tokens(page, 3000)
    page.goto("/")
    press(page, "Food")
    expect(page.locator(".writing")).not_to_be_empty()
    text = page.locator(".writing").text_content()
    press(page, "New chat")
    press(page, "Undo")
    assert page.locator(".passage").text_content().startswith(text)


def test_a_slow_start_and_a_failure_are_put_in_a_learners_words(page):
    page.clock.install()
    page.goto("/")
    states = {"en": "downloading", "ja": "ready"}
    page.route("**/v1/info", lambda route: route.fulfill(json={"model_states": states}))
    held = hold(page, CHAT)
    send(page, "Hello")
    for states["en"], wording in [("downloading", "being downloaded"), ("loading", "starting")]:
        page.clock.fast_forward(2000)
        expect(page.locator(".note")).to_contain_text(wording)
    error = {"code": "failed_precondition", "message": "set HF_TOKEN"}
    held[0].fulfill(status=400, json={"error": error})
    expect(page.get_by_role("alert")).to_contain_text("The tutor could not start")
    assert "HF_TOKEN" not in page.locator("main").inner_text()
    page.get_by_text("For whoever runs the server").click()
    assert "HF_TOKEN" in page.locator("main").inner_text()


def test_a_conversation_longer_than_the_context_goes_on_and_shows_its_start(page):
    open_with(page, rounds_of(*["I like my cat. " * 10] * 130))
    press(page, "Show earlier messages")
    expect(page.locator(".message")).to_have_count(130)
    assert len(say(page, "And you?")["messages"]) == 261


@pytest.mark.parametrize(("count", "length"), [(520, 2), (60, 4000)])
def test_a_request_keeps_to_the_limits_and_its_start_stays_put(page, count, length):
    open_with(page, rounds_of(*(f"{n}".ljust(length, "a") for n in range(count))))
    requests = []
    for message in ("One", "Two"):
        refuse(page, CHAT, 503, code="unavailable")
        requests.append(send(page, message))
        expect(page.locator(".error p")).to_be_visible()
    first, second = map(contents, requests)
    assert second == [*first, "Two"] and requests[0]["messages"][0]["role"] == "user"
    assert len(second) <= 1000 and sum(map(len, second)) <= 200_000
    assert len(second) > 750 or sum(map(len, second)) > 140_000


def test_a_message_that_is_too_long_blocks_nothing_and_can_be_edited(page):
    open_with(page, rounds_of("Hello"))
    essay = "I like my cat. " * 900 + "Do you?"
    send(page, essay)
    expect(page.get_by_role("alert")).to_contain_text("too long")
    page.reload()
    assert contents(say(page, "Sorry")) == ["Hello", "Yes.", "Sorry"]
    press(page, "Edit")
    expect(page.get_by_label("Message", exact=True)).to_have_value(essay)
    expect(page.locator(".message")).to_have_text(["Hello", "Sorry"])


def test_the_tap_that_closes_settings_presses_nothing_else(page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("/")
    next_reply_is(page, "We eat good food every day and we like it a lot. " * 4)
    say(page, "Hello")
    rightmost = max(page.locator(".word").all(), key=lambda word: word.bounding_box()["x"])
    for beneath in (page.locator("#clear"), rightmost):
        box = beneath.bounding_box()
        for point in (page.touchscreen.tap, page.mouse.click):
            press(page, "Settings")
            point(box["x"] + box["width"] - 3, box["y"] + box["height"] / 2)
            expect(page.locator("aside")).to_be_hidden()
    book = stored(page)["en"]
    assert (len(book["rounds"]), book["marks"]) == (1, [])
