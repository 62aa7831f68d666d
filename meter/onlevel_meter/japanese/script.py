"""Helpers for detecting Japanese scripts, converting kana and inflecting word endings."""

import re

is_hiragana = re.compile(r"[ぁ-ゖー]+").fullmatch
is_katakana = re.compile(r"[ァ-ヺー・]+").fullmatch
has_kanji = re.compile(r"[一-鿿々]").search
has_japanese = re.compile(r"[ぁ-ヺ一-鿿々〇]").search

_TO_HIRAGANA = {code: code - 0x60 for code in range(ord("ァ"), ord("ヶ") + 1)}
_TO_KATAKANA = {to: code for code, to in _TO_HIRAGANA.items()}
_ENDINGS = {
    row[0]: row
    for row in (
        *("ういわえおっ", "くきかけこいっ", "ぐぎがげごい", "すしさせそ", "つちたてとっ"),
        *("ぬになねのん", "ぶびばべぼん", "むみまめもん", "るりられろっ", "いくかけさ"),
    )
}


def hiragana(text: str) -> str:
    return text.translate(_TO_HIRAGANA)


def katakana(text: str) -> str:
    return text.translate(_TO_KATAKANA)


def stems(word: str) -> list[str]:
    """The word's possible inflected stems, made by varying its last kana: 行く, 行き, 行っ..."""
    if len(word) < 2:
        return [word]
    return [word[:-1] + ending for ending in _ENDINGS.get(word[-1], word[-1])]
