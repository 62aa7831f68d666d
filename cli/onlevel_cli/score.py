"""`onlevel score`: the level meter, on a file."""

import gc
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Annotated

import typer

from onlevel.errors import InvalidArgument
from onlevel_cli import options as flags
from onlevel_meter.levels import Language, Level
from onlevel_meter.report import Report


def score(
    file: Annotated[Path | None, typer.Argument(help="Default: standard input.")] = None,
    level: Annotated[str | None, typer.Option(help=flags.LEVEL_HELP)] = None,
    as_json: flags.Json = False,
    jsonl: Annotated[
        bool, typer.Option("--jsonl", help='Read rows {"text", "level"?}; write a row for each.')
    ] = False,
    paper_lists: Annotated[
        Path | None, typer.Option(help="Use the paper's TMR, over this folder of level lists.")
    ] = None,
    known: flags.Known = None,
    unknown: flags.Unknown = None,
    known_only: flags.KnownOnly = False,
    learned_only: flags.LearnedOnly = False,
    field: flags.Field = None,
) -> None:
    """Find the words of a text that are above a level."""
    from onlevel_importers.level_lists import read_level_lists
    from onlevel_meter.learner import Learner, VocabularyIndex
    from onlevel_meter.meter import Meter
    from onlevel_meter.paper import PaperMeter
    from onlevel_settings import load_settings

    if level is None and not jsonl:
        raise InvalidArgument(f"--level is required: {flags.LEVEL_HELP}")
    if paper_lists and (known or unknown):
        raise InvalidArgument("--paper-lists: the paper's TMR takes no personal vocabulary")
    if known_only and not known:
        raise InvalidArgument("--known-only needs --known")
    target = Level.parse(level) if level is not None else None
    settings = load_settings()
    lists = read_level_lists(settings.level_lists) if settings.level_lists else None
    meter = Meter(settings.sudachi_dictionary, lists)

    @cache
    def vocabulary(language: Language) -> VocabularyIndex | None:
        if not known and not unknown:
            return None
        words = flags.read_word_lists(language, known, unknown, learned_only, field)
        return meter.index(language, words.known, words.unknown)

    def own_meter(text: str, level: Level) -> Report:
        return meter.score(text, Learner(level, vocabulary(level.language), known_only))

    # Reports have no reference cycles, so garbage collection would only waste time rescanning them.
    gc.disable()
    measure = PaperMeter(read_level_lists(paper_lists)).score if paper_lists else own_meter
    text = _read(file, target.language if target else None)
    if target and not jsonl:
        (_write_json if as_json else partial(_show, text))(measure(text, target))
    else:
        for report in _score_rows(text, target, measure):
            _write_json(report)


def _read(file: Path | None, language: Language | None) -> str:
    from onlevel_importers.files import naming, opened, read_verbatim

    if file is None or str(file) == "-":
        with naming("standard input"):
            return read_verbatim(sys.stdin.buffer, language)
    with opened(file) as stream:
        return read_verbatim(stream, language)


def _score_rows(
    lines: str, default: Level | None, measure: Callable[[str, Level], Report]
) -> Iterator[Report]:
    from onlevel_importers.files import json_lines, naming

    for number, row in json_lines(lines):
        with naming(f"line {number}"):
            if not isinstance(row.get("text"), str):
                raise InvalidArgument('expected an object with a string "text"')
            level = Level.parse(str(row["level"])) if row.get("level") else default
            if level is None:
                raise InvalidArgument('it has no "level", and --level was not given')
        yield measure(row["text"], level)


def _write_json(report: Report) -> None:
    import orjson

    row = orjson.dumps(report, lambda span: span._asdict(), orjson.OPT_APPEND_NEWLINE)
    sys.stdout.buffer.write(row)


def _show(text: str, report: Report) -> None:
    from onlevel_cli.display import console, marked, show_miss_rate

    hard_words = [word for word in report.words if word.missed]
    if console.is_terminal:
        console.print(marked(text.rstrip(), hard_words), soft_wrap=True)
    show_miss_rate(text, report.tmr, hard_words)
    grammar = dict.fromkeys(f"{c.name} ({c.level})" for c in report.grammar if c.missed)
    line = f"difficulty {report.difficulty:.2f}; hard grammar: {', '.join(grammar) or 'none'}"
    console.print(line, style="dim", soft_wrap=True)
