"""`onlevel chat`: one message, or a conversation."""

import sys
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from onlevel.calls import MAX_TARGET_WORDS, GenerateOptions, generate_request
from onlevel.v1.common_pb2 import Message
from onlevel.v1.orchestrator_pb2 import GenerateRequest, GenerateResponse, Reply
from onlevel_cli import connection, inputs
from onlevel_cli import options as flags
from onlevel_meter.levels import Level


def chat(
    level: Annotated[str, typer.Option(help=flags.LEVEL_HELP)],
    message: Annotated[str | None, typer.Argument(help="Leave it out for a conversation.")] = None,
    model: flags.Model = None,
    remote_model: flags.RemoteModel = None,
    server: connection.Server = None,
    llm_address: connection.LlmAddress = None,
    method: Annotated[
        str, typer.Option(help="fudge, baseline, detailed, overgenerate or plain.")
    ] = "fudge",
    predictor: connection.Predictor = "",
    fusion_lambda: Annotated[
        float | None, typer.Option("--lambda", help="The strength of control. Default: 0.8.")
    ] = None,
    preset: Annotated[str, typer.Option(help="default, tokenwise or paper.")] = "default",
    temperature: Annotated[float | None, typer.Option(help="Default: 0.6.")] = None,
    seed: Annotated[int | None, typer.Option(help="Default: random.")] = None,
    max_tokens: Annotated[int | None, typer.Option(help="Default: 256.")] = None,
    new_words: Annotated[int, typer.Option(help="Words from the next level to let in.")] = 0,
    target_words: Annotated[
        list[str] | None, typer.Option(help="Words for the tutor to use, separated by commas.")
    ] = None,
    target_file: Annotated[
        Path | None, typer.Option(help="More of them: an Anki deck's due cards, or a list.")
    ] = None,
    json_schema: Annotated[
        Path | None, typer.Option(help="A file with a JSON schema that each reply must fit.")
    ] = None,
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
    target = Level.parse(level)
    language = target.language
    words = [word for each in target_words or [] for word in each.replace("、", ",").split(",")]
    if target_file:
        words += flags.read_due_words(language, target_file, field)[: MAX_TARGET_WORDS - len(words)]
    options = GenerateOptions(
        method=method,
        preset=preset,
        fusion_lambda=fusion_lambda,
        temperature=temperature,
        seed=seed,
        max_tokens=max_tokens,
        new_words=new_words,
        tutor_prompt=tutor_prompt,
        target_words=[word for word in words if word.strip()],
        json_schema=inputs.read_input(json_schema, target) if json_schema else "",
        drop_oldest_turns=True,
        vocabulary=flags.read_vocabulary(language, known, unknown, known_only, learned_only, field),
    )

    async def converse() -> None:
        service = connection.connect(server, llm_address, model, remote_model, predictor)
        options["predictor"] = service.predictor
        history = [Message(role="system", content=system)] if system else []
        for said in [message] if message is not None else iter(_ask, None):
            history.append(Message(role="user", content=said))
            request = generate_request(history, level, **options)
            reply = await _answer(service, request, compare, as_json)
            history.append(Message(role="assistant", content=reply.text))
            # Turns that no longer fit never will, and a request has a limit of its own.
            first = 1 if system else 0
            del history[first : first + reply.dropped_turns]

    connection.run(converse())


def _ask() -> str | None:
    """The next line that says something, or None at the end of the input."""
    while True:
        if sys.stdin.isatty():
            typer.echo("> ", nl=False, err=True)
        if not (line := sys.stdin.readline()) or line.strip():
            return line.strip() or None


async def _answer(
    service: connection.Backend, request: GenerateRequest, compare: bool, as_json: bool
) -> Reply:
    from onlevel_cli.display import console, show_reply

    show = _print_json if as_json else show_reply
    if compare and not as_json:
        console.rule(f"At level {request.level.upper()}", align="left")
    reply = await show(service.generate(request))
    if compare:
        if not as_json:
            console.rule("Uncontrolled", align="left")
        request.method = "baseline"
        await (show if as_json else partial(show_reply, glosses=False))(service.generate(request))
    return reply


async def _print_json(responses: AsyncIterator[GenerateResponse]) -> Reply:
    from onlevel_cli.display import print_json

    reply = [response async for response in responses][-1].reply
    print_json(reply)
    return reply
