"""Extracts the words from a raw table cell or Anki field, dropping markup, notes and glosses."""

import html
import re
import unicodedata

from onlevel_meter.levels import Language

_KANJI = "\u3400-\u9fff\U00020000-\U0003134f々〆"
KANJI = re.compile(f"[{_KANJI}]")
HIRAGANA = re.compile("[ぁ-ゖ]")
LETTERS = {
    Language.JAPANESE: re.compile(f"[ぁ-ゖァ-ヺ{_KANJI}]"),
    Language.ENGLISH: re.compile("[A-Za-z]"),
}
# Cells and lines are truncated to these lengths to bound the running time of the regexes below.
_MAX_CELL = 2000
_MAX_LINE = 200
# An entry longer than these limits is taken as a sentence.
_MAX_JAPANESE_LETTERS = 16
_MAX_ENGLISH_WORDS = 5

_HIDDEN = re.compile(r"<(rt|rp|style|script)\b[^<>]*>[^<]*|\[sound:[^\[\]]*\]", re.IGNORECASE)
_BREAK = re.compile(r"</?(?:br|div|p|li|tr|td|hr)\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(r"<[/!a-zA-Z][^<>]*>|[\u200b-\u200f\u202a-\u202e\u00ad\ufeff]")
_CLOZE = re.compile(r"\{\{c\d+::([^{}:]*)[^{}]{0,99}\}\}")
_FURIGANA = re.compile(rf" ?([\d{_KANJI}ヶ]+)\[[^\[\]]*\]")
_NOTE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|【[^【】]*】|《[^《》]*》|〔[^〔〕]*〕")
_OPTIONAL_LETTERS = re.compile(r"\(([おご])\)|(?<=[a-z])\(([a-z]{1,2})\)(?=[a-z])")
_BULLET = re.compile(r"^(?:\d+[.)]|[-*•・])\s+")
_GLOSS = re.compile(r" [-–]+ |[—:=→]")
_ALTERNATIVE = re.compile("[;/、・|]")
_ENGLISH_WORD = re.compile(r"'?[^\W_](?:[^\W_]|['.&-](?=[^\W_]))*")
_ENGLISH_MARKER = re.compile(r"^(?:to )*(?:(?:an?|the) (?=\S+$)(?!(?:lot|few|little|bit)$))?")
_PRONUNCIATION = re.compile(r"(?<= )/[^/ ][^/]*/$")


def visible_lines(cell: str) -> list[str]:
    """The lines that a reader of the card sees, in plain text."""
    text = _TAG.sub("", _BREAK.sub("\n", _HIDDEN.sub("", cell)))
    text = html.unescape(_CLOZE.sub(r"\1", text.strip()[:_MAX_CELL])).replace("’", "'")
    return [line for raw in text.split("\n") if (line := " ".join(raw.split()))]


def words_in(cell: str, language: Language) -> list[str] | None:
    """The word on a cell's first line in the language, and its alternatives.

    Empty if the cell holds a sentence, and None if it holds nothing in the language.
    """
    letters = LETTERS[language]
    for line in visible_lines(cell):
        text = _BULLET.sub("", unicodedata.normalize("NFKC", line[:_MAX_LINE]))
        text = _FURIGANA.sub(r"\1", text)
        with_options = _OPTIONAL_LETTERS.sub(r"\1\2", text)
        if with_options != text:
            text = f"{_OPTIONAL_LETTERS.sub('', text)};{with_options}"
        if head := next(filter(letters.search, _GLOSS.split(_NOTE.sub("", text))), None):
            if len(line) > _MAX_LINE and head == text:
                return []
            return _japanese(head) if language is Language.JAPANESE else _english(head)
    return None


def _japanese(text: str) -> list[str]:
    words = []
    for alternative in _ALTERNATIVE.split(text):
        parts = list(filter(LETTERS[Language.JAPANESE].search, re.findall(r"\w+", alternative)))
        words += parts[:1] if len(parts) == 2 and _could_be_reading(*parts) else parts
    is_sentence = "。" in text or max(map(len, words), default=0) > _MAX_JAPANESE_LETTERS
    return [] if is_sentence else words


def _could_be_reading(word: str, kana: str) -> bool:
    """Whether `kana` could be the word's reading, judging by its ending: たべる for 食べる."""
    ending = KANJI.split(word)[-1]
    return ending != word and kana.endswith(ending) and not re.search("[^ぁ-ゖー]", kana)


def _english(text: str) -> list[str]:
    if LETTERS[Language.JAPANESE].search(text):
        text = next(filter(LETTERS[Language.ENGLISH].search, re.split("[\u3000-\u9fff]", text)))
    text = _PRONUNCIATION.sub("", text.strip()).lower().strip('" ')
    alternatives = filter(LETTERS[Language.ENGLISH].search, re.split("[;/|,]", text))
    phrases = [_ENGLISH_WORD.findall(alternative) for alternative in alternatives]
    longest = max(map(len, phrases), default=0)
    if longest > _MAX_ENGLISH_WORDS or (longest > 2 and text.endswith((".", "!", "?"))):
        return []
    words = (_ENGLISH_MARKER.sub("", " ".join(phrase)) for phrase in phrases)
    return list(filter(LETTERS[Language.ENGLISH].search, words))
