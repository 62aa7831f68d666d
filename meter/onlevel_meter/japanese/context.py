"""Adjusts tokens to their context: merges affixes, and applies the levels of constructions."""

from bisect import bisect_left
from dataclasses import replace
from functools import lru_cache

from onlevel_meter.levels import Level
from onlevel_meter.lexeme import Kind, Lexeme, Pattern, Token, merged

# These verbs can act as light verbs or auxiliaries, adding little meaning to the word before them.
# Each maps to the particles that may stand between that word and the verb.
_SUPPORT_VERB_PARTICLES = {"ある": ("が", "の"), "いる": ("て", "で"), "する": ("を",)}
_AFFIXES = {"お", *_SUPPORT_VERB_PARTICLES}


def join_affixes(tokens: list[Token]) -> list[Token]:
    """Merges the prefix お and supporting verbs into their head word, as in お名前 and 勉強する.

    When a particle stands between (興味がある, 探している), they are merged only if the head word
    is above N5.
    """
    joined: list[Token] = []
    done = 0
    for index in [index for index, token in enumerate(tokens) if token[2].lemma in _AFFIXES]:
        if index < done:
            continue
        joined += tokens[done:index]
        start, end, word = token = tokens[index]
        done = index + 1
        if word.lemma == "お":
            if done < len(tokens) and tokens[done][0] == end:
                token = merged([token, tokens[done]], tokens[done][2])
                done += 1
        elif back := _distance_to_head(joined, start, word.lemma):
            token = merged([*joined[-back:], token], joined[-back][2])
            del joined[-back:]
        joined.append(token)
    return joined + tokens[done:]


def _distance_to_head(before: list[Token], start: int, verb: str) -> int:
    """How many tokens before this supporting verb its head word is, or 0 if it has none."""
    if not before or before[-1][1] != start:
        return 0
    link_start, _, link = before[-1]
    if verb == "する" and link.takes_suru:
        return 1
    if len(before) < 2 or link.lemma not in _SUPPORT_VERB_PARTICLES[verb]:
        return 0
    _, head_end, head = before[-2]
    return 2 if head_end == link_start and head.rank > 0 and head.kind is Kind.CONTENT else 0


def level_by_construction(tokens: list[Token], patterns: list[Pattern]) -> None:
    """Gives the words inside a construction above N5 that construction's level, in place.

    For example, the みる of 〜てみる means "to try" and is not the N5 verb "to see".
    """
    for start, end, name, level in patterns:
        if level is not Level.N5:
            for index in range(bisect_left(tokens, (start,)), len(tokens)):
                first, last, word = tokens[index]
                if last > end:
                    break
                tokens[index] = first, last, _with_construction_level(word, name, level)


@lru_cache(4096)
def _with_construction_level(word: Lexeme, name: str, level: Level) -> Lexeme:
    # A particle or an ending keeps its level, but a hard one is known to whoever knows the
    # construction.
    if word.kind is Kind.GRAMMAR and not word.gloss:
        return replace(word, keys=(*word.keys, name)) if word.rank else word
    # A construction whose name has no 〜 is an inflection, such as the potential, and the inflected
    # verb keeps its own level.
    if not name.startswith("〜"):
        return word
    return replace(word, level=level, gloss=name, construction=name, keys=(*word.keys, name))
