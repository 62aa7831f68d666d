"""`onlevel chat`: one message, or a conversation."""

import asyncio
import json
import signal
import sys
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Annotated, TypeAlias, get_args

import typer

from onlevel.async_client import AsyncClient
from onlevel.calls import GenerateOptions, generate_request
from onlevel.errors import InvalidArgument
from onlevel.v1.common_pb2 import Message
from onlevel.v1.orchestrator_pb2 import GenerateRequest, GenerateResponse, Reply
from onlevel_cli import options as flags
from onlevel_meter.levels import Level

Generate: TypeAlias = Callable[[GenerateRequest], AsyncIterator[GenerateResponse]]


def chat(
    level: Annotated[str, typer.Option(help=flags.LEVEL_HELP)],
    message: Annotated[str | None, typer.Argument(help="Leave it out for a conversation.")] = None,
    model: flags.Model = None,
    remote_model: flags.RemoteModel = None,
    server: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Default: run in this process.")
    ] = None,
    llm_address: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="Use a remote LLM; control stays on this device."),
    ] = None,
    method: Annotated[
        str, typer.Option(help="fudge, baseline, detailed, overgenerate or plain.")
    ] = "fudge",
    predictor: Annotated[
        str, typer.Option(help="lexicon, modernbert, both, or a classifier's folder or hub name.")
    ] = "",
    fusion_lambda: Annotated[
        float | None, typer.Option("--lambda", help="The strength of control. Default: 0.8.")
    ] = None,
    preset: Annotated[str, typer.Option(help="default, tokenwise or paper.")] = "default",
    temperature: Annotated[float | None, typer.Option(help="Default: 0.6.")] = None,
    seed: Annotated[int | None, typer.Option(help="Default: random.")] = None,
    max_tokens: Annotated[int | None, typer.Option(help="Default: 256.")] = None,
    new_words: Annotated[int, typer.Option(help="Words from the next level to let in.")] = 0,
    system: Annotated[str | None, typer.Option(help="A system message of your own.")] = None,
    tutor_prompt: Annotated[
        bool, typer.Option(help="Whether the tutor prompt comes first.")
    ] = True,
    compare: Annotated[
        bool, typer.Option("--compare", help="Also show the uncontrolled reply.")
    ] = False,
    as_json: flags.Json = False,
    known: flags.Known = None,
    unknown: flags.Unknown = None,
    known_only: flags.KnownOnly = False,
    learned_only: flags.LearnedOnly = False,
    field: flags.Field = None,
) -> None:
    """Talk to a tutor who stays at your level."""
    from onlevel_settings.predictor import PredictorName

    language = Level.parse(level).language
    checkpoint = None if predictor.lower() in ("", *get_args(PredictorName)) else predictor
    if (model and (server or llm_address)) or (server and (checkpoint or llm_address)):
        raise InvalidArgument("a server chooses its own --model, --llm-address and predictor path")
    options = GenerateOptions(
        method=method,
        predictor="modernbert" if checkpoint else predictor.lower(),
        preset=preset,
        fusion_lambda=fusion_lambda,
        temperature=temperature,
        seed=seed,
        max_tokens=max_tokens,
        new_words=new_words,
        tutor_prompt=tutor_prompt,
        vocabulary=flags.read_vocabulary(language, known, unknown, known_only, learned_only, field),
    )

    async def converse() -> None:
        generate = _connect(
            server, llm_address, {"model": model, "remote_model": remote_model}, checkpoint
        )
        history = [Message(role="system", content=system)] if system else []
        for said in [message] if message is not None else iter(_ask, None):
            asked = [*history, {"role": "user", "content": said}]
            request = generate_request(asked, level, **options)  # type: ignore[arg-type]
            reply = await _answer(generate, request, compare, as_json)
            history = [*request.messages, Message(role="assistant", content=reply.text)]

    # Ctrl-C should not have to wait for a download or a forward pass on another thread.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(converse())


def _connect(
    server: str | None, llm_address: str | None, llm: dict[str, str | None], checkpoint: str | None
) -> Generate:
    from onlevel_settings import load_settings

    predictor = {"english": {"path": checkpoint}, "japanese": {"path": checkpoint}}
    settings = load_settings(llm=llm, llm_address=llm_address, predictor=predictor)
    if server:
        return AsyncClient(server, api_key=settings.own_key, tls=settings.tls_trust).send
    from onlevel_host.assembly import Services

    return Services(settings).orchestrator.generate


def _ask() -> str | None:
    """The next line that says something, or None at the end of the input."""
    while True:
        if sys.stdin.isatty():
            typer.echo("> ", nl=False, err=True)
        if not (line := sys.stdin.readline()) or line.strip():
            return line.strip() or None


async def _answer(
    generate: Generate, request: GenerateRequest, compare: bool, as_json: bool
) -> Reply:
    from onlevel_cli.display import console, show_reply

    show = _print_json if as_json else show_reply
    if compare and not as_json:
        console.rule(f"At level {request.level.upper()}", align="left")
    reply = await show(generate(request))
    if compare:
        if not as_json:
            console.rule("Uncontrolled", align="left")
        request.method = "baseline"
        await (show if as_json else partial(show_reply, glosses=False))(generate(request))
    return reply


async def _print_json(responses: AsyncIterator[GenerateResponse]) -> Reply:
    from google.protobuf.json_format import MessageToDict

    reply = [response async for response in responses][-1].reply
    fields = MessageToDict(
        reply, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )
    # Protobuf's JSON writes 64-bit integers as strings.
    print(json.dumps(fields | {"seed": reply.seed}, ensure_ascii=False), flush=True)
    return reply
