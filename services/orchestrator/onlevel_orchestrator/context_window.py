"""Which turns a model is shown, when a conversation may be too long for it."""

from collections.abc import Iterator, Sequence

from onlevel.v1.common_pb2 import Message

# This stands for the control tokens that a chat template puts around each turn.
CHARACTERS_A_TURN = 16


def ever_shorter(messages: Sequence[Message]) -> Iterator[Sequence[Message]]:
    """The conversation, then ever less of it. System messages and the learner's last turn stay.

    Cuts fall at round offsets from the conversation's start. So a cut stays where it is for many
    turns, and the LLM's prefix cache keeps serving them.
    """
    yield messages
    starts, total = {}, 0
    for index, turn in enumerate(messages):
        if turn.role == "user":
            starts[index] = total
        total += (len(turn.content) + CHARACTERS_A_TURN) * (turn.role != "system")
    first, window = min(starts, default=0), 1 << total.bit_length()
    while first < max(starts, default=0):
        window //= 2
        step = max(window // 2, 1)
        offset = -((window - total) // step) * step
        cut = next((index for index, start in starts.items() if start >= offset), max(starts))
        if cut > first:
            first = cut
            yield [turn for n, turn in enumerate(messages) if n >= cut or turn.role == "system"]
