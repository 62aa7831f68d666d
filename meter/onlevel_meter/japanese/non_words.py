"""Finds the non-words, such as 食べもた and 飲みた, that Sudachi reads as rows of known pieces."""

import re

from onlevel_meter.japanese.morphemes import Analysis
from onlevel_meter.lexeme import Kind, Lexeme

# This searches `Analysis.tags`. A word at the very end of a text proves nothing, since it may be
# unfinished, so each branch needs a space or another morpheme after the pieces that it finds.
_BAD_JOINT = re.compile(
    r"""(?=[aoru.][^-]|[ao])
    (?: a (?!(?:__)?[NX]) (?=__|...)  # 書か without ない, せる or the like
      | o (?!(?:__)?[TX]) (?=__|...)  # 書い without た or て
      | [aou.] M. (?=.)               # 書くます
      | [aru.] T. (?=.)               # 書きた
      | [oru] N. (?=.)                # 書きない
    )""",
    re.VERBOSE,
)


def mark_non_words(analysis: Analysis) -> None:
    """Merges each stem and ending that cannot go together into one unrecognised word, in place."""
    for joint in _BAD_JOINT.finditer(analysis.tags):
        start, end = analysis.span(joint)
        before = joint.start() // 2 - 1
        if before >= 0 and analysis.tags[2 * before + 1] in "ri":
            start = analysis.ends[before - 1] if before else 0
        if pieces := analysis.exactly(start, end):
            word = Lexeme(analysis.text[start:end], None, Kind.UNRECOGNISED)
            analysis.tokens[pieces] = [(start, end, word)]
