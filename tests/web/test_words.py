"""A learner's marks and decks, and what the page teaches with them."""

from itertools import product

from playwright.sync_api import expect

from web.visitor import (
    answer_with,
    exported,
    load_deck,
    next_reply_is,
    press,
    refuse,
    say,
    stored,
)

REWRITE = "**/v1/rewrite"


def word(page, spelling):
    return page.locator(".word", has_text=spelling).first


def cards(page):
    rows = exported(page, "Anki cards").read_text().splitlines()
    return {row.split("\t")[0]: row.split("\t")[2] for row in rows if not row.startswith("#")}


def test_decks_add_up_recolour_old_replies_and_come_back(page):
    page.goto("/")
    for text in ("The glacier is big.", "The harvest is good."):
        next_reply_is(page, text)
        say(page, "Hello")
    hard = page.locator(".word.hard")
    expect(hard).to_have_text(["glacier", "harvest"])
    load_deck(page, "ice.txt", "glacier\n")
    expect(hard).to_have_text(["harvest"])
    load_deck(page, "farm.txt", "harvest\n")
    expect(hard).to_have_count(0)
    assert say(page, "More")["vocabulary"]["replaces_level"] is False
    assert "glacier" in exported(page, "Export list").read_text()

    page.get_by_label("Remove the deck ice.txt").dblclick()
    expect(page.locator("#decks b")).to_have_text(["farm.txt"])
    expect(hard.first).to_have_text("glacier")
    load_deck(page, "farm.txt", "barn\n")
    expect(page.locator("#notice")).to_contain_text("Replaced farm.txt")
    expect(hard.nth(1)).to_have_text("harvest")
    press(page, "Undo")
    press(page, "Undo")
    assert [deck["known"] for deck in stored(page)["en"]["decks"]] == [["harvest"], ["glacier"]]


def test_a_full_storage_keeps_the_text_and_refuses_a_deck(page):
    page.goto("/")
    text = "The glacier is big. " * 10
    next_reply_is(page, text)
    say(page, "Hello")
    page.wait_for_function("() => localStorage['onlevel.chat'].includes('basis')")
    page.evaluate("""() => {
      localStorage.filler = "";
      for (let size = 1 << 23; size > 100; size >>= 1) {
        try { localStorage.filler += "x".repeat(size); } catch {}
      }
    }""")
    words = map("".join, product("bcdfgklmnp", "aeiou", "bdgmnprst", ["ing", "er"]))
    load_deck(page, "big.txt", "\n".join(words))
    expect(page.locator("#notice")).to_contain_text("no room for big.txt")
    next_reply_is(page, text)
    say(page, "Again")
    page.wait_for_function("() => localStorage['onlevel.chat'].split('big. \"').length == 3")
    page.reload()
    expect(page.locator(".word.hard")).to_have_count(20)
    assert stored(page)["en"]["decks"] == []


def test_the_learner_is_asked_how_to_read_an_unclear_file(page):
    page.goto("/")
    load_deck(page, "pairs.csv", "abate,wane\nwary,cautious\nlucid,clear\n")
    page.locator("#deck-status").get_by_label("cautious").check()
    assert "--" not in page.locator("#deck-status").inner_text()
    press(page, "Load")
    expect(page.locator("#decks b")).to_have_text(["pairs.csv"])
    assert stored(page)["en"]["decks"][0]["known"] == ["wane", "cautious", "clear"]

    load_deck(page, "states.csv", "word,status\nabate,solid\nwary,shaky\nlucid,firm\n")
    for status in ("solid", "firm"):
        page.get_by_role("checkbox", name=status).check()
    press(page, "Load")
    expect(page.locator("#decks li")).to_have_count(2)
    assert stored(page)["en"]["decks"][1]["known"] == ["abate", "lucid"]

    load_deck(page, "pets.csv", "猫,ねこ,cat\n犬,いぬ,dog\n")
    press(page, "Load it for 日本語")
    expect(page.locator("#decks b")).to_have_text(["pets.csv"])
    assert stored(page)["ja"]["decks"][0]["known"] == ["猫", "犬"]


def test_each_language_keeps_its_level_and_its_draft(page):
    page.goto("/")
    box = page.get_by_label("Message", exact=True)
    for language, level in [("English", "B2"), ("日本語", "N3")]:
        page.get_by_label(language).check()
        expect(box).to_have_value("")
        page.get_by_label(level).check()
        box.fill(f"at {level}")
    page.reload()
    for language, level in [("English", "B2"), ("日本語", "N3")]:
        page.get_by_label(language).check()
        expect(page.get_by_label(level)).to_be_checked()
        expect(box).to_have_value(f"at {level}")


def test_a_word_that_was_asked_about_is_taught_at_one_tap(page):
    page.goto("/")
    question = "What does photosynthesis mean?"
    next_reply_is(page, "Photosynthesis is how the cat gets food.", message=question)
    say(page, question)
    expect(page.locator(".word.hard")).to_have_text(["Photosynthesis"])
    word(page, "Photosynthesis").tap()
    meaning = page.locator(".meaning")
    expect(meaning).to_contain_text("radiant energy")
    box, place = meaning.bounding_box(), word(page, "Photosynthesis").bounding_box()
    assert 0 <= place["y"] - box["y"] - box["height"] < 10

    word(page, "cat").tap()
    expect(meaning).to_contain_text("feline")
    page.get_by_role("button", name="the", exact=True).tap()
    page.keyboard.press("Escape")
    expect(meaning).to_have_count(0)
    backs = cards(page)
    assert "radiant energy" in backs["photosynthesis"] and "feline" in backs["cat"] and backs["the"]

    word(page, "cat").tap()
    expect(page.locator(".word.marked")).to_have_count(3)
    press(page, "Unmark")
    expect(page.locator(".word.marked")).to_have_count(2)


def test_two_taps_on_a_known_word_leave_it_known(page):
    page.goto("/")
    next_reply_is(page, "The glacier and the harvest.")
    say(page, "Hello")
    page.get_by_label("I know glacier").dblclick()
    word(page, "glacier").click()
    expect(page.locator(".word.marked")).to_have_text(["glacier"])
    word(page, "glacier").click()
    expect(page.locator("#marks .known b")).to_have_text(["glacier"])
    expect(page.locator(".word.hard")).to_have_text(["harvest"])


def test_hard_grammar_is_named_and_the_models_meanings_are_labelled(page):
    page.goto("/")
    guess = {"lemma": "blorft", "gloss": "a small cake", "gloss_from_model": True}
    next_reply_is(page, "The blorft was eaten.", hard_words=[guess])
    say(page, "Hello")
    expect(page.locator("li.hard", has_text="passive")).to_contain_text("was eaten")
    expect(page.locator("li.hard", has_text="blorft")).to_contain_text("cake (from the model)")


def test_an_explanation_in_english_is_not_judged_as_japanese(page):
    page.goto("/")
    page.get_by_label("日本語").check()
    question = "Please explain 没頭 in English."
    next_reply_is(page, "没頭 means deep absorption.", "N5", question, explanation_language="en")
    say(page, question)
    expect(page.locator(".word.hard")).to_have_count(1)
    expect(page.locator(".word")).to_have_count(1)


def test_marked_words_and_due_cards_are_practised_in_turn(page):
    page.goto("/")
    next_reply_is(page, "The glacier is big.")
    assert say(page, "Hello")["target_words"] == []
    word(page, "glacier").click()
    deck = {"known": ["barn"], "unknown": [], "due": ["barn", "anchor", "?"], "summary": "Read"}
    page.route("**/v1/words?*", lambda route: route.fulfill(json=deck))
    load_deck(page, "farm.apkg", "deck")
    page.get_by_label("Practise these words").check()
    page.get_by_label("Practise due cards").check()
    next_reply_is(page, "Glaciers are cold.", used_target_words=["glacier"])
    assert say(page, "Go on")["target_words"] == ["glacier", "barn", "anchor"]
    expect(page.locator(".note")).to_have_text("Practised: glacier")
    # The server takes "?" for no word, and the reply must come all the same.
    assert say(page, "And on")["target_words"] == ["?", "barn", "anchor"]


def test_a_pasted_text_is_rewritten_beside_its_original(page):
    page.goto("/")
    first, second = "😀 The edifice is enormous.", "\n\nIt has a <b>turret</b>."
    page.get_by_label("Message", exact=True).fill(first + second)
    answer_with(page, REWRITE, {"original": first, "text": "The house is big."})
    press(page, "Rewrite")
    expect(page.locator(".note")).to_have_text("This reply broke off.")
    page.reload()
    refuse(page, REWRITE, 429, code="resource_exhausted")
    press(page, "Continue")
    expect(page.get_by_role("alert")).to_contain_text("busy")
    with page.expect_request(REWRITE) as sent:
        press(page, "Continue")
    assert sent.value.post_data_json["resume"] == {"text": "The house is big.", "original": first}
    expect(page.locator(".fudge .word.hard", has_text="turret")).to_be_visible()
    expect(page.locator(".note")).to_have_count(0)
    easy, original = page.locator(".passage").all()
    assert easy.text_content().startswith("The house is big.\n\nIt")
    assert original.text_content() == first + second
    assert easy.bounding_box()["y"] == original.bounding_box()["y"]
    expect(page.locator(".original .word.hard").first).to_have_text("edifice")
    assert say(page, "Thanks")["messages"] == [{"role": "user", "content": "Thanks"}]
