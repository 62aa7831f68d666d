"""Compares the predictor and the LLM engine on a device with plain transformers on the CPU."""

import asyncio
import random
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification

from onlevel_llm.batched_engine import MAX_TOP_K, BatchedEngine, TopK
from onlevel_llm.engines.transformers.engine import start
from onlevel_meter.levels import Language
from onlevel_predictor.checkpoint import load_classifier
from onlevel_predictor.classifier import Classifier
from onlevel_predictor.encoder import Text
from onlevel_settings.llm import LlmSettings
from onlevel_settings.predictor import PredictorSettings

DTYPES = ("float32", "bfloat16")
FLOAT32_LIMIT = 1e-3
# Rounding to bfloat16 costs each model and device a different amount, so the limit is a multiple of
# the error that plain transformers makes with the same model on the same device.
ROUNDING_MARGIN = 3
CPU = torch.device("cpu")

SENTENCES = {
    Language.ENGLISH: "We saw a big dog, whose ambiguous demeanour made the children go home. ",
    Language.JAPANESE: "きのう友だちと映画を見ましたが、複雑な内容で理解できませんでした。",
}
# Sizes come again after others, so that a graph is replayed after others have used its memory. The
# largest needs more than one pass.
BATCH_SIZES = (1, 7, 30, 120, 7, 1, 30)
# Each stream's lengths in turn. They decode together, rewind, and read a prompt in two chunks.
STREAM_LENGTHS = ([1, 2, 3, 2, 530], range(15, 30), [290, 291, 100])


class Finding(NamedTuple):
    """Errors are the largest difference, in standard deviations of the expected logits."""

    dtype: str
    error: float
    limit: float

    @property
    def passed(self) -> bool:
        return self.error <= self.limit


def check_predictor(path: str, language: Language, device: torch.device) -> Iterator[Finding]:
    rng, sentence = random.Random(0), SENTENCES[language]
    texts = [Text(sentence[:end], ended=end % 3 == 0) for end in range(0, len(sentence), 4)]
    # This one is longer than the sliding window, and than the classifier reads.
    texts.append(Text(sentence * 30))
    batches = [rng.choices(texts[:-1], k=size) for size in BATCH_SIZES] + [texts]
    asked = [text for batch in batches for text in batch]

    def plain(classifier: Classifier, dtype: str, where: torch.device) -> np.ndarray:
        model = _plain(AutoModelForSequenceClassification, path, dtype, where)
        logits = {text: _classify(model, classifier, text) for text in texts}
        return np.concatenate([logits[text] for text in asked])

    expected = None
    for dtype in DTYPES:
        settings = {"device": str(device), "dtype": dtype, language.name.lower(): {"path": path}}
        classifier = load_classifier(language, PredictorSettings.model_validate(settings))
        expected = plain(classifier, "float32", CPU) if expected is None else expected
        found = np.concatenate([rows for batch in batches for rows in classifier.logits(batch)])
        rounded = expected if dtype == "float32" else plain(classifier, dtype, device)
        # A constant offset for each level would pass for variety among the texts.
        yield _finding(dtype, found - expected, rounded - expected, expected.std(0).mean())


def check_engine(path: str, device: torch.device) -> Iterator[Finding]:
    lengths = [length for stream in STREAM_LENGTHS for length in stream]
    tokens = random.Random(0).choices(range(1000), k=max(lengths))

    @torch.inference_mode()
    def plain(dtype: str, where: torch.device) -> np.ndarray:
        model = _plain(AutoModelForCausalLM, path, dtype, where)
        ids, places = torch.tensor([tokens], device=where), torch.tensor(lengths, device=where) - 1
        return np.asarray(model(ids, logits_to_keep=places).logits[0].float().cpu())

    expected = plain("float32", CPU)
    best = -np.sort(-expected)[:, :MAX_TOP_K]
    for dtype in DTYPES:
        settings = LlmSettings.model_validate({"device": str(device), "dtype": dtype})
        tops = asyncio.run(_decode(start(path, settings), tokens))
        ids, found = np.array([top.token_ids for top in tops]), np.array([t.logits for t in tops])
        # Near-ties may swap places, so the logits are compared both by token and by rank.
        errors = np.stack([found - np.take_along_axis(expected, ids, 1), found - best])
        rounded = expected if dtype == "float32" else plain(dtype, device)
        rounding = np.take_along_axis(rounded - expected, ids, 1)
        yield _finding(dtype, errors, rounding, expected.std())


def _finding(dtype: str, errors: np.ndarray, rounding: np.ndarray, spread: float) -> Finding:
    limit = FLOAT32_LIMIT + ROUNDING_MARGIN * np.abs(rounding).max() / spread
    return Finding(dtype, float(np.abs(errors).max() / spread), float(limit))


def _plain(kind: Any, path: str, dtype: str, device: torch.device) -> Any:
    return kind.from_pretrained(path, dtype=getattr(torch, dtype), device_map=device)


@torch.inference_mode()
def _classify(model: Any, classifier: Classifier, text: Text) -> np.ndarray:
    ids = torch.tensor([classifier.encoder.ids(text)], device=model.device)
    if classifier.per_token:
        logits = model.classifier(model.head(model.model(ids).last_hidden_state[0]))
    else:
        logits = model(ids, attention_mask=torch.ones_like(ids)).logits
    columns = [model.config.id2label[index] for index in range(model.config.num_labels)]
    return np.asarray(logits[:, list(map(columns.index, classifier.levels))].float().cpu())


async def _decode(engine: BatchedEngine, tokens: list[int]) -> list[TopK]:
    async def stream(lengths: Iterable[int]) -> list[TopK]:
        async with engine.open() as context:
            return [await context.next_tokens(tokens[:length]) for length in lengths]

    return [top for tops in await asyncio.gather(*map(stream, STREAM_LENGTHS)) for top in tops]
