"""Indexes a personal word list."""

from collections.abc import Iterable

from onlevel_meter.completions import Spellings
from onlevel_meter.learner import VocabularyIndex
from onlevel_meter.levels import Language
from onlevel_meter.lexeme import Kind, Lexeme
from onlevel_meter.markup import blank_markup
from onlevel_meter.pauses import with_pauses
from onlevel_meter.phrases import Phrases
from onlevel_meter.reader import Reader
from onlevel_meter.tables import construction_named

# As a completion, a word from a list of the learner's is weighted like a fairly common word.
PERSONAL_WORD_WEIGHT = 2e-6


def index_vocabulary(
    reader: Reader, language: Language, known: Iterable[str], unknown: Iterable[str]
) -> VocabularyIndex:
    phrases = Phrases()

    def resolve(entry: str, keys: set[str]) -> Lexeme | None:
        if name := construction_named(entry, language):
            keys.add(name)
            # The words that spell 〜てみる are not being marked, but those of "used to" are.
            if language is Language.JAPANESE:
                return None
        if word := resolve_entry(reader, entry, phrases):
            keys.add(word.keys[0])
        return word

    known_keys, unknown_keys = set[str](), set[str]()
    spelled: dict[str, Lexeme] = {}
    for entry in with_pauses(unknown):
        resolve(entry, unknown_keys)
    for entry in with_pauses(known):
        if word := resolve(entry, known_keys):
            # Knowing "meeting" implies knowing its lemma "meet". The unknown words omit the lemma,
            # because a learner who does not know "meeting" may still know "meet".
            known_keys.add(word.lemma)
            spelled.update(dict.fromkeys(reader.spellings(entry, word), word))
    spellings = Spellings({spelling: 1 / len(spelling) for spelling in spelled})
    return VocabularyIndex(
        frozenset(known_keys), frozenset(unknown_keys), phrases, spellings, spelled
    )


def resolve_entry(reader: Reader, entry: str, phrases: Phrases) -> Lexeme | None:
    """The word that a list's entry stands for. An entry of several words is added to `phrases`."""
    parts = reader.entry(blank_markup(entry))
    if len(parts) < 2:
        return parts[0] if parts else None
    hardest = max(parts, key=lambda part: part.rank)
    key = " ".join(part.lemma for part in parts)
    reading = "".join(part.reading for part in parts)
    whole = Lexeme(entry, hardest.level, Kind.CONTENT, (key,), hardest.zipf, reading)
    phrases.add(parts, whole)
    return whole
