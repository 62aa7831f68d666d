"""What an operator can set for the predictor service."""

from typing import Literal, TypeAlias

from pydantic import BaseModel

PredictorName: TypeAlias = Literal["lexicon", "modernbert", "both"]


class Checkpoint(BaseModel, extra="forbid"):
    """A Hugging Face sequence classifier over levels."""

    path: str | None = None
    """A hub name or folder. Default: the checkpoint that ships with onlevel."""
    levels: list[str] | None = None
    """The level of each class, in order, where the checkpoint's config does not name them."""
    end_marker: str | None = None
    """The text that closed each sentence in training, where the config does not name it."""


class PredictorSettings(BaseModel, extra="forbid"):
    default: PredictorName = "both"
    english: Checkpoint = Checkpoint()
    japanese: Checkpoint = Checkpoint()
    device: str = "auto"
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
