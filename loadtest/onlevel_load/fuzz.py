"""The fuzz test: each request must be answered or cleanly refused, and the server must stay up."""

from collections import defaultdict
from itertools import count

import grpc

from onlevel.channel import key_metadata, open_async_channel
from onlevel.errors import OnlevelError
from onlevel_load.driver import Load, Sample, drive
from onlevel_load.fuzz_requests import Oddity, oddity
from onlevel_load.report import SpeedReport
from onlevel_load.server import CHAT_PATH, Server

ACCEPTABLE_STATUSES = {
    *["OK", "INVALID_ARGUMENT", "NOT_FOUND", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION"],
    *["200", "400", "404", "413", "429"],
}
EXAMPLES = 5


async def send_oddities(server: Server, load: Load, first: int) -> SpeedReport:
    async with server.connect(load.timeout_s) as client:
        await client.info()
    numbers, answers = count(first), defaultdict[tuple[str, str], list[int]](list)

    async def send(_: Sample) -> None:
        number = next(numbers)
        odd, answer = oddity(number, server.has_http and number % 2 == 1), "NO_ANSWER"
        try:
            over_http = odd.path == CHAT_PATH
            answer = await (_post(server, odd) if over_http else _call(server, channel, odd))
        finally:
            answers[odd.path.removeprefix("/onlevel.v1."), answer].append(number)

    async with open_async_channel(server.address, server.settings.tls_trust) as channel:
        sent = len((await drive(send, load)).samples)
    report = SpeedReport()
    for (path, answer), which in sorted(answers.items()):
        report.add("answers", {"call": path, "answer": answer, "requests": len(which)})
        examples = ", ".join(map(str, which[:EXAMPLES]))
        report.require(
            answer in ACCEPTABLE_STATUSES, f"{path} gave {answer}; repeat with --first {examples}"
        )
    report.require(sent == load.calls, f"time ran out after {sent:,} requests")
    try:
        report.require(not await server.leaked_streams(), "streams stayed open")
    except OnlevelError as error:
        report.failures.append(f"the server no longer answers: {error}")
    return report


async def _call(server: Server, channel: grpc.aio.Channel, odd: Oddity) -> str:
    # The request is sent as raw bytes, because a protobuf library would refuse to serialize some of
    # the malformed ones.
    method: grpc.aio.UnaryStreamMultiCallable[bytes, bytes] = channel.unary_stream(odd.path)
    call = method(odd.body, metadata=key_metadata(server.settings.own_key))
    try:
        async for _ in call:
            pass
    except grpc.RpcError as error:
        return error.code().name
    finally:
        call.cancel()
    return "OK"


async def _post(server: Server, odd: Oddity) -> str:
    with server.http() as http:
        json = {"content-type": "application/json"}
        response = await http.post(odd.path, content=odd.body, headers=json)
    # Once streaming has begun the status is already 200, so a failure shows only as an error event.
    events = (line.removeprefix(b"data: ") for line in response.content.splitlines())
    broke = response.is_success and any(event.startswith(b'{"error"') for event in events)
    return "200, then an error" if broke else str(response.status_code)
