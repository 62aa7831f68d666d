"""Finds the Japanese words of an entry, among its readings, labels and glosses."""

import re

from onlevel_importers.languages import is_chinese

_KANJI = "\u3400-\u9fff\U00020000-\U0003134f々〆"
KANJI = re.compile(f"[{_KANJI}]")
HIRAGANA = re.compile("[ぁ-ゖ]")
JAPANESE_LETTER = re.compile(f"[ぁ-ゖァ-ヺ{_KANJI}]")
FURIGANA = re.compile(rf" ?([\d{_KANJI}ヶ]+)\[[^\[\]]*\]")
PART_OF_SPEECH = re.compile(
    r"\w{0,4}(?:[名動副助数]|形容|接続|連体|感嘆)詞|[自他]動|[いなイナ]形|[自他][五一上下サ]\w?"
    r"|[五一]段|サ変|形動|[名動形副]|[1-3I]*グループ[1-3I]*"
)
_MAX_LETTERS = 16  # A longer entry is taken as a sentence.
_ALTERNATIVE = re.compile("[;/、・|]")
# Latin letters and digits are part of Tシャツ, 2つ and ビタミンC, but not of 猫cat or 猫N5.
_RUN = re.compile(rf"(?:[A-Za-z\d]*+[ぁ-ゖゝゞァ-ヺーヽヾ〇{_KANJI}]++)+(?:[A-HJ-Z]{{1,3}}\b)?")


def japanese_words(text: str) -> list[str] | None:
    """The word and its alternatives. Empty for a sentence, and None if there is no word."""
    words: list[str] = []
    for alternative in _ALTERNATIVE.split(text):
        parts = _runs(alternative)
        if len(parts) > 1 and PART_OF_SPEECH.fullmatch(parts[0]):
            del parts[0]
        for part in parts:
            is_note = words and (PART_OF_SPEECH.fullmatch(part) or _is_chinese_gloss(part, parts))
            if not is_note and not _is_reading_among(parts, part):
                words.append(part)
    if "。" in text or max(map(len, words), default=0) > _MAX_LETTERS:
        return []
    return list(dict.fromkeys(words)) or None


def gives_reading(text: str) -> bool:
    """Whether the text holds a word in kanji, and kana that could be its reading."""
    parts = _runs(text[:200])
    return bool(FURIGANA.search(text[:200])) or any(_is_reading_among(parts, p) for p in parts)


def _runs(text: str) -> list[str]:
    return list(filter(JAPANESE_LETTER.search, _RUN.findall(text)))


def _is_chinese_gloss(part: str, parts: list[str]) -> bool:
    return part != parts[0] and not re.search("[ぁ-ヺ]", part) and is_chinese(part)


def _is_reading_among(parts: list[str], kana: str) -> bool:
    """Whether `kana` could be another part's reading, judging by its ending: たべる for 食べる."""
    if re.search("[^ぁ-ゖー]", kana):
        return False
    return any(KANJI.search(word) and kana.endswith(KANJI.split(word)[-1]) for word in parts)
