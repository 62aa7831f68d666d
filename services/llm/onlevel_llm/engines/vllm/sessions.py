"""Steps vLLM by hand, with each next token chosen outside it.

A stream is one of vLLM's streaming-input sessions: it gives the top tokens, pauses with its KV
cache, and goes on from whichever token it is fed. `AsyncLLM` offers the same, but starts a step as
soon as the first stream answers, which splits the batch. Here the caller says when to step.
"""

import copy
import logging
import uuid
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

from vllm.inputs import tokens_input
from vllm.sampling_params import RequestOutputKind

from onlevel.errors import Unavailable
from onlevel_llm.batched_engine import MAX_TOP_K, Query, TopK
from onlevel_runtime import metrics
from onlevel_runtime.prefixes import shared_length
from vllm import EngineArgs, LLMEngine, SamplingParams

log = logging.getLogger(__name__)

_ONE_STEP = SamplingParams(
    max_tokens=1,
    temperature=0,
    logprobs=MAX_TOP_K,
    flat_logprobs=True,
    detokenize=False,
    skip_clone=True,
    output_kind=RequestOutputKind.DELTA,
)


@dataclass(slots=True)
class _Session:
    request_id: str
    token_ids: list[int]
    answer: TopK | None = None


class VllmRunner:
    """Use it only on the thread that made it: CUDA's current device and stream are per thread."""

    def __init__(self, arguments: dict[str, Any]) -> None:
        self.vllm = LLMEngine.from_engine_args(EngineArgs(**arguments))
        self._scheduler = self.vllm.engine_core.engine_core.scheduler
        self._scheduler.schedule = partial(_counted, self._scheduler.schedule)
        model = self.vllm.model_config
        self.context_tokens: int = model.max_model_len
        self.vocabulary_size: int = model.get_vocab_size()
        # vLLM makes room by preempting running requests, but never a paused session. So sessions
        # are admitted as if every group of layers kept every token, which is the most they take.
        cache = self._scheduler.kv_cache_config
        groups = len(cache.kv_cache_groups)
        self.kv_block_tokens: int = self.vllm.vllm_config.cache_config.block_size
        # vLLM keeps one block for itself.
        self.kv_cache_tokens: int = (cache.num_blocks - 1) // groups * self.kv_block_tokens
        self.failure: str | None = None
        self.vllm.model_executor.register_failure_callback(self._fail)
        # Recurrent state and sliding windows discard earlier positions, so such models can't be
        # rewound in place.
        self._forgets = model.is_hybrid or model.is_attention_free or model.get_sliding_window()
        self._sessions: dict[Hashable, _Session] = {}
        self._unanswered: dict[str, _Session] = {}
        # vLLM compiles its top-k code at first use, which no learner should wait for.
        while not self._step([("warm-up", [0])])[0]:
            pass
        self.end("warm-up")

    def step(self, queries: list[Query]) -> list[TopK | None]:
        if not self.failure:
            try:
                return self._step(queries)
            except Exception:
                log.exception("a step of vLLM failed")
                self._fail()
        raise Unavailable(self.failure)

    def _fail(self) -> None:
        self.failure = "vLLM has stopped; see the LLM service's log"

    def _step(self, queries: list[Query]) -> list[TopK | None]:
        sessions = [self._advance(stream, token_ids) for stream, token_ids in queries]
        for output in self.vllm.step():
            row = output.outputs[0].logprobs
            # The row starts with vLLM's own sample, which its next input replaces.
            answer = TopK(row.token_ids[1:], row.logprobs[1:])
            self._unanswered.pop(output.request_id).answer = answer
        return [session.answer for session in sessions]

    def end(self, stream: Hashable) -> None:
        """Frees the stream's blocks. The prefix cache keeps them until others need the room."""
        if session := self._sessions.pop(stream, None):
            self._unanswered.pop(session.request_id, None)
            self.vllm.abort_request([session.request_id], internal=True)

    def _advance(self, stream: Hashable, token_ids: list[int]) -> _Session:
        session = self._sessions.get(stream)
        if session and session.token_ids == token_ids:
            return session
        known = shared_length(session.token_ids, token_ids[:-1]) if session else 0
        if session and session.answer and self._rewind(session, known):
            request_id = session.request_id
        else:
            # A new session finds all but its last block in the prefix cache.
            self.end(stream)
            request_id, known = uuid.uuid4().hex, 0
        self._feed(request_id, token_ids[known:])
        session = _Session(request_id, token_ids)
        self._sessions[stream] = self._unanswered[request_id] = session
        return session

    def _rewind(self, session: _Session, length: int) -> bool:
        """Cuts a paused session to `length` tokens, if it can. vLLM has no call for this."""
        if length == len(session.token_ids):
            return True
        scheduler = self._scheduler
        # A full block is in the prefix cache, where other sessions may be reading it.
        shared = len(session.token_ids) // scheduler.hash_block_size * scheduler.hash_block_size
        if length < max(shared, 1) or self._forgets:
            return False
        request = scheduler.requests[session.request_id]
        # The last of all its tokens is vLLM's own sample, which vLLM drops.
        del request.prompt_token_ids[length:], request._all_token_ids[length:-1]
        request.num_prompt_tokens = request.num_computed_tokens = length
        return True

    def _feed(self, request_id: str, token_ids: list[int]) -> None:
        # `LLMEngine.add_request` has no `resumable`, so these are the calls that `AsyncLLM` makes.
        request = self.vllm.input_processor.process_inputs(
            request_id, tokens_input(token_ids), _ONE_STEP, ("generate",), resumable=True
        )
        request.external_req_id = request_id
        # The output processor and the engine core both append to the request's token list. They
        # share a process here, so each needs its own copy.
        twin = copy.copy(request)
        twin.prompt_token_ids = list(token_ids)
        self.vllm.output_processor.add_request(twin, None)
        self.vllm.engine_core.add_request(request)


def _counted(schedule: Callable[..., Any], *arguments: object) -> Any:
    """Only vLLM's scheduler knows how many tokens a step computes."""
    plan = schedule(*arguments)
    if plan.total_num_scheduled_tokens:
        metrics.llm_batch_tokens.observe(plan.total_num_scheduled_tokens)
    return plan
