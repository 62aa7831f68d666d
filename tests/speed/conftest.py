import pytest
import torch
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from onlevel_meter.levels import Language
from processes import serving


@pytest.fixture(scope="session")
def classifiers(tmp_path_factory):
    """The variables that select a tiny random ModernBERT for each language."""
    tokenizer, variables = AutoTokenizer.from_pretrained("answerdotai/ModernBERT-base"), {}
    for language in Language:
        torch.manual_seed(0)
        config = AutoConfig.for_model(
            "modernbert",
            hidden_size=32,
            intermediate_size=48,
            num_hidden_layers=1,
            num_attention_heads=2,
            id2label=dict(enumerate(map(str, language.levels))),
        )
        folder = tmp_path_factory.mktemp("classifier")
        AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        variables[f"ONLEVEL_PREDICTOR__{language.name}__PATH"] = str(folder)
    return variables


@pytest.fixture(scope="package")
def served(tiny_model, classifiers):
    with serving("--model", tiny_model, ONLEVEL_MAX_REPLIES="8", **classifiers) as server:
        yield server
