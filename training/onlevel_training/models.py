"""The model that a run starts from, and the folder that it ends as."""

from pathlib import Path
from typing import Any

import torch
from transformers import (
    AutoConfig,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    PreTrainedConfig,
    PreTrainedModel,
    TokenizersBackend,
)

from onlevel_predictor.checkpoint import Conventions, load_tokenizer
from onlevel_runtime.models import loading
from onlevel_training.corpus import Labeller, Sentence
from onlevel_training.recipe import SMALL, TrainingRecipe
from onlevel_training.small import seed_embeddings, small_config, whole_word_tokenizer


def starting_model(
    recipe: TrainingRecipe, sentences: list[Sentence], labeller: Labeller
) -> tuple[PreTrainedModel, TokenizersBackend]:
    model: PreTrainedModel
    if recipe.base == SMALL:
        tokenizer = whole_word_tokenizer(sentences, labeller)
        config = small_config(tokenizer)
        kind = _configure(config, recipe, tokenizer)
        # Fused attention is slower on heads this narrow and texts this short.
        model = kind.from_config(config, attn_implementation="eager")
        seed_embeddings(model, tokenizer, labeller)
        return model, tokenizer
    with loading(recipe.base, "--base"):
        pretrained = load_tokenizer(recipe.base)
        base = AutoConfig.from_pretrained(recipe.base, trust_remote_code=False)
        model = _configure(base, recipe, pretrained).from_pretrained(
            recipe.base, config=base, dtype=torch.float32, ignore_mismatched_sizes=True
        )
    return model, pretrained


def _configure(
    config: PreTrainedConfig, recipe: TrainingRecipe, tokenizer: TokenizersBackend
) -> Any:
    """Writes the levels and conventions into `config`, and returns the class to train it as."""
    # ModernBERT's token and sequence classifiers have the same weights, so one trains the other.
    per_token = recipe.label == "rest" and config.model_type == "modernbert"
    names = [level.value for level in recipe.language.levels]
    end_marker = tokenizer.sep_token or tokenizer.eos_token
    config.update(
        {
            "id2label": dict(enumerate(names)),
            "label2id": {name: rank for rank, name in enumerate(names)},
            "onlevel": Conventions(end_marker=end_marker, per_token=per_token).model_dump(),
        }
        | ({"classifier_pooling": "cls"} if per_token else {})
    )
    return AutoModelForTokenClassification if per_token else AutoModelForSequenceClassification


def save(
    model: PreTrainedModel, tokenizer: TokenizersBackend, recipe: TrainingRecipe, folder: Path
) -> None:
    dtype = torch.float16 if recipe.base == SMALL else torch.float32
    classifier = AutoModelForSequenceClassification.from_config(model.config, dtype=dtype)
    classifier.load_state_dict(model.state_dict())
    classifier.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
