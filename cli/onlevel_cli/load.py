"""`onlevel load`: bounded load tests of a running server."""

import asyncio
from collections.abc import Awaitable, Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from onlevel.errors import FailedPrecondition, InvalidArgument
from onlevel.v1.predictor_pb2 import PredictRequest
from onlevel_cli import options as flags
from onlevel_meter.levels import Language, Level

if TYPE_CHECKING:
    from onlevel_load.report import SpeedReport
    from onlevel_load.server import Server

app = typer.Typer(no_args_is_help=True, help="Load-test a running server.")


def _checked_plot(path: Path | None) -> Path | None:
    """Validates the plot's path up front, so that a bad one does not fail after a long run."""
    if path and (path.suffix.lower() not in (".png", ".svg", ".pdf") or not path.parent.is_dir()):
        raise InvalidArgument("--plot: must name a .png, .svg or .pdf file in an existing folder")
    if path and not find_spec("matplotlib"):
        raise FailedPrecondition("--plot needs matplotlib, which is in the `eval` extra")
    return path


Address = Annotated[
    str | None, typer.Option("--server", metavar="HOST:PORT", help="Default: this machine's.")
]
HttpAddress = Annotated[
    str | None, typer.Option("--http-server", metavar="HOST:PORT", help="The same server's HTTP.")
]
LevelName = Annotated[str, typer.Option("--level", help=flags.LEVEL_HELP)]
Predictor = Annotated[str, typer.Option(help="lexicon, modernbert or both. Default: the server's.")]
MaxTokens = Annotated[int, typer.Option(min=1, help="For each reply.")]
Concurrency = Annotated[int, typer.Option(min=1, max=10_000, help="Calls in progress at once.")]
Rate = Annotated[
    float | None, typer.Option(min=0.001, max=100_000, help="Calls a second, not --concurrency.")
]
Sweep = Annotated[bool, typer.Option("--sweep", help="Raise the load until --p99-ms is missed.")]
P99 = Annotated[float | None, typer.Option(min=0, help="The latency objective.")]
Seconds = Annotated[float, typer.Option(min=0.1, max=86_400, help="How long each load lasts.")]
Timeout = Annotated[float, typer.Option(min=0.001, max=3600, help="Seconds for one call.")]
Plot = Annotated[Path | None, typer.Option(callback=_checked_plot, help="Also draw a plot here.")]


@app.command()
def predictor(
    address: Address = None,
    level: LevelName = "A1",
    predictor: Predictor = "",
    candidates: Annotated[int, typer.Option(min=1, max=50, help="In each call.")] = 4,
    prefix_characters: Annotated[
        int, typer.Option(min=1, max=4096, help="The length that prefixes grow to.")
    ] = 200,
    bypass_cache: Annotated[bool, typer.Option("--bypass-cache", help="Score afresh.")] = False,
    model: Annotated[
        str | None, typer.Option(help="Take candidates from this model, not the server's.")
    ] = None,
    concurrency: Concurrency = 1,
    rate: Rate = None,
    sweep: Sweep = False,
    p99_ms: P99 = None,
    seconds: Seconds = 10,
    timeout: Timeout = 10,
    as_json: flags.Json = False,
    plot: Plot = None,
) -> None:
    """Time Predict, the call made at every token."""
    from onlevel_load import senders
    from onlevel_load.driver import Load
    from onlevel_load.load import LoadTest, Objective, predict_requests

    common = PredictRequest(
        level=Level.parse(level), predictor=predictor, bypass_cache=bypass_cache
    )
    load, objective = Load(seconds, timeout, concurrency, rate), Objective("call", p99_ms)

    async def measure(server: "Server") -> "SpeedReport":
        requests = await predict_requests(server, common, candidates, prefix_characters)
        test = LoadTest(senders.predictions(server.predictor, requests))
        return await (test.sweep if sweep else test.steady)(load, objective)

    finish(_against(address, None, measure, model), as_json, plot)


@app.command()
def generate(
    address: Address = None,
    http_address: HttpAddress = None,
    over: Annotated[Literal["grpc", "http"], typer.Option(help="The interface to call.")] = "grpc",
    level: LevelName = "A1",
    method: Annotated[str, typer.Option(help="As for `onlevel chat`.")] = "fudge",
    predictor: Predictor = "",
    max_tokens: MaxTokens = 64,
    concurrency: Concurrency = 1,
    rate: Rate = None,
    sweep: Sweep = False,
    p99_ms: P99 = None,
    latency: Annotated[
        Literal["first-token", "inter-token", "call"], typer.Option(help="What --p99-ms limits.")
    ] = "first-token",
    seconds: Seconds = 20,
    timeout: Timeout = 120,
    as_json: flags.Json = False,
    plot: Plot = None,
) -> None:
    """Time streamed replies."""
    from onlevel_load import senders
    from onlevel_load.driver import Load
    from onlevel_load.load import LoadTest, Objective

    requests = senders.questions(
        Level.parse(level), method=method, predictor=predictor, max_tokens=max_tokens
    )
    load, objective = Load(seconds, timeout, concurrency, rate), Objective(latency, p99_ms)

    async def measure(server: "Server") -> "SpeedReport":
        replies = senders.http_replies if over == "http" else senders.grpc_replies
        test = LoadTest(replies(server, requests), server.metrics if server.has_http else None)
        return await (test.sweep if sweep else test.steady)(load, objective)

    finish(_against(address, http_address, measure), as_json, plot)


@app.command()
def overload(
    address: Address = None,
    level: LevelName = "A1",
    predictor: Predictor = "",
    max_tokens: MaxTokens = 32,
    concurrency: Annotated[
        int | None, typer.Option(min=1, max=10_000, help="Default: the setting max_replies.")
    ] = None,
    times: Annotated[float, typer.Option(min=1, max=100, help="Offered load ÷ capacity.")] = 5,
    seconds: Seconds = 30,
    timeout: Timeout = 120,
    as_json: flags.Json = False,
    plot: Plot = None,
) -> None:
    """Check that a flooded server keeps its throughput, and refuses the rest at once."""
    from onlevel_load import senders
    from onlevel_load.driver import Load
    from onlevel_load.load import LoadTest

    requests = senders.questions(Level.parse(level), predictor=predictor, max_tokens=max_tokens)

    async def measure(server: "Server") -> "SpeedReport":
        load = Load(seconds, timeout, concurrency or server.settings.max_replies)
        return await LoadTest(senders.grpc_replies(server, requests)).overload(load, times)

    finish(_against(address, None, measure), as_json, plot)


@app.command()
def soak(
    address: Address = None,
    http_address: HttpAddress = None,
    language: Annotated[list[Language] | None, typer.Option(help="Default: both.")] = None,
    predictor: Annotated[list[str] | None, typer.Option(help="Default: all three.")] = None,
    float32: Annotated[
        bool, typer.Option("--float32", help="The server runs in float32, so a seed fixes a text.")
    ] = False,
    concurrency: Concurrency = 8,
    seconds: Seconds = 1200,
    timeout: Timeout = 120,
    as_json: flags.Json = False,
    plot: Plot = None,
) -> None:
    """Check for wrong or lost replies, leaked streams and growing memory under mixed traffic."""
    from onlevel_load.driver import Load
    from onlevel_load.soak import Soak

    async def measure(server: "Server") -> "SpeedReport":
        predictors = predictor or ["lexicon", "modernbert", "both"]
        test = Soak(server, language or list(Language), predictors, float32)
        return await test.run(Load(seconds, timeout, concurrency))

    finish(_against(address, http_address, measure), as_json, plot)


@app.command()
def odd(
    address: Address = None,
    http_address: HttpAddress = None,
    requests: Annotated[int, typer.Option(min=1, help="Half go over HTTP.")] = 10_000,
    first: Annotated[int, typer.Option(min=0, help="The number of the first request.")] = 0,
    concurrency: Concurrency = 8,
    seconds: Seconds = 1800,
    timeout: Timeout = 120,
    as_json: flags.Json = False,
) -> None:
    """Check that odd requests cause no crash and no internal error."""
    from onlevel_load.driver import Load
    from onlevel_load.fuzz import send_oddities

    load = Load(seconds, timeout, concurrency, calls=requests)
    report = _against(address, http_address, lambda server: send_oddities(server, load, first))
    finish(report, as_json)


def _against(
    address: str | None,
    http_address: str | None,
    measure: Callable[["Server"], Awaitable["SpeedReport"]],
    model: str | None = None,
) -> "SpeedReport":
    from onlevel_load.server import Server
    from onlevel_settings import load_settings

    async def connected() -> "SpeedReport":
        async with Server(load_settings(llm={"model": model}), address, http_address) as server:
            return await measure(server)

    return asyncio.run(connected())


def finish(report: "SpeedReport", as_json: bool, plot: Path | None = None) -> None:
    if as_json:
        print(report.to_json())
    else:
        report.show()
    if plot:
        report.plot(plot)
    raise typer.Exit(bool(report.failures))
