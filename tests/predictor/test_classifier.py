import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModelForSequenceClassification, AutoModelForTokenClassification

from onlevel_meter.levels import Language, Level
from onlevel_predictor.classifier import Classifier
from onlevel_predictor.encoder import MAX_TOKENS, Encoder, Text

LEVELS = [Level.A1, Level.A2, Level.B1]
SENTENCES = ["", "I", "We saw a dog", "Photosynthesis, " * 25 + "they said.", "猫が好きです。"]


@torch.inference_mode()
def plain_logits(model, tokenizer, text):
    return model(**tokenizer(text, return_tensors="pt")).logits[0].numpy()


def assert_same_as_transformers(model, tokenizer, levels, texts):
    ours = Classifier(model, tokenizer, levels).logits([Text(text) for text in texts])
    for text, [row] in zip(texts, ours, strict=True):
        np.testing.assert_allclose(row, plain_logits(model, tokenizer, text), atol=2e-4)


def test_modernbert_base_matches_transformers(tokenizer):
    torch.manual_seed(0)
    model = AutoModelForSequenceClassification.from_pretrained(
        "answerdotai/ModernBERT-base", num_labels=6
    )
    assert_same_as_transformers(model, tokenizer, Language.ENGLISH.levels, SENTENCES)


@pytest.mark.parametrize(
    "options",
    [
        {"classifier_pooling": "cls", "local_attention": 4},
        {"classifier_pooling": "mean", "norm_bias": True, "attention_bias": True},
        {"kind": "bert"},
    ],
)
def test_small_models_match_transformers(untrained, tokenizer, options):
    assert_same_as_transformers(untrained(**options), tokenizer, LEVELS, SENTENCES * 2)


def test_per_token_rows_match_transformers_whatever_shares_the_batch(untrained, tokenizer):
    model = untrained(local_attention=4)
    tagger = AutoModelForTokenClassification.from_config(model.config).eval()
    tagger.load_state_dict(model.state_dict())
    classifier = Classifier(model, tokenizer, LEVELS, per_token=True)

    @settings(max_examples=25)
    @given(st.lists(st.text("abc é猫.", max_size=60), min_size=1, max_size=8))
    def check(texts):
        for text, rows in zip(texts, classifier.logits(list(map(Text, texts))), strict=True):
            np.testing.assert_allclose(rows, plain_logits(tagger, tokenizer, text), atol=2e-4)

    check()


def test_text_that_spells_a_control_token_stays_text(tokenizer):
    ids = Encoder(tokenizer, "[SEP]").ids(Text("a [SEP] b [CLS] [MASK] [PAD]"))
    assert tokenizer.decode(ids[1:-1]) == "a [SEP] b [CLS] [MASK] [PAD]"
    assert not set(ids[1:-1]) & set(tokenizer.all_special_ids)


def test_long_text_keeps_its_end(tokenizer):
    ids = Encoder(tokenizer, "[SEP]").ids(Text("one two " * 500 + "last", ended=True))
    assert len(ids) == MAX_TOKENS
    assert tokenizer.decode(ids[-3:]) == " last[SEP][SEP]"
