"""Personal word lists, indexed so that lists which differ in a few entries share the rest."""

import threading
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice
from weakref import WeakKeyDictionary

from onlevel_meter.entries import Entries
from onlevel_meter.levels import Language
from onlevel_meter.lexeme import Lexeme, Token
from onlevel_meter.pauses import with_pauses
from onlevel_meter.phrases import Match
from onlevel_meter.reader import Reader

# As a completion, a word from a list of the learner's is weighted like a fairly common word.
PERSONAL_WORD_WEIGHT = 2e-6
# A list builds on an earlier one if they differ in no more than one entry in this many.
_ENTRIES_A_CHANGE = 32
_SMALLEST_SHARED = 256


class IndexedList:
    """The keys of the entries in `base` or `added`, but for those in `removed`."""

    def __init__(self, base: Entries, added: Entries, removed: Entries) -> None:
        self.base, self.added = base, added
        self._removed = frozenset(removed.words)
        self._lost_keys = {key for key, count in removed.keys.items() if base.keys[key] == count}

    def __contains__(self, key: str) -> bool:
        return not self.isdisjoint([key])

    def __iter__(self) -> Iterator[str]:
        return chain(self.base.keys.keys() - self._lost_keys, self.added.keys)

    def __bool__(self) -> bool:
        return len(self.base.keys) > len(self._lost_keys) or bool(self.added.keys)

    def isdisjoint(self, keys: Iterable[str]) -> bool:
        base, added = self.base.keys, self.added.keys
        for key in keys:  # noqa: SIM110 (a generator would take twice as long)
            if key in added or (key in base and key not in self._lost_keys):
                return False
        return True

    def changes(self) -> int:
        return len(self.added.words) + len(self._removed)

    def entries(self) -> list[str]:
        return [*(each for each in self.base.words if each not in self._removed), *self.added.words]

    def phrases(self, text: str, tokens: list[Token]) -> list[Match]:
        in_base = self.base.phrases.matches(text, tokens, but=self._removed)
        return in_base + self.added.phrases.matches(text, tokens)

    def completions(self, fragment: str) -> list[Lexeme]:
        """The word with the shortest spelling that begins with the fragment, if there is one."""
        found = [
            (len(spelling), spelling, entry, word)
            for entries in (self.base, self.added)
            for spelling, entry in islice(self._spellings(entries, fragment), 1)
            if (word := entries.words[entry])
        ]
        return [min(found)[-1]] if found else []

    def _spellings(self, entries: Entries, fragment: str) -> Iterator[tuple[str, str]]:
        # The first is nearly always still on the list, and finding it alone is quicker.
        for count in (1, len(entries.spellings.weights)):
            for each in entries.spellings.likeliest(fragment, count):
                spelling, _, entry = each.rpartition("\0")
                if entry in entries.words and entry not in self._removed:
                    yield spelling, entry


class Indexer:
    """Remembers the large lists that are still in use, to build similar ones on them."""

    def __init__(self) -> None:
        self._bases = WeakKeyDictionary[Entries, tuple[Language, bool]]()
        self._lock = threading.Lock()

    def index(
        self, reader: Reader, language: Language, entries: Iterable[str], is_known: bool
    ) -> IndexedList:
        build = partial(Entries, reader, language, is_known=is_known)
        wanted = set(entries)
        most_changes = len(wanted) // _ENTRIES_A_CHANGE
        with self._lock:
            bases = [base for base, use in self._bases.items() if use == (language, is_known)]
        for base in with_pauses(reversed(bases)):
            if abs(len(base.words) - len(wanted)) <= most_changes:
                added, removed = wanted.difference(base.words), base.words.keys() - wanted
                if len(added) + len(removed) <= most_changes:
                    return IndexedList(base, build(added), build(removed))
        base = build(wanted)
        if len(wanted) >= _SMALLEST_SHARED:
            with self._lock:
                self._bases[base] = language, is_known
        return IndexedList(base, build(()), build(()))
