"""What the first release's pages stored opens whole. The file was saved by those pages."""

import json
from pathlib import Path

from playwright.sync_api import expect

from web.visitor import exported, open_with, press, send, stored

SAVED = json.loads(Path(__file__).with_name("storage-version-1.json").read_text())


def test_a_conversation_from_version_1(page):
    open_with(page, SAVED["onlevel.chat"])
    assert "cat\tunknown\tfeline" in exported(page, "Anki cards").read_text()
    assert stored(page)["version"] == 2
    page.reload()
    for label in ("English", "B1", "Compare", "Read aloud", "Only these words"):
        expect(page.get_by_label(label)).to_be_checked()
    expect(page.locator(".message")).to_have_text(["Hello", "Are you there?"])
    expect(page.locator(".passage")).to_have_text(["Cats like the glacier.", "Felines do."])
    expect(page.locator(".word.marked")).to_have_text(["Cats"])
    expect(page.locator("#decks b")).to_have_text(["mine.txt"])
    request = send(page, "Good")
    turns = [turn["content"] for turn in request["messages"]]
    assert turns == ["Hello", "Cats like the glacier.", "Are you there?", "Good"]
    words = {"known": ["barn", "anchor", "glacier"], "unknown": ["cat"], "replaces_level": True}
    assert request["vocabulary"] == words

    page.get_by_label("日本語").check()
    expect(page.get_by_label("N4")).to_be_checked()
    expect(page.locator(".passage")).to_have_text(["趣味に没頭した。"])
    expect(page.locator("li.marked").last).to_contain_text("ぼっとう")


def test_a_study_session_from_version_1(page):
    open_with(page, SAVED["onlevel.study"], "onlevel.study", "/study")
    expect(page.locator("#progress")).to_have_text("Tutor 1 of 4 · Round 2 of 6")
    expect(page.locator(".word.marked")).to_have_text(["sleep"])
    press(page, "Sessions")
    export = json.loads(exported(page, "Export").read_text())
    assert export.pop("exported") and [export] == SAVED["onlevel.study"]["sessions"]
