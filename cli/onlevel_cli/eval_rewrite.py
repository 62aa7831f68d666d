"""`onlevel eval rewrite`: the output of `onlevel rewrite --jsonl`, against people's rewrites."""

from pathlib import Path
from typing import Annotated

import typer

from onlevel.errors import InvalidArgument
from onlevel_cli import inputs
from onlevel_cli import options as flags
from onlevel_meter.levels import Level


def rewrite(
    originals: Annotated[Path, typer.Argument(help="JSONL: text, perhaps reference and level.")],
    rewritten: Annotated[Path, typer.Argument(help="What `onlevel rewrite --jsonl` made of it.")],
    level: Annotated[str, typer.Option(help=f"{flags.LEVEL_HELP} Other levels' rows are skipped.")],
) -> None:
    """Measure rewritten texts' miss rate, and their cosine to the originals."""
    from onlevel_eval.rewriting import compare

    target = Level.parse(level)
    before, after = (
        [
            row
            for row in inputs.rows(inputs.read_input(path, target), target, True)
            if row.level is target
        ]
        for path in (originals, rewritten)
    )
    if not before or len(before) != len(after):
        raise InvalidArgument(f"the files have {len(before)} and {len(after)} rows at {target}")
    versions = {"onlevel": [row.text for row in after]}
    if all(isinstance(row.fields.get("reference"), str) for row in before):
        versions["reference"] = [row.fields["reference"] for row in before]
    for name, (tmr, cosine) in compare([row.text for row in before], versions, target).items():
        typer.echo(f"{name:10} miss rate {tmr:5.1%}  cosine {cosine:.3f}")
