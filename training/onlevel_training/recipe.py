"""Everything that decides what a training run produces."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from onlevel_meter.levels import Language

SMALL = "small"
# Fine-tuning uses the hyperparameters of the paper (Jin, Dugan and Callison-Burch). The small model
# is trained from scratch and needs its own.
FINE_TUNING = {"label": "sentence", "epochs": 3, "batch_size": 16, "learning_rate": 5e-5}
FROM_SCRATCH = {"label": "rest", "epochs": 1, "batch_size": 256, "learning_rate": 4e-3}


class TrainingRecipe(BaseModel, frozen=True):
    language: Language
    texts: list[Path] = []
    labelled: list[Path] = []
    base: str
    teacher: str | None = None
    label: Literal["sentence", "rest"]
    epochs: int
    batch_size: int
    learning_rate: float
    max_sentences: int | None = None
    prefixes: int | None = None
    """How many prefixes to sample. Default: about one for each word of the corpus."""
    drills: int | None = None
    """How many synthetic examples to add, for a per-token model. Default: `prefixes` / 8."""
    held_out: int
    seed: int
    credits: list[str] = []

    @classmethod
    def with_defaults(cls, **options: object) -> "TrainingRecipe":
        given = {name: value for name, value in options.items() if value is not None}
        defaults = FROM_SCRATCH if given.get("base") == SMALL else FINE_TUNING
        return cls.model_validate(defaults | given)
