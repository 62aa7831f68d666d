"""The tokenizer, config and initial embeddings of the small ModernBERT that onlevel ships."""

import math
import string
from collections import Counter

import torch
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import ModernBertConfig, PreTrainedModel, TokenizersBackend

from onlevel_meter.levels import Language
from onlevel_predictor.encoder import MAX_TOKENS
from onlevel_training.corpus import Labeller, Sentence
from onlevel_training.drills import vocabulary_words

VOCABULARY_SIZE = 46_000
_SPECIAL_TOKENS = {
    "pad_token": "[PAD]",
    "unk_token": "[UNK]",
    "cls_token": "[CLS]",
    "sep_token": "[SEP]",
}
_WORD_START = "▁"
_CAPITALISED_WORDS = 7000


def whole_word_tokenizer(sentences: list[Sentence], labeller: Labeller) -> TokenizersBackend:
    """A unigram tokenizer in which common words are single tokens.

    The model can then store a word's level in one embedding, and need not learn it from
    combinations of subwords.
    """
    steps: list[pre_tokenizers.PreTokenizer] = [
        pre_tokenizers.Split(Regex(r"\w+(?:'\w+)?|\S"), "removed", invert=True)
    ]
    listed = vocabulary_words(labeller)
    if labeller.language is Language.ENGLISH:
        steps.append(pre_tokenizers.Metaspace(_WORD_START))
        listed[:0] = [w for word in listed[:_CAPITALISED_WORDS] for w in (word, word.capitalize())]
    splitter = pre_tokenizers.Sequence(steps)
    normalizer = normalizers.Sequence([normalizers.NFKC(), normalizers.Replace("’", "'")])

    def pieces_of(word: str) -> list[str]:
        return [piece for piece, _ in splitter.pre_tokenize_str(normalizer.normalize_str(word))]

    written = Counter(s.text[word.start : word.end] for s in sentences for word in s.words)
    counts = Counter[str]()
    for word, count in written.items():
        counts.update(dict.fromkeys(pieces_of(word), count))
    characters = sorted({*string.printable, *"".join(sentence.text for sentence in sentences)})
    wanted = [c for c in [_WORD_START, *characters] if not c.isspace()]
    wanted += [piece for character in characters for piece in pieces_of(character)]
    wanted += [piece for piece, count in counts.most_common(VOCABULARY_SIZE // 2) if count > 1]
    wanted += [piece for word in listed for piece in pieces_of(word)]
    pieces = list(dict.fromkeys([*_SPECIAL_TOKENS.values(), *wanted]))[:VOCABULARY_SIZE]

    total = counts.total() + len(pieces)
    scores = [(piece, round(math.log((counts[piece] + 1) / total), 1)) for piece in pieces]
    backend = Tokenizer(models.Unigram(scores, unk_id=pieces.index("[UNK]")))
    backend.normalizer, backend.pre_tokenizer = normalizer, splitter
    backend.post_processor = processors.TemplateProcessing(
        "[CLS] $A [SEP]", special_tokens=[(t, pieces.index(t)) for t in ("[CLS]", "[SEP]")]
    )
    return TokenizersBackend(
        tokenizer_object=backend, model_max_length=MAX_TOKENS, **_SPECIAL_TOKENS
    )


def small_config(tokenizer: TokenizersBackend) -> ModernBertConfig:
    return ModernBertConfig(
        vocab_size=len(tokenizer),
        hidden_size=64,
        intermediate_size=128,
        num_attention_heads=4,
        num_hidden_layers=3,
        # The two sliding-window layers are there to find word boundaries, and the full-attention
        # layer to aggregate over the sentence.
        layer_types=["sliding_attention", "sliding_attention", "full_attention"],
        local_attention=4,
        max_position_embeddings=MAX_TOKENS,
        initializer_range=0.05,
        pad_token_id=tokenizer.pad_token_id,
        cls_token_id=tokenizer.cls_token_id,
        bos_token_id=tokenizer.cls_token_id,
        sep_token_id=tokenizer.sep_token_id,
        eos_token_id=tokenizer.sep_token_id,
    )


@torch.no_grad()
def seed_embeddings(
    model: PreTrainedModel, tokenizer: TokenizersBackend, labeller: Labeller
) -> None:
    """Initialises the embeddings so that tokens of the same level are close together.

    A word that never occurs in the training data is then still classified at its level.
    """
    table = model.get_input_embeddings().get_parameter("weight")
    first = len(_SPECIAL_TOKENS)
    pieces = tokenizer.convert_ids_to_tokens(list(range(first, len(tokenizer))))
    ranks = [labeller.sentence(piece.removeprefix(_WORD_START)).rank for piece in pieces]
    directions = torch.randn(len(labeller.language.levels) + 1, table.shape[1])
    by_level, starts_word = directions[:-1], directions[-1]
    table[first:] += 0.12 * by_level[ranks]
    table[first:] += 0.08 * starts_word * torch.tensor([[p[0] == _WORD_START] for p in pieces])
