"""`onlevel rewrite`: a text, said again at a level."""

from functools import cache
from typing import Annotated

import typer

from onlevel.calls import rewrite_request
from onlevel.errors import InvalidArgument
from onlevel.v1.common_pb2 import Vocabulary
from onlevel_cli import connection, inputs
from onlevel_cli import options as flags
from onlevel_meter.levels import Language, Level


def rewrite(
    file: inputs.File = None,
    level: Annotated[str | None, typer.Option(help=flags.LEVEL_HELP)] = None,
    as_json: flags.Json = False,
    jsonl: inputs.Jsonl = False,
    model: flags.Model = None,
    remote_model: flags.RemoteModel = None,
    server: connection.Server = None,
    llm_address: connection.LlmAddress = None,
    predictor: connection.Predictor = "",
    known: flags.Known = None,
    unknown: flags.Unknown = None,
    known_only: flags.KnownOnly = False,
    learned_only: flags.LearnedOnly = False,
    field: flags.Field = None,
) -> None:
    """Rewrite a text at a level. The hard words that stay are explained on standard error."""
    from onlevel_cli.display import print_json, show_rewriting

    if level is None and not jsonl:
        raise InvalidArgument(f"--level is required: {flags.LEVEL_HELP}")
    target = Level.parse(level) if level is not None else None
    text = inputs.read_input(file, target)
    # Every row is checked before the first is rewritten, which takes far longer.
    rows = [*inputs.rows(text, target, True)] if jsonl else [inputs.TextRow(text, target, {})]

    @cache
    def vocabulary(language: Language) -> Vocabulary:
        return flags.read_vocabulary(language, known, unknown, known_only, learned_only, field)

    async def rewrite_rows() -> None:
        service = connection.connect(server, llm_address, model, remote_model, predictor)
        for text, level, fields in rows:
            assert level
            request = rewrite_request(text, level, vocabulary(level.language), service.predictor)
            responses = service.rewrite(request)
            if jsonl or as_json:
                print_json([each async for each in responses][-1].rewritten, beside=fields)
            else:
                await show_rewriting(responses)

    connection.run(rewrite_rows())
