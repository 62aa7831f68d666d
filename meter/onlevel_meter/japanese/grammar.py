"""Finds the constructions of grammar.txt by their spelling and the preceding morpheme's role."""

from functools import cache
from itertools import compress, count, product
from operator import attrgetter
from typing import NamedTuple

from sudachipy import Morpheme

from onlevel_meter.levels import Level
from onlevel_meter.lexeme import Pattern
from onlevel_meter.tables import rows


class MorphemeFeatures(NamedTuple):
    """The properties of a morpheme that grammar rules match on."""

    role: str
    """One of "S" (a stem: 食べ, 高), "P" (another predicate), "N" (a noun) or "." (the rest)."""
    inflection: tuple[str, Level] | None
    """The name and level of the construction that this morpheme forms alone, if any.

    A verb in the potential form is an example.
    """
    may_open: bool
    """Whether any construction could begin with it."""


# Thousands of morphemes share a few dozen of these, which the garbage collector then visits once.
_shared_features = cache(MorphemeFeatures)


class _Rule(NamedTuple):
    preceding_roles: str
    may_end_mid_morpheme: bool
    name: str
    level: Level


class JapaneseGrammar:
    def __init__(self) -> None:
        self._rules: dict[str, list[_Rule]] = {}
        self._inflections: dict[str, tuple[str, Level]] = {}
        for section, line in reversed(list(rows("japanese/grammar.txt"))):
            name, patterns = line.split(" = ")
            for pattern in patterns.split():
                self._add(pattern, name, Level(section))
        self._lengths: dict[str, list[int]] = {}
        """Maps a two-character prefix to the lengths of the spellings with it, longest first."""
        for spelling in sorted(self._rules, key=len, reverse=True):
            lengths = self._lengths.setdefault(spelling[:2], [])
            lengths += {len(spelling)} - set(lengths)
        self._openings = {pair[:length] for pair in self._lengths for length in (1, 2)}

    def _add(self, pattern: str, name: str, level: Level) -> None:
        if pattern.startswith("<"):
            self._inflections[pattern.strip("<>")] = name, level
            return
        preceding_roles, _, spelling = pattern.rpartition("+")
        rule = _Rule(preceding_roles or "SPN.", spelling.endswith("-"), name, level)
        choices = spelling.rstrip("-").replace(")", "(").split("(")
        for parts in product(*(choice.split("|") for choice in choices)):
            self._rules.setdefault("".join(parts), []).append(rule)

    def features_of(self, morpheme: Morpheme) -> MorphemeFeatures:
        major, _, _, _, conjugation, form = morpheme.part_of_speech()
        is_stem = form.startswith(("連用形-一般", "語幹")) or major == "形状詞"
        is_noun = major in ("名詞", "代名詞", "接尾辞")
        is_predicate = form not in ("*", "連用形-ニ")
        role = "S" if is_stem else "P" if is_predicate else "N" if is_noun else "."
        written, normal = morpheme.dictionary_form(), morpheme.normalized_form()
        keys = [f"{written}:{form[:3]}"]
        if major in ("助詞", "助動詞"):
            keys.append(written)
        elif major == "動詞":
            # Sudachi normalises a potential verb to its base verb (話せる to 話す), so a changed
            # ending reveals the potential form.
            is_potential = conjugation.startswith("下一段") and written[-2:] != normal[-2:]
            keys += ["potential"] * (is_potential and len(normal) > 1 and _is_godan(morpheme))
            keys += [f"verb:{form[:3]}"] * (
                normal not in ("下さる", "為さる", "いらっしゃる", "御座る")
            )
        inflection = next(filter(None, map(self._inflections.get, keys)), None)
        may_open = bool(inflection) or morpheme.surface()[:2] in self._openings
        return _shared_features(role, inflection, may_open)

    def find(
        self, text: str, ends: list[int], all_features: list[MorphemeFeatures]
    ) -> list[Pattern]:
        """`ends` and `all_features` describe every morpheme of the text, punctuation included."""
        lengths = self._lengths
        found: list[Pattern] = []
        reached = 0
        for index in compress(count(), map(attrgetter("may_open"), all_features)):
            start, end = ends[index - 1] if index else 0, ends[index]
            for length in lengths.get(text[start : start + 2], ()) if end > reached else ():
                if rules := self._rules.get(text[start : start + length]):
                    role = all_features[index - 1].role if index else "."
                    if match := _match_rules(rules, role, start, length, ends, index):
                        found.append(match)
                        reached = match[1]
                        break
            if (inflection := all_features[index].inflection) and end > reached:
                found.append((start, end, *inflection))
        return found


def _match_rules(
    rules: list[_Rule], role: str, start: int, length: int, ends: list[int], index: int
) -> Pattern | None:
    while index < len(ends) - 1 and ends[index] < start + length:
        index += 1
    for rule in rules:
        if role in rule.preceding_roles and (
            rule.may_end_mid_morpheme or ends[index] == start + length
        ):
            return start, ends[index], rule.name, rule.level
    return None


def _is_godan(morpheme: Morpheme) -> bool:
    conjugation: str = morpheme.normalized_form_morpheme().part_of_speech()[4]
    return conjugation.startswith("五段")
