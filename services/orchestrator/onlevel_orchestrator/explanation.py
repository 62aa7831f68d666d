"""Notices that an explanation is wanted in another language, and finds the parts that are not."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from onlevel.v1.common_pb2 import Message
from onlevel_meter.levels import Language
from onlevel_meter.sentences import split_sentences
from onlevel_orchestrator.prompts import WORDING

LANGUAGES: dict[str, dict[str, str]] = WORDING["languages"]
# Only the end of a long message is read. A request for a language is short, and comes last.
READ_CHARACTERS = 2000
MIN_CONFIDENCE = 0.9

_ASKS = r"answer|explain|explanation|reply|respond|tell|translat|write|speak to|mean|please"
_FORBIDS = re.compile(
    r"\b(?:never|(?:do not|don['’]t) (?!understand|know|get))|ないで", re.IGNORECASE
)
_IS_ABOUT_LANGUAGE = re.compile(
    r"[?？¿]|\b(?:expl|mean|differ|grammar|understand)|意味|違い|教えて|説明", re.IGNORECASE
)
_RUNS = {
    Language.JAPANESE: re.compile(r"[々〜ぁ-ヿ一-鿿][々〜ぁ-ヿ一-鿿0-9０-９、。！？]*"),
    Language.ENGLISH: re.compile(r"[A-Za-z][ -~’]*"),
}
_QUOTED = re.compile(r"""(?:(?<!\w)["']|[“„«「])((?:[^"'“”»」\n]|\b'\b)*)["'“”»」]?""")


@dataclass(frozen=True)
class Explanation:
    language: str
    target: Language
    asked_by_learner: bool
    """If it was the app that asked, its own messages say when the other language is wanted."""

    def target_parts(self, text: str) -> str:
        """The text with spaces in place of the other language, so that offsets stay the same."""
        if LANGUAGES[self.language]["script"] == LANGUAGES[self.target]["script"]:
            spans = [quotation.span(1) for quotation in _QUOTED.finditer(text)]
        else:
            spans = [run.span() for run in _RUNS[self.target].finditer(text)]
        shown = list(re.sub(".", " ", text))
        for start, end in spans:
            shown[start:end] = text[start:end]
        return "".join(shown)


def wanted_explanation(messages: Sequence[Message], target: Language) -> Explanation | None:
    said = "".join([turn.content for turn in messages if turn.role == "user"][-1:])
    said = said[-READ_CHARACTERS:]
    if language := _named_language(said) or _language_of_question(said, target):
        return None if language == target else Explanation(language, target, True)
    stated = "\n".join(turn.content for turn in messages if turn.role == "system")
    language = _named_language(stated, but_not=target)
    return Explanation(language, target, False) if language else None


def _named_language(text: str, but_not: str = "") -> str | None:
    """The language that the text last asks for, as "Answer in English" and 英語で説明して do."""
    for sentence in reversed(split_sentences(text)):
        for code, (mention, asks) in _requests().items():
            if code != but_not and mention.search(sentence) and asks.search(sentence):
                return None if _FORBIDS.search(sentence) else code
    return None


def _language_of_question(text: str, target: Language) -> str | None:
    """The language of a question about target-language words that is itself in another language."""
    if target is Language.JAPANESE:
        rest = _RUNS[target].sub(" ", text)
        if rest == text and "japanese" not in text.lower():
            return None
        text = rest if len(rest.split()) >= 3 else ""
    elif not (_QUOTED.search(text) or (not text.isascii() and _RUNS[target].search(text))):
        return None
    if not _IS_ABOUT_LANGUAGE.search(text):
        return None
    language, confidence = _identifier().classify(_QUOTED.sub(" ", text))
    if confidence >= MIN_CONFIDENCE:
        return str(language)
    # A few Latin words are hard to place, and most who learn Japanese through them read English.
    return "en" if target is Language.JAPANESE else None


@cache
def _requests() -> dict[str, tuple[re.Pattern[str], re.Pattern[str]]]:
    asks = "|".join([_ASKS, *(each["asks"] for each in LANGUAGES.values() if "asks" in each)])
    return {
        code: (
            re.compile(rf"\bin(?:to)? (?:\w+ )?{each['name']}\b|{each['phrase']}", re.IGNORECASE),
            re.compile(asks, re.IGNORECASE),
        )
        for code, each in LANGUAGES.items()
    }


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages(list(LANGUAGES))
    return identifier
