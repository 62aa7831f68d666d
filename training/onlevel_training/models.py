"""Builds the model that training starts from, and saves the trained one."""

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
from onlevel_runtime.loading import loading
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
        model_class = _configure(config, recipe, tokenizer)
        # Eager attention is faster than the fused kernel for such small heads and short texts.
        model = model_class.from_config(config, attn_implementation="eager")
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
    """Writes the levels and conventions into `config`, and returns the model class to train."""
    # ModernBERT's token classifier and sequence classifier have the same parameters, so a model can
    # be trained as the first and saved as the second.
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
