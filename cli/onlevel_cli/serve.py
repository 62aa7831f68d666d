"""`onlevel serve`."""

import asyncio
from typing import Annotated, Literal

import typer

from onlevel_cli import options as flags


def serve(
    role: Annotated[
        Literal["all", "orchestrator", "llm", "predictor"],
        typer.Argument(help="Which service this process runs."),
    ] = "all",
    host: Annotated[str | None, typer.Option(help="Default: 127.0.0.1.")] = None,
    port: Annotated[int | None, typer.Option(help="For gRPC. Default: 50051.")] = None,
    http_port: Annotated[
        int | None,
        typer.Option(help="For HTTP. Default: 8000, or none for the llm and predictor roles."),
    ] = None,
    model: flags.Model = None,
    remote_model: flags.RemoteModel = None,
    llm_address: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="An LLM service in another process.")
    ] = None,
    predictor_address: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="A predictor in another process.")
    ] = None,
) -> None:
    """Run the services: all in one process, or one each."""
    from onlevel_host import serve as server
    from onlevel_host.grpc_server import Role
    from onlevel_settings import load_settings

    settings = load_settings(
        host=host,
        port=port,
        http_port=http_port,
        llm={"model": model, "remote_model": remote_model},
        llm_address=llm_address,
        predictor_address=predictor_address,
    )
    asyncio.run(server.serve(settings, Role(role)))
