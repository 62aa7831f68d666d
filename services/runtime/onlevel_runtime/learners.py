"""Turns a request's level and vocabulary into a learner, indexing each vocabulary once."""

import asyncio
from collections import Counter, OrderedDict
from functools import partial

from onlevel.errors import InvalidArgument, NotFound
from onlevel.v1.common_pb2 import Vocabulary
from onlevel.vocabulary import content_hash
from onlevel_meter.entries import Entries
from onlevel_meter.learner import Learner, VocabularyIndex
from onlevel_meter.levels import Language, Level
from onlevel_meter.meter import Meter
from onlevel_runtime.lazy import Lazy

MAX_WORDS = 100_000
MAX_WORD_LENGTH = 100
CACHED_WORDS = 2_000_000
# Each vocabulary counts as this many words more, which limits how many small ones are held.
_OVERHEAD_WORDS = 100

_Key = tuple[Language, str]


class Learners:
    def __init__(self, meter: Meter) -> None:
        self.meter = meter
        self._held = _Held()
        self._indexing: dict[_Key, Lazy[VocabularyIndex]] = {}

    async def learner(self, level: Level, vocabulary: Vocabulary) -> Learner:
        """The request may give the words, or only the id of a vocabulary that is already held."""
        return (await self._learner_and_id(level, vocabulary))[0]

    async def find(self, level: Level, vocabulary: Vocabulary) -> tuple[Learner, Vocabulary]:
        """Returns the learner, and their vocabulary with both its id and its words filled in."""
        learner, name = await self._learner_and_id(level, vocabulary)
        if not learner.vocabulary:
            return learner, vocabulary
        return learner, await asyncio.to_thread(_as_proto, name, learner.vocabulary)

    async def _learner_and_id(self, level: Level, given: Vocabulary) -> tuple[Learner, str]:
        has_words = bool(given.known or given.unknown)
        if not has_words and not given.id:
            if given.replaces_level:
                raise InvalidArgument("vocabulary.replaces_level: there are no words to replace it")
            return Learner(level), ""
        name = await asyncio.to_thread(_checked_hash, given) if has_words else given.id
        key = level.language, name
        index = self._held.get(key)
        if not index and not has_words and key not in self._indexing:
            raise NotFound("vocabulary.id: not held here; send the words again")
        return Learner(level, index or await self._index(key, given), given.replaces_level), name

    async def _index(self, key: _Key, given: Vocabulary) -> VocabularyIndex:
        build = partial(self.meter.index, key[0], given.known, given.unknown)
        indexing = self._indexing.setdefault(key, Lazy(build))

        async def hold() -> VocabularyIndex:
            try:
                return self._held.add(key, await indexing.get())
            finally:
                self._indexing.pop(key, None)

        # The work of a caller who gives up is kept, for their next try.
        return await asyncio.shield(hold())


class _Held:
    """The most recently used vocabularies. A deck that several of them share is counted once."""

    def __init__(self) -> None:
        self._indexes = OrderedDict[_Key, VocabularyIndex]()
        self._users = Counter[Entries]()
        self.words = 0

    def get(self, key: _Key) -> VocabularyIndex | None:
        if key in self._indexes:
            self._indexes.move_to_end(key)
        return self._indexes.get(key)

    def add(self, key: _Key, index: VocabularyIndex) -> VocabularyIndex:
        if key not in self._indexes:
            self._indexes[key] = index
            self._count(index, 1)
        while self.words > CACHED_WORDS:
            self._count(self._indexes.popitem(last=False)[1], -1)
        return index

    def _count(self, index: VocabularyIndex, sign: int) -> None:
        self.words += sign * _OVERHEAD_WORDS
        for each in (index.known, index.unknown):
            was_held = each.base in self._users
            self._users[each.base] += sign
            if not self._users[each.base]:
                del self._users[each.base]
            is_first_or_last = was_held != (each.base in self._users)
            self.words += sign * (each.changes() + is_first_or_last * len(each.base.words))


def _as_proto(name: str, index: VocabularyIndex) -> Vocabulary:
    return Vocabulary(id=name, known=index.known.entries(), unknown=index.unknown.entries())


def _checked_hash(vocabulary: Vocabulary) -> str:
    if len(vocabulary.known) + len(vocabulary.unknown) > MAX_WORDS:
        raise InvalidArgument(f"vocabulary: more than {MAX_WORDS:,} words")
    if max(map(len, [*vocabulary.known, *vocabulary.unknown])) > MAX_WORD_LENGTH:
        raise InvalidArgument(f"vocabulary: a word has more than {MAX_WORD_LENGTH} characters")
    # The id is always recomputed from the words. Trusting a client's id would let it store its
    # words under the id of another learner's vocabulary.
    return content_hash(vocabulary.known, vocabulary.unknown)
