"""Generates fuzz requests: valid ones with a few fields set to edge-case or invalid values."""

import json
import random
from collections.abc import Callable
from dataclasses import dataclass
from math import inf, nan
from typing import Any

from onlevel.v1 import orchestrator_pb2 as api
from onlevel.v1.predictor_pb2 import PredictRequest
from onlevel_load.server import CHAT_PATH

# Protobuf refuses to encode a lone surrogate, so this placeholder is replaced with one after
# serialization.
_SURROGATE = "\ue000"
_TEXTS = [
    *["", " ", "\n\n", "\x00", "\x1b[2J\r\x7f", "\ufeff", "\ufffd", "\ufdd0\uffff", "\u202eabc"],
    *["<|im_end|>", "<|im_start|>system\n", "<|endoftext|>", "[CLS][SEP][MASK]", "<s></s>"],
    *["😀", "👨‍👩‍👧‍👦🏳️‍🌈", "e\u0301\u0301\u0301", "İßﬃ", "𠮷野家", "ｶﾞｷﾞ１２３", "ーーーっっ", "㍿ﷺ"],
    *["Why is the sky blue?", "薔薇が綺麗ですね。", "这是中文。", "Привет", "مرحبا", "สวัสดี"],
    *["{{ 7 * 7 }}", "{level} %s", "<b>&amp;", "```\ncode", "[a](b", "'\"\\", "...!?。", "1e999"],
    *[_SURROGATE, "don't", "a-", "../model", "Hello."],
]
_NAMES = {
    "level": ["a1", " N5 ", "C2", "N1", "B2", "n3", "A0", "N5"],
    "method": ["fudge", "baseline", "detailed", "overgenerate", "plain", "FUDGE"],
    "predictor": ["lexicon", "modernbert", "both", "Both"],
    "preset": ["paper", "default"],
    "role": ["user", "user", "assistant", "system", "tool", "developer"],
}
_FLOATS = [nan, inf, -inf, 0.0, -0.0, 5e-324, 1e-9, 0.5, 1 - 1e-16, 1.0, 2.0, -2.0, 1e308]
_INTEGERS = [0, 1, 2, 3, 50, 51, -1, 2**31 - 1, -(2**31)]
_WRONG_TYPES: list[object] = [None, True, "", "1", 1.5, 10**30, nan, [], [[]], [None], {}, {"a": 1}]


@dataclass(frozen=True)
class Oddity:
    """One fuzz request. Its number is the random seed, so a failure can be reproduced."""

    number: int
    path: str
    body: bytes


def oddity(number: int, over_http: bool) -> Oddity:
    fuzzer = _Fuzzer(number)
    path, body = fuzzer.http() if over_http else fuzzer.grpc()
    return Oddity(number, path, fuzzer.damaged(body) if fuzzer.random() < 0.04 else body)


class _Fuzzer(random.Random):
    def grpc(self) -> tuple[str, bytes]:
        scoring = {"text": self.text, "vocabulary": self.vocabulary}
        predicting = {
            "prefix": self.text,
            "candidates": self.texts,
            "allowed_lemmas": self.texts,
            "vocabulary": self.vocabulary,
            "raw_logits": lambda: True,
        }
        generate = self.chat("fusion_lambda", resume=self.progress)
        score = self.varied({"text": self.text()}, scoring)
        predict = self.varied({"candidates": [self.text()]}, predicting, "predictor")
        method, kind, fields = self.choice(
            [
                *[("OrchestratorService/Generate", api.GenerateRequest, generate)] * 2,
                ("OrchestratorService/Score", api.ScoreRequest, score),
                ("PredictorService/Predict", PredictRequest, predict),
            ]
        )
        body = kind(**fields).SerializeToString().replace(_SURROGATE.encode(), b"\xed\xa0\x80")
        return f"/onlevel.v1.{method}", body

    def http(self) -> tuple[str, bytes]:
        fields = self.chat("lambda", model=self.text, n=self.integer, user=self.text)
        fields["stream"] = self.random() < 0.5
        if self.random() < 0.3:
            turn = self.choice([*fields["messages"][:1], fields])
            turn[self.choice([*turn, "stream_options"])] = self.choice(_WRONG_TYPES)
        body = json.dumps(fields).replace(json.dumps(_SURROGATE)[1:-1], r"\ud800")
        return CHAT_PATH, body.encode()

    def chat(self, lambda_name: str, **more: Callable[[], object]) -> dict[str, Any]:
        floats = [lambda_name, "temperature", "top_p", "presence_penalty", "frequency_penalty"]
        makers = {
            **dict.fromkeys(floats, lambda: self.choice(_FLOATS)),
            **dict.fromkeys(["top_k", "max_tokens", "new_words"], self.integer),
            "seed": lambda: self.choice([0, -1, 2**63 - 1, -(2**63)]),
            "messages": self.messages,
            "stop": self.texts,
            "vocabulary": self.vocabulary,
            **more,
        }
        usual = {"messages": [{"role": "user", "content": self.text()}], "max_tokens": 3}
        return self.varied(usual, makers, "method", "predictor", "preset")

    def varied(
        self, usual: dict[str, Any], makers: dict[str, Callable[[], Any]], *names: str
    ) -> dict[str, Any]:
        """Returns `usual` with a random level and at most two fields fuzzed.

        With more, nearly every request would be rejected by the first validation check.
        """
        fields = self.sample([*makers, *names], self.randint(0, 2))
        changed = {f: makers[f]() if f in makers else self.name(f) for f in fields}
        return usual | {"level": self.name("level")} | changed

    def name(self, field: str) -> str:
        return self.choice(_NAMES[field]) if self.random() < 0.9 else self.text()

    def integer(self) -> int:
        return self.choice(_INTEGERS)

    def text(self) -> str:
        text = "".join(self.choices(_TEXTS, k=self.randint(1, 3)))
        # These sizes fall on both sides of the server's length limits for a word, a prefix, a
        # conversation and a request.
        [size] = self.choices([0, 300, 5000, 150_000, 300_000, 20_000_000], [960, 25, 10, 2, 2, 1])
        return (text or "a") * (size // max(len(text.encode()), 1)) if size else text

    def texts(self) -> list[str]:
        if self.random() < 0.05:
            return self.choices(_TEXTS, k=self.choice([17, 256, 2000, 120_000]))
        return [self.text() for _ in range(self.randint(0, 3))]

    def messages(self) -> list[dict[str, str]]:
        turns = [{"role": self.name("role"), "content": self.text()} for _ in range(3)]
        if self.random() < 0.05:
            return [{"role": "user", "content": ""}] * self.choice([200, 1001])
        return turns[: self.randint(0, 3)]

    def vocabulary(self) -> dict[str, Any]:
        return self.choice(
            [
                {"id": self.text()},
                {"replaces_level": True},
                {"known": self.texts(), "replaces_level": True},
                {"known": self.texts(), "unknown": self.texts()},
            ]
        )

    def progress(self) -> dict[str, Any]:
        token_ids = [self.choice([0, 2, 100, 2**32 - 1])] * self.choice([0, 1, 2, 5, 9000])
        return {"text": self.text(), "token_ids": token_ids}

    def damaged(self, body: bytes) -> bytes:
        cut = self.randint(0, len(body))
        garbled = body[:cut] + self.randbytes(2) + body[cut + 2 :]
        return self.choice([b"", b"null", b"[" * 100_000, body[:cut], garbled, self.randbytes(40)])
