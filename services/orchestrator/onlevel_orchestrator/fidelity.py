"""Signs that a sentence, said again, no longer says the same thing or is no longer a sentence."""

import re
from difflib import SequenceMatcher

from onlevel_meter.lexeme import Kind, Lexeme
from onlevel_meter.sentences import ends_sentence, is_question
from onlevel_orchestrator.lesson import Lesson

_NEGATION = re.compile(
    r"\b(?:not|no|never|cannot|without|nobody|nothing|none|neither|unless)\b|n['’]t"
    r"|ません|ない|なかった|なく|ず[に、]",
    re.IGNORECASE,
)


def is_exact(word: Lexeme) -> bool:
    """Whether no other word can stand for it: it is a name or a number."""
    return word.kind in (Kind.NAME, Kind.GUESSED_NAME) or word.lemma[0].isnumeric()


def is_faithful(lesson: Lesson, old: str, new: str, key_words: set[str], easy_share: float) -> bool:
    """`new` must keep the `key_words`, and `easy_share` of the easy content words."""
    before, after = ([word for *_, word in lesson.read(text)] for text in (old, new))
    lemmas = {word.lemma for word in after}
    easy = {word.lemma for word in before if word.kind is not Kind.GRAMMAR} - lesson.hard_lemmas(
        old
    )
    return (
        key_words <= lemmas
        and len(easy & lemmas) >= easy_share * len(easy)
        and bool(_NEGATION.search(old)) == bool(_NEGATION.search(new))
        and is_question(old) == is_question(new)
        and ends_sentence(new, "") >= ends_sentence(old, "")
        and "\n" not in new
        and not _has_adjective_for_noun(before, after)
    )


def _has_adjective_for_noun(before: list[Lexeme], after: list[Lexeme]) -> bool:
    """Finds the break that fusion makes most: "the heat inside" becomes "the hot inside".

    Fusion starts an easy phrase such as "hot rock", and the LLM then goes back to copying.
    """
    old, new = ([word.lemma for word in words] for words in (before, after))
    return any(
        before[old_end - 1].is_noun
        and not before[old_end - 1].is_adjective
        and after[new_end - 1].is_adjective
        and not after[new_end - 1].is_noun
        for change, _, old_end, _, new_end in SequenceMatcher(None, old, new, False).get_opcodes()
        if change == "replace"
    )
