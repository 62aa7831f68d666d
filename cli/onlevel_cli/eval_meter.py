"""`onlevel eval meter`."""

from pathlib import Path
from typing import Annotated

import typer


def meter(
    data: Annotated[
        Path, typer.Argument(exists=True, file_okay=False, help="The folder of public data sets.")
    ],
    fit: Annotated[
        bool, typer.Option("--fit", help="Print newly fitted weights and cuts for the difficulty.")
    ] = False,
) -> None:
    """Measure the level meter's accuracy and speed."""
    from onlevel_eval.difficulty import fitted
    from onlevel_eval.meter import figures
    from onlevel_meter.meter import Meter

    if fit:
        for name, values in fitted(Meter(), data):
            typer.echo(f"{name}: {tuple(values.round(3).tolist())}")
        return
    for name, value, target in figures(data):
        typer.echo(f"{name:<56}{value:>9.3f}  {target and 'target ' + target}".rstrip())
