"""The plain ways to do the job with transformers, which the benchmarks compare onlevel with."""

from time import perf_counter
from typing import Any

import torch
from transformers import (
    AutoModelForCausalLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    LogitsProcessor,
)

from onlevel.v1.common_pb2 import Message
from onlevel_load.driver import Sample
from onlevel_meter.levels import Level
from onlevel_meter.sentences import current_sentence
from onlevel_orchestrator.options import Options
from onlevel_runtime.loading import loading
from onlevel_runtime.models import choose_device, choose_dtype


def _load(kind: Any, name: str, dtype: str, option: str) -> tuple[Any, Any]:
    device = choose_device("auto")
    with loading(name, option):
        model = kind.from_pretrained(
            name, dtype=choose_dtype(dtype, device), device_map=device, trust_remote_code=False
        )
        return model, AutoTokenizer.from_pretrained(name, trust_remote_code=False)


class Transformers:
    """Plain transformers `generate`, which serves one conversation at a time."""

    def __init__(self, name: str, dtype: str) -> None:
        self._model, self.tokenizer = _load(AutoModelForCausalLM, name, dtype, "--model")

    def write(self, messages: list[Message], tokens: int, *control: LogitsProcessor) -> Sample:
        turns = [{"role": message.role, "content": message.content} for message in messages]
        prompt = self.tokenizer.apply_chat_template(
            turns, add_generation_prompt=True, return_tensors="pt", return_dict=True
        )
        clock = _Clock()
        self._model.generate(
            **prompt.to(self._model.device),
            min_new_tokens=tokens,
            max_new_tokens=tokens,
            do_sample=True,
            temperature=Options.temperature,
            top_k=Options.top_k,
            logits_processor=list(control),
            streamer=clock,
            pad_token_id=self.tokenizer.eos_token_id,
        )
        del clock.sample.arrivals[0]  # The prompt.
        return clock.sample


class _Clock:
    def __init__(self) -> None:
        self.sample = Sample()

    def put(self, _: torch.Tensor) -> None:
        self.sample.arrive(1)

    def end(self) -> None:
        pass


class PaperControl(LogitsProcessor):
    """The paper's way: encode the current sentence with each of the top 50 tokens, every step."""

    def __init__(self, checkpoint: str, dtype: str, level: Level, llm_tokenizer: Any) -> None:
        kind = AutoModelForSequenceClassification
        self._model, self._tokenizer = _load(kind, checkpoint, dtype, "--checkpoint")
        self._level = level
        self._llm_tokenizer = llm_tokenizer
        self.begin_reply()

    def begin_reply(self) -> None:
        self._prompt_tokens = 0
        self.spent_ms = 0.0

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> Any:
        start, weight = perf_counter(), Options.fusion_lambda
        self._prompt_tokens = self._prompt_tokens or input_ids.shape[1]
        reply = input_ids[0, self._prompt_tokens :].tolist()
        top = scores[0].topk(Options.top_k)
        texts = self._llm_tokenizer.batch_decode([[*reply, new] for new in top.indices.tolist()])
        sentences = [current_sentence(text) for text in texts]
        batch = self._tokenizer(sentences, padding=True, return_tensors="pt").to(scores.device)
        predicted = self._model(**batch).logits[:, self._level.rank].float()
        fused = torch.full_like(scores, -torch.inf)
        # Rescaled as onlevel's is, so that both write sentences of a natural length.
        fused[0, top.indices] = top.values + weight / (1 - weight) * predicted
        self.spent_ms += (perf_counter() - start) * 1000
        return fused
