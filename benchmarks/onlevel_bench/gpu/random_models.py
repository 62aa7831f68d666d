"""Randomly initialised models with the published dimensions of real ones."""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSequenceClassification

from onlevel_meter.levels import Language
from onlevel_predictor.checkpoint import SHIPPED, load_tokenizer

LLMS: dict[str, dict[str, Any]] = {
    "SmolLM2-1.7B": {
        "model_type": "llama",
        "num_hidden_layers": 24,
        "hidden_size": 2048,
        "intermediate_size": 8192,
        "num_attention_heads": 32,
        "num_key_value_heads": 32,
        "vocab_size": 49_152,
    },
    "Granite 3.3 2B": {
        "model_type": "granite",
        "num_hidden_layers": 40,
        "hidden_size": 2048,
        "intermediate_size": 8192,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "vocab_size": 49_159,
        "attention_multiplier": 1 / 64,
        "embedding_multiplier": 12.0,
        "residual_multiplier": 0.22,
        "logits_scaling": 8.0,
    },
    "Qwen2.5-1.5B": {
        "model_type": "qwen2",
        "num_hidden_layers": 28,
        "hidden_size": 1536,
        "intermediate_size": 8960,
        "num_attention_heads": 12,
        "num_key_value_heads": 2,
        "vocab_size": 151_936,
    },
}


def save_llm(folder: Path, device: torch.device, shape: dict[str, Any]) -> str:
    torch.manual_seed(0)
    config = AutoConfig.for_model(**shape, tie_word_embeddings=True)
    # Drawing billions of random numbers takes a CPU most of a minute.
    with device:
        AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    return str(folder)


def save_modernbert(folder: Path, **changes: int) -> str:
    """transformers' default dimensions are ModernBERT-base's. The tokenizer is the shipped one."""
    torch.manual_seed(0)
    labels = dict(enumerate(map(str, Language.ENGLISH.levels)))
    config = AutoConfig.for_model(
        "modernbert", id2label=labels, classifier_pooling="mean", **changes
    )
    AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
    load_tokenizer(str(SHIPPED / Language.ENGLISH)).save_pretrained(folder)
    return str(folder)
