"""Sentence boundaries in Japanese and English."""

import itertools
import re

_END = re.compile(
    r"""(?=[。！？.!?\n])
    (?: [。！？]++ [」』）)"”]*+ (?!(?<=[」』])(?:って|と))   # a sentence goes on after a quotation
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
    return [sentence.strip() for sentence in _pieces(text)]


def current_sentence(text: str) -> str:
    """The last sentence of text, finished or not."""
    pieces = _pieces(text)
    return pieces[-1].strip() if pieces else ""


def _pieces(text: str) -> list[str]:
    cuts = [0, *(end.end() for end in _END.finditer(text)), len(text)]
    return [piece for a, b in itertools.pairwise(cuts) if (piece := text[a:b]).strip()]
