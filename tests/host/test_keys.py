"""Named keys: their settings, shares, limits and usage."""

import asyncio
from contextlib import AsyncExitStack, ExitStack, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from host.replies import until
from onlevel import AsyncClient
from onlevel.errors import InvalidArgument, ResourceExhausted
from onlevel.v1.common_pb2 import Message
from onlevel.v1.llm_pb2 import Prompt
from onlevel_host.assembly import Services
from onlevel_runtime.calls import CallRecord, begin_call
from onlevel_runtime.shares import Shares
from onlevel_settings import Settings, load_settings

APPS = {"shop": {"key": "shop-secret"}, "school": {"key": "school-secret"}}
LONG = {"max_tokens": 4000, "method": "plain"}


def bearer(key):
    return {"authorization": f"Bearer {key}"}


def take(shares, held, key, count=1000, weight=1):
    """How many more places the key gets, of `count`."""
    before = shares.in_use
    begin_call(CallRecord(key=key))
    with suppress(ResourceExhausted):
        for _ in range(count):
            held.enter_context(shares.hold(weight))
    begin_call(None)
    return shares.in_use - before


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"more_api_keys": [""]}, "more_api_keys.0: a key can't be empty"),
        ({"api_key": " "}, "api_key: a key can't be empty"),
        ({"metrics_key": ""}, "metrics_key: a key can't be empty"),
        ({"api_keys": {"app": {"key": ""}}}, "api_keys.app.key: a key can't be empty"),
        ({"api_key": "secret\n"}, "printable ASCII"),
        ({"api_key": "secret", "api_keys": {"app": {"key": "secret"}}}, "api_keys.app: the same"),
        ({"api_key": "secret", "metrics_key": "secret"}, "metrics_key: the same key"),
        ({"api_key": "secret", "api_keys": {"default": {"key": "b"}}}, "name default is taken"),
    ],
)
def test_an_unusable_key_is_refused_without_being_shown(settings, cause):
    with pytest.raises(InvalidArgument, match=cause) as refusal:
        load_settings(**settings)
    assert "secret" not in str(refusal.value)


def test_a_key_from_the_environment_takes_its_limits_from_the_file(monkeypatch, tmp_path):
    (file := tmp_path / "onlevel.toml").write_text("[api_keys.shop]\nmax_replies = 3")
    monkeypatch.setenv("ONLEVEL_CONFIG", str(file))
    monkeypatch.setenv("ONLEVEL_API_KEYS__SHOP__KEY", "1234")
    shop = load_settings().callers["shop"]
    assert (shop.key.get_secret_value(), shop.max_replies) == ("1234", 3)


@given(st.integers(2, 8), st.integers(16, 128), st.sampled_from([1, 3]), st.randoms())
def test_however_greedy_the_others_are_each_key_gets_a_place(keys, capacity, weight, rng):
    names = [f"key-{number}" for number in range(keys)]
    shares = Shares(capacity, "replies", dict.fromkeys(names))
    rng.shuffle(names)
    with ExitStack() as held:
        got = [take(shares, held, name, weight=weight) for name in names]
        assert min(got) >= max(capacity // keys // 2 // weight, 1)
        assert sum(got) <= capacity
    assert shares.in_use == 0


def test_a_lone_key_gets_everything_and_two_that_compete_get_half_each():
    with ExitStack() as held:
        assert take(Shares(64, "replies", {"only": None}), held, "only") == 64
    shares = Shares(64, "replies", {"greedy": None, "other": None})
    with ExitStack() as others:
        with ExitStack() as first:
            assert take(shares, first, "greedy") == 48
            assert take(shares, others, "other") == 16
        assert take(shares, others, "greedy") == take(shares, others, "other") + 16 == 32


async def test_a_key_that_never_reads_locks_nobody_out(serve):
    server = await serve(api_keys=APPS, max_replies=4)
    shop, school = (AsyncClient(server.address, api_key=app["key"]) for app in APPS.values())
    said = {"model": "onlevel-a1", "input": "Hi", "max_output_tokens": 16}
    async with shop, school, AsyncExitStack() as unread:
        for _ in range(3):
            await anext(pieces := shop.stream("Hi", "A1", **LONG))
            unread.push_async_callback(pieces.aclose)
        with pytest.raises(ResourceExhausted, match="its share"):
            await shop.generate("Hi", "A1")
        with pytest.raises(ResourceExhausted, match="its share"):
            await shop.rewrite("Hi.", "A1")
        for path, body in {"responses": said, "rewrite": {"text": "Hi.", "level": "A1"}}.items():
            refusal = await server.web.post(f"/v1/{path}", json=body, headers=bearer("shop-secret"))
            assert refusal.status_code == 429
        assert (await school.generate("Hi", "A1", max_tokens=2)).completion_tokens == 2


async def test_a_keys_limits_cover_both_protocols_and_the_llm_service(serve):
    limited = {"key": "a", "max_replies": 1}, {"key": "b", "calls_per_minute": 2}
    server = await serve(api_keys=dict(zip(["narrow", "rare"], limited, strict=True)))
    async with AsyncClient(server.address, api_key="a") as narrow:
        await anext(pieces := narrow.stream("Hi", "A1", **LONG))
        with pytest.raises(ResourceExhausted, match="limit of 1 replies"):
            await narrow.generate("Hi", "A1")
        await pieces.aclose()
    llm = Services(Settings(llm_address=server.address, api_key="a")).llm
    prompt = Prompt(messages=[Message(role="user", content="Hi")], language="en", top_k=1)
    with pytest.raises(ResourceExhausted, match="limit of 2 LLM streams"):
        async with AsyncExitStack() as streams:
            for _ in range(3):
                await (await streams.enter_async_context(llm.open(prompt))).candidates([])
    async with AsyncClient(server.address, api_key="b") as rare:
        await rare.info()
        answers = [await server.web.get("/v1/info", headers=bearer("b")) for _ in range(2)]
        assert [answer.status_code for answer in answers] == [200, 429]
        with pytest.raises(ResourceExhausted, match="2 calls a minute"):
            await rare.info()


async def test_usage_is_by_name_and_the_metrics_have_a_key_of_their_own(serve, log):
    keys = {"api_key": "own-secret", "more_api_keys": ["old-secret"], "metrics_key": "m-secret"}
    server = await serve(api_keys={"counted": {"key": "app-secret"}}, **keys)
    async with AsyncClient(server.address, api_key="app-secret") as client:
        reply = await client.generate("Hi", "A1", max_tokens=3)
    await until(lambda: log)
    usage = {"key": "counted", "prompt_tokens": reply.prompt_tokens, "completion_tokens": 3}
    assert usage.items() <= log[0].items()

    async def statuses(path):
        senders = ("m", "own", "old", "app", "no")
        calls = (server.web.get(path, headers=bearer(f"{each}-secret")) for each in senders)
        return [answer.status_code for answer in await asyncio.gather(*calls)]

    assert await statuses("/metrics") == [200, 200, 200, 403, 401]
    assert await statuses("/v1/info") == [401, 200, 200, 200, 401]
    page = (await server.web.get("/metrics", headers=bearer("m-secret"))).text
    assert 'onlevel:key_tokens_total{key="counted",kind="completion"} 3.0' in page
    assert 'onlevel:key_calls_total{code="OK",key="counted",method="Generate"} 1.0' in page
    assert "secret" not in f"{page} {log}"


async def test_a_metrics_key_alone_leaves_the_origin_check_on(serve):
    server = await serve(metrics_key="m-secret")
    foreign = await server.web.get("/v1/info", headers={"origin": "https://other.example"})
    assert foreign.status_code == 403
    with pytest.raises(InvalidArgument, match="needs ONLEVEL_API_KEY"):
        await serve(metrics_key="m-secret", host="0.0.0.0")
