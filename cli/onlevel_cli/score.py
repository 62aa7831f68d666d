"""`onlevel score`: the level meter, on a file."""

import gc
import sys
from functools import cache, partial
from pathlib import Path
from typing import Annotated

import typer

from onlevel.errors import InvalidArgument
from onlevel_cli import inputs
from onlevel_cli import options as flags
from onlevel_meter.levels import Language, Level
from onlevel_meter.report import Report


def score(
    file: inputs.File = None,
    level: Annotated[
        str | None, typer.Option(help=f"{flags.LEVEL_HELP} Default: the text's own.")
    ] = None,
    as_json: flags.Json = False,
    jsonl: inputs.Jsonl = False,
    paper_lists: Annotated[
        Path | None, typer.Option(help="Use the paper's TMR, over this folder of level lists.")
    ] = None,
    known: flags.Known = None,
    unknown: flags.Unknown = None,
    known_only: flags.KnownOnly = False,
    learned_only: flags.LearnedOnly = False,
    field: flags.Field = None,
) -> None:
    """Find a text's level, and its words that are above a level."""
    from onlevel_importers.level_lists import read_level_lists
    from onlevel_meter.learner import Learner, VocabularyIndex
    from onlevel_meter.meter import Meter
    from onlevel_meter.paper import PaperMeter
    from onlevel_meter.placement import level_of
    from onlevel_settings import load_settings

    if paper_lists and level is None and not jsonl:
        raise InvalidArgument(f"--paper-lists needs --level: {flags.LEVEL_HELP}")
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
    given = inputs.read_input(file, target)
    rows = inputs.rows(given, target, bool(paper_lists)) if jsonl else [(given, target, {})]
    for text, stated, _ in rows:
        report = measure(text, stated or level_of(meter, text))
        (_write_json if jsonl or as_json else partial(_show, text))(report)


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
    if by_words := report.vocabulary_level:
        line = f"level {by_words} by its words, and {report.difficulty_level} by its difficulty"
        console.print(line, style="dim")
