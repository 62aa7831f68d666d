"""The price of keeping clear of hard words by saying nothing: ending at once, or going in circles.

A predictor reads one sentence for its level, so it sees no harm in any of these.
"""

import re
from collections.abc import Iterable

from onlevel.v1.common_pb2 import Message
from onlevel_meter.sentences import split_sentences

# On the predictor's scale.
BROKEN_CHARACTER = -2.5
LOOP = -1.5
EARLY_END = -0.9
OLD_REPLY = -1.25
REPEATED_PHRASE = -0.5

RECENT_CHARACTERS = 600
# About six English words, or ten Japanese characters.
_PHRASE_BYTES = 30
# Matched against reversed text: it ends with the same thing twice, such as ", big, big".
_DOUBLED = re.compile(r"(?=.{0,2}[^\W\d])(.{3,60}?)\1", re.DOTALL)


def latest_replies(messages: Iterable[Message]) -> bytes:
    replies = "\n".join(message.content for message in messages if message.role == "assistant")
    return replies[-4 * RECENT_CHARACTERS :].encode()


def price_of_shortcut(text: str, addition: str, earlier_replies: bytes = b"") -> float:
    """An empty addition is the end of the reply."""
    if not addition:
        return EARLY_END if len(split_sentences(text[-RECENT_CHARACTERS:])) < 2 else 0
    if "\ufffd" in addition:
        return BROKEN_CHARACTER
    recent = text[-RECENT_CHARACTERS:] + addition
    if _DOUBLED.match(recent[::-1]):
        return LOOP
    data = recent.encode()
    phrase = data[-_PHRASE_BYTES:]
    if len(phrase) == _PHRASE_BYTES and phrase in earlier_replies:
        return OLD_REPLY
    return REPEATED_PHRASE if phrase in data[:-1] else 0
