"""Keeps a stream's candidates to those that a JSON schema allows."""

from dataclasses import dataclass, field, replace

import numpy as np
from llguidance import LLMatcher

from onlevel.errors import InvalidArgument
from onlevel_llm.batched_engine import TopK
from onlevel_runtime.prefixes import shared_length


@dataclass
class JsonConstraint:
    matcher: LLMatcher
    token_bytes: dict[int, bytes]
    _consumed: list[int] = field(default_factory=list)

    def allowed(self, reply_ids: list[int], top: TopK) -> TopK:
        """Those of `top` that may follow the reply. If none may, one token that does."""
        kept = shared_length(self._consumed, reply_ids)
        self.matcher.rollback(len(self._consumed) - kept)
        self.matcher.consume_tokens(reply_ids[kept:])
        self._consumed = list(reply_ids)
        mask = np.frombuffer(self.matcher.compute_logit_bias(), np.uint8)
        if self.matcher.is_error():
            raise InvalidArgument(f"json_schema: {self.matcher.get_error().splitlines()[0][:200]}")
        fitting = [n for n, each in enumerate(top.token_ids) if each < len(mask) and mask[each]]
        if not fitting:
            return replace(top, token_ids=[self._fallback(np.flatnonzero(mask))], logits=[0.0])
        token_ids, logits = ([row[n] for n in fitting] for row in (top.token_ids, top.logits))
        return replace(top, token_ids=token_ids, logits=logits)  # type: ignore[arg-type]

    def _fallback(self, token_ids: np.ndarray) -> int:
        """The shortest token that is not white space, so that the LLM soon chooses again."""
        spellings = {each: self.token_bytes.get(each, b"") for each in token_ids.tolist()}
        return int(min(spellings, key=lambda n: (spellings[n].isspace(), len(spellings[n]))))
