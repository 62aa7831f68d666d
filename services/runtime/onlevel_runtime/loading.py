"""Turns model loading failures into errors that tell the user what to do."""

from collections.abc import Iterator
from contextlib import contextmanager

from onlevel.errors import FailedPrecondition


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
