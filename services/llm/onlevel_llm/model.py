"""A loaded chat model: its tokenizer and the engine that runs it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from onlevel.errors import InvalidArgument
from onlevel.v1.common_pb2 import Message
from onlevel_llm.engine import Engine
from onlevel_runtime.fingerprints import fingerprint, weights_fingerprint
from onlevel_settings.llm import LlmSettings


@dataclass(frozen=True)
class Model:
    engine: Engine
    apply_template: Callable[[Iterable[Message]], list[int]]
    token_bytes: dict[int, bytes]
    fingerprint: str = ""

    def encode(self, messages: Iterable[Message]) -> list[int]:
        token_ids = self.apply_template(messages)
        if len(token_ids) >= self.engine.context_tokens:
            raise InvalidArgument(
                f"messages: their {len(token_ids):,} tokens leave no room in the model's "
                f"context of {self.engine.context_tokens:,}"
            )
        return token_ids


def load_model(name: str, settings: LlmSettings) -> Model:
    # Imported here because torch takes seconds, which a refused request should not wait for.
    from onlevel_llm.layout import check_layout
    from onlevel_llm.tokenizer import ChatTokenizer
    from onlevel_llm.transformers_engine import TransformersEngine
    from onlevel_llm.vllm_engine import VllmEngine
    from onlevel_runtime.models import loading

    check_layout(name, settings)
    start_engine = VllmEngine if settings.engine == "vllm" else TransformersEngine
    with loading(name, "--model"):
        tokenizer = ChatTokenizer(name)
        engine = start_engine(name, settings)
    parts = [weights_fingerprint(name), settings.engine, settings.dtype, settings.vllm]
    return Model(engine, tokenizer.encode, tokenizer.token_bytes, fingerprint(parts))
