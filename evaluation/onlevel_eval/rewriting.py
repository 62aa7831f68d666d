"""Compares rewritten texts with people's: how many words are missed, and how much meaning stays."""

from collections.abc import Callable
from statistics import fmean

from onlevel_meter.learner import Learner
from onlevel_meter.levels import Language, Level
from onlevel_meter.meter import Meter

ENCODERS = {
    Language.ENGLISH: "sentence-transformers/all-MiniLM-L6-v2",
    Language.JAPANESE: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}


def cosine_by(name: str) -> Callable[[str, str], float]:
    """The cosine of two texts' mean token embeddings."""
    import torch
    from transformers import pipeline

    encoder = pipeline("feature-extraction", name)

    def cosine(one: str, other: str) -> float:
        first, second = (
            torch.tensor(encoder(text, truncation=True)).mean(1) for text in (one, other)
        )
        return torch.cosine_similarity(first, second).item()

    return cosine


def compare(
    originals: list[str], versions: dict[str, list[str]], level: Level
) -> dict[str, tuple[float, float]]:
    """Each version's mean miss rate, and its mean cosine to the originals."""
    meter, cosine = Meter(), cosine_by(ENCODERS[level.language])
    return {
        name: (
            fmean(meter.score(text, Learner(level)).tmr for text in texts),
            fmean(map(cosine, originals, texts)),
        )
        for name, texts in {"original": originals, **versions}.items()
    }
