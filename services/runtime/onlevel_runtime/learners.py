"""Turns a request's level and vocabulary into a learner, indexing each vocabulary once."""

import asyncio
from dataclasses import dataclass
from functools import partial

from cachetools import LRUCache

from onlevel.errors import InvalidArgument, NotFound
from onlevel.v1 import common_pb2
from onlevel.vocabulary import content_hash
from onlevel_meter.learner import Learner, VocabularyIndex
from onlevel_meter.levels import Language, Level
from onlevel_meter.meter import Meter
from onlevel_runtime.lazy import Lazy

MAX_WORDS = 100_000
MAX_WORD_LENGTH = 100
CACHED_WORDS = 2_000_000


@dataclass(frozen=True)
class _Entry:
    words: common_pb2.Vocabulary
    index: Lazy[VocabularyIndex]

    def size(self) -> int:
        # The fixed overhead per entry limits how many very small vocabularies the cache can hold.
        return len(self.words.known) + len(self.words.unknown) + 100


class Learners:
    def __init__(self, meter: Meter) -> None:
        self.meter = meter
        self._cache = LRUCache[tuple[Language, str], _Entry](CACHED_WORDS, _Entry.size)

    async def find(
        self, level: Level, vocabulary: common_pb2.Vocabulary
    ) -> tuple[Learner, common_pb2.Vocabulary]:
        """Returns the learner, and their vocabulary with both its id and its words filled in.

        The request may give the words, or only the id of a vocabulary that is already cached.
        """
        if vocabulary.known or vocabulary.unknown:
            key = level.language, await asyncio.to_thread(_checked_hash, vocabulary)
            if key not in self._cache:
                self._cache[key] = self._entry(*key, vocabulary)
        elif vocabulary.id:
            key = level.language, vocabulary.id
            if key not in self._cache:
                raise NotFound("vocabulary.id: not held here; send the words again")
        elif vocabulary.replaces_level:
            raise InvalidArgument("vocabulary.replaces_level: there are no words to replace it")
        else:
            return Learner(level), vocabulary
        entry = self._cache[key]
        return Learner(level, await entry.index.get(), vocabulary.replaces_level), entry.words

    def _entry(self, language: Language, name: str, given: common_pb2.Vocabulary) -> _Entry:
        words = common_pb2.Vocabulary(id=name, known=given.known, unknown=given.unknown)
        return _Entry(words, Lazy(partial(self.meter.index, language, words.known, words.unknown)))


def _checked_hash(vocabulary: common_pb2.Vocabulary) -> str:
    if len(vocabulary.known) + len(vocabulary.unknown) > MAX_WORDS:
        raise InvalidArgument(f"vocabulary: more than {MAX_WORDS:,} words")
    if max(map(len, [*vocabulary.known, *vocabulary.unknown])) > MAX_WORD_LENGTH:
        raise InvalidArgument(f"vocabulary: a word has more than {MAX_WORD_LENGTH} characters")
    # The id is always recomputed from the words. Trusting a client's id would let it store its
    # words under the id of another learner's vocabulary.
    return content_hash(vocabulary.known, vocabulary.unknown)
