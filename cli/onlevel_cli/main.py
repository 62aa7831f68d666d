"""The command's entry point."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from onlevel.errors import InvalidArgument, OnlevelError
from onlevel_cli import cluster, load, words
from onlevel_cli.bench import bench
from onlevel_cli.chat import chat
from onlevel_cli.eval import app as eval_app
from onlevel_cli.rewrite import rewrite
from onlevel_cli.score import score
from onlevel_cli.serve import serve
from onlevel_cli.train import train

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(chat)
app.command()(rewrite)
app.command()(score)
app.command()(serve)
app.command()(train)
app.command()(bench)
app.add_typer(words.app, name="words")
app.add_typer(eval_app, name="eval")
app.add_typer(load.app, name="load")
app.add_typer(cluster.app, name="cluster")


@app.callback()
def onlevel(
    config: Annotated[
        Path | None, typer.Option(help="A TOML file of settings. Default: ./onlevel.toml.")
    ] = None,
) -> None:
    """Keep a chat model's replies at a language learner's level."""
    if config:
        os.environ["ONLEVEL_CONFIG"] = str(config)


def main() -> None:
    try:
        app()
    except OnlevelError as error:
        typer.echo(f"onlevel: {error}", err=True)
        sys.exit(2 if isinstance(error, InvalidArgument) else 1)
