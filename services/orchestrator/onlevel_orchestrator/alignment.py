"""Aligns a draft with the sentence that it rewrites, to find the first word that it has lost."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from onlevel_meter.lexeme import Kind, Token
from onlevel_orchestrator.fidelity import NEGATION, is_exact, is_number
from onlevel_orchestrator.lesson import Lesson

# A shorter run of equal words, such as a lone "the", may match by chance.
ANCHOR_WORDS = 2
# A paraphrase of a hard word may take this many of the easy words around it along.
SPARE_EASY_WORDS = 2
# Words more common than this, such as "make" and "way", say too little to count among those.
COMMON_ZIPF = 5.3
# A change that shortens the sentence by more content words than this leaves something out.
MAX_OMITTED_WORDS = 3


class Splice(NamedTuple):
    text: str
    """How a draft begins."""
    covers: int
    """How many characters of the original that beginning stands for."""


class _Edit(NamedTuple):
    before: Splice
    removed: list[Token]
    added: list[Token]


def first_loss(lesson: Lesson, old: str, new: str, settled: Splice) -> Splice | None:
    """The start of `new`, then the words of `old` up to the first that is lost after `settled`."""
    said, misses = {word.lemma for *_, word in lesson.read(new)}, lesson.learner.misses
    units = {
        start
        for (*_, number), (start, _, word) in pairwise(lesson.read(old))
        if is_number(number) and word.is_noun and not misses(word)
    }
    for before, removed, added in _edits(lesson, old, new, settled):
        gone = [token for token in removed if token[2].lemma not in said]
        content = _content(gone)
        easy = [token for token in content if not misses(token[2]) and token[2].zipf < COMMON_ZIPF]
        is_needless = not any(misses(word) for *_, word in removed)
        lost = [token for token in gone if is_exact(token[2]) or token[0] in units]
        if is_needless or len(content) - len(_content(added)) > MAX_OMITTED_WORDS:
            lost += content
        if len(easy) > SPARE_EASY_WORDS:
            lost += easy
        if not NEGATION.search(new):
            lost += [token for token in removed if NEGATION.search(old[token[0] : token[1]])]
        if lost:
            end = min(end for _, end, _ in lost)
            return Splice(before.text + old[before.covers : end], end)
    return None


def _content(tokens: list[Token]) -> list[Token]:
    return [token for token in tokens if token[2].kind is not Kind.GRAMMAR]


def _edits(lesson: Lesson, old: str, new: str, settled: Splice) -> Iterator[_Edit]:
    olds = [token for token in lesson.read(old) if token[0] >= settled.covers]
    news = [token for token in lesson.read(new) if token[0] >= len(settled.text)]
    matcher = SequenceMatcher(None, _spellings(old, olds), _spellings(new, news), autojunk=False)
    old_at = new_at = 0
    for old_start, new_start, size in matcher.get_matching_blocks():
        # The last block is always empty, and closes the last edit.
        if size >= ANCHOR_WORDS or not size:
            yield _Edit(settled, olds[old_at:old_start], news[new_at:new_start])
        if size >= ANCHOR_WORDS:
            old_at, new_at = old_start + size, new_start + size
            settled = Splice(new[: news[new_at - 1][1]], olds[old_at - 1][1])


def _spellings(text: str, tokens: list[Token]) -> list[str]:
    return [text[start:end].lower() for start, end, _ in tokens]
