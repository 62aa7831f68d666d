"""Finds the columns of a plain list whose lines hold a gloss or a status beside the word."""

import re
from dataclasses import replace

from onlevel_importers.entries import GLOSS_MARK, words_in
from onlevel_importers.languages import english_share, is_english
from onlevel_importers.sheet import Sheet, sample
from onlevel_importers.statuses import Status, named_status
from onlevel_importers.tables import Row
from onlevel_meter.levels import Language
from onlevel_meter.pauses import with_pauses

_MAX_LINE = 200
_GAP = re.compile(rf"{GLOSS_MARK.pattern}|(?<=\S) {{2,}}(?=\S)")
# English texts use these often enough for them to pass as English.
_FOREIGN_ARTICLE = re.compile(r" (?:el|l[aeo]s?|der|die|das|il|[ao]s?|une?|de)$")
_LAST_NOTE = re.compile(r"(.+?)(?:\W*[(\[:=]| - )([\w ']+)\W*|(.+)\s(\w+)")


def split_lines(sheet: Sheet, language: Language) -> Sheet:
    """The sheet without what most of its lines add to the word, if it has a single column.

    One line can't show this: "well known" and "bon appetit" are entries in their own right.
    """
    rows = sample(sheet)
    if sheet.names[1:] or not rows or any(any(row.cells[1:]) for row in rows):
        return sheet
    lines = [row.cells[0][:_MAX_LINE] for row in rows]
    statuses = [named_status(_word_and_note(line)[1]) for line in lines]
    if Status.KNOWN in statuses and _most([bool(status) for status in statuses]):
        rows = [Row(row.number, _word_and_note(row.cells[0])) for row in with_pauses(sheet.rows)]
        return replace(sheet, rows=rows, names=["word", "status"])
    if language is not Language.ENGLISH:
        return sheet
    pairs = [_sides(line) for line in lines]
    if _most([bool(left and right) for left, right in pairs]):
        left, right = (english_share(filter(None, side)) for side in zip(*pairs, strict=True))
        cells = [_side(row.cells[0], is_right=left * 2 < right) for row in with_pauses(sheet.rows)]
    elif _most([len(set(map(is_english, _tokens(line)))) == 2 for line in lines]):
        cells = [_english_part(row.cells[0]) for row in with_pauses(sheet.rows)]
    else:
        return sheet
    rows = [Row(row.number, [text]) for row, text in zip(sheet.rows, cells, strict=True)]
    return replace(sheet, rows=rows)


def _most(verdicts: list[bool]) -> bool:
    return sum(verdicts) * 2 > max(len(verdicts), 2)


def _word_and_note(line: str) -> list[str]:
    match = _LAST_NOTE.fullmatch(line) if len(line) <= _MAX_LINE else None
    return [part for part in match.groups() if part] if match else [line, ""]


def _entry(text: str) -> str:
    return "".join((words_in(text, Language.ENGLISH) or [])[:1])


def _sides(line: str) -> tuple[str, str]:
    """The entries to the left and right of a line's first gap. A definition stands for itself."""
    left, right, *_ = [*_GAP.split(line, maxsplit=1), ""]
    return _entry(left), _entry(right) or right * (words_in(right, Language.ENGLISH) == [])


def _side(line: str, *, is_right: bool) -> str:
    return _GAP.split(line, maxsplit=1)[-1 if is_right else 0]


def _tokens(line: str) -> list[str]:
    entry = _entry(line)
    return entry.split(" " if " " in entry else "-")


def _english_part(line: str) -> str:
    """The first run of English words in a line such as "ice cream helado"."""
    tokens = _tokens(line)
    verdicts = [*map(is_english, tokens), False]
    if True not in verdicts:
        return line
    start = verdicts.index(True)
    run = " ".join(tokens[start : verdicts.index(False, start)])
    return _FOREIGN_ARTICLE.sub("", run) if not verdicts[-2] else run
