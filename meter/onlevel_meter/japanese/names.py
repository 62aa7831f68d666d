"""Finds the names that only their neighbours reveal, as in 愛ちゃん and 誠くん."""

import re
from dataclasses import replace

from onlevel_meter.japanese.morphemes import Analysis
from onlevel_meter.japanese.script import has_kanji, is_hiragana
from onlevel_meter.japanese.sudachi import Sudachi
from onlevel_meter.levels import Level
from onlevel_meter.lexeme import Kind, Lexeme, merged

_NAME_OR_TITLE = re.compile("[PSC]")
# Sudachi cuts a name in hiragana into any pieces, so it is taken to begin where the phrase does.
_KANA_NAME = re.compile(r"(?<!\w)[ぁ-ゖ]{2,4}\Z")
_LOOK_BEHIND = 5


def mark_names(analysis: Analysis, sudachi: Sudachi) -> None:
    text, tokens = analysis.text, analysis.tokens
    for tag in _NAME_OR_TITLE.finditer(analysis.tags):
        start, end = analysis.span(tag)
        if not (own := analysis.exactly(start, end)):
            continue
        if tag[0] == "P":
            # Sudachi finds rare names in Chinese text too, but no particle follows them there.
            if has_kanji(text[start:end]) and is_hiragana(text[end : end + 1]):
                _make_name(analysis, own)
        elif name := _name_before(analysis, own.start, tag[0] == "C", sudachi):
            if tag[0] == "C":
                tokens[own] = [(start, end, replace(tokens[own.start][2], level=Level.N5))]
            _make_name(analysis, name)


def _name_before(
    analysis: Analysis, title: int, is_familiar: bool, sudachi: Sudachi
) -> slice | None:
    """The tokens of the name before a title, if it has one."""
    text, end = analysis.text, analysis.tokens[title][0]
    if not title or analysis.tokens[title - 1][1] != end:
        return None
    kana = _KANA_NAME.search(text, max(end - _LOOK_BEHIND, 0), end)
    if kana and (pieces := analysis.exactly(*kana.span())) and pieces.start < title - 1:
        return pieces
    start, _, word = analysis.tokens[title - 1]
    if word.kind is Kind.GRAMMAR and end - start == 1:
        return None
    # さん also follows a trade, as in 弁護士さん, so there the dictionary must know the name.
    is_name = word.level is None or (is_familiar and word.rank > 0)
    is_name = is_name or any(
        m.part_of_speech()[2] == "人名" for m in sudachi.entries(text[start:end])
    )
    return slice(title - 1, title) if is_name else None


def _make_name(analysis: Analysis, pieces: slice) -> None:
    tokens = analysis.tokens[pieces]
    written = analysis.text[tokens[0][0] : tokens[-1][1]]
    reading = "".join(word.furigana for _, _, word in tokens)
    name = Lexeme(written, None, Kind.NAME, zipf=4.5, reading=reading, is_noun=True)
    analysis.tokens[pieces] = [merged(tokens, name)]
