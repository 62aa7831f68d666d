"""Builds, writes and reads per-level word lists in the format of the difficulty-control paper.

The appendices cited below are those of that paper, by Jin, Dugan and Callison-Burch.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from onlevel.errors import InvalidArgument
from onlevel_importers.corpus import LevelledText, files_by_level
from onlevel_importers.entries import LETTERS, visible_lines
from onlevel_importers.files import opened, read_text, unwrapped
from onlevel_importers.headers import ColumnRole, column_with
from onlevel_importers.japanese import KANJI
from onlevel_importers.reader import load_sheets
from onlevel_importers.rows import Entry, read_entries
from onlevel_importers.sheet import Skipped, cell
from onlevel_meter.levels import Language, Level

_RARE = 1e-6
_PARENTHESIS = re.compile(r"\([^()]*\)")


def deck_glossary(
    path: Path, language: Language, field: str | None = None
) -> tuple[dict[str, str], list[Skipped]]:
    """Maps each spelling and reading in a deck to its meaning, as in the paper's appendix D.

    Also returns the rows that were skipped.
    """
    meanings: dict[str, str] = {}
    skipped = []
    with opened(path) as file:
        sheets = load_sheets(file, language, learned_only=False, field=field)
        for entry in read_entries(sheets, language, field):
            if isinstance(entry, Skipped):
                skipped.append(entry)
                continue
            reading, meaning = _reading_and_meaning(entry)
            for form in _forms(entry, reading) if language is Language.JAPANESE else entry.words:
                meanings.setdefault(form, meaning)
        if not meanings:
            raise InvalidArgument(f"no {language.name.title()} words found")
    return meanings, skipped


def _reading_and_meaning(entry: Entry) -> tuple[str, str]:
    """The entry's reading and meaning. Some decks put the meaning on the reading's second line."""
    columns = (column_with(role, entry.sheet) for role in (ColumnRole.READING, ColumnRole.MEANING))
    readings, meanings = (
        [] if column is None else visible_lines(cell(entry.row, column)) for column in columns
    )
    return "".join(readings[:1]), " ".join(meanings or readings[1:])


def _forms(entry: Entry, reading: str) -> list[str]:
    spellings = _expand("".join(visible_lines(entry.source)[:1]))
    # Short readings match too many homophones. A one-kana reading is always dropped, and a two-kana
    # reading is kept only for a word with at least two kanji.
    shortest = 2 if len(KANJI.findall(entry.words[0])) > 1 else 3
    readings = [form for form in _expand(reading) if len(form) >= shortest]
    return entry.words + spellings + readings


def _expand(text: str) -> list[str]:
    """Each alternative with and without its parenthesis: 話す (こと) gives 話す and 話すこと."""
    text = re.sub(r"[~～〜\s]", "", text).replace("（", "(").replace("）", ")")
    forms = [
        form
        for alternative in re.split("[;；、,/]", text)
        for form in (_PARENTHESIS.sub("", alternative), re.sub("[()]", "", alternative))
    ]
    return [form for form in forms if form.isalnum() and LETTERS[Language.JAPANESE].search(form)]


def bin_corpus(
    texts: Iterable[LevelledText], lemmas: Callable[[str], Iterable[str]], threshold: float = _RARE
) -> dict[Level, list[str]]:
    """Assigns each word to the easiest level where its relative frequency exceeds `threshold`.

    This follows the paper's appendix B.1.1. Each level's words are ordered most frequent first.
    """
    counts: defaultdict[Level, Counter[str]] = defaultdict(Counter)
    for text, level in texts:
        counts[level].update(lemmas(text))
    overall = sum(counts.values(), Counter[str]())
    too_rare = _RARE * overall.total()
    waiting = {word for word, count in overall.items() if count > too_rare}
    bins = {}
    for level in sorted(counts, key=lambda level: level.rank):
        floor = max(threshold, _RARE) * counts[level].total()
        bins[level] = [
            w for w, count in counts[level].most_common() if count > floor and w in waiting
        ]
        waiting.difference_update(bins[level])
    return bins


def glossary_file(level: Level, meanings: dict[str, str]) -> tuple[str, str]:
    """The name and text of a level's list with meanings."""
    records = {word: {"meaning": meaning} for word, meaning in meanings.items()}
    return f"{level.lower()}.json", json.dumps(records, ensure_ascii=False, indent=1) + "\n"


def bag_file(level: Level, words: Iterable[str]) -> tuple[str, str]:
    """The name and text of a level's list without meanings."""
    return f"{level.lower()}_bagofwords.txt", "".join(f"{word}\n" for word in words)


def read_level_lists(folder: Path) -> dict[Level, dict[str, str]]:
    """Each level's words, exactly as written, with their meanings. Easiest level first."""
    lists: dict[Level, dict[str, str]] = {}
    for level, path in files_by_level(folder):
        with opened(path) as file:
            if level in lists:
                raise InvalidArgument(f"the folder has another list for {level}; keep one")
            if path.suffix.lower() not in (".json", ".txt"):
                raise InvalidArgument("not a level list; build one with `onlevel words from-decks`")
            text = unwrapped(read_text(file, level.language))
            is_json = path.suffix.lower() == ".json"
            lists[level] = (
                _meanings(text) if is_json else dict.fromkeys(_bag(text, level.language), "")
            )
    return lists


def _bag(text: str, language: Language) -> list[str]:
    """The words between spaces, but an English list of one word a line may hold "ice cream"."""
    lines = [words for line in text.split("\n") if (words := line.split())]
    is_by_line = sum(len(words) == 1 for words in lines) * 2 > len(lines)
    return (
        [" ".join(words) for words in lines]
        if is_by_line and language is Language.ENGLISH
        else text.split()
    )


def _meanings(text: str) -> dict[str, str]:
    try:
        return {word: str(record.get("meaning", "")) for word, record in json.loads(text).items()}
    except (ValueError, AttributeError, RecursionError) as error:
        raise InvalidArgument(
            f'expected JSON like {{"猫": {{"meaning": "cat"}}}} ({error})'
        ) from None
