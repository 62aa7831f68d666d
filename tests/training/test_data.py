import gzip

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from onlevel.errors import InvalidArgument
from onlevel_meter.levels import Language
from onlevel_meter.meter import Meter
from onlevel_predictor.encoder import Encoder
from onlevel_training.batches import BalancedLoss, OutputScheme
from onlevel_training.corpus import Labeller, read_corpus
from onlevel_training.figures import auc, balanced_accuracy, calibration_error
from onlevel_training.prefixes import SentencePrefix, draw_prefixes
from onlevel_training.recipe import TrainingRecipe

ENGLISH = Labeller(Meter(), Language.ENGLISH)
DIALOGUES = "".join(
    f"d{n}\tHello there.\nd{n}\tI have {n} cats. You have {n} dogs.\n" for n in range(60)
)


def read(path, content):
    path.write_bytes(content)
    recipe = TrainingRecipe.with_defaults(
        language="en", texts=[path], base="small", held_out=99, seed=0
    )
    return read_corpus(recipe, ENGLISH)


def test_no_dialogue_or_sentence_is_in_both_training_and_held_out_data(tmp_path):
    training, held_out = read(tmp_path / "chat.tsv", DIALOGUES.encode())
    numbers = [
        {s.text.split()[2] for s in side if "have" in s.text} for side in (training, held_out)
    ]
    assert len(numbers[1]) == 6
    assert not numbers[0] & numbers[1]
    assert [sentence.text for sentence in training + held_out].count("Hello there.") == 1


@pytest.mark.parametrize(
    "content",
    [
        DIALOGUES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        DIALOGUES.encode("utf-16"),
        gzip.compress(DIALOGUES.encode()),
        ("Our chats\n" + DIALOGUES.replace("\t", ";")).encode(),
    ],
    ids=["BOM and blank rows", "UTF-16", "gzip", "title and semicolons"],
)
def test_other_encodings_and_delimiters_give_the_same_corpus(tmp_path, content):
    assert read(tmp_path / "saved.CSV", content) == read(tmp_path / "clean.tsv", DIALOGUES.encode())


@pytest.mark.parametrize(
    ("content", "message"),
    [("", "training needs"), ("Hi.\n" * 99, "training needs"), ("猫です。", "not English")],
)
def test_unusable_text_is_refused(tmp_path, content, message):
    with pytest.raises(InvalidArgument, match=message):
        read(tmp_path / "text", content.encode())


def test_the_rest_counts_the_word_in_progress_but_not_those_before():
    sentence = ENGLISH.sentence("An ambiguous book is good.")
    assert sentence.rank > 0
    assert SentencePrefix(sentence, len("An")).ahead_rank == sentence.rank
    assert SentencePrefix(sentence, len("An amb")).ahead_rank == 0
    assert SentencePrefix(sentence, len("An ambiguous")).rest_rank == sentence.rank
    assert SentencePrefix(sentence, len("An ambiguous b")).rest_rank == 0


@pytest.mark.parametrize(
    ("rest", "per_token", "hard"),
    [(False, False, [1]), (True, False, [0]), (True, True, [1, 0, 1, 0, 0])],
)
def test_each_output_scheme_gives_the_right_labels(rest, per_token, hard):
    encoder = Encoder(AutoTokenizer.from_pretrained("answerdotai/ModernBERT-base"), "[SEP]")
    prefix = SentencePrefix(
        ENGLISH.sentence("An ambiguous book is good."), len("An ambiguous book")
    )
    _, labels = OutputScheme(Language.ENGLISH.levels, encoder, rest, per_token).example(prefix)
    assert labels == [prefix.sentence.rank * each for each in hard]


def test_prefixes_end_anywhere_but_after_a_space():
    text = "We like cats."
    drawn = draw_prefixes([ENGLISH.sentence(text)], 2000, Language.ENGLISH, seed=0)
    cuts = {(text[:n].strip(), False) for n in range(len(text) + 1)}
    assert {prefix.text for prefix in drawn} == cuts | {(text, True)}


def test_the_balanced_loss_is_lowest_at_the_true_class_probabilities():
    labels = [0] * 90 + [1] * 9 + [2]
    loss = BalancedLoss(labels, 3)
    logits = torch.tensor([0.9, 0.09, 0.01]).log().requires_grad_()
    targets = torch.eye(3)[labels][:, None]
    loss({"logits": logits.expand(100, 3)}, targets).backward()
    assert logits.grad.abs().max() < 1e-6
    flat = {"logits": torch.zeros(1, 3)}
    assert loss(flat, targets[-1:]) > loss(flat, targets[:1])


@given(st.lists(st.integers(0, 5), min_size=1), st.lists(st.integers(0, 5), min_size=1))
def test_auc_is_the_share_of_pairs_in_order(true, false):
    expected = np.mean([(t > f) + (t == f) / 2 for t in true for f in false])
    truths = np.arange(len(true + false)) < len(true)
    assert auc(np.array(true + false), truths) == pytest.approx(expected)


def test_accuracy_and_calibration():
    chances, truths = np.array([0.9, 0.9, 0.9, 0.2]), np.array([True, True, False, False])
    assert balanced_accuracy(chances, truths) == 0.75
    assert calibration_error(chances, truths) == pytest.approx((0.7 + 0.2) / 4)
