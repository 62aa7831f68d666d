import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onlevel_meter.edited import Edited
from onlevel_meter.learner import Learner
from onlevel_meter.levels import Level


@pytest.mark.parametrize(
    ("pasted", "clean"),
    [
        ("パンを<ruby>食<rt>た</rt></ruby>べます。", "パンを食べます。"),
        ("<RUBY><rb>水</rb><rp>(</rp><rt class=a>みず</rt><rp>)</rp></RUBY>です。", "水です。"),
        ("<ruby>経<rt>けい</rt>済<rt>ざい</ruby>の本", "経済の本"),
        ("新[あたら]しい お 茶[ちゃ]と 食[た]べ 物[もの]", "新しいお茶と食べ物"),
        ("食べる[たべる]人", "食べる人"),
        ("｜図書館《としょかん》へ行《い》く［＃「行く」に傍点］。", "図書館へ行く。"),
        ("図書館（としょかん）へ行く。", "図書館へ行く。"),
        ("毎日、図書\r\n館へ行きま\nす。", "毎日、図書館へ行きます。"),
        (
            "My beau\xadti\xadful fam&shy;ily, my \ufeffsis\u200bter.",
            "My beautiful family, my sister.",
        ),
        (
            "My sis-\nter has a well-\nknown com-\r\n  puter.",
            "My sister has a well-known computer.",
        ),
        ("The house was\nbuilt last year.", "The house was built last year."),
        ("She isn`t here. I don´t know. It‘s late.", "She isn't here. I don't know. It's late."),
        (
            "I don&rsquo;t&nbsp;like caf&eacute;s &amp; I&#39;m &#x61; cat.",
            "I don't like cafes I'm a cat.",
        ),
        ("Ｉ\u3000ｌｉｋｅ ﬁsh and coﬀee.", "I like fish and coffee."),
        ("<p class='a'>A <b>ubi</b>quitous cat</p><p>Dogs</p>", "A ubiquitous cat\nDogs"),
    ],
)
def test_pasted_text_scores_as_the_clean_text(meter, pasted, clean):
    learner = Learner(Level.A1 if clean.isascii() else Level.N5)
    found, expected = meter.score(pasted, learner), meter.score(clean, learner)
    assert [word[2:] for word in found.words] == [word[2:] for word in expected.words]
    assert [each[2:] for each in found.grammar] == [each[2:] for each in expected.grammar]
    assert found.difficulty == pytest.approx(expected.difficulty, abs=0.01)


def test_offsets_point_into_the_text_as_given(meter, missed):
    text = "<b>A</b> &amp; ubiq\xaduitous ﬁord. " * 40
    assert missed(text, "A1") == ["ubiq\xaduitous", "ﬁord"] * 40
    assert missed("｜経済《けいざい》の 政治[せいじ]。" * 40, "N5") == ["経済", "政治"] * 40
    assert [text[a:b] for a, b, _ in meter.read(text[:20], Learner(Level.A1))] == ["A", "ubiq"]


@pytest.mark.parametrize(
    ("text", "level", "words"),
    [("日\n本\n猫", Level.N5, 3), ("car\npet\ndog", Level.A1, 3), ("これは[ねこ](a)", Level.N5, 4)],
)
def test_a_list_is_not_a_wrapped_line_nor_a_link_furigana(meter, text, level, words):
    assert len(meter.score(text, Learner(level)).words) == words


@given(st.text("ab _#", max_size=40), st.integers(0, 3))
def test_each_word_of_an_edited_text_traces_back_to_itself(original, width):
    edits = [(*m.span(), " " * width * (m[0] == "#")) for m in re.finditer("[_#]", original)]
    edited = Edited(original, edits)
    words = [(*word.span(), word[0]) for word in re.finditer("[ab]+", edited.text)]
    for start, end, word in edited.traced(words):
        assert re.sub("[_#]", "", original[start:end]) == word
        assert original[start] + original[end - 1] == word[0] + word[-1]
