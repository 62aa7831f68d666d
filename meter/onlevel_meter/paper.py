"""The Token Miss Rate exactly as Jin, Dugan and Callison-Burch publish it, for comparison."""

import re
from collections.abc import Iterator
from functools import cache

from onlevel.errors import InvalidArgument
from onlevel_meter.japanese.sudachi import Sudachi, open_dictionary
from onlevel_meter.levels import Language, Level
from onlevel_meter.report import Report, Word

# The paper counts only tokens made of kana and common kanji. Its ranges omit 々, so words such as
# 人々 are not counted.
_JAPANESE = re.compile("[\u3040-\u30ff\u4e00-\u9fff]+")


@cache
def _sudachi() -> Sudachi:
    return Sudachi(open_dictionary("core"))


def paper_tokens(text: str) -> Iterator[tuple[int, int, str]]:
    """Start, end and dictionary form of each Sudachi mode C token in Japanese script."""
    for offset, tokens in _sudachi().tokenize(text):
        for token in tokens:
            lemma = token.dictionary_form()
            if _JAPANESE.fullmatch(lemma) and token.part_of_speech()[0] != "補助記号":
                yield offset + token.begin(), offset + token.end(), lemma


class PaperMeter:
    """Looks dictionary forms up in level lists. A word that is on none counts as understood."""

    def __init__(self, lists: dict[Level, dict[str, str]]) -> None:
        """`lists` holds each level's words with their meanings, easiest level first."""
        if any(level.language is not Language.JAPANESE for level in lists):
            raise InvalidArgument("the paper's TMR takes lists for N5 to N1 only")
        # The hardest level is added first, so a word on several lists keeps its easiest level.
        self._listed = {
            word: (level, meaning)
            for level, meanings in reversed(lists.items())
            for word, meaning in meanings.items()
        }

    def score(self, text: str, level: Level) -> Report:
        """The paper has no `difficulty`; here it is the tokens' mean rank, from 0 for N5."""
        if level.language is not Language.JAPANESE:
            raise InvalidArgument(f"level: the paper's TMR is for Japanese, and {level} is not")
        words = []
        for start, end, lemma in paper_tokens(text):
            listed, meaning = self._listed.get(lemma, (None, ""))
            missed = listed is not None and listed.rank > level.rank
            words.append(Word(start, end, lemma, listed, missed, "", meaning))
        count = max(len(words), 1)
        tmr = sum(word.missed for word in words) / count
        difficulty = sum(word.level.rank for word in words if word.level) / count
        return Report(words=words, grammar=[], tmr=tmr, difficulty=difficulty)
