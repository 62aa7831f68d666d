"""Sentences with levels: a folder with a file per level, or one CSV, TSV or JSONL file."""

import re
import unicodedata
from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import BinaryIO, NamedTuple

from onlevel.errors import InvalidArgument
from onlevel_importers.entries import LETTERS
from onlevel_importers.files import json_lines, naming, opened, read_text, unwrapped
from onlevel_importers.sheet import cell
from onlevel_importers.tables import Row, split_rows
from onlevel_meter.levels import Language, Level

MAX_CORPUS_BYTES = 512 << 20
_SAMPLE_ROWS = 200
_LEVEL = re.compile(r"(?:(?:JLPT|CEFR)[ _-]?)?(N[1-5]|[ABC][12])(?:\+|\.[1-3])?|([1-6])(?:\.0)?")
_LEVEL_IN_NAME = re.compile(r"(?<![A-Z\d])(?:JLPT|CEFR)?(N[1-5]|[ABC][12]|L[0-4])(?![A-Z\d])")
_SENTENCE = re.compile(r"[。！？]$|\s\S{0,30}[.!?]$")
_TEXT_NAMES = {"text", "sentence", "sentences", "文", "例文"}
_LEVEL_NAME = re.compile("level|label|jlpt|cefr|rat(er|ing)|レベル")


class LevelledText(NamedTuple):
    text: str
    level: Level


def read_levelled(path: Path, language: Language | None = None) -> list[LevelledText]:
    """Every sentence with its level, in the order of the file or, in a folder, easiest first.

    Levels are names, or for English the numbers 1 to 6. Several columns of levels are taken as
    several raters, and give their mean, with halves rounded up.
    """
    texts = _read_folder(path) if path.is_dir() else _read_file(path, language)
    with naming(str(path)):
        if not texts:
            raise InvalidArgument("no sentences with levels found; expected CSV, TSV or JSONL")
        language = language or texts[0].level.language
        if stray := next((level for _, level in texts if level.language is not language), None):
            raise InvalidArgument(f"{stray} is not a level of {language.name.title()}")
    return texts


def level_in_name(path: Path) -> Level | None:
    """The level in a name such as `JLPT N5 Vocab.apkg`. jpWaC-L's L4 to L0 are N5 to N1."""
    names = {
        f"N{int(name[1]) + 1}" if name.startswith("L") else name
        for name in _LEVEL_IN_NAME.findall(path.name.upper())
    }
    return Level(names.pop()) if len(names) == 1 else None


def files_by_level(folder: Path) -> list[tuple[Level, Path]]:
    """The folder's files that have a level in their name, easiest first."""
    with naming(str(folder)):
        files = [path for path in sorted(folder.iterdir()) if not path.name.startswith(".")]
        found = [(level, p) for p in files if p.is_file() and (level := level_in_name(p))]
        if not found:
            raise InvalidArgument("no file here has a level in its name, as n5.txt or b1.json do")
    return sorted(found, key=lambda pair: pair[0].rank)


def _read(file: BinaryIO, language: Language | None) -> str:
    # macOS may store が as か and a separate mark, which would make it another word.
    return unicodedata.normalize("NFC", unwrapped(read_text(file, language, MAX_CORPUS_BYTES)))


def _read_folder(folder: Path) -> list[LevelledText]:
    texts = []
    for level, path in files_by_level(folder):
        with opened(path) as file:
            text = _read(file, level.language)
            lines = _vertical_sentences(text) if "\n</s>" in text else text.split("\n")
            texts += [LevelledText(line, level) for line in map(str.strip, lines) if line]
    return texts


def _vertical_sentences(text: str) -> list[str]:
    """jpWaC-L's own layout: a token and its tags on each line, between <s> and </s>."""
    token = re.compile(r"^[^<\t\n][^\t\n]*", re.MULTILINE)
    return ["".join(token.findall(sentence)) for sentence in text.split("\n</s>")]


def _read_file(path: Path, language: Language | None) -> list[LevelledText]:
    with opened(path) as file:
        text = _read(file, language)
        names, rows = _json_rows(text) if re.match(r'\s*\{\s*"', text) else _table_rows(text)
        if not rows:
            return []
        text_column, level_columns = _columns(names, rows[:: len(rows) // _SAMPLE_ROWS + 1])
        return [
            LevelledText(sentence, _level(row, level_columns, sentence))
            for row in rows
            if (sentence := cell(row, text_column))
        ]


def _json_rows(text: str) -> tuple[list[str], list[Row]]:
    names: list[str] = []
    rows = []
    for number, record in json_lines(text):
        names = names or list(record)
        rows.append(Row(number, [str(record.get(name) or "").strip() for name in names]))
    return names, rows


def _table_rows(text: str) -> tuple[list[str], list[Row]]:
    """The column names and the data rows. Rows above the data are taken as a title and header."""
    rows = split_rows(text)
    start = next((i for i, row in enumerate(rows) if _is_data(row)), len(rows))
    return [name.lower() for name in rows[start - 1].cells] if start else [], rows[start:]


def _is_data(row: Row) -> bool:
    cells = [text for text in row.cells if text]
    return len(cells) > 1 and any(_match_level(text) or _SENTENCE.search(text) for text in cells)


def _match_level(text: str) -> re.Match[str] | None:
    return _LEVEL.fullmatch(unicodedata.normalize("NFKC", text).upper()) if len(text) < 12 else None


def _columns(names: list[str], sample: list[Row]) -> tuple[int, list[int]]:
    """Finds the index of the sentence column and the indices of the level columns."""
    named, numbered, sizes = Counter[int](), Counter[int](), Counter[int]()
    for row in sample:
        for column, text in enumerate(row.cells):
            if match := _match_level(text):
                (named if match[1] else numbered)[column] += 1
            else:
                sizes[column] += len(text)
    levels = [i for i, count in named.items() if count * 2 > len(sample)]
    levels = levels or [i for i, count in numbered.items() if count * 2 > len(sample)]
    levels = [names.index("level")] if "level" in names else levels
    levels = [i for i in levels if _LEVEL_NAME.search(cell(Row(0, names), i))] or levels
    texts = [i for i, name in enumerate(names) if name in _TEXT_NAMES][:1]
    texts = texts or [i for i, size in sizes.items() if size * 4 > max(sizes.values())]
    if not levels:
        raise InvalidArgument("no column holds levels (N5 to N1, A1 to C2, or 1 to 6 for English)")
    if len(texts) != 1:
        raise InvalidArgument("can't tell which column holds the sentences; name it 'text'")
    return texts[0], levels


def _level(row: Row, columns: list[int], sentence: str) -> Level:
    levels = []
    for text in [text for column in columns if (text := cell(row, column))] or [""]:
        if not (match := _match_level(text)):
            raise InvalidArgument(f"line {row.number}: {text[:20]!r} is not a level")
        # A bare number is ambiguous for Japanese: 1 is the hardest JLPT level, but the easiest
        # level on other scales.
        if match[2] and len(LETTERS[Language.JAPANESE].findall(sentence)) * 2 > len(sentence):
            raise InvalidArgument(f"line {row.number}: write Japanese levels as N5 to N1")
        levels.append(Level(match[1]) if match[1] else Language.ENGLISH.levels[int(match[2]) - 1])
    if len({level.language for level in levels}) > 1:
        raise InvalidArgument(f"line {row.number}: the levels are of two languages")
    return levels[0].language.levels[int(fmean(level.rank for level in levels) + 0.5)]
