"""Matches the patterns of grammar.txt against a text whose words are tagged."""

import re
from bisect import bisect_left
from functools import lru_cache
from itertools import accumulate

from onlevel_meter.english.lexicon import EnglishLexicon
from onlevel_meter.levels import Level
from onlevel_meter.lexeme import Pattern, Token
from onlevel_meter.tables import rows

_TABLE = "english/grammar.txt"
_CLITIC = re.compile(r"(.+?)('(?:s|m|d|re|ve|ll)|n't)")
_STEMS = {"ca": "can", "wo": "will", "sha": "shall"}
_CLAUSE_END = re.compile(r"[.!?:;\n]")


class EnglishGrammar:
    """Serializes a text as " word/TAG/TAG/ word/ ..." and searches that with one regex."""

    def __init__(self, lexicon: EnglishLexicon) -> None:
        self._lexicon = lexicon
        self._classes: dict[str, set[str]] = {}
        self._constructions: list[tuple[str, Level]] = []
        branches = []
        # The table is read hardest level first, so the harder of two matching patterns wins.
        for section, line in reversed(list(rows(_TABLE))):
            name, body = line.split(" = ")
            if section == "classes":
                self._classes.setdefault(name, set()).update(body.split())
            else:
                self._constructions.append((name, Level(section)))
                branches.append("".join(map(_compile_step, body.split())) + "()")
        self._search = re.compile(f"(?<= )(?:{'|'.join(branches)})")
        self._tag = lru_cache(100_000)(self._tagged)

    def find(self, text: str, tokens: list[Token]) -> list[Pattern]:
        pieces, reached = [" ./ "], 0
        for start, end, _ in tokens:
            gap = text[reached:start]
            mark = "" if gap == " " else "./ " if _CLAUSE_END.search(gap) else ",/ " * ("," in gap)
            pieces.append(mark + self._tag(text[start:end].lower()))
            reached = end
        matches = list(self._search.finditer("".join(pieces)))
        ends = list(accumulate(map(len, pieces)))[1:] if matches else []
        found = []
        for match in matches:
            first, last = bisect_left(ends, match.start() + 1), bisect_left(ends, match.end())
            construction = self._constructions[(match.lastindex or 1) - 1]
            found.append((tokens[first][0], tokens[last][1], *construction))
        return found

    def _tagged(self, word: str) -> str:
        if parts := _CLITIC.fullmatch(word):
            stem, clitic = parts.groups()
            return self._tag(_STEMS.get(stem, stem)) + self._tag(clitic.replace("n't", "not"))
        tags = [name for name, members in self._classes.items() if word in members]
        if word in self._lexicon.verbs:
            tags.append("VERB")
        if word in self._lexicon.participles and "STATE" not in tags:
            tags.append("PARTICIPLE")
        if word.endswith("ing") and word not in self._lexicon.verbs and "STATE" not in tags:
            tags += ["ING"] * any(key in self._lexicon.verbs for key in self._keys(word))
        return "/".join([word, *tags, " "])

    def _keys(self, word: str) -> tuple[str, ...]:
        return self._lexicon.lookup(word).keys


def _compile_step(step: str) -> str:
    """Translates one step of a pattern into a regex. grammar.txt explains the notation."""
    if step == "^":
        return r"(?<=\./ )"
    if step == "_":
        return r"[^ .,]++ "
    if step == "...":
        return r"(?:[^ .]++ ){0,6}?"
    choices = step.strip("?!")
    word = (
        rf"(?:[^ /]++/)*?(?:{choices})/[^ ]*+ " if choices.isupper() else rf"(?:{choices})/[^ ]*+ "
    )
    if step.startswith("!"):
        return f"(?!{word})"
    return f"(?:{word})?" if step.endswith("?") else word
