"""Every Prometheus metric. Where vLLM has one with the same meaning, it has vLLM's name."""

import time

from prometheus_client import Counter, Gauge, Histogram

from onlevel.v1.orchestrator_pb2 import GenerateResponse, Reply
from onlevel.v1.predictor_pb2 import PredictResponse

_SECONDS = [step * 10.0**power for power in range(-4, 3) for step in (1, 2.5, 5)]
_COUNTS = [2**power for power in range(11)]

calls = Counter("onlevel:calls", "Calls that have ended.", ["method", "code"])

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
        _reply_tokens.inc(len(response.token_ids))
        if response.HasField("reply"):
            self._observe_finished(response.reply)

    def _observe_finished(self, reply: Reply) -> None:
        _finished.labels(reply.finish_reason).inc()
        _prompt_tokens.inc(reply.prompt_tokens)
        _latency.observe(reply.cost.total_ms / 1000)
        _queue.observe(reply.cost.queue_ms / 1000)
        _scored.observe(reply.cost.scored_candidates / max(reply.completion_tokens, 1))
        _miss_rate.labels(*self._labels).observe(reply.tmr)
