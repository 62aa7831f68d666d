"""Builds the classifier's two inputs for a candidate: the sentence without it and with it.

The candidate's score is the difference between the classifier's results for the two.
"""

from typing import NamedTuple

from onlevel_meter.levels import Language
from onlevel_meter.sentences import current_sentence
from onlevel_predictor.encoder import Text

CONTEXT_CHARACTERS = {Language.ENGLISH: 160, Language.JAPANESE: 64}


class TextPair(NamedTuple):
    before: Text
    after: Text


def text_pairs(prefix: str, candidates: list[str], language: Language) -> list[TextPair]:
    limit = CONTEXT_CHARACTERS[language]
    sentence = _shortened(current_sentence(_shortened(prefix, 4 * limit)), limit)
    gap = prefix[len(prefix.rstrip()) :]
    return [_pair(sentence, gap, candidate) for candidate in candidates]


def _shortened(text: str, limit: int) -> str:
    """Truncates text from the left to at most `limit` characters.

    The cut advances in strides of half the limit, not at every token. One call's `after` text is
    then usually the next call's `before` text, which is found in the cache.
    """
    if len(text) <= limit:
        return text
    stride = limit // 2
    kept = text[((len(text) - 1) // stride - 1) * stride :]
    return kept[kept.find(" ", 0, stride // 2) + 1 :].lstrip()


def _pair(sentence: str, gap: str, candidate: str) -> TextPair:
    before = Text(sentence, "\n" in gap)
    added = candidate.strip()
    ends = not candidate or "\n" in candidate[len(candidate.rstrip()) :]
    if not added:
        return TextPair(before, Text(sentence, before.ended or ends))
    lead = gap + candidate[: candidate.index(added)]
    # A finished sentence has no words to come, so it carries no look-ahead risk. Compared with it,
    # every new sentence would be penalised and ending the reply would always win. A candidate that
    # starts a sentence is therefore compared with the empty text.
    if current_sentence(sentence + lead + added[0]) == added[0]:
        return TextPair(Text(""), Text(added, ends))
    return TextPair(before, Text(sentence + lead + added, ends))
