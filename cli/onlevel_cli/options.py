"""Flags that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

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
) -> "WordList":
    """Merges the files, saying on standard error what each held."""
    from onlevel_importers import WordList, read_word_list

    lists = [
        (path, read_word_list(path, language, learned_only=learned_only, field=field))
        for path in known or []
    ]
    lists += [
        (path, read_word_list(path, language, field=field).as_unknown()) for path in unknown or []
    ]
    for path, words in lists:
        typer.echo(f"{path}: {words.summary()}", err=True)
    return WordList.merge(words for _, words in lists)
