"""Builds a learner's vocabulary for requests, named by its content."""

import hashlib
import json
from collections.abc import Iterable

from onlevel.v1.common_pb2 import Vocabulary


def make_vocabulary(
    known: Iterable[str] = (), unknown: Iterable[str] = (), *, replaces_level: bool = False
) -> Vocabulary:
    """Make one and reuse it: the client sends its words only when the server lacks them."""
    vocabulary = Vocabulary(known=known, unknown=unknown, replaces_level=replaces_level)
    if vocabulary.known or vocabulary.unknown:
        vocabulary.id = content_hash(vocabulary.known, vocabulary.unknown)
    return vocabulary


def content_hash(known: Iterable[str], unknown: Iterable[str]) -> str:
    content = json.dumps([sorted(set(known)), sorted(set(unknown))])
    return hashlib.sha256(content.encode()).hexdigest()


def by_id(vocabulary: Vocabulary) -> Vocabulary:
    """The vocabulary without its words, if it has an id to stand for them."""
    if not vocabulary.id:
        return vocabulary
    return Vocabulary(id=vocabulary.id, replaces_level=vocabulary.replaces_level)
