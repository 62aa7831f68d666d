"""The orchestrator that a command talks to: one in this process, or a server's."""

import asyncio
import signal
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Annotated, NamedTuple, get_args

import typer

from onlevel.async_client import AsyncClient
from onlevel.errors import InvalidArgument
from onlevel.v1 import orchestrator_pb2 as api

Server = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="Default: run in this process.")
]
LlmAddress = Annotated[
    str | None,
    typer.Option(metavar="HOST:PORT", help="Use a remote LLM; control stays on this device."),
]
Predictor = Annotated[
    str, typer.Option(help="lexicon, modernbert, both, or a classifier's folder or hub name.")
]


class Backend(NamedTuple):
    generate: Callable[[api.GenerateRequest], AsyncIterator[api.GenerateResponse]]
    rewrite: Callable[[api.RewriteRequest], AsyncIterator[api.RewriteResponse]]
    predictor: str
    """The name to put in a request."""


def connect(
    server: str | None,
    llm_address: str | None,
    model: str | None,
    remote_model: str | None,
    predictor: str,
) -> Backend:
    from onlevel_settings import load_settings
    from onlevel_settings.predictor import PredictorName

    checkpoint = None if predictor.lower() in ("", *get_args(PredictorName)) else predictor
    if (model and (server or llm_address)) or (server and (checkpoint or llm_address)):
        raise InvalidArgument("a server chooses its own --model, --llm-address and predictor path")
    settings = load_settings(
        llm={"model": model, "remote_model": remote_model},
        llm_address=llm_address,
        predictor={"english": {"path": checkpoint}, "japanese": {"path": checkpoint}},
    )
    name = "modernbert" if checkpoint else predictor.lower()
    if server:
        client = AsyncClient(server, api_key=settings.own_key, tls=settings.tls_trust)
        return Backend(client.send, client.send_rewrite, name)
    from onlevel_host.assembly import Services

    orchestrator = Services(settings).orchestrator
    return Backend(orchestrator.generate, orchestrator.rewrite, name)


def run(work: Coroutine[None, None, None]) -> None:
    # Ctrl-C should not have to wait for a download or a forward pass on another thread.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(work)
