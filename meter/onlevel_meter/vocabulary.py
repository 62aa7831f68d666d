"""Indexes a personal word list."""

from collections.abc import Iterable

from onlevel_meter.completions import Spellings
from onlevel_meter.learner import VocabularyIndex
from onlevel_meter.lexeme import Kind, Lexeme
from onlevel_meter.markup import blank_markup
from onlevel_meter.phrases import Phrases
from onlevel_meter.reader import Reader


def index_vocabulary(
    reader: Reader, known: Iterable[str], unknown: Iterable[str]
) -> VocabularyIndex:
    phrases = Phrases()

    def resolve(entry: str) -> Lexeme | None:
        parts = reader.entry(blank_markup(entry))
        if len(parts) < 2:
            return parts[0] if parts else None
        whole = _phrase(entry, parts)
        phrases.add(parts, whole)
        return whole

    unknown_keys = {word.keys[0] for word in map(resolve, unknown) if word}
    known_keys: set[str] = set()
    spelled: dict[str, Lexeme] = {}
    for entry in known:
        if word := resolve(entry):
            # Knowing "meeting" implies knowing its lemma "meet". The unknown words above omit the
            # lemma, because a learner who does not know "meeting" may still know "meet".
            known_keys.update((word.keys[0], word.lemma))
            spelled.update(dict.fromkeys(reader.spellings(entry, word), word))
    spellings = Spellings({spelling: 1 / len(spelling) for spelling in spelled})
    return VocabularyIndex(
        frozenset(known_keys), frozenset(unknown_keys), phrases, spellings, spelled
    )


def _phrase(entry: str, parts: list[Lexeme]) -> Lexeme:
    hardest = max(parts, key=lambda part: part.rank)
    key = " ".join(part.lemma for part in parts)
    reading = "".join(part.reading for part in parts)
    return Lexeme(entry, hardest.level, Kind.CONTENT, (key,), hardest.zipf, reading)
