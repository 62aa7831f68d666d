"""The `/v1/words` endpoint, which parses a vocabulary file."""

import asyncio
from functools import partial
from http import HTTPStatus
from typing import Any

from onlevel.errors import ResourceExhausted
from onlevel_host.http.calls import Call
from onlevel_host.http.errors import TooLarge, error_body
from onlevel_importers import parse_word_list
from onlevel_importers.questions import Question
from onlevel_meter.levels import Level

MAX_UPLOAD_BYTES = 256 << 20
MAX_UPLOADS = 4


async def read_words(call: Call) -> None:
    query = call.request.query_params
    language = Level.parse(query.get("level", "")).language
    parse = partial(
        parse_word_list,
        learned_only=query.get("learned_only", "").lower() in ("true", "1"),
        field=query.get("field"),
        known_status=query.getlist("known_status"),
    )
    data = await call.body(MAX_UPLOAD_BYTES)
    # The parsing thread can't be cancelled, so the upload must keep its slot until the thread ends,
    # even if the client disconnects.
    call.stop_watching()
    try:
        words = await asyncio.to_thread(parse, data, "file", language)
    except ResourceExhausted as error:
        raise TooLarge(str(error)) from None
    except Question as question:
        await call.json(_asking(question), HTTPStatus.BAD_REQUEST)
        return
    lists = {"known": words.known, "unknown": words.unknown, "due": words.due}
    await call.json({**lists, "summary": words.summary()})


def _asking(question: Question) -> dict[str, Any]:
    """An error whose `param` is the query parameter that takes the value of one of `choices`."""
    body: dict[str, Any] = error_body(str(question), HTTPStatus.BAD_REQUEST, question.name)
    choices = [choice._asdict() for choice in question.choices]
    body["error"] |= {"param": question.option, "choices": choices}
    return body
