"""`onlevel eval study`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from onlevel_cli import options as flags

_COLUMNS = {
    "rounds": ("Rounds", 0),
    "not_understood_percent": ("Not understood %", 1),
    "tmr_percent": ("TMR %", 1),
    "understandable": ("Understandable", 2),
    "effortful": ("Effortful", 2),
    "comfortable": ("Comfortable", 2),
    "natural": ("Natural", 2),
    "again": ("Again", 2),
}


def study(
    exports: Annotated[list[Path], typer.Argument(help="Study mode's files, or folders of them.")],
    as_json: flags.Json = False,
) -> None:
    """Tabulate what learners marked and rated in the page's study mode."""
    from onlevel_eval.study import read_sessions, summarize

    results = summarize(read_sessions(exports))
    if as_json:
        typer.echo(json.dumps(asdict(results)))
        return
    typer.echo("  ".join([f"{'Method':<12}", *(title for title, _ in _COLUMNS.values())]))
    for method, row in results.methods.items():
        cells = [_cell(row[key], places).rjust(len(t)) for key, (t, places) in _COLUMNS.items()]
        typer.echo("  ".join([f"{method:<12}", *cells]))
    typer.echo(f"\nSessions: {results.sessions}")
    typer.echo(f"Spearman ρ of a round's TMR and not understanding: {_cell(results.correlation)}")


def _cell(value: float | None, places: int = 2) -> str:
    return "–" if value is None else f"{value:.{places}f}"
