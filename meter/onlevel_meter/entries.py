"""What the entries of a word list stand for."""

from collections import Counter
from collections.abc import Iterable

from onlevel_meter.completions import Spellings
from onlevel_meter.levels import Language
from onlevel_meter.lexeme import Kind, Lexeme
from onlevel_meter.markup import plain
from onlevel_meter.pauses import with_pauses
from onlevel_meter.phrases import GAP, Phrases
from onlevel_meter.reader import Reader
from onlevel_meter.tables import constructions_named


class Entries:
    """Entries indexed by the keys and phrases that match them, and by their spellings."""

    def __init__(
        self, reader: Reader, language: Language, entries: Iterable[str], is_known: bool
    ) -> None:
        self.words: dict[str, Lexeme | None] = {}
        """Each entry, with its word unless it has none or names only a construction."""
        self.keys = Counter[str]()
        """Each key, with the number of entries that have it."""
        self.phrases = Phrases()
        weights = {}
        for entry in with_pauses(sorted(entries)):
            keys = set(constructions_named(entry, language))
            # The words that spell 〜てみる are not being marked, but those of "used to" are.
            is_grammar = keys and language is Language.JAPANESE
            words = [] if is_grammar else resolve_entry(reader, entry, self.phrases)
            keys.update(word.keys[0] for word in words)
            if words and is_known:
                # Knowing "meeting" implies knowing its lemma "meet". The unknown words omit the
                # lemma, because a learner who does not know "meeting" may still know "meet".
                if len(parts := reader.entry(plain(entry).text)) == 1:
                    keys.add(parts[0].lemma)
                for spelling in reader.spellings(entry, words[0]):
                    weights[f"{spelling}\0{entry}"] = 1 / len(spelling)
            self.words[entry] = words[0] if words else None
            self.keys.update(keys)
        self.spellings = Spellings(weights)
        """Each spelling and inflection of a known word, followed by a NUL and its entry."""


def resolve_entry(reader: Reader, entry: str, phrases: Phrases) -> list[Lexeme]:
    """The words that an entry stands for. Those of several tokens are added to `phrases`."""
    words = []
    for parts in reader.forms(plain(entry).text):
        words.append(_as_one_word(entry, parts) if parts[1:] else parts[0])
        if parts[1:]:
            phrases.add(parts, words[-1])
    return words


def _as_one_word(entry: str, parts: list[Lexeme]) -> Lexeme:
    hardest = max((part for part in parts if part is not GAP), key=lambda part: part.rank)
    key = " ".join(part.lemma for part in parts)
    reading = "".join(part.furigana for part in parts)
    return Lexeme(entry, hardest.level, Kind.CONTENT, (key,), hardest.zipf, reading)
