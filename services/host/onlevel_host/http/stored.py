"""Recent turns of the Responses API, whose clients refer to them by id on their next call.

They are kept in this process's memory alone. An id is random, so only its caller can know it.
"""

from cachetools import TTLCache

from onlevel.errors import InvalidArgument
from onlevel.v1.common_pb2 import Message

KEPT_S = 3600
MAX_BYTES = 64 << 20
_BYTES_A_TURN = 200

_turns = TTLCache[str, list[Message]](
    MAX_BYTES, KEPT_S, getsizeof=lambda turns: sum(t.ByteSize() + _BYTES_A_TURN for t in turns)
)


def store(name: str, turns: list[Message]) -> None:
    _turns[name] = [Message(role=turn.role, content=turn.content) for turn in turns]


def stored(name: str, field: str) -> list[Message]:
    try:
        return _turns[name]
    except KeyError:
        raise InvalidArgument(
            f"{field}: this server does not have that response, since only the one that wrote it "
            "keeps it, for an hour; send the whole conversation, with store set to false"
        ) from None
