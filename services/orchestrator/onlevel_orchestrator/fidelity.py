"""Signs that a sentence, said again, no longer says the same thing or is no longer a sentence."""

import re
from difflib import SequenceMatcher

from onlevel_meter.lexeme import Kind, Lexeme
from onlevel_meter.sentences import ends_sentence, is_question
from onlevel_orchestrator.lesson import Lesson

NEGATION = re.compile(
    r"\b(?:not|no|never|cannot|without|nobody|nothing|none|neither|unless)\b|n['’]t"
    r"|ません|ない|なかった|なく|(?<![ま必])ず[に、]",
    re.IGNORECASE,
)
# The easy way to say such a word is with "not": "unhappy" is "not happy". The stem must then be
# in the new sentence, since "increase" and 非常 only look like such words.
_NEGATIVE_AFFIX = re.compile(r"(?:under|un|dis|non|im|in|[不無非未])(.{2,})|(.{3,})less")
_NEGATIVE_WORDS = {
    "lack",
    "avoid",
    "fail",
    "impossible",
    "unable",
    "forbid",
    "禁止",
    "不可",
    "不要",
}
# "One" is left out, since it is more often a pronoun or an article.
_NUMBER_WORD = re.compile(
    r"two|three|(?:four|six|seven|nine)(?:teen|ty)?|five|eight(?:een|y)?|ten|eleven|twelve|twenty"
    r"|(?:thir|fif)(?:teen|ty)|forty|hundred|thousand|[mb]illion|half|twice"
)


def is_number(word: Lexeme) -> bool:
    return word.lemma[0].isnumeric() or bool(_NUMBER_WORD.fullmatch(word.lemma))


def is_exact(word: Lexeme) -> bool:
    """Whether no other word can stand for it: it is a name or a number."""
    return word.kind in (Kind.NAME, Kind.GUESSED_NAME) or is_number(word)


def is_faithful(lesson: Lesson, old: str, new: str, key_words: set[str], easy_share: float) -> bool:
    """`new` must keep the `key_words`, and `easy_share` of the easy content words."""
    before, after = ([word for *_, word in lesson.read(text)] for text in (old, new))
    lemmas = {word.lemma for word in after}
    content = {word.lemma for word in before if word.kind is not Kind.GRAMMAR}
    easy = content - {word.lemma for word in before if lesson.learner.misses(word)}
    return (
        key_words <= lemmas
        and len(easy & lemmas) >= easy_share * len(easy)
        and _keeps_polarity(old, new, {word.lemma for word in before} - lemmas)
        and is_question(old) == is_question(new)
        and ends_sentence(new, "") >= ends_sentence(old, "")
        and "\n" not in new
        and not _has_adjective_for_noun(before, after)
    )


def _keeps_polarity(old: str, new: str, removed: set[str]) -> bool:
    added = len(NEGATION.findall(new)) - len(NEGATION.findall(old))
    stems = (found[1] or found[2] for found in map(_NEGATIVE_AFFIX.fullmatch, removed) if found)
    is_spelled_out = any(re.search(rf"(?<![a-z]){re.escape(stem)}", new) for stem in stems)
    return added == 0 or (added == 1 and (is_spelled_out or bool(removed & _NEGATIVE_WORDS)))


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
