import pytest
import torch
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from onlevel_meter.meter import Meter
from onlevel_predictor.service import PredictorService
from onlevel_runtime.learners import Learners
from onlevel_settings.predictor import PredictorSettings


@pytest.fixture(scope="session")
def tokenizer():
    return AutoTokenizer.from_pretrained("answerdotai/ModernBERT-base")


@pytest.fixture(scope="session")
def serve():
    learners = Learners(Meter())
    return lambda **settings: PredictorService(PredictorSettings(**settings), learners)


@pytest.fixture(scope="session")
def untrained(tokenizer):
    """Builds a small classifier whose random weights are large enough for every token to matter."""

    def build(labels=("A1", "A2", "B1"), kind="modernbert", **options):
        torch.manual_seed(0)
        config = AutoConfig.for_model(
            kind,
            vocab_size=len(tokenizer) + 1,
            hidden_size=32,
            intermediate_size=48,
            num_hidden_layers=3,
            num_attention_heads=2,
            initializer_range=0.3,
            id2label=dict(enumerate(labels)),
            **options,
        )
        return AutoModelForSequenceClassification.from_config(config).eval()

    return build


@pytest.fixture
def saved(tmp_path, tokenizer):
    def save(model, tokenizer=tokenizer):
        model.save_pretrained(tmp_path)
        tokenizer.save_pretrained(tmp_path)
        return str(tmp_path)

    return save
