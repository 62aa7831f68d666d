"""Flags that several commands share."""

import shlex
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from onlevel.errors import InvalidArgument
from onlevel.v1.common_pb2 import Vocabulary
from onlevel.vocabulary import make_vocabulary
from onlevel_meter.levels import Language

if TYPE_CHECKING:
    from onlevel_importers import WordList

LEVEL_HELP = "N5 to N1 for Japanese, A1 to C2 for English."
_PANEL = "Personal vocabulary"

Json = Annotated[bool, typer.Option("--json", help="Write JSON.")]
Model = Annotated[
    str | None,
    typer.Option(help="A chat model: a hub name, a folder, a GGUF file, or a server's base URL."),
]
RemoteModel = Annotated[
    str | None, typer.Option(help="The model's name at the OpenAI-compatible server in --model.")
]
Known = Annotated[
    list[Path] | None,
    typer.Option(
        help="Words the learner knows: Anki export, table or list.", rich_help_panel=_PANEL
    ),
]
Unknown = Annotated[
    list[Path] | None,
    typer.Option(help="Words the learner does not know, at any level.", rich_help_panel=_PANEL),
]
KnownOnly = Annotated[
    bool,
    typer.Option("--known-only", help="Use --known in place of the level.", rich_help_panel=_PANEL),
]
LearnedOnly = Annotated[
    bool,
    typer.Option("--learned-only", help="Take only Anki cards in review.", rich_help_panel=_PANEL),
]
Field = Annotated[
    str | None, typer.Option(help="The column that holds the words.", rich_help_panel=_PANEL)
]


def read_vocabulary(
    language: Language,
    known: list[Path] | None,
    unknown: list[Path] | None,
    known_only: bool,
    learned_only: bool,
    field: str | None,
) -> Vocabulary:
    if not known and not unknown:
        return make_vocabulary(replaces_level=known_only)
    words = read_word_lists(language, known, unknown, learned_only, field)
    return make_vocabulary(words.known, words.unknown, replaces_level=known_only)


def read_word_lists(
    language: Language,
    known: list[Path] | None,
    unknown: list[Path] | None,
    learned_only: bool,
    field: str | None,
    known_status: Collection[str] = (),
) -> "WordList":
    """Merges the files, saying on standard error what each held."""
    from onlevel_importers import WordList, read_word_list

    read = partial(read_word_list, language=language, field=field, known_status=known_status)
    with suggesting_flags():
        lists = [(path, read(path, learned_only=learned_only)) for path in known or []]
        lists += [(path, read(path).as_unknown()) for path in unknown or []]
    for path, words in lists:
        typer.echo(f"{path}: {words.summary()}", err=True)
    return WordList.merge(words for _, words in lists)


def read_due_words(language: Language, path: Path, field: str | None) -> list[str]:
    """A deck's due words, most overdue first, or all the words of a file with no schedule."""
    from onlevel_importers import read_word_list

    with suggesting_flags():
        words = read_word_list(path, language, field=field)
    typer.echo(f"{path}: {words.summary()}", err=True)
    if words.to_practise:
        return list(words.to_practise)
    if not words.known:
        raise InvalidArgument(f"{path}: the file has no entries")
    raise InvalidArgument(
        f"{path}: no word is due today; if Anki shows due cards, export the deck again with its "
        "scheduling information"
    )


@contextmanager
def suggesting_flags() -> Iterator[None]:
    """Adds to a question about a file the flags that would answer it."""
    from onlevel_importers.questions import AmbiguousStatus, Question

    try:
        yield
    except AmbiguousStatus as question:
        advice = "Give each of those with `onlevel words convert --known-status VALUE`"
        raise InvalidArgument(f"{question}. {advice}") from None
    except Question as question:
        flags = (f"--field {shlex.quote(choice.value)}" for choice in question.choices)
        raise InvalidArgument(f"{question}. Choose with {' or '.join(flags)}") from None
