"""What a model's loading tells its users: how far it has come, or what to do if it failed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import StrEnum

from onlevel.errors import FailedPrecondition


class Stage(StrEnum):
    UNLOADED = "unloaded"
    DOWNLOADING = "downloading"
    LOADING = "loading"
    READY = "ready"
    FAILED = "failed"


_listener = ContextVar[Callable[[Stage], None]]("listener", default=lambda _: None)


@contextmanager
def staged(listener: Callable[[Stage], None]) -> Iterator[None]:
    """Tells `listener` each stage of the loading that this thread does."""
    _listener.set(listener)
    try:
        yield
    except BaseException:
        listener(Stage.FAILED)
        raise
    listener(Stage.READY)


def report_stage(stage: Stage) -> None:
    _listener.get()(stage)


@contextmanager
def loading(name: str, option: str) -> Iterator[None]:
    """Turns a failure to load `name` into one line that says what to do."""
    try:
        yield
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        raise FailedPrecondition(
            f"can't load {name} ({cause}). Check the name, the network and HF_TOKEN, "
            f"or give {option} another hub name or a folder."
        ) from error
