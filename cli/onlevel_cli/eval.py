"""`onlevel eval`: what control does to a model's replies."""

import asyncio
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from onlevel.errors import FailedPrecondition, InvalidArgument
from onlevel_cli import options as flags
from onlevel_cli.eval_meter import meter
from onlevel_cli.eval_rewrite import rewrite
from onlevel_cli.eval_study import study
from onlevel_meter.levels import Language, Level

if TYPE_CHECKING:
    from onlevel_eval.scripts import Script
    from onlevel_eval.store import Kind, Run

app = typer.Typer(no_args_is_help=True, help="Measure control, fluency and the level meter.")


def _scoring(text: str, **checks: Any) -> Any:
    return typer.Option(help=text, rich_help_panel="Scoring", **checks)


Folder = Annotated[Path, typer.Argument(help="The run's folder. A run in it is resumed.")]
Levels = Annotated[list[str] | None, typer.Option(help="The tutor's level. Repeatable.")]
Arms = Annotated[
    list[str] | None,
    typer.Option(
        help="A method and its options, as in fudge,preset=paper,lambda=0.5/0.9. Repeatable; the "
        "first is the reference. Default: baseline and fudge."
    ),
]
Limit = Annotated[int | None, typer.Option(min=1, help="At most this many for each level.")]
MaxTokens = Annotated[int, typer.Option(help="For each reply of the tutor's.")]
Concurrency = Annotated[int, typer.Option(min=1, help="Dialogues at a time.")]
WordLists = Annotated[
    Path | None, _scoring("Word lists. Default: the meter's.", exists=True, resolve_path=True)
]
Perplexity = Annotated[str | None, _scoring("The chat model that measures it, or none.")]
Judge = Annotated[str | None, _scoring("Of relevance: a model, or endpoint=URL,model=NAME.")]
Classifier = Annotated[str | None, _scoring("A classifier over levels, for ControlError.")]
Entailment = Annotated[
    str | None, _scoring("The NLI model that compares each reply with the first arm's, or none.")
]
Thresholds = Annotated[
    Path | None, _scoring("From `calibrate`. Default: as published.", resolve_path=True)
]


@app.command()
def selfchat(
    folder: Folder,
    arm: Arms = None,
    model: flags.Model = None,
    language: Annotated[Language, typer.Option(help="Used without --level.")] = Language.ENGLISH,
    level: Levels = None,
    student_level: Annotated[list[str] | None, typer.Option(help="Repeatable.")] = None,
    student: Annotated[str, typer.Option(help="Written like an arm.")] = "plain",
    topics: Annotated[Path | None, typer.Option(help="A file of topics.")] = None,
    openers: Annotated[Path | None, typer.Option(help="A file of first messages.")] = None,
    dialogues: Limit = None,
    rounds: Annotated[
        int | None, typer.Option(min=1, help="Default: 6, or 1 with --openers.")
    ] = None,
    max_tokens: MaxTokens = 128,
    seed: int = 0,
    concurrency: Concurrency = 16,
    lists: WordLists = None,
    perplexity: Perplexity = None,
    judge: Judge = None,
    classifier: Classifier = None,
    entailment: Entailment = None,
) -> None:
    """Have a student model talk with the tutor, at every pair of levels."""
    _require_extra()
    from onlevel_eval.entailment import DEFAULT_MODELS
    from onlevel_eval.scripts import opener_scripts, topic_scripts
    from onlevel_settings import load_settings
    from onlevel_settings.llm import is_gguf, is_url

    language = Level.parse(level[0]).language if level else language
    levels, students = _levels(level, language), _levels(student_level, language)
    if openers and (topics or student_level):
        raise InvalidArgument("--openers takes the place of --topics and --student-level")
    if openers:
        scripts = opener_scripts(levels, openers, dialogues)
    else:
        scripts = topic_scripts(levels, students, topics, dialogues)
    tutor = load_settings(llm={"model": model}).llm.models[language]
    # Perplexity is measured with transformers, which can run neither of these.
    perplexity = perplexity or ("none" if is_gguf(tutor) or is_url(tutor) else tutor)
    rounds = rounds or (1 if openers else 6)
    run = _play(
        "selfchat", folder, scripts, arm, model, max_tokens, seed, concurrency, student, rounds
    )
    models = {"perplexity": perplexity, "judge": judge, "classifier": classifier}
    _report(run, folder, lists=lists, entailment=entailment or DEFAULT_MODELS[language], **models)


@app.command()
def facts(
    folder: Folder,
    questions: Annotated[list[Path], typer.Argument(help="JSONL: text, answer, perhaps system.")],
    arm: Arms = None,
    model: flags.Model = None,
    level: Annotated[list[str] | None, typer.Option(help="Default: A1 or N5. Repeatable.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="At most this many of a file.")] = None,
    max_tokens: MaxTokens = 128,
    seed: int = 0,
    concurrency: Concurrency = 16,
    lists: WordLists = None,
) -> None:
    """Ask questions with known answers: count right answers, and hard words that aren't needed."""
    _require_extra()
    from onlevel_eval.facts import fact_scripts, language_of, read_questions

    files = {path.stem: read_questions(path)[:limit] for path in questions}
    if len(files) < len(questions):
        raise InvalidArgument("two of the files have the same name; a run has one language")
    language = Level.parse(level[0]).language if level else language_of(files[questions[0].stem])
    scripts = fact_scripts(_levels(level or [language.levels[0]], language), files)
    run = _play("facts", folder, scripts, arm, model, max_tokens, seed, concurrency)
    _report(run, folder, lists=lists)


@app.command()
def adherence(
    folder: Folder,
    arm: Arms = None,
    model: flags.Model = None,
    level: Levels = None,
    questions: Annotated[Path | None, typer.Option(help="A file of questions.")] = None,
    limit: Limit = None,
    max_tokens: MaxTokens = 512,
    seed: int = 0,
    concurrency: Concurrency = 16,
    lists: WordLists = None,
    judge: Judge = None,
    thresholds: Thresholds = None,
    entailment: Entailment = None,
) -> None:
    """Answer learners' questions at A1, B1 and C1, under a bare and an informed prompt."""
    _require_extra()
    from onlevel_eval.adherence import thresholds_for
    from onlevel_eval.entailment import DEFAULT_MODELS
    from onlevel_eval.scripts import question_scripts

    levels = _levels(level or ["A1", "B1", "C1"], Language.ENGLISH)
    thresholds_for(set(levels), thresholds)
    scripts = question_scripts(levels, questions, limit)
    run = _play("adherence", folder, scripts, arm, model, max_tokens, seed, concurrency)
    entailment = entailment or DEFAULT_MODELS[Language.ENGLISH]
    _report(run, folder, lists=lists, judge=judge, thresholds=thresholds, entailment=entailment)


@app.command()
def blind(
    folder: Annotated[Path, typer.Argument(help="The folder of a finished run.")],
    out: Annotated[Path, typer.Option(help="A new JSONL file for the reader.")],
) -> None:
    """Write a run's replies, shuffled and with the arms hidden, for `rescore --labels`."""
    _require_extra()
    from onlevel_eval.blind import write_sheet
    from onlevel_eval.store import Run

    typer.echo(f"Wrote {write_sheet(Run.load(folder).turns, out)} replies to {out}")


@app.command()
def rescore(
    folder: Annotated[Path, typer.Argument(help="The folder of a finished run.")],
    lists: WordLists = None,
    perplexity: Perplexity = None,
    judge: Judge = None,
    classifier: Classifier = None,
    thresholds: Thresholds = None,
    entailment: Entailment = None,
    labels: Annotated[
        Path | None, _scoring("A sheet from `blind`, filled in.", exists=True, resolve_path=True)
    ] = None,
) -> None:
    """Score a run again without generating. Options left out stay as they were."""
    _require_extra()
    from onlevel_eval.store import Run

    models = {"perplexity": perplexity, "judge": judge, "classifier": classifier}
    paths = {"lists": lists, "thresholds": thresholds, "labels": labels}
    _report(Run.load(folder), folder, entailment=entailment, **paths, **models)


@app.command()
def calibrate(
    corpus: Annotated[Path, typer.Argument(help="English sentences with levels.")],
    out: Annotated[Path, typer.Option(help="A new JSON file for the thresholds.")],
    validate: Annotated[Path | None, typer.Option(help="Held-out sentences to try.")] = None,
    lists: WordLists = None,
) -> None:
    """Fit the adherence thresholds to levelled text."""
    _require_extra()
    from onlevel_eval.calibration import Calibration

    calibration = Calibration(lists)
    thresholds = calibration.fit(corpus, out)
    if validate:
        _show("Share of held-out passages that pass", calibration.validate(validate, thresholds))
    typer.echo(f"Wrote {out}")


app.command()(meter)
app.command()(rewrite)
app.command()(study)


def _require_extra() -> None:
    if not all(map(find_spec, ["jreadability", "matplotlib", "openai"])):
        raise FailedPrecondition('this command needs the eval extra: pip install ".[eval]"')


def _levels(names: list[str] | None, language: Language) -> list[Level]:
    levels = list(dict.fromkeys(map(Level.parse, names or language.levels[:5])))
    if any(level.language is not language for level in levels):
        raise InvalidArgument(f"this run's levels must all be {language.name.title()} ones")
    return levels


def _play(
    kind: "Kind",
    folder: Path,
    scripts: "list[Script]",
    specs: list[str] | None,
    model: str | None,
    max_tokens: int,
    seed: int,
    concurrency: int,
    student: str = "plain",
    rounds: int = 1,
) -> "Run":
    from onlevel_eval.arms import parse_arm, parse_arms
    from onlevel_eval.dialogues import Stage
    from onlevel_eval.speakers import Speakers
    from onlevel_eval.store import Cache, Run, Scoring
    from onlevel_meter.meter import Meter

    arms = parse_arms(specs or ["baseline", "fudge"], model=model, max_tokens=max_tokens)
    learner = parse_arm(student, method="plain", model=model, max_tokens=48)
    stage = Stage(Speakers(Meter()), Cache(folder), learner, rounds, seed)
    turns = asyncio.run(stage.play(scripts, arms, concurrency))
    run = Run(kind=kind, scoring=Scoring(), turns=turns)
    run.save(folder)
    return run


def _report(run: "Run", folder: Path, **given: Path | str | None) -> None:
    from onlevel_eval.report import write_report
    from onlevel_eval.scoring import score
    from onlevel_meter.meter import Meter

    changes = {name: None if value == "none" else value for name, value in given.items() if value}
    run.scoring = run.scoring.model_copy(update=changes)
    groups = asyncio.run(score(run, folder, Meter()))
    run.save(folder)
    write_report(run, groups, folder)
    for name in filter(groups.__contains__, Level):
        for title, table in groups[name].tables().items():
            _show(f"{name}: {title}", table)
    typer.echo(f"Wrote {folder / 'report.html'}")


def _show(title: str, rows: dict[str, dict[str, Any]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table("", *next(iter(rows.values())), title=title, title_justify="left", box=None)
    for label, cells in rows.items():
        table.add_row(label, *("–" if cell is None else str(cell) for cell in cells.values()))
    console = Console(markup=False)
    if not console.is_terminal:
        console.width = 1000
    console.print(table, "")
