"""Places in long loops where a server may pause the thread, to let its other work run."""

import threading
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


class _ThisThread(threading.local):
    pause: Callable[[], None] | None = None


this_thread = _ThisThread()


def with_pauses(items: Iterable[Item]) -> Iterator[Item]:
    pause = this_thread.pause
    for item in items:
        if pause:
            pause()
        yield item
