"""Extracts the words from a raw table cell or Anki field, dropping markup, notes and glosses."""

import html
import re
import unicodedata

from onlevel_importers.english import english_words
from onlevel_importers.japanese import FURIGANA, JAPANESE_LETTER, japanese_words
from onlevel_meter.levels import Language

LETTERS = {Language.JAPANESE: JAPANESE_LETTER, Language.ENGLISH: re.compile("[A-Za-z]")}
GLOSS_MARK = re.compile(r" [-–]+ |[—–:=→]|->")
# Cells and lines are truncated to these lengths to bound the running time of the regexes.
_MAX_CELL = 2000
_MAX_LINE = 200

_HIDDEN = re.compile(r"<(rt|rp|style|script)\b[^<>]*>[^<]*|\[sound:[^\[\]]*\]", re.IGNORECASE)
_BREAK = re.compile(r"</?(?:br|div|p|li|tr|td|hr)\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(r"<[/!a-zA-Z][^<>]*>|[\u200b-\u200f\u202a-\u202e\u2060\u00ad\ufeff™®]")
_APOSTROPHE = re.compile("[‘’ʼ´]")
_CLOZE = re.compile(r"\{\{c\d+::([^{}:]*)[^{}]{0,99}\}\}")
_NOTE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|<[^<>]*>|[【《〔〈][^】》〕〉]*.")
_QUOTED = re.compile("[「『][^」』]*.")
_OPTIONAL_LETTERS = re.compile(r"[(\[「]([おご])[)\]」]|(?<=[a-z])\(([a-z]{1,2})\)(?=[a-z])")
_CIRCLED_NUMBER = re.compile("[①-⒛⓪-⓿❶-➓]")
_BULLET = re.compile(r"^(?:\d+[.)、](?!\d)\s*|(?:[-*•・]|[ivx]{2,4}\.)\s+)")
_HEADING = re.compile(
    r"(?=[A-Z])(?i:unit|lesson|chapter|week|day|part|page|list|section|level) ?\d+(?:$| ?[:–-])"
    r"|第\s?\w{1,3}\s?[課章週]|©"
)


def visible_lines(cell: str) -> list[str]:
    """The lines that a reader of the card sees, in plain text."""
    text = _TAG.sub("", _BREAK.sub("\n", _HIDDEN.sub("", cell)))
    text = _APOSTROPHE.sub("'", html.unescape(_CLOZE.sub(r"\1", text.strip()[:_MAX_CELL])))
    return [line for raw in text.split("\n") if (line := " ".join(raw.split()))]


def words_in(cell: str, language: Language) -> list[str] | None:
    """The word on a cell's first line in the language, and its alternatives.

    Empty if the cell holds a sentence, and None if it holds no word of the language.
    """
    letters = LETTERS[language]
    for line in visible_lines(cell):
        text = unicodedata.normalize("NFKC", _CIRCLED_NUMBER.sub(" ", line[:_MAX_LINE])).strip()
        if _HEADING.match(text):
            continue
        text = FURIGANA.sub(r"\1", _BULLET.sub("", text))
        with_options = _OPTIONAL_LETTERS.sub(r"\1\2", text)
        if with_options != text:
            text = f"{_OPTIONAL_LETTERS.sub('', text)};{with_options}"
        bare = _NOTE.sub("", text)
        # Corner brackets hold a note beside a word, but alone they only quote it.
        if letters.search(unquoted := _QUOTED.sub(" ", bare)):
            bare = unquoted
        for head in filter(letters.search, GLOSS_MARK.split(bare)):
            if len(line) > _MAX_LINE and head == text:
                return []
            words = japanese_words(head) if language is Language.JAPANESE else english_words(head)
            if words is not None:
                return words
    return None
