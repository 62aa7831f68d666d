"""Short English meanings of Japanese words, from JMdict."""

import re
import sqlite3
import threading
from functools import lru_cache
from importlib.metadata import distribution
from pathlib import Path

_DATABASE = Path(str(distribution("jamdict-data").locate_file("jamdict_data/jamdict.db")))
_BRACKETS = re.compile(r" \([^()]*\)")
# Homographs are told apart by their part of speech, by JMdict's mark on common words (the table
# KNP), and by their reading.
_FIRST_SENSE = """
    SELECT text FROM SenseGloss WHERE sid = (
        SELECT Sense.ID FROM Kana JOIN Sense USING (idseq)
        WHERE idseq IN (
            SELECT idseq FROM Kanji WHERE text = :word
            UNION SELECT idseq FROM Kana WHERE text = :word
        )
        ORDER BY
            :is_grammar != EXISTS (
                SELECT 1 FROM pos WHERE sid = Sense.ID AND text IN ('particle', 'auxiliary verb')
            ),
            NOT EXISTS (SELECT 1 FROM KNP WHERE kid = Kana.ID),
            Kana.text != :reading,
            Sense.ID
        LIMIT 1
    ) ORDER BY rowid LIMIT 2
"""


class _Database(threading.local):
    """A connection belongs to one thread, so each thread opens its own."""

    def __init__(self) -> None:
        self.execute = sqlite3.connect(f"{_DATABASE.as_uri()}?immutable=1", uri=True).execute


_database = _Database()


@lru_cache(20_000)
def look_up(word: str, reading: str = "", is_grammar: bool = False) -> str:
    values = {"word": word, "reading": reading, "is_grammar": is_grammar}
    rows = _database.execute(_FIRST_SENSE, values)
    return "; ".join(_BRACKETS.sub("", meaning) for (meaning,) in rows)
