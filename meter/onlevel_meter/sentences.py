"""Sentence boundaries in Japanese and English."""

import re
from collections.abc import Iterator
from itertools import chain

_PASSAGE_CHARACTERS = 1000
_TAIL_CHARACTERS = 300
_END = re.compile(
    r"""(?=[。！？.!?\n])
    (?: (?<![。！？]) [。！？]++ [」』）)"”]*+
        (?!(?<=[」』])(?:って|と))                           # a sentence goes on after a quotation
      | [.!?] (?<!\b(?:Mr|Ms|Dr|St|vs)\.) (?<!\bMrs\.) (?<!\b[a-zA-Z]\.[a-zA-Z]\.)
        (?<!^\d\.) (?<!^\d\d\.)                              # the number of a list item
        ["'”’)*_]{0,4}+ (?=\s)
      | [!?] (?=[ぁ-ヿ一-鿿])
      | \n
    )""",
    re.VERBOSE | re.MULTILINE,
)


def split_sentences(text: str) -> list[str]:
    """The sentences of text, without the space around them."""
    return [text[start:end].strip() for start, end in _spans(text)]


def current_sentence(text: str) -> str:
    """The last sentence of text, finished or not."""
    return "".join(split_sentences(text)[-1:])


def ends_sentence(text: str, following: str) -> bool:
    """Whether a sentence ends at the end of `text`. `following` is the text after it, or ""."""
    tail = text[-_TAIL_CHARACTERS:]
    ends = (end.end() for end in _END.finditer(tail + (following or " ")))
    return bool(tail.strip()) and any(len(tail.rstrip()) <= end <= len(tail) for end in ends)


def is_question(sentence: str) -> bool:
    return sentence.endswith(("?", "？", "か。"))


def has_question(text: str) -> bool:
    return any(map(is_question, split_sentences(text)))


def passages(text: str) -> Iterator[tuple[int, str, int]]:
    """Splits text into short chunks of whole sentences, yielding (offset, text, sentence count)."""
    offset = count = 0
    for start, _ in _spans(text):
        if start - offset > _PASSAGE_CHARACTERS:
            yield offset, text[offset:start], count
            offset, count = start, 0
        count += 1
    yield offset, text[offset:], count


def _spans(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    for end in chain((stop.end() for stop in _END.finditer(text)), [len(text)]):
        if text[start:end].strip():
            yield start, end
        start = end
