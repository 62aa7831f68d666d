"""Builds a learner's vocabulary for requests. Its id is a hash of its words."""

import hashlib
import json
from collections.abc import Iterable

from onlevel.v1.common_pb2 import Vocabulary


def make_vocabulary(
    known: Iterable[str] = (), unknown: Iterable[str] = (), *, replaces_level: bool = False
) -> Vocabulary:
    """Builds a vocabulary to reuse across requests.

    The client sends only its id, and sends the words only if the server does not have them.
    """
    vocabulary = Vocabulary(known=known, unknown=unknown, replaces_level=replaces_level)
    if vocabulary.known or vocabulary.unknown:
        vocabulary.id = content_hash(vocabulary.known, vocabulary.unknown)
    return vocabulary


def content_hash(known: Iterable[str], unknown: Iterable[str]) -> str:
    content = json.dumps([sorted(set(known)), sorted(set(unknown))])
    return hashlib.sha256(content.encode()).hexdigest()


def by_id(vocabulary: Vocabulary) -> Vocabulary:
    """A copy of the vocabulary with its id in place of its words, or itself if it has no id."""
    if not vocabulary.id:
        return vocabulary
    return Vocabulary(id=vocabulary.id, replaces_level=vocabulary.replaces_level)
