"""The replies that a cluster should give, and a load that notices any other."""

import asyncio
from contextlib import asynccontextmanager

import openai

from cluster.clusters import PATIENCE_S
from cluster.secured import HTTP, KEY
from onlevel.calls import generate_request
from onlevel.channel import DEFAULT_ADDRESS, key_metadata, open_async_channel
from onlevel.v1.orchestrator_pb2_grpc import OrchestratorServiceStub
from onlevel_host.assembly import Services
from onlevel_settings import Settings
from prompts import ENGLISH

STREAMS = 8
# Half fuse every token, so that the predictor shapes even a random model's replies.
REQUESTS = [
    generate_request(
        question, "A1", seed=seed, max_tokens=24, **({"preset": "tokenwise"} if seed % 2 else {})
    )
    for seed, question in enumerate(ENGLISH[:STREAMS])
]


async def join(pieces):
    pieces = [piece async for piece in pieces]
    return "".join(p.text for p in pieces), [token for p in pieces for token in p.token_ids]


async def embedded(model, **predictor):
    exact = {"dtype": "float32"}
    services = Services(Settings(llm={"model": model, **exact}, predictor=predictor | exact))
    return await asyncio.gather(*(join(services.orchestrator.generate(r)) for r in REQUESTS))


@asynccontextmanager
async def unretried_load(cluster, *allowed):
    """Keeps eight replies in progress, over gRPC and HTTP, with clients that retry nothing.

    Each must be wholly the reply in one of the `allowed` lists. Yields the finished replies' texts.
    """
    going, finished = True, []
    http = openai.AsyncOpenAI(
        base_url=f"{HTTP}/v1",
        api_key=KEY,
        max_retries=0,
        timeout=PATIENCE_S,
        http_client=openai.DefaultAsyncHttpxClient(verify=cluster.tls),
    )

    async def over_http(request):
        messages = [{"role": each.role, "content": each.content} for each in request.messages]
        completion = await http.chat.completions.create(
            model="onlevel-a1", messages=messages, seed=request.seed, max_tokens=request.max_tokens
        )
        return completion.choices[0].message.content

    async def over_grpc(request):
        stub = OrchestratorServiceStub(channel)
        return (await join(stub.Generate(request, metadata=key_metadata(KEY))))[0]

    async def repeat(index):
        while going:
            text = await (over_grpc if index % 2 else over_http)(REQUESTS[index])
            assert text in [replies[index][0] for replies in allowed]
            finished.append(text)

    async with (
        http,
        open_async_channel(DEFAULT_ADDRESS, cluster.trust) as channel,
        asyncio.TaskGroup() as group,
    ):
        for index in range(STREAMS):
            group.create_task(repeat(index))
        yield finished
        going = False
