"""`onlevel words`: converts vocabulary files and builds level lists."""

import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated

import typer

from onlevel.errors import InvalidArgument
from onlevel_cli.options import Field, LearnedOnly, Unknown, read_word_lists, suggesting_flags
from onlevel_meter.levels import Language, Level

app = typer.Typer(help="Convert vocabulary files and build level lists.", no_args_is_help=True)

Folder = Annotated[Path, typer.Option("--output", "-o", help="The folder for the lists.")]
Force = Annotated[bool, typer.Option("--force", help="Replace files that exist.")]


@app.command()
def convert(
    language: Annotated[
        Language, typer.Option(case_sensitive=False, help="The language being learned.")
    ],
    files: Annotated[
        list[Path] | None, typer.Argument(help="Anki exports, tables or lists of known words.")
    ] = None,
    unknown: Unknown = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write here, not to standard output.")
    ] = None,
    learned_only: LearnedOnly = False,
    field: Field = None,
    known_status: Annotated[
        list[str] | None,
        typer.Option(help="A value of the status column that means known. May be repeated."),
    ] = None,
    force: Force = False,
) -> None:
    """Merge vocabulary files into one plain list. Where they disagree, the later one wins."""
    if not files and not unknown:
        raise InvalidArgument("name at least one vocabulary file")
    words = read_word_lists(language, files, unknown, learned_only, field, known_status or ())
    text = words.to_text()
    if output:
        _save(output.parent, [(output.name, text)], force)
    else:
        typer.echo(text.encode(), nl=False)


@app.command()
def from_decks(
    decks: Annotated[
        list[str], typer.Argument(help="Files with a level in their name, or LEVEL=FILE.")
    ],
    output: Folder,
    field: Field = None,
    force: Force = False,
) -> None:
    """Build level lists, with readings and meanings, from a deck or table for each level."""
    from onlevel_importers import WordList
    from onlevel_importers.level_lists import deck_glossary, glossary_file

    glossaries: dict[Level, dict[str, str]] = {}
    for level, path in map(_level_and_path, decks):
        with suggesting_flags():
            meanings, skipped = deck_glossary(path, level.language, field)
        summary = WordList(tuple(meanings), skipped=tuple(skipped)).summary()
        typer.echo(f"{path} ({level}): {summary}", err=True)
        glossaries[level] = meanings | glossaries.get(level, {})
    _save(output, [glossary_file(*pair) for pair in glossaries.items()], force)


@app.command()
def from_corpus(
    corpus: Annotated[
        Path, typer.Argument(help="Levelled sentences: CSV, TSV, JSONL, or a file per level.")
    ],
    output: Folder,
    threshold: Annotated[
        float,
        typer.Option(min=1e-6, max=1, help="The share of a level's tokens that a word must pass."),
    ] = 1e-6,
    force: Force = False,
) -> None:
    """Build level lists from a corpus: a word goes to the easiest level that uses it enough."""
    from onlevel_importers.corpus import read_levelled
    from onlevel_importers.level_lists import bag_file, bin_corpus

    texts = read_levelled(corpus)
    bins = bin_corpus(texts, _lemmatizer(texts[0].level), threshold)
    sizes = ", ".join(f"{level} {len(words):,}" for level, words in bins.items())
    typer.echo(f"Read {len(texts):,} sentences. Words: {sizes}", err=True)
    _save(output, [bag_file(*pair) for pair in bins.items()], force)


def _level_and_path(deck: str) -> tuple[Level, Path]:
    from onlevel_importers.corpus import level_in_name

    name, equals, path = deck.partition("=")
    if equals and len(name) == 2:
        return Level.parse(name), Path(path).expanduser()
    if level := level_in_name(Path(deck)):
        return level, Path(deck)
    raise InvalidArgument(f"{deck}: its name does not give one level; write LEVEL={deck}")


def _lemmatizer(level: Level) -> Callable[[str], Iterable[str]]:
    from onlevel_meter.learner import Learner
    from onlevel_meter.meter import Meter
    from onlevel_meter.paper import paper_tokens

    if level.language is Language.JAPANESE:
        return lambda text: (lemma for _, _, lemma in paper_tokens(text))
    meter, learner = Meter(), Learner(level)
    return lambda text: (word.lemma for word in meter.score(text, learner).words if word.level)


def _save(folder: Path, files: list[tuple[str, str]], force: bool) -> None:
    """Writes each file whole or not at all, and replaces none unless forced."""
    from onlevel_importers.files import naming

    for name, _ in files:
        if (folder / name).exists() and not force:
            raise InvalidArgument(f"{folder / name} exists; add --force to replace it")
    with naming(str(folder)):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as drafts:
            for name, text in files:
                Path(drafts, name).write_text(text, encoding="utf-8")
            for name, _ in files:
                Path(drafts, name).replace(folder / name)
    for name, _ in files:
        typer.echo(f"Wrote {folder / name}", err=True)
