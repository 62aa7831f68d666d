import csv

import pytest

from onlevel_meter.learner import Learner
from onlevel_meter.levels import Language, Level


@pytest.mark.parametrize(
    ("entry", "text", "level"),
    [
        ("Negotiated", "we negotiate", Level.A1),
        ("to negotiate", "we are negotiating", Level.A1),
        ("carbon footprint", "two carbon footprints", Level.A1),
        ("けいざい", "経済です", Level.N5),
        ("諦めました", "あきらめない", Level.N5),
        ("影響する", "影響です", Level.N5),
        ("腹が立つ", "腹が立った", Level.N5),
        ("客", "お客さんです", Level.N5),
    ],
)
def test_a_known_entry_covers_its_other_forms(meter, missed, entry, text, level):
    assert missed(text, level, meter.index(level.language, [entry])) == []
    assert missed(text, level) != []


def test_a_phrase_does_not_teach_its_words(meter, missed):
    vocabulary = meter.index(Level.A1.language, ["carbon footprint"])
    assert missed("carbon, footprint", "A1", vocabulary) == ["carbon", "footprint"]


@pytest.mark.parametrize(
    ("unknown", "text", "level", "expected"),
    [
        (["go", "give up"], "I went and gave up. I give.", Level.C2, ["went", "gave up"]),
        (["食べる", "キャンパス"], "キャンパスでたべた", Level.N1, ["キャンパス", "たべ"]),
    ],
)
def test_unknown_words_override_everything(meter, missed, unknown, text, level, expected):
    vocabulary = meter.index(level.language, unknown, unknown)
    assert missed(text, level, vocabulary, allowed=frozenset(unknown)) == expected


@pytest.mark.parametrize(
    ("known", "text", "level", "expected"),
    [
        ("cat", "Tom has 2 cats and a dog", Level.B2, ["dog"]),
        ("猫", "田中さんは猫と犬がいます", Level.N3, ["犬"]),
    ],
)
def test_a_vocabulary_in_place_of_the_level(meter, missed, known, text, level, expected):
    vocabulary = meter.index(level.language, [known])
    assert missed(text, level, vocabulary, replaces_level=True) == expected


@pytest.mark.parametrize(
    ("said", "reply", "level"),
    [("I negotiated", "You negotiate?", Level.A1), ("あきらめた", "諦めますか", Level.N5)],
)
def test_the_lemmas_a_learner_used_can_be_allowed(meter, missed, said, reply, level):
    used = frozenset(word.lemma for word in meter.score(said, Learner(level)).words)
    assert missed(reply, level, allowed=used) == []


@pytest.mark.parametrize(
    ("entry", "text", "words"),
    [
        ("続き", "続きを読みます。", "続き"),
        ("眺め", "眺めがいい。", "眺め"),
        ("おっしゃる", "先生が仰いました。", "仰い"),
        ("うなる", "犬がうなる。", "うなる"),
        ("思わず", "思わず立ちました。", "思わず"),
        ("〜を〜に入れる", "本を箱に入れた。", "を/に入れ"),
        ("rely on sb", "I relied on you.", "relied on"),
        ("to cope with sb/sth", "I can cope with it.", "cope with"),
        ("insist on doing sth", "She insists on going.", "insists on"),
        ("accuse someone of something", "I accuse the old man of it.", "accuse/of"),
        ("hold one's breath", "Hold your breath.", "Hold/breath"),
        ("take (sth) into account", "I take into account the time.", "take/into account"),
        ("be fond of s.o.", "I am very fond of you.", "fond of"),
        ("pride oneself on", "You pride yourself on it.", "pride/on"),
        ("or something", "A cat or a dog or something.", "or something"),
    ],
)
def test_an_entry_matches_itself_in_a_sentence(meter, missed, entry, text, words):
    easiest, *_, hardest = (Level.A1 if entry.isascii() else Level.N5).language.levels
    assert missed(text, easiest, meter.index(easiest.language, [entry])) == []
    assert missed(text, hardest, meter.index(easiest.language, [], [entry])) == words.split("/")


def test_marking_a_word_does_not_mark_the_verb_it_comes_from(meter, missed):
    vocabulary = meter.index(Level.N1.language, [], ["思わず", "続き"])
    assert missed("思う。続く。", "N1", vocabulary) == []


def entries_that_miss_themselves(meter, entries, language):
    easiest, *_, hardest = language.levels
    return [
        entry
        for entry in entries
        if meter.score(entry, Learner(easiest, meter.index(language, [entry]))).tmr
        or not meter.score(entry, Learner(hardest, meter.index(language, [], [entry]))).tmr
    ]


@pytest.mark.parametrize("level", Language.JAPANESE.levels)
def test_every_jlpt_entry_matches_itself(meter, level):
    assert entries_that_miss_themselves(meter, meter.words_at(level), level.language) == []


def test_every_cefrj_entry_matches_itself(meter, shared_data):
    with (shared_data / "en/word-lists/cefrj-vocabulary-profile-1.5.csv").open() as file:
        entries = {each for row in csv.DictReader(file) for each in row["headword"].split("/")}
    assert entries_that_miss_themselves(meter, sorted(entries), Language.ENGLISH) == []
