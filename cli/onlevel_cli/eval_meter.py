"""`onlevel eval meter`."""

from pathlib import Path
from typing import Annotated

import typer


def meter(
    data: Annotated[
        Path, typer.Argument(exists=True, file_okay=False, help="The folder of public data sets.")
    ],
) -> None:
    """Measure the level meter's accuracy and speed."""
    from onlevel_eval.meter import figures

    for name, value, target in figures(data):
        typer.echo(f"{name:<56}{value:>9.3f}  {target and 'target ' + target}".rstrip())
