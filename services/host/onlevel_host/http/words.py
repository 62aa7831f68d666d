"""The `/v1/score` and `/v1/words` endpoints, which score a text and parse a vocabulary file."""

import asyncio

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from onlevel.errors import ResourceExhausted
from onlevel_host.http.bodies import ScoreBody
from onlevel_host.http.calls import Call
from onlevel_host.http.errors import TooLarge
from onlevel_importers import parse_word_list
from onlevel_meter.levels import Level
from onlevel_orchestrator.service import Orchestrator

MAX_UPLOAD_BYTES = 256 << 20
MAX_UPLOADS = 4


def as_json(message: Message) -> dict[str, object]:
    return MessageToDict(
        message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )


async def score(orchestrator: Orchestrator, call: Call) -> None:
    report = await orchestrator.score(ScoreBody.parse(await call.body()).proto())
    await call.json(await asyncio.to_thread(as_json, report))


async def read_words(uploads: asyncio.Semaphore, call: Call) -> None:
    query = call.request.query_params
    language = Level.parse(query.get("level", "")).language
    learned_only, field = query.get("learned_only", "").lower() in ("true", "1"), query.get("field")
    if uploads.locked():
        raise ResourceExhausted(f"{MAX_UPLOADS} files are being read; try again")
    async with uploads:
        data = await call.body(MAX_UPLOAD_BYTES)
        # The parsing thread can't be cancelled, so the upload must keep its semaphore slot until
        # the thread ends, even if the client disconnects.
        call.stop_watching()
        try:
            words = await asyncio.to_thread(
                parse_word_list, data, "file", language, learned_only=learned_only, field=field
            )
        except ResourceExhausted as error:
            raise TooLarge(str(error)) from None
    await call.json({"known": words.known, "unknown": words.unknown, "summary": words.summary()})
