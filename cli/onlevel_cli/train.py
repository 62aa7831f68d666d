"""`onlevel train`: trains a predictor."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from onlevel.errors import InvalidArgument
from onlevel_meter.levels import Language


def train(
    language: Annotated[Language, typer.Option(case_sensitive=False, help="The data's language.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A new folder for the result.")],
    text: Annotated[
        list[Path] | None, typer.Option(help="Plain text for the meter to label. Repeatable.")
    ] = None,
    labelled: Annotated[
        list[Path] | None,
        typer.Option(help="CSV, TSV or JSONL with levels, or a folder of a file per level."),
    ] = None,
    base: Annotated[
        str, typer.Option(help="The encoder to fine-tune, or 'small' to train from scratch.")
    ] = "answerdotai/ModernBERT-base",
    teacher: Annotated[str | None, typer.Option(help="A trained predictor to distil.")] = None,
    label: Annotated[
        Literal["sentence", "rest"] | None,
        typer.Option(help="Whose level a prefix gets.", show_default="sentence; small: rest"),
    ] = None,
    epochs: Annotated[int | None, typer.Option(min=1, show_default="3; small: 1")] = None,
    batch_size: Annotated[int | None, typer.Option(min=1, show_default="16; small: 256")] = None,
    learning_rate: Annotated[
        float | None, typer.Option(min=0, max=1, show_default="5e-5; small: 4e-3")
    ] = None,
    max_sentences: Annotated[
        int | None, typer.Option(min=1, help="Train on a sample of this many sentences.")
    ] = None,
    prefixes: Annotated[
        int | None, typer.Option(min=1, help="Prefixes in an epoch.", show_default="one a word")
    ] = None,
    drills: Annotated[
        int | None,
        typer.Option(min=0, help="Made-up texts that teach words.", show_default="prefixes / 8"),
    ] = None,
    held_out: Annotated[
        int, typer.Option(min=1, help="Sentences kept for measuring, up to a tenth of the data.")
    ] = 4000,
    credit: Annotated[
        list[str] | None, typer.Option(help="A source and its licence, for the card. Repeatable.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 0,
    device: Literal["auto", "cpu", "cuda"] = "auto",
) -> None:
    """Train a predictor. After an interruption, the same command resumes."""
    if not text and not labelled:
        raise InvalidArgument("give the data with --text or --labelled")

    from onlevel_meter.meter import Meter
    from onlevel_settings import load_settings
    from onlevel_training import run
    from onlevel_training.recipe import TrainingRecipe

    recipe = TrainingRecipe.with_defaults(
        language=language,
        texts=text,
        labelled=labelled,
        base=base,
        teacher=teacher,
        label=label,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        max_sentences=max_sentences,
        prefixes=prefixes,
        drills=drills,
        held_out=held_out,
        seed=seed,
        credits=credit,
    )
    run.train(recipe, output, Meter(load_settings().sudachi_dictionary), device)
    typer.echo(
        f"Saved. The figures are in {output / 'README.md'}; use it with --predictor {output}"
    )
