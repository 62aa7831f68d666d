"""What a visitor does on the conversation page, and replies to give them."""

import json

from playwright.sync_api import expect

CHAT = "**/v1/chat/completions"


def send(page, message):
    """Sends a message, and returns the request."""
    page.get_by_label("Message", exact=True).fill(message)
    with page.expect_request(CHAT) as sent:
        page.keyboard.press("Enter")
    return sent.value.post_data_json


def say(page, message):
    """Sends a message, waits for its reply, and returns the request."""
    before = page.locator(".fudge .share").count()
    request = send(page, message)
    expect(page.locator(".fudge .share")).to_have_count(before + 1)
    return request


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click()


def exported(page, label):
    with page.expect_download() as download:
        press(page, label)
    return download.value.path()


def load_deck(page, name, text):
    deck = {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
    page.locator("#deck-file").set_input_files(deck)


def stored(page, key="onlevel.chat"):
    return json.loads(page.evaluate("key => localStorage[key]", key))


def open_with(page, state, key="onlevel.chat", path="/"):
    """Opens the page in a browser that has this in its storage."""
    page.goto("/health")
    page.evaluate("([key, text]) => localStorage[key] = text", [key, json.dumps(state)])
    page.goto(path)


def answer_with(page, path, *events):
    body = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    page.route(path, lambda route: route.fulfill(body=body), times=1)


def piece(text):
    return {"choices": [{"delta": {"content": text}}], "token_ids": []}


def next_reply_is(page, text, level="A1", message="", **fields):
    """For tests in which the words matter. The real meter still judges them."""
    body = {"text": text, "level": level, "messages": [{"role": "user", "content": message}]}
    words = page.request.post("v1/score", data=body).json()["words"]
    report = {"text": text, "words": words, "hard_words": [], "hard_grammar": []}
    answer_with(page, CHAT, piece(text), {"onlevel": report | fields})


def hold(page, path):
    """Leaves the next request unanswered. Returns a list that its route is added to."""
    held = []
    page.route(path, lambda route: held.append(route), times=1)
    return held


def refuse(page, path, status, **error):
    page.route(path, lambda route: route.fulfill(status=status, json={"error": error}), times=1)
