"""Vocabulary files: Anki packages and text exports, tables and plain lists."""

from onlevel_importers.reader import parse_word_list, read_word_list
from onlevel_importers.sheet import Skipped
from onlevel_importers.tables import Row, read_rows
from onlevel_importers.wordlist import WordList

__all__ = ["Row", "Skipped", "WordList", "parse_word_list", "read_rows", "read_word_list"]
