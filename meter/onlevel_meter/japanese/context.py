"""What a morpheme's neighbours change about it."""

from bisect import bisect_left
from dataclasses import replace
from functools import lru_cache

from onlevel_meter.levels import Level
from onlevel_meter.lexeme import Kind, Lexeme, Pattern, Token

# The verbs that only prop up the word before them, with the particles that may come between.
_LINKS = {"ある": ("が", "の"), "いる": ("て", "で"), "する": ("を",)}
_AFFIXES = {"お", *_LINKS}


def join_affixes(tokens: list[Token]) -> list[Token]:
    """Makes one word of お名前, of 勉強する and, past N5, of 興味がある and 探している."""
    joined: list[Token] = []
    done = 0
    for index in [index for index, token in enumerate(tokens) if token[2].lemma in _AFFIXES]:
        if index < done:
            continue
        joined += tokens[done:index]
        start, end, word = tokens[index]
        done = index + 1
        if word.lemma == "お":
            if done < len(tokens) and tokens[done][0] == end:
                _, end, word = tokens[done]
                done += 1
        elif back := _distance_to_head(joined, start, word.lemma):
            start, _, word = joined[-back]
            del joined[-back:]
        joined.append((start, end, word))
    return joined + tokens[done:]


def _distance_to_head(before: list[Token], start: int, verb: str) -> int:
    """How many tokens back the word that this verb props up is, or 0."""
    if not before or before[-1][1] != start:
        return 0
    link_start, _, link = before[-1]
    if verb == "する" and link.takes_suru:
        return 1
    if len(before) < 2 or link.lemma not in _LINKS[verb]:
        return 0
    _, head_end, head = before[-2]
    return 2 if head_end == link_start and head.rank > 0 and head.kind is Kind.CONTENT else 0


def level_by_construction(tokens: list[Token], patterns: list[Pattern]) -> None:
    """A word inside a construction takes its level: the みる of 〜てみる is not N5's "to see"."""
    for start, end, name, level in patterns:
        if level is not Level.N5:
            for index in range(bisect_left(tokens, (start,)), len(tokens)):
                first, last, word = tokens[index]
                if last > end:
                    break
                if word.level is not level:
                    tokens[index] = first, last, _used_in(word, name, level)


@lru_cache(4096)
def _used_in(word: Lexeme, name: str, level: Level) -> Lexeme:
    # A potential or volitional verb is still that verb, and particles keep their own levels.
    if not name.startswith("〜") or (word.kind is Kind.GRAMMAR and not word.gloss):
        return word
    return replace(word, level=level, gloss=name)
