"""The lemma and level of an English word."""

import csv
import gzip
import re
from bisect import bisect
from collections.abc import Iterator
from functools import lru_cache
from importlib.metadata import distribution

from onlevel_meter.english import cefr_list
from onlevel_meter.english.spelling import Spelling
from onlevel_meter.frequency import Frequencies, rank_by_frequency
from onlevel_meter.levels import Language, Level
from onlevel_meter.lexeme import Kind, Lexeme
from onlevel_meter.tables import entries

_LEVELS = Language.ENGLISH.levels

# Each tuple holds the minimum Zipf frequency for each level from A1 to C1. cefrpy gives a derived
# word the level of its stem (tenement is A1), so a word that looks derived must be more frequent to
# keep its listed level. No word is as frequent as _UNREACHABLE, so that value rules a level out.
_UNREACHABLE = 9.0
_PLAIN_FLOORS = (3.9, 3.6, 2.8, 2.0, 0.0)
_DERIVED_FLOORS = (_UNREACHABLE, 4.55, 3.7, 2.7, 2.2)
_UNLISTED_FLOORS = (_UNREACHABLE, _UNREACHABLE, 4.6, 3.8, 3.0)
_PREFIXED = re.compile(r"(?:un|re|dis|mis|non|pre|over|under|out|in|im|mid|sub|anti|super)(...+)")
_SUFFIXED = re.compile(
    r"(...+?)(?:ly|ness|ment|(?:at)?ion|ity|[eo]r|is[tm]|[ai]ble|i?al|ic|(?:at)?ive|ous|ful|less"
    r"|i[sz]e|ify|[ae]n(?:t|c[ey])|ure|age|ship|hood|ate|[aeo]ry|ish|ing|ed)+"
)
_NAME_IF_COMMONER_THAN = 3.6
_COMMON_WORD_SUFFIX = re.compile(
    r"....(?:[ts]ion|ness|ment|ity|is[mt]|ous|ful|less|ing|[ai]ble|ive|ical|onal|(?<![eb]r)ly)s?$"
)
_CONTRACTION = re.compile(r"(.+?)(?:n't|'(?:s|m|d|re|ve|ll))+")
_NEGATED = {"can't": "can", "cannot": "can", "won't": "will", "shan't": "shall"}
_LATIN = re.compile(r"[a-zà-öø-ɏ'.-]+")


class EnglishLexicon:
    def __init__(self) -> None:
        self.frequencies = Frequencies(Language.ENGLISH)
        # The values are tuples because the garbage collector stops tracking a tuple of strings,
        # whereas it keeps traversing a list.
        self.inflections: dict[str, tuple[str, ...]] = {}
        self.verbs: set[str] = set()
        self.participles: set[str] = set()
        self._bases: dict[str, tuple[str, ...]] = {}
        self._nouns: set[str] = set()
        self._adjectives: set[str] = set()
        self._names: set[str] = set()
        self._function_words: dict[str, str] = {}
        self.overlay: dict[str, Level] = {}
        self._spelling = Spelling(self.frequencies)
        self._load_inflections()
        self._load_overlay()
        self._headwords = sorted(self.inflections)
        self.lookup = lru_cache(100_000)(self._lookup)
        self._rank = lru_cache(100_000)(self._rank_in_any_spelling)

    def _load_inflections(self) -> None:
        # The table is read directly because importing lemminflect imports spaCy, if installed.
        path = distribution("lemminflect").locate_file("lemminflect/resources/infl_lu.csv.gz")
        with gzip.open(str(path), "rt", encoding="utf-8") as table:
            for head, part_of_speech, *columns in csv.reader(table):
                if not head.islower():
                    self._names.add(head)
                    continue
                self._inflect(head, "/".join(columns).split("/"))
                if part_of_speech == "noun":
                    self._nouns.add(head)
                if part_of_speech == "adj":
                    self._adjectives.add(head)
                if part_of_speech == "verb":
                    self.verbs.add(head)
                    self.participles.update((columns[1] or columns[0]).split("/"))
        self._names = {name for name in self._names if name.lower() not in self.inflections}

    def _inflect(self, head: str, forms: list[str]) -> None:
        known = self.inflections.setdefault(head, ())
        for form in forms:
            if form and form != head and form not in known:
                known = self.inflections[head] = (*known, form)
                self._bases[form] = (*self._bases.get(form, ()), head)

    def _load_overlay(self) -> None:
        for section, entry in entries("english/words.txt"):
            head, *forms = entry.split("/")
            if section == "names":
                self._names.add(head)
                continue
            self._inflect(head, forms)
            if section in ("particles", "grammar"):
                self._function_words[head] = section
            else:
                self.overlay[head] = Level(section)

    def _lookup(self, written: str) -> Lexeme:
        word = written.lower()
        if word[0].isdigit():
            return Lexeme(word, Level.A1, Kind.GRAMMAR, zipf=6)
        if word in _NEGATED:
            return self.lookup(_NEGATED[word])
        if word not in self.overlay and (contraction := _CONTRACTION.fullmatch(word)):
            return self.lookup(written[: contraction.end(1)])
        word = self._spelling.usual_form(word)
        if not _LATIN.fullmatch(word):
            return Lexeme(word, None, Kind.UNRECOGNISED)
        common = self._common_word(word)
        if common.rank > 0 and (kind := self._name_kind(written, common)):
            # Word lists are in lower case, but the bill on one of them is not Bill.
            keys = (written,) if common.lemma in self.inflections else (written, common.lemma)
            return Lexeme(written, None, kind, keys, common.zipf, is_noun=True)
        return common

    def _common_word(self, word: str) -> Lexeme:
        """Analyses a word that is not a name, choosing its easiest lemma: "find" for "found"."""
        heads = [self._spelling.variants(head)[0] for head in self._heads(word)]
        zipf = self.frequencies.zipf
        lemma = min(heads, key=lambda head: (self._rank(head), -zipf(head)))
        if lemma not in self.inflections and not self._spelling.is_word(lemma):
            return Lexeme(word, None, Kind.UNRECOGNISED, zipf=zipf(word), is_noun=True)
        kind = Kind.GRAMMAR if lemma in self._function_words else Kind.CONTENT
        is_noun = lemma in self._nouns or lemma not in self.inflections
        is_vocabulary = self._function_words.get(lemma) != "particles"
        return Lexeme(
            lemma,
            _LEVELS[self._rank(lemma)],
            kind,
            tuple(heads),
            zipf(word),
            is_noun=is_noun,
            is_adjective=lemma in self._adjectives,
            is_vocabulary=is_vocabulary,
        )

    def _heads(self, word: str) -> Iterator[str]:
        """The headwords that the word could be a form of, starting with itself if it is one."""
        bases = self._bases.get(word, ())
        if not bases and word not in self.inflections and len(word) > 3 and word.endswith("s"):
            # lemminflect's table lacks recent nouns and the plurals of mass nouns, so a final "s"
            # is tried as a plural ending.
            singular, zipf = word[:-1], self.frequencies.zipf
            if singular in self.inflections or zipf(singular) > zipf(word):
                bases = (singular,)
        if word in self.inflections or not bases:
            yield word
        if word not in self.overlay:
            yield from bases

    def _rank_in_any_spelling(self, word: str) -> int:
        return min(map(self._rank_of_headword, self._spelling.variants(word)))

    def _rank_of_headword(self, word: str) -> int:
        if word in self.overlay:
            return self.overlay[word].rank
        listed = self._listed_rank(word)
        if listed is None:
            floors = _UNLISTED_FLOORS
        elif word not in self.inflections or listed in map(self._listed_rank, _stems(word)):
            floors = _DERIVED_FLOORS
        else:
            floors = _PLAIN_FLOORS
        return max(listed or 0, rank_by_frequency(self.frequencies.zipf(word), floors))

    def _listed_rank(self, word: str) -> int | None:
        if not self.frequencies.zipf(word):
            return None
        return min((use.rank for use in cefr_list.uses(word) if use.is_listed), default=None)

    def _name_kind(self, written: str, common: Lexeme) -> Kind | None:
        """The kind of name that the word is, or None if it is not a name.

        Capitalization alone is not enough, or any hard word could pass as a name.
        """
        word = written.lower()
        if len(word) == 1:
            return Kind.GUESSED_NAME
        if written in self._names or (len(word) == 2 and written.isupper()):
            return Kind.NAME
        if written.islower() or common.lemma in self.inflections:
            return None
        if _COMMON_WORD_SUFFIX.search(word) or self._is_listed_as_common_word(common.lemma):
            return None
        if common.zipf >= _NAME_IF_COMMONER_THAN:
            return Kind.NAME
        return (
            None if written[0].islower() or self._is_truncated_word(common) else Kind.GUESSED_NAME
        )

    def _is_listed_as_common_word(self, word: str) -> bool:
        if self._listed_rank(word) is None:
            return False
        return not any(use.is_name for use in cefr_list.uses(word))

    def _is_truncated_word(self, word: Lexeme) -> bool:
        """Whether this rare word is a prefix of a dictionary word, and so probably unfinished."""
        if len(word.lemma) < 5 or word.zipf > 2:
            return False
        after = bisect(self._headwords, word.lemma)
        return any(head.startswith(word.lemma) for head in self._headwords[after : after + 1])


def _stems(word: str) -> Iterator[str]:
    """Candidate stems, made by stripping affixes from the word. Most are not real words."""
    if prefixed := _PREFIXED.fullmatch(word):
        yield prefixed[1]
    if len(word) < 20 and (suffixed := _SUFFIXED.fullmatch(word)):
        stem = suffixed[1]
        yield from (stem, stem + "e", stem + "ate", stem[:-1], stem[:-1] + "y")
