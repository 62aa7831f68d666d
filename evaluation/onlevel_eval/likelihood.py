"""Computes the log-likelihood of a reply under a local chat model."""

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

from onlevel.v1.common_pb2 import Message
from onlevel_llm.hf_tokenizer import HfTokenizer
from onlevel_runtime.loading import loading
from onlevel_runtime.models import choose_device, choose_dtype
from onlevel_runtime.prefixes import shared_length


class Likelihood:
    """Reuses the previous call's KV cache, so consecutive calls that share a prefix are faster."""

    def __init__(self, name: str, option: str) -> None:
        device = choose_device("auto")
        with loading(name, option):
            self._chat = HfTokenizer(name)
            self._tokenizer = AutoTokenizer.from_pretrained(
                name, split_special_tokens=True, trust_remote_code=False
            )
            self._model = AutoModelForCausalLM.from_pretrained(
                name, dtype=choose_dtype("auto", device), device_map=device, trust_remote_code=False
            )
        self._cache = DynamicCache()
        self._cached: list[int] = []

    @torch.inference_mode()
    def negative_log_likelihood(self, messages: list[Message], reply: str) -> tuple[float, int]:
        """The reply's total loss in nats, given the messages, and its number of tokens."""
        answer: list[int] = self._tokenizer.encode(reply, add_special_tokens=False)
        if not answer:
            return 0.0, 0
        prompt = self._chat.encode(messages)
        kept = shared_length(self._cached, prompt[:-1])
        if dropped := len(self._cached) - kept:
            self._cache.crop(-dropped)
        self._cached = prompt + answer[:-1]
        ids = torch.tensor([self._cached[kept:]], device=self._model.device)
        logits = self._model(ids, cache=self._cache, logits_to_keep=len(answer)).logits
        targets = torch.tensor(answer, device=ids.device)
        loss = torch.nn.functional.cross_entropy(logits[0].float(), targets, reduction="sum")
        return loss.item(), len(answer)
