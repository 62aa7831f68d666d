"""`onlevel bench`."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from onlevel_cli import options as flags
from onlevel_cli.load import finish

_CASES = (
    "replies, replies-japanese, llama-cpp, remote, paper, english, japanese, vocabulary, embedded, "
    "paced, turns, long-reply, start-up"
)


def bench(
    cases: Annotated[list[str] | None, typer.Argument(help=f"Of {_CASES}. Default: all.")] = None,
    model: flags.Model = None,
    remote_model: flags.RemoteModel = None,
    llama_cpp: Annotated[
        Path | None, typer.Option(help="The folder with a native build of llama.cpp's programs.")
    ] = None,
    japanese_model: Annotated[str | None, typer.Option(help="For Japanese alone.")] = None,
    checkpoint: Annotated[
        str | None, typer.Option(help="A fine-tuned English ModernBERT-base, for `paper`.")
    ] = None,
    dtype: Annotated[
        str,
        typer.Option(help="The LLM's in both arms. `embedded` and `start-up` use the settings."),
    ] = "auto",
    tokens: Annotated[int, typer.Option(min=8, max=512, help="In each reply.")] = 32,
    rounds: Annotated[int, typer.Option(min=1, max=30, help="After the warm-up.")] = 5,
    as_json: flags.Json = False,
) -> None:
    """Measure onlevel beside the plain engine, transformers and the paper's way."""
    from onlevel_bench import bench as benchmarks
    from onlevel_bench.rig import Rig
    from onlevel_settings import load_settings

    settings = load_settings(llm={"model": model, "remote_model": remote_model})
    load_settings(llm={"dtype": dtype})  # Refuses a dtype that the engine lacks.
    if japanese_model:
        english_model = settings.llm.models["en"]
        models = {"model": None, "english_model": english_model, "japanese_model": japanese_model}
        settings.llm = settings.llm.model_copy(update=models)
    rig = Rig(settings, dtype, checkpoint, tokens, rounds, llama_cpp)
    finish(asyncio.run(benchmarks.bench(rig, cases or [])), as_json)
