"""Finds and loads a checkpoint, and works out what its outputs mean."""

from pathlib import Path

from pydantic import BaseModel
from transformers import (
    AutoConfig,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PreTrainedConfig,
    TokenizersBackend,
)

from onlevel.errors import FailedPrecondition
from onlevel_meter.levels import Language, Level
from onlevel_predictor.classifier import Classifier, is_tiny
from onlevel_runtime.loading import loading
from onlevel_runtime.models import choose_device, choose_dtype
from onlevel_settings.predictor import PredictorSettings

SHIPPED = Path(__file__).parent / "checkpoints"
FORMAT_VERSION = 1


class Conventions(BaseModel):
    """The `onlevel` entry of config.json. The defaults apply to third-party checkpoints."""

    format_version: int = FORMAT_VERSION
    end_marker: str = ""
    per_token: bool = False
    """Whether the classification head is also applied to every token.

    It then predicts each word's level at the word's first token, and the level of the words still
    to come at the closing token.
    """


def load_classifier(language: Language, settings: PredictorSettings) -> Classifier:
    checkpoint = settings.english if language is Language.ENGLISH else settings.japanese
    name = checkpoint.path or str(SHIPPED / language)
    with loading(name, "--predictor"):
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        conventions = _conventions(name, config)
        levels = _levels(name, language, config, checkpoint.levels)
        device = choose_device(settings.device)
        tiny = settings.dtype == "auto" and is_tiny(config, device)
        dtype = choose_dtype("float32" if tiny else settings.dtype, device)
        model, report = AutoModelForSequenceClassification.from_pretrained(
            name, dtype=dtype, output_loading_info=True, trust_remote_code=False
        )
        tokenizer = load_tokenizer(name)
    if report["missing_keys"]:
        raise FailedPrecondition(f"{name} has no trained classifier; `onlevel train` makes one")
    end_marker = conventions.end_marker if checkpoint.end_marker is None else checkpoint.end_marker
    return Classifier(model.to(device), tokenizer, levels, end_marker, conventions.per_token)


def load_tokenizer(name: str) -> TokenizersBackend:
    tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    if not isinstance(tokenizer, TokenizersBackend):
        raise FailedPrecondition(f"{name} has no fast tokenizer (tokenizer.json)")
    return tokenizer


def _conventions(name: str, config: PreTrainedConfig) -> Conventions:
    stated = getattr(config, "onlevel", {})
    if stated.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise FailedPrecondition(f"{name} was made by a later release of onlevel; upgrade")
    return Conventions(**stated)


def _levels(
    name: str, language: Language, config: PreTrainedConfig, given: list[str] | None
) -> list[Level]:
    labels = given or [str(label) for _, label in sorted((config.id2label or {}).items())]
    names = [label.strip().upper() for label in labels]
    if not len(set(names) & set(language.levels)) == len(names) == config.num_labels:
        raise FailedPrecondition(
            f"{name} has {config.num_labels} classes, and {', '.join(labels[:8])} are not as many "
            f"different levels of {language.name.title()}; "
            f"list them in order in the setting predictor.{language.name.lower()}.levels"
        )
    return [Level(each) for each in names]
