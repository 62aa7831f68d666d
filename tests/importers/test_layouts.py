"""Files in the layouts of other programs and of published word lists. All are model-written."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onlevel.errors import OnlevelError
from onlevel_importers import parse_word_list, read_word_list
from onlevel_importers.questions import AmbiguousColumn, AmbiguousStatus, OtherLanguage
from onlevel_meter.levels import Language

JA, EN = Language.JAPANESE, Language.ENGLISH
LUTE = "term,parent,translation,language,tags,added,status,link_status,pronunciation\n"


def read(content, language=EN, **options):
    text = content if isinstance(content, str) else json.dumps(content)
    return parse_word_list(text.encode(), "file", language, **options)


def marked(content, language=EN, **options):
    """The known words, then each unknown word with a minus sign."""
    words = read(content, language, **options)
    return ", ".join([*words.known, *(f"-{word}" for word in words.unknown)])


def lute(*rows):
    return LUTE + "".join(f"{t},,x,{name},,2025-03-01 09:00:00,{s},,\n" for t, name, s in rows)


def table(header, *marks):
    words = ["anchor", "voyage", "sailor", "ladder"]
    return header + "\n" + "".join(f"{w},{mark}\n" for w, mark in zip(words, marks, strict=False))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (lute(("anchor", "English", 1), ("voyage", "English", 1)), "-anchor, -voyage"),
        (lute(("anchor", "English", 0), ("voyage", "English", 1)), "-anchor, -voyage"),
        (lute(("tom", "English", 98), ("ran", "English", 5), ("oar", "English", 4)), "ran, -oar"),
        (lute(("pain", "French", 99), ("give\u200b \u200bup", "English", 99)), "give up"),
        (table("term,status", "W", 1, "I", 5), "anchor, ladder, -voyage"),
        (table("", 99, 1, 5), "anchor, sailor, -voyage"),
        (table("word,status", "99.0", "1.0"), "anchor, -voyage"),
        (table("word,status", 1, 0), "anchor, -voyage"),
        (table("word,Known?", 1, 1), "anchor, voyage"),
        (table("word,status", "Mastered", "not started", "not yet"), "anchor, -voyage, -sailor"),
        (table("dictForm,knownStatus", "KNOWN", "LEARNING", "IGNORED"), "anchor, -voyage"),
        (table("word,card state", "never-forget", "new", "blacklisted"), "anchor, -voyage"),
        (table("word,rating", "known", "learning", "don't know"), "anchor, -voyage, -sailor"),
        (table("", "mastered", "learning"), "anchor, -voyage"),
        (table("word,learned", "TRUE", "FALSE"), "anchor, -voyage"),
        (table("word,known", "x", ""), "anchor"),
        (table("word,known", "✔️", "x"), "anchor, -voyage"),
        (table("単語,覚えた", "○", "×", "△"), "anchor, -voyage"),
        (table("word,unknown", "yes", "no", ""), "voyage, sailor, -anchor"),
        (table("word,starred", "yes", "no"), "anchor, voyage"),
        (table("word,lesson", 1, 5), "anchor, voyage"),
        (table("", "n", "n"), "anchor, voyage"),
        ("Known,Learning\nanchor,voyage\noar,\n", "anchor, oar, -voyage"),
        ("#html:false\nanchor\ty\nvoyage\t\n", "anchor, voyage"),
        ("anchor (known)\nvoyage (not yet)\n", "anchor, -voyage"),
        ("anchor known\nice cream unknown\n", "anchor, -ice cream"),
        ("well known\nanchor\nvoyage\n", "well known, anchor, voyage"),
    ],
)
def test_statuses(text, expected):
    assert marked(text) == expected


@pytest.mark.parametrize(
    ("header", "marks"),
    [
        ("word,status", ["solid", "shaky"]),
        ("word,status", ["solid", "new"]),
        ("term,status", ["3", "1"]),
        ("word,status", ["1", "1"]),
        ("word,familiarity", ["5", "1"]),
        ("word,status", ["", ""]),
        ("", ["yes", "no"]),
        ("word,done", ["yes", "no"]),
    ],
)
def test_a_status_that_cannot_be_told_is_a_question(header, marks):
    text = table(header, *marks)
    with pytest.raises(AmbiguousStatus) as raised:
        read(text)
    assert [choice.value for choice in raised.value.choices] == sorted(set(marks))
    assert all(repr(mark) in str(raised.value) for mark in marks)
    expected = "anchor, voyage" if marks[0] == marks[1] else "anchor, -voyage"
    assert marked(text, known_status=[marks[0].upper()]) == expected


BOTH, ONE = "anchor, voyage", "anchor, -voyage"
RECORDS = [{"word": "anchor", "status": "KNOWN"}, {"word": "voyage", "status": "LEARNING"}]


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ({"words": ["anchor", "voyage"]}, BOTH),
        ({"version": 2, "language": "en", "tags": ["sea"], "wordList": ["anchor", "voyage"]}, BOTH),
        ({"name": "sea", "stuff": ["anchor", "voyage"]}, BOTH),
        ({"mine": ["anchor", "voyage"]}, BOTH),
        ({"data": {"items": [{"front": "anchor"}, {"front": "voyage"}]}}, BOTH),
        ({"decks": [{"name": "sea", "words": ["anchor"]}, {"words": ["voyage"]}]}, BOTH),
        ({"en": ["anchor", "voyage"], "fr": ["pain"]}, BOTH),
        ({"A1": ["anchor"], "B2": ["voyage"]}, BOTH),
        ({"anchor": "hook", "voyage": "trip"}, BOTH),
        ({"anchor": 120, "voyage": 3}, BOTH),
        ({"anchor": None, "voyage": {}}, BOTH),
        ({"anchor": ["ancla"], "voyage": ["viaje", "travesía"]}, BOTH),
        ({"1": "anchor", "2": "voyage"}, BOTH),
        ({"a7": {"term": "anchor"}, "b9": {"term": "voyage"}}, BOTH),
        ([["anchor", "ancla"], ["voyage", "viaje"]], BOTH),
        ({"word": {"meaning": "x"}, "data": {"meaning": "y"}, "known": {}}, "word, data, known"),
        ({"words": True, "known": False}, "words, -known"),
        (RECORDS, ONE),
        ("\n".join(map(json.dumps, RECORDS)), ONE),
        (RECORDS[0], "anchor"),
        ({"exported": "2025-03-01", "filters": ["KNOWN"], "words": RECORDS}, ONE),
        ({"known": ["anchor"], "unknown": ["voyage"], "due": ["oar"], "summary": "Read"}, ONE),
        ({"knownWords": ["anchor"], "learningWords": ["voyage"], "ignored": ["tom"]}, ONE),
        ({"words": ["anchor"], "unknown": ["voyage"]}, ONE),
        ({"vocabulary": {"known": ["anchor"], "unknown": ["voyage"]}}, ONE),
        ({"anchor": True, "voyage": False}, ONE),
        ({"anchor": 1, "voyage": 0}, ONE),
        ({"anchor": 99, "voyage": 1}, ONE),
        ({"words": {"anchor": "known", "voyage": "new"}}, ONE),
        ({"anchor": {"known": True}, "voyage": {"known": False}}, ONE),
        ([{"word": {"text": r["word"]}, "learningStage": r["status"]} for r in RECORDS], ONE),
    ],
    ids=str,
)
def test_json(document, expected):
    assert marked(document) == expected


def test_jpdb_takes_each_words_last_review_and_no_kanji_cards():
    def card(spelling, *grades):
        reviews = [{"timestamp": time, "grade": grade} for time, grade in enumerate(grades)]
        return {"vid": 1, "spelling": spelling, "reading": "よみ", "reviews": reviews}

    document = {
        "cards_vocabulary_jp_en": [card("砂漠", "fail", "okay"), card("火山", "easy", "nothing")],
        "cards_vocabulary_en_jp": [],
        "cards_kanji_keyword_char": [{"character": "砂", "reviews": []}],
    }
    assert marked(document, JA) == "砂漠, -火山"


@pytest.mark.parametrize(
    ("document", "question"),
    [
        ([["anchor", 2], ["voyage", 1]], AmbiguousStatus),
        ({"count": 1, "results": [{"pk": 7, "term": "anchor", "status": 3}]}, AmbiguousStatus),
        ({"animals": ["cat", "dog"], "food": ["rice"]}, AmbiguousColumn),
    ],
)
def test_json_that_can_be_read_in_two_ways_is_a_question(document, question):
    with pytest.raises(question):
        read(document)


KEYS = st.sampled_from(["words", "word", "known", "data", "status", "cat", "猫", "en", "1", ""])


@given(
    st.recursive(
        KEYS | st.none() | st.booleans() | st.integers(0, 3),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    ),
    st.sampled_from(Language),
)
def test_any_json_is_refused_or_survives_conversion(document, language):
    try:
        words = read(json.dumps(document), language)
    except OnlevelError as error:
        assert str(error).startswith("file: ")
    else:
        assert marked(words.to_text(), language) == marked(json.dumps(document), language)


OXFORD = {
    "a, an indefinite article A1": "a, an",
    "abandon v. B2": "abandon",
    "about prep., adv. A1": "about",
    "according to prep. A2": "according to",
    "all det., pron. A1, adv. A2": "all",
    "bank (money) n. A1": "bank",
    "be v., auxiliary v. A1": "be",
    "can1 modal v. A1": "can",
    "close² adj. A2": "close",
    "eight number A1": "eight",
    "twenty number": "twenty",
    "one number/det., pron. A1": "one",
    "hello exclam./n. A1": "hello",
    "have to modal v. A1": "have to",
    "ice cream n. A1": "ice cream",
    "noun n. A2": "noun",
    "number n. A1, v. B2": "number",
    "phone number n. A2": "phone number",
    "the definite article A1": "the",
    "to prep., infinitive marker A1": "to",
    "T-shirt n. A1": "t-shirt",
    "wander verb b2": "wander",
}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        *OXFORD.items(),
        ("harvest (n) B2", "harvest"),
        ("harvest n", "harvest"),
        ("phrasal verb noun", "phrasal verb"),
        ("the art. 这", "the"),
        ("for 2 days", "for 2 days"),
        ("harvest B2", "harvest"),
        ("B2 harvest", "harvest"),
        ("n. harvest", "harvest"),
        ("harvest n. the time when crops are cut and brought in.", "harvest"),
        ("shiver vi.发抖", "shiver"),
        ("fragile a. 易碎的", "fragile"),
        ("1.anchor", "anchor"),
        ("12)anchor", "anchor"),
        ("3、anchor", "anchor"),
        ("①anchor", "anchor"),
        ("120 glacier", "glacier"),
        ("glacier ×4", "glacier"),
        ("glacier 1,204", "glacier"),
        ("glacier 0.35%", "glacier"),
        ("pillow подушка", "pillow"),
        ("подушка pillow", "pillow"),
        ("pillow베개", "pillow"),
        ("pillow وسادة", "pillow"),
        ("pillow หมอน", "pillow"),
        ("pillow /ˈpɪləʊ/ n. a soft thing", "pillow"),
        ("pillow/ˈpɪləʊ/", "pillow"),
        ("pillow pɪləʊ", "pillow"),
        ("**pillow** ✓", "pillow"),
        ("a.m./p.m.", "a.m, p.m"),
        ("mp3 player", "mp3 player"),
        ("rock n roll", "rock n roll"),
        ("fish & chips", "fish and chips"),
        ("rely on sb.", "rely on sb"),
        ("rely on sb/sth", "rely on sb"),
        ("rely on somebody / something phrasal verb B2", "rely on somebody"),
        ("depend on/upon s.th.", "depend on sth, depend upon sth"),
        ("make up one's mind to do sth", "make up one's mind to do sth"),
        ("take ... into account", "take sth into account"),
        ("look forward to + -ing", "look forward to doing sth"),
        ("prefer A to B", "prefer sth to sth"),
        ("insist on ～ing ～を主張する", "insist on doing sth"),
        ("cope with ~", "cope with"),
    ],
)
def test_an_annotated_english_entry(line, expected):
    assert marked(f"oar\n{line}\nsail\n") == f"oar, {expected}, sail"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("曲がります「道が」", "曲がります"),
        ("「道を」曲がります", "曲がります"),
        ("曲がります〈道が〉Ⅰ", "曲がります"),
        ("「猫」", "猫"),
        ("「お」金", "金, お金"),
        ("1.猫", "猫"),
        ("①猫", "猫"),
        ("猫① ねこ 名詞 N5", "猫"),
        ("猫120", "猫"),
        ("猫cat", "猫"),
        ("猫고양이", "猫"),
        ("猫◴ねこ", "猫"),
        ("たべる 食べる 他動詞 to eat", "食べる"),
        ("勉強 べんきょう 学习", "勉強"),
        ("食べる 吃", "食べる"),
        ("川 河", "川, 河"),
        ("動詞", "動詞"),
        ("2つ", "2つ"),
        ("ビタミンC", "ビタミンC"),
    ],
)
def test_an_annotated_japanese_entry(line, expected):
    assert marked(f"鳥\n{line}\n魚\n", JA) == f"鳥, {expected}, 魚"


def test_the_oxford_3000_as_pasted():
    lines = ["The Oxford 3000™", *OXFORD, "adj. A1, v. A2", "© Oxford University Press 1 / 11"]
    words = read("\n".join(lines))
    assert ", ".join(words.known) == ", ".join(OXFORD.values())
    assert len(words.skipped) == 3


def test_a_public_list_reads_the_same_in_a_dictionarys_layout(shared_data):
    path = shared_data / "en/word-lists/cefrj-vocabulary-profile-1.5.csv"
    rows = [line.split(",")[:3] for line in path.read_text("utf-8").splitlines()[1:]]
    labels = {"noun": "n.", "verb": "v.", "adjective": "adj.", "adverb": "adv."}
    lines = [f"{word} {labels.get(part, 'det., pron.')} {level}" for word, part, level in rows]
    assert read("\n".join(lines)).known == read_word_list(path, EN).known


def test_what_could_never_match_is_reported_and_not_counted():
    words = read("anchor\nUnit 2\nvoyage viajecito\nwww.example.com\nB2\nday 120\n")
    assert words.summary() == (
        "Read 2 entries as English; skipped 4: no English word (line 2, line 5); "
        "could never match a word (line 3, line 4)"
    )


@pytest.mark.parametrize(
    "text",
    [
        "Morph-Lemma,Morph-Inflection,Occurrence\npillow,pillows,4\nblanket,blankets,2\n",
        "Morph-base\tMorph-inflected\npillow\tpillows\nblanket\tblankets\n",
        "morph-lemma\npillow\nblanket\n",
        "dictForm,secondary,hasCard\npillow,,true\nblanket,,false\n",
        "term,phrase,tag1,meaninglanguage1,meaning1\npillow,a pillow,,en,pad\nblanket,,,en,rug\n",
        "Known Words\npillow\nblanket\n",
        "Words to learn\npillow\nblanket\n",
        "Palabra,Traducción\npillow,almohada\nblanket,manta\n",
        "Column1,Column2\npillow,almohada\nblanket,manta\n",
        "```csv\nword\npillow\nblanket\n```\n",
        '// exported today\n["pillow", "blanket"]',
        "word,count\npillow,4\nblanket,2\nTotal,6\n",
        "link_status,status,term\n,99,pillow\ny,5,blanket\n",
        "Token,Hits\npillow,4\nblanket,2\n",
        "English,Spanish\npillow,almohada\nblanket,manta\n",
        "Español;Inglés\nalmohada;pillow\nmanta;blanket\n",
        "English word,Similar word\npillow,cushion\nblanket,quilt\n",
        "Vocabulary\nword,meaning\npillow,cushion\nword,meaning\nblanket,quilt\n",
        "Vocabulary\nalmohada,pillow\ncobija,blanket\n",
        "English,Spanish,pillow,almohada\nEnglish,Spanish,blanket,cobija\n",
        "# separator:Semicolon\n# html:false\nPillow;noun;cushion\nBlanket;verb, noun;quilt\n",
        "#separator:Comma\n#html:false\nFront,Back\npillow,cushion\nblanket,quilt\n",
        "| # | Word | Meaning |\n|---|---|---|\n| 1 | pillow | pad |\n| 2 | blanket | rug |\n",
        "pillow,almohada;blanket,manta;",
        "pillow\ta soft pad; a cushion;blanket\ta warm cover",
        "pillow - almohada;blanket - manta",
        "almohada - pillow\n\ncobija - blanket\n",
        "pillow-almohada\nblanket-cobija\n",
        "pillow la almohada\nblanket la cobija\n",
        "pillow    a soft thing\nblanket   a warm cover that is put on a bed\n",
    ],
)
def test_the_words_are_found_among_headers_and_glosses(text):
    assert marked(text) == "pillow, blanket"


@pytest.mark.parametrize("text", ["word 120\nterm 88\nday 9\n", "word n.\nterm n.\nday n.\n"])
def test_an_entry_is_not_taken_for_a_header(text):
    assert marked(text) == "word, term, day"


def test_a_column_of_chinese_glosses_is_not_read_as_japanese():
    assert marked("吃,食べる\n学习,勉強\n老师,先生\n", JA) == "食べる, 勉強, 先生"


@pytest.mark.parametrize(
    ("text", "language", "anyway"),
    [
        ("Expression,Meaning\n猫,cat\n犬,dog\n", EN, "cat, dog"),
        ("猫,ねこ,cat\n犬,いぬ,dog\n", EN, "cat, dog"),
        ("猫[ねこ] cat\n犬[いぬ] dog\n", EN, "cat, dog"),
        ("食べる\tto eat\n飲む\tto drink\n猫\tcat\n犬\tdog\n鳥\tbird\n", EN, "eat, drink, cat"),
        ("Term,Definition\nalmohada,pillow\ncobija,blanket\n", EN, "pillow, blanket"),
        ("casa\nperro\nlibro\nmesa\nventana\n", EN, "casa, perro"),
        ("単語,意味\ncat,猫\ndog,犬\n", JA, "猫, 犬"),
        ("pillow,ˈpɪləʊ,枕\ndog,dɒɡ,犬\n", JA, "枕, 犬"),
    ],
)
def test_a_list_for_another_language_is_a_question(text, language, anyway):
    with pytest.raises(OtherLanguage) as raised:
        read(text, language)
    assert marked(text, language, field=raised.value.choices[-1].value).startswith(anyway)


@pytest.mark.parametrize("name", ["anki-decks/JLPT N5 Vocab.apkg", "open-anki/n5.csv"])
def test_public_japanese_decks_are_not_read_as_english(shared_data, name):
    with pytest.raises(OtherLanguage, match="for learning Japanese"):
        read_word_list(shared_data / "ja/word-lists" / name, EN)


def test_a_list_of_jargon_is_not_taken_for_another_language():
    assert len(read("kubectl\nconfigmap\ndaemonset\nkubelet\nreplicaset\n").known) == 5


def test_a_stored_list_is_not_cleaned_again():
    assert marked("#onlevel:1\nproper noun\tknown\ncatch 22\tunknown\n") == "proper noun, -catch 22"
