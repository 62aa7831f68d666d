"""Reads the column that says how well the learner knows each word."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection
from enum import Enum
from functools import cache

from onlevel_importers.entries import visible_lines
from onlevel_importers.headers import ColumnRole, column_with, plain, role_of
from onlevel_importers.questions import AmbiguousStatus, Choice
from onlevel_importers.sheet import MAX_COLUMNS, Sheet, cell, column_name, sample
from onlevel_meter.pauses import with_pauses

_MAX_CHOICES = 30


class Status(Enum):
    """Each value is a regex for the words that give that status."""

    KNOWN = (
        "(well |already |i )?known?|learned|learnt|mature|mastered|memori[sz]ed|never forget"
        "|guru|master|enlightened|burned|覚えた|知って(い)?る|習得済み?|既知"
    )
    UNKNOWN = (
        "unknown|unlearned|unseen|new|(still |re)?learning|studying|in progress|to (learn|study)"
        f"|young|failed|forgot(ten)?|locked|apprentice|(i )?(not|don t|do not) (yet )?({KNOWN})"
        "|not (yet|started|yet started|seen|studied)|未習得?|未学習|学習中|知らない|未知|まだ"
    )
    IGNORED = "ignored?|skipped|blacklisted|abandoned"


_YES = {"yes", "y", "true", "1", "✓", "✔", "✅", "☑", "○", "◯", "〇", "o", "はい"}
_NO = {"no", "n", "false", "0", "✗", "✘", "❌", "☐", "×", "いいえ"}
# Lute and Learning With Texts count from 1, a new word. 99 or W is "well known".
_LUTE = (
    dict.fromkeys("01234", Status.UNKNOWN)
    | dict.fromkeys(["5", "99", "w"], Status.KNOWN)
    | dict.fromkeys(["98", "i"], Status.IGNORED)
)
# jpdb's history has no status, but the grade of a word's last review says if it was recalled.
_GRADES = dict.fromkeys(["hard", "okay", "easy", "pass"], Status.KNOWN) | dict.fromkeys(
    ["nothing", "something", "fail"], Status.UNKNOWN
)


def named_status(text: str) -> Status | None:
    """The status that a word such as "mastered" or "not yet" gives."""
    words = plain(text)
    return next((status for status in Status if re.fullmatch(status.value, words)), None)


def mark(text: str) -> str:
    """A status cell's value, whatever its letter case, markup or number format."""
    text = unicodedata.normalize("NFKC", "".join(visible_lines(text[:200])[:1])).lower()
    return re.sub(r"(?<=\d)[.,]0+$|\.$|\ufe0f", "", text)[:40]


def status_column(sheet: Sheet) -> int | None:
    """The column of statuses, found by its name or else by its values."""
    rows = sample(sheet)
    width = max((len(row.cells) for row in rows), default=0)
    named = column_with(ColumnRole.STATUS, sheet)
    # A note type may have a field for statuses that its owner never uses.
    if named is not None and (not sheet.note_type or any(cell(row, named) for row in sheet.rows)):
        return named if len(sheet.names) > 1 else None
    for column in range(min(width, MAX_COLUMNS) if width > 1 else 0):
        name, marks = column_name(sheet, column), [mark(cell(row, column)) for row in rows]
        # Anki's note types use yes-or-no fields to switch cards on and off.
        if _holds_statuses(name, marks) or (not sheet.is_from_anki and _holds_ticks(name, marks)):
            return column
    return None


def _holds_ticks(name: str, marks: list[str]) -> bool:
    """Whether a column says yes or no to a question that may be "is it known?"."""
    values = set(marks)
    if not any(values) or not values <= _YES | _NO | {"x", ""} or role_of(name):
        return False
    if named_status(name):
        return True
    is_count = bool(name) and values <= {"0", "1", ""}
    return len(values) > 1 and not is_count and not values <= {"n", ""}  # An n may be a noun.


def _holds_statuses(name: str, marks: list[str]) -> bool:
    values = set(marks) - {""}
    if role_of(name) in (ColumnRole.WORD, ColumnRole.MEANING):
        return False
    if not name and values <= _LUTE.keys() and values & {"98", "99"}:
        return len(marks) > 1
    statuses = list(map(named_status, marks))
    is_plain = Status.KNOWN in statuses or "unknown" in values
    return is_plain and sum(map(bool, statuses)) * 2 > len(marks)


def read_statuses(
    sheet: Sheet, column: int, words: int, known: Collection[str]
) -> dict[str, Status]:
    """What each value of the status column means. A stray value is left out.

    `known` holds the values that the user says are known, and `words` is the column of words.
    """
    rows = [row for row in sheet.rows if row.number not in sheet.left_out]
    mark_of = cache(mark)
    counts = Counter(mark_of(cell(row, column)) for row in with_pauses(rows))
    name = column_name(sheet, column)
    if chosen := set(map(mark, known)) & counts.keys():
        return {value: Status.KNOWN if value in chosen else Status.UNKNOWN for value in counts}

    scale = _scale(sheet, name, counts.keys() - {""})
    meanings = {
        value: status for value in counts if (status := scale.get(value) or named_status(value))
    }
    strays = sum(count for value, count in counts.items() if value and value not in meanings)
    understood = sum(counts[value] for value in meanings)
    if (not strays and understood) or (strays < understood and Status.KNOWN in meanings.values()):
        return meanings

    examples = defaultdict[str, list[str]](list)
    for row in rows:
        if len(found := examples[mark_of(cell(row, column))]) < 2:
            found += [line[:20] for line in visible_lines(cell(row, words))[:1]]
    values = sorted(value for value, _ in counts.most_common(_MAX_CHOICES))
    raise AmbiguousStatus(
        f"can't tell which values of column {name or column + 1!r} mean that a word is known",
        [Choice(value, examples[value]) for value in values],
    )


def _scale(sheet: Sheet, name: str, values: set[str]) -> dict[str, Status]:
    """What the column's numbers and symbols mean. Empty if that can't be told."""
    if plain(name) == "reviews grade":
        return _GRADES
    is_bare = plain(name) in ("", "status")
    names = set(map(plain, sheet.names))
    from_lute = "term" in names and bool(names & {"parent", "link status"})
    on_its_scale = values <= _LUTE.keys() and bool(values & {"5", "98", "99", "w"})
    if is_bare and (from_lute or on_its_scale):
        return _LUTE
    # Beside other numbers, 0 and 1 are steps on a scale. So may a 1 be, if a "status" is always 1.
    numbers = {value for value in values if value.isdecimal()}
    is_understood = role_of(name) is ColumnRole.STATUS or named_status(name)
    if not is_understood or numbers - {"0", "1"} or (is_bare and values == {"1"}):
        return {}
    # Yes and no answer the column's name, which may be "unknown". An x is a tick, unless the
    # column has real ticks too.
    asked = named_status(name) or Status.KNOWN
    other = Status.UNKNOWN if asked is Status.KNOWN else Status.KNOWN
    x = other if values & (_YES - {"yes", "y", "true", "1"}) else asked
    blank = {} if asked is Status.KNOWN else {"": other}
    return dict.fromkeys(_YES, asked) | dict.fromkeys(_NO, other) | {"x": x} | blank
