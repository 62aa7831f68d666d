"""The conversation page in Chromium, against a real server."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from onlevel import Client
from onlevel_importers import read_word_list
from onlevel_meter.levels import Language
from processes import serving, wait_until
from web.visitor import CHAT, exported, load_deck, next_reply_is, press, refuse, say

DECK = Path(__file__).parents[1] / "importers" / "exports" / "current.apkg"
MARKUP = '<img src=x onerror="document.title=1"><b>hi</b>'


def test_a_topic_a_comparison_and_a_reload(page, tiny_server):
    page.goto("/")
    page.get_by_label("B1").check()
    with page.expect_request(CHAT) as sent:
        page.locator("button", has_text="Food").click()
    page.get_by_label("Compare with").check()
    expect(page.locator(".share")).to_have_count(2)
    request = sent.value.post_data_json
    with Client(tiny_server.address) as client:
        options = {"seed": request["seed"], "max_tokens": 12}
        replies = [
            client.generate(request["messages"], "B1", method=method, **options).text
            for method in ("fudge", "baseline")
        ]
    assert page.locator(".passage").all_text_contents() == replies
    page.reload()
    assert page.locator(".passage").all_text_contents() == replies
    assert say(page, "More")["messages"][1] == {"role": "assistant", "content": replies[0]}
    page.get_by_role("button", name="New chat").click()
    expect(page.locator(".round")).to_have_count(0)
    page.locator("button", has_text="Undo").click()
    expect(page.locator(".round")).to_have_count(2)


def test_a_reply_streams_and_can_be_stopped(page, tiny_server):
    def lengthen(route):
        route.fallback(post_data=route.request.post_data_json | {"max_tokens": 4000})

    page.route(CHAT, lengthen)
    page.goto("/")
    page.locator("button", has_text="Music").click()
    expect(page.locator(".writing")).not_to_be_empty()
    page.get_by_label("Stop", exact=True).click()
    expect(page.locator(".share")).to_be_visible()
    expect(page.locator(".note")).to_have_text("You stopped this reply.")
    with Client(tiny_server.address) as client:
        wait_until(lambda: client.info().open_replies == 0, timeout=5)


def test_marks_by_keyboard_reach_later_replies_other_tabs_and_exports(page):
    page.goto("/")
    other_tab = page.context.new_page()
    other_tab.goto("/")
    next_reply_is(page, "😀 Cats sleep peacefully.", "A1")
    say(page, "Hello")
    expect(page.locator(".word.hard")).to_have_text(["peacefully"])
    page.locator(".word").first.focus()
    for key in ["Enter", "ArrowRight", "Space", "Space"]:
        page.keyboard.press(key)
    expect(page.locator(".word.marked")).to_have_text(["Cats"])
    expect(other_tab.locator(".word.marked")).to_have_text(["Cats"])
    page.get_by_label("I know peaceful").click()
    expect(page.locator(".word.hard")).to_have_count(0)

    page.reload()
    sent = say(page, "Go on")["vocabulary"]
    assert sent["unknown"] == ["cat"] and len(sent["known"]) == 1
    assert set(say(page, "And on")["vocabulary"]) == {"id", "replaces_level"}
    words = read_word_list(exported(page, "Export list"), Language.ENGLISH)
    assert (words.known, words.unknown) == (tuple(sent["known"]), ("cat",))

    refuse(page, CHAT, 404, code="not_found")
    with page.expect_request(lambda request: '"unknown":["cat"]' in (request.post_data or "")):
        say(page, "After a restart")


def test_japanese_has_furigana_glosses_and_cards(page):
    page.goto("/")
    page.get_by_label("日本語").check()
    text = (
        "母が来て、お茶を飲みました。父は来ない。何を申し込んだ。素晴らしかった。趣味に没頭した。"
    )
    next_reply_is(page, text, "N5")
    say(page, "こんにちは")
    assert " ".join(page.locator("ruby").all_text_contents()) == (
        "母はは 来き 茶ちゃ 飲の 父ちち 来こ 何なに 申もう 込こ 素晴すば 趣味しゅみ 没頭ぼっとう"
    )
    expect(page.locator("li.hard", has_text="趣味")).to_contain_text("hobby")
    page.get_by_label("Furigana").uncheck()
    expect(page.locator(".passage")).to_have_text(text)
    page.locator(".word", has_text="趣味").click()
    cards = exported(page, "Anki cards")
    assert cards.read_text().endswith("趣味\tunknown\tしゅみ · hobby\n")
    assert read_word_list(cards, Language.JAPANESE).unknown == ("趣味",)


def test_a_long_list_of_hard_words_is_folded(page):
    page.goto("/")
    text = "magma, mixture, mineral, mantle, boundary, liquid, dense, pressure, fissure, crust"
    next_reply_is(page, text, "A1")
    say(page, "Hello")
    page.get_by_role("button", name="2 more").click()
    page.keyboard.press("Enter")
    expect(page.locator("li.hard:visible")).to_have_count(9)
    expect(page.get_by_label("I know crust")).to_be_focused()


def test_a_deck_is_used_and_a_bad_file_explained(page):
    page.goto("/")
    page.get_by_label("日本語").check()
    page.locator("#deck-file").set_input_files(DECK)
    words = read_word_list(DECK, Language.JAPANESE)
    expect(page.locator("#decks p")).to_have_text(words.summary())
    page.get_by_label("Only these words").check()
    broken = {"name": "x.apkg", "mimeType": "application/zip", "buffer": b"PK\x03\x04"}
    page.locator("#deck-file").set_input_files(broken)
    expect(page.locator("#deck-status")).to_contain_text("x.apkg: ")
    page.reload()
    sent = say(page, "こんにちは")["vocabulary"]
    assert sent == {"known": [*words.known], "unknown": [], "replaces_level": True}


def test_markup_stays_text(page):
    page.goto("/")
    load_deck(page, MARKUP, "cat\ndog\n")
    next_reply_is(page, MARKUP, "A1")
    say(page, MARKUP)
    for selector in ("#decks b", ".message", ".passage"):
        expect(page.locator(selector)).to_have_text(MARKUP)
    assert (page.locator("img").count(), page.title()) == (0, "onlevel")


def test_enter_does_not_send_while_composing(page):
    page.goto("/")
    page.get_by_label("Message", exact=True).focus()
    devtools = page.context.new_cdp_session(page)
    composition = {"text": "ねこ", "selectionStart": 2, "selectionEnd": 2}
    devtools.send("Input.imeSetComposition", composition)
    enter = {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 13}
    devtools.send("Input.dispatchKeyEvent", enter)
    devtools.send("Input.insertText", {"text": "猫"})
    expect(page.get_by_label("Message", exact=True)).to_have_value("猫")
    page.keyboard.press("Enter")
    expect(page.locator(".message")).to_have_text(["猫"])


def test_dictation_and_reading_aloud(page):
    # Headless Chromium has neither a microphone nor voices.
    page.add_init_script("""
        window.SpeechRecognition = class {
          constructor() { window.dictation = this; }
          start() { this.onresult({ results: [[{ transcript: this.lang }]] }); }
          abort() { this.onend(); }
        };
        speechSynthesis.speak = ({ text, lang }) => (window.said = [text, lang]);
    """)
    page.goto("/")
    page.get_by_label("Read aloud").check()
    page.get_by_label("Speak", exact=True).click()
    expect(page.get_by_label("Message", exact=True)).to_have_value("en-US")
    say(page, "Hello")
    assert page.evaluate("said") == [page.locator(".passage").text_content(), "en-US"]
    page.evaluate("dictation.onerror({ error: 'not-allowed' })")
    expect(page.locator("#notice")).to_contain_text("may not use the microphone")


def test_a_failed_reply_can_be_tried_again_on_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 640})
    page.route(CHAT, lambda route: route.abort(), times=1)
    page.goto("/")
    page.get_by_role("button", name="Settings", exact=True).click()
    page.get_by_label("A2").check()
    page.keyboard.press("Escape")
    page.locator("button", has_text="Travel").click()
    expect(page.get_by_role("alert")).to_have_text("The server can't be reached.")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".share")).to_be_visible()
    assert page.evaluate("log.scrollWidth <= 360 && document.body.scrollWidth <= 360")


@pytest.mark.parametrize("saved", ['{"version": 3}', "damaged"])
def test_data_that_it_can_not_read_is_left_alone(page, saved):
    page.goto("/")
    page.evaluate("saved => localStorage['onlevel.chat'] = saved", saved)
    page.reload()
    page.get_by_label("B2").check()
    expect(page.locator("#notice")).to_contain_text("nothing new will be saved")
    assert page.evaluate("localStorage['onlevel.chat']") == saved


def test_a_key_is_asked_for_and_never_stored(browser, tiny_server):
    arguments = "orchestrator", "--llm-address", tiny_server.address
    with serving(*arguments, ONLEVEL_API_KEY="sesame") as server, browser.new_page() as page:
        page.goto(f"http://{server.ready['http']}")
        load_deck(page, "mine.txt", "cat\ndog\n")
        page.get_by_label("API key").fill("ひみつ")
        page.keyboard.press("Enter")
        page.keyboard.press("Escape")
        expect(page.locator("#deck-status")).to_have_text("This server needs a key.")
        press(page, "Food")
        press(page, "Cancel")
        expect(page.get_by_role("alert")).to_have_text("This server needs a key.")
        load_deck(page, "mine.txt", "cat\ndog\n")
        for title, key in [("needs a key", "wrong"), ("not accepted", " sesame ")]:
            expect(page.get_by_role("dialog")).to_contain_text(title)
            page.get_by_label("API key").fill(key)
            page.keyboard.press("Enter")
        expect(page.locator("#decks p")).to_contain_text("Read 2 ")
        assert "sesame" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")


def test_a_page_from_another_origin_is_refused(browser, tiny_server):
    address = tiny_server.ready["http"]
    with browser.new_page() as foreign:
        # The same server under another name is another origin.
        foreign.goto(f"http://{address.replace('127.0.0.1', 'localhost')}/health")
        post = "url => fetch(url, {method: 'POST', mode: 'no-cors', body: '{}'}).then(() => {})"
        foreign.evaluate(post, f"http://{address}/v1/chat/completions")
    assert tiny_server.log("call")[-1]["code"] == "PERMISSION_DENIED"
