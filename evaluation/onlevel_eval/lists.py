"""Assigns levels to words from published word lists.

The level meter steers generation, so an evaluation that used its levels would be biased.
"""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lemminflect import getAllLemmas

from onlevel.errors import InvalidArgument
from onlevel_importers import read_rows
from onlevel_importers.files import naming
from onlevel_importers.level_lists import read_level_lists
from onlevel_importers.sheet import cell
from onlevel_meter.japanese.jlpt_list import is_function_word
from onlevel_meter.japanese.sudachi import Sudachi, open_dictionary
from onlevel_meter.learner import Learner
from onlevel_meter.levels import Language, Level
from onlevel_meter.lexeme import OFF_THE_SCALE
from onlevel_meter.meter import Meter

_LONGEST_PHRASE = 3
# Sudachi does not normalise these kanji and kana spellings of one word to the same form.
_KANA = {"事": "こと", "内": "うち"}
_lemmas = cache(getAllLemmas)


class ListedWord(NamedTuple):
    start: int
    end: int
    forms: frozenset[str]
    """The word's spelling and every dictionary form that it may have."""
    rank: int
    """The rank of the easiest level that lists the word, or OFF_THE_SCALE if none does."""
    is_name: bool = False


class Lists:
    """Looks up word levels in the lists at `path`, or in the level meter if `path` is None."""

    def __init__(self, path: Path | None, language: Language, meter: Meter) -> None:
        self._language = language
        self._meter = meter
        self._sudachi = Sudachi(open_dictionary("core")) if language is Language.JAPANESE else None
        self._ranks: dict[str, int] = {}
        for entry, level in _read_entries(path, language) if path else []:
            for form in self._spellings(entry):
                self._ranks[form] = min(level.rank, self._ranks.get(form, OFF_THE_SCALE))

    def words(self, text: str) -> list[ListedWord]:
        """The text's words with their levels, leaving out numbers written in digits.

        A word inside a listed phrase, such as "ice cream", takes the phrase's level if that is
        easier than its own.
        """
        use_sudachi = self._sudachi and self._ranks
        words = list(
            self._words_from_sudachi(text) if use_sudachi else self._words_from_meter(text)
        )
        for last, word in enumerate(words):
            for first in range(max(0, last - _LONGEST_PHRASE + 1), last + 1):
                lead = text[words[first].start : word.start].lower()
                rank = min(self._ranks.get(lead + form, OFF_THE_SCALE) for form in word.forms)
                for index in range(first, last + 1):
                    if rank < words[index].rank:
                        words[index] = words[index]._replace(rank=rank, is_name=False)
        return [word for word in words if not text[word.start].isdigit()]

    def _words_from_meter(self, text: str) -> Iterator[ListedWord]:
        for word in self._meter.score(text, Learner(self._language.levels[0])).words:
            written = text[word.start : word.end].lower()
            lemmas = [lemma for group in _lemmas(written).values() for lemma in group]
            forms = frozenset([written, word.lemma.lower(), *lemmas])
            is_name = word.level is None and not word.missed
            own_rank = word.level.rank if word.level else 0 if is_name else OFF_THE_SCALE
            rank = OFF_THE_SCALE if self._ranks else own_rank
            yield ListedWord(word.start, word.end, forms, rank, is_name)

    def _words_from_sudachi(self, text: str) -> Iterator[ListedWord]:
        assert self._sudachi
        for offset, morphemes in self._sudachi.tokenize(text):
            for word in morphemes:
                if any(map(str.isalnum, word.surface())):
                    forms = frozenset([word.dictionary_form(), word.normalized_form()])
                    # Sudachi tags the auxiliaries ようだ and そうだ as "auxiliary stems",
                    # which `is_function_word` does not cover.
                    is_grammar = is_function_word(word) or "助動詞語幹" in word.part_of_speech()
                    rank = 0 if is_grammar else OFF_THE_SCALE
                    yield ListedWord(offset + word.begin(), offset + word.end(), forms, rank)

    def _spellings(self, entry: str) -> list[str]:
        """The forms under which a list entry is indexed.

        Sudachi's normalised form is included so that variants like わかる, 分かる and 判る match.
        """
        parts = self._sudachi.morphemes(entry) if self._sudachi else []
        normal = [part.normalized_form() for part in parts if len(parts) == 1]
        return [entry.lower(), *normal, *(_KANA.get(form, form) for form in normal)]


def _read_entries(path: Path, language: Language) -> list[tuple[str, Level]]:
    """Reads the (word, level) pairs from a file or folder.

    The lists are either CSV or TSV tables with the columns `headword` and `CEFR` (or `level`), or a
    folder with one word list for each level.
    """
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    tables = [file for file in files if re.fullmatch(r"[^.].*\.[ct]sv", file.name.lower())]
    entries = [entry for table in tables for entry in _read_table(table) if entry[0]]
    if path.is_dir() and not tables:
        entries = [(word, lv) for lv, words in read_level_lists(path).items() for word in words]
    if not entries:
        raise InvalidArgument(f"{path}: no table has the columns headword and CEFR (or level)")
    if stray := next((level for _, level in entries if level.language is not language), None):
        raise InvalidArgument(f"{path}: {stray} is not a level of {language.name.title()}")
    return entries


def _read_table(path: Path) -> Iterator[tuple[str, Level]]:
    word_column = level_column = None
    for row in read_rows(path):
        names = [name.lower() for name in row.cells]
        if word_column is not None and level_column is not None:
            with naming(f"{path}, line {row.number}"):
                level = Level.parse(cell(row, level_column))
            yield from ((word.strip(), level) for word in cell(row, word_column).split("/"))
        elif "headword" in names:
            word_column = names.index("headword")
            level_column = next((i for i, n in enumerate(names) if n in ("cefr", "level")), None)
