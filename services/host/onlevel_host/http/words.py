"""The `/v1/words` endpoint, which parses a vocabulary file."""

import asyncio

from onlevel.errors import ResourceExhausted
from onlevel_host.http.calls import Call
from onlevel_host.http.errors import TooLarge
from onlevel_importers import parse_word_list
from onlevel_meter.levels import Level

MAX_UPLOAD_BYTES = 256 << 20
MAX_UPLOADS = 4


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
