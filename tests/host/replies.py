"""One seeded reply, and ways to write it with services in other places."""

import asyncio
from contextlib import aclosing

from onlevel.calls import generate_request
from onlevel_host.assembly import Services
from onlevel_host.grpc_server import Role
from onlevel_settings import Settings

# With this preset every token needs both services, so losing either one is felt at once.
OPTIONS = {"seed": 7, "max_tokens": 40, "predictor": "lexicon", "preset": "tokenwise"}
REQUEST = generate_request("Why do volcanoes erupt?", "A1", **OPTIONS)


def calling(embedded, role, *servers, **settings):
    """The embedded services, but for one that is reached over gRPC."""
    addresses = ",".join(server.address for server in servers)
    services = Services(Settings(**{f"{role}_address": addresses}, **settings))
    services.learners = embedded.learners
    if role is not Role.LLM:
        services.llm = embedded.llm
    return services


async def write(pieces, **interruptions):
    """The text and tokens. `after_3=action` runs the action after the third piece."""
    text, token_ids, count = "", [], 0
    async with aclosing(pieces):
        async for piece in pieces:
            text, token_ids, count = text + piece.text, [*token_ids, *piece.token_ids], count + 1
            if action := interruptions.pop(f"after_{count}", None):
                await action()
    assert not interruptions
    assert text == piece.reply.text
    return text, token_ids


async def until(condition, seconds=60):
    """Like `wait_until`, for a server that runs in the test's own event loop."""
    async with asyncio.timeout(seconds):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
