"""Every Prometheus metric. Where vLLM has one with the same meaning, it has vLLM's name."""

import time

from prometheus_client import Counter, Gauge, Histogram

from onlevel.v1.orchestrator_pb2 import GenerateResponse, Reply, Rewritten
from onlevel.v1.predictor_pb2 import PredictResponse
from onlevel_runtime.calls import CallRecord, current_call

_SECONDS = [step * 10.0**power for power in range(-4, 3) for step in (1, 2.5, 5)]
_COUNTS = [2**power for power in range(11)]

_calls = Counter("onlevel:calls", "Calls that have ended.", ["method", "code"])
_key_calls = Counter("onlevel:key_calls", "The same, by key.", ["key", "method", "code"])
_key_tokens = Counter("onlevel:key_tokens", "Tokens of a key's replies.", ["key", "kind"])
key_replies = Gauge("onlevel:key_requests_running", "A key's replies in progress.", ["key"])
replica_stalls = Counter(
    "onlevel:replica_stalls", "Times that a replica fell silent during a call.", ["callee"]
)
for _callee in ("LLM", "predictor"):
    # Prometheus can't see the first increase of a series that did not exist before.
    replica_stalls.labels(_callee)

open_replies = Gauge("onlevel:num_requests_running", "Replies in progress.")
_finished = Counter("onlevel:request_success", "Finished replies.", ["finished_reason"])
_prompt_tokens = Counter("onlevel:prompt_tokens", "Tokens in finished replies' prompts.")
_reply_tokens = Counter("onlevel:generation_tokens", "Tokens sent.")
_first_token = Histogram(
    "onlevel:time_to_first_token_seconds", "To the first piece.", buckets=_SECONDS
)
_next_token = Histogram("onlevel:inter_token_latency_seconds", "Between pieces.", buckets=_SECONDS)
_latency = Histogram("onlevel:e2e_request_latency_seconds", "A whole reply.", buckets=_SECONDS)
_queue = Histogram("onlevel:request_queue_time_seconds", "A reply's waiting.", buckets=_SECONDS)
_scored = Histogram(
    "onlevel:candidates_scored_per_token",
    "Candidates sent to the predictor for each token of a reply.",
    buckets=[0, 1, 1.25, 1.5, 2, 3, 5, 10, 25, 50],
)
_miss_rate = Histogram(
    "onlevel:miss_rate",
    "A reply's share of words above the learner's level.",
    ["level", "method"],
    buckets=[0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5],
)

open_streams = Gauge("onlevel:llm_open_streams", "Streams open in the LLM service.")
kv_cache_tokens = Gauge("onlevel:kv_cache_tokens", "KV cache that open streams have reserved.")
kv_cache_capacity = Gauge("onlevel:kv_cache_capacity_tokens", "The most that they may reserve.")
llm_batch_tokens = Histogram("onlevel:iteration_tokens_total", "In an LLM step.", buckets=_COUNTS)

_predictor_latency = Histogram(
    "onlevel:predictor_latency_seconds", "A Predict call.", ["predictor"], buckets=_SECONDS
)
_predictor_batch = Histogram(
    "onlevel:predictor_batch_size", "Texts in the batch that served a call.", buckets=_COUNTS
)
_predictor_texts = Counter("onlevel:predictor_texts", "Texts that calls needed.", ["source"])


def observe_call(call: CallRecord) -> None:
    _calls.labels(call.method, call.code).inc()
    _key_calls.labels(call.key, call.method, call.code).inc()


def count_tokens(*, prompt: int = 0, completion: int = 0) -> None:
    """Charges the current call's key."""
    call = current_call()
    _prompt_tokens.inc(prompt)
    _reply_tokens.inc(completion)
    for kind, count in (("prompt", prompt), ("completion", completion)):
        if count:
            call.tokens[f"{kind}_tokens"] += count
            _key_tokens.labels(call.key, kind).inc(count)


def observe_rewriting(level: str, result: Rewritten) -> None:
    """Its latency follows the length of its text, so it stays out of the replies' histograms."""
    _finished.labels("stop").inc()
    _queue.observe(result.cost.queue_ms / 1000)
    _miss_rate.labels(level, "rewrite").observe(result.tmr)


def observe_prediction(predictor: str, response: PredictResponse) -> None:
    _predictor_latency.labels(predictor).observe((response.queue_ms + response.compute_ms) / 1000)
    if response.batch_size:
        _predictor_batch.observe(response.batch_size)
    _predictor_texts.labels("computed").inc(response.computed_texts)
    _predictor_texts.labels("cached").inc(response.cached_texts)


class ReplyTimer:
    """Watches the responses of one Generate call."""

    def __init__(self, level: str, method: str) -> None:
        self._labels = level, method
        self._start = time.perf_counter()
        self._last_piece_s: float | None = None

    @property
    def elapsed_s(self) -> float:
        return time.perf_counter() - self._start

    def observe(self, response: GenerateResponse) -> None:
        now = self.elapsed_s
        if self._last_piece_s is None:
            _first_token.observe(now)
        else:
            _next_token.observe(now - self._last_piece_s)
        self._last_piece_s = now
        count_tokens(completion=len(response.token_ids))
        if response.HasField("reply"):
            self._observe_finished(response.reply)

    def _observe_finished(self, reply: Reply) -> None:
        _finished.labels(reply.finish_reason).inc()
        count_tokens(prompt=reply.prompt_tokens)
        _latency.observe(reply.cost.total_ms / 1000)
        _queue.observe(reply.cost.queue_ms / 1000)
        _scored.observe(reply.cost.scored_candidates / max(reply.completion_tokens, 1))
        _miss_rate.labels(*self._labels).observe(reply.tmr)
