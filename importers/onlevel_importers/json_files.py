"""Vocabulary in JSON: finds the words inside whatever wraps them, and lays them out as a table."""

import json
import re
from collections.abc import Iterator
from typing import Any

from onlevel.errors import InvalidArgument, ResourceExhausted
from onlevel_importers.entries import LETTERS
from onlevel_importers.headers import LANGUAGE_NAME, ColumnRole, plain, role_of
from onlevel_importers.sheet import MAX_COLUMNS, Sheet, cell, check_size
from onlevel_importers.statuses import named_status
from onlevel_importers.tables import Row
from onlevel_meter.levels import Language
from onlevel_meter.pauses import with_pauses

_MAX_CELLS = 20_000_000
_MAX_DEPTH = 6
_MAX_WRAPPER_KEYS = 30
_WORDS = re.compile(r"\b(?:word|vocab(?:ulary)?|term|lemma|morph)s?\b|単語|語彙")
_CONTAINER = re.compile(r"\b(?:data|items|entries|results?|lists?|cards|notes|decks?|rows)\b")

_Record = dict[str, str]
"""Maps a column's name to a cell."""


def is_json(text: str) -> bool:
    return bool(re.match(r'\s*(?:\{\s*["}]|(?:\[\s*){1,9}(?:["{]|\]\s*$))', text))


def json_sheet(text: str, language: Language) -> Sheet:
    try:
        document = _parse(text)
    except (ValueError, RecursionError) as error:
        raise InvalidArgument(f"this is not valid JSON ({error})") from None
    columns: dict[str, int] = {}
    rows = []
    for number, record in enumerate(with_pauses(_records(document, language, 0)), 1):
        check_size(number)
        for name in record:
            if len(columns) < MAX_COLUMNS:
                columns.setdefault(name, len(columns))
        if number * len(columns) > _MAX_CELLS:
            raise ResourceExhausted(f"there are more than {_MAX_CELLS:,} values")
        rows.append(Row(number, [record.get(name, "") for name in columns]))
    names = ["" if name.isdecimal() else name for name in columns]
    if names[1:] and not names[-1] and _are_steps([cell(row, len(names) - 1) for row in rows]):
        names[-1] = "status"
    return Sheet(rows, names, unit="entry")


def _are_steps(values: list[str]) -> bool:
    """Whether the values beside the words are a few steps of a scale, rather than counts."""
    steps = set(values)
    is_small = steps <= set("012") or (steps <= set("012345") and len(steps) < len(values))
    return (is_small and len(steps) > 1) or steps <= {"yes", "no"}


def _parse(text: str) -> Any:
    if re.match(r"\s*+\{.*\}[ \t]*+\n\s*+\{", text):  # JSON Lines.
        return [json.loads(line) for line in text.split("\n") if line.strip()]
    return json.loads(text)


def _records(value: Any, language: Language, depth: int) -> Iterator[_Record]:
    if depth > _MAX_DEPTH:
        raise InvalidArgument(f"the words are nested more than {_MAX_DEPTH} levels deep")
    if isinstance(value, list):
        for item in value:
            if isinstance(item, dict) and not _is_entry(item) and _has_word_list(item, depth):
                yield from _records(item, language, depth + 1)
            else:
                yield _record(item, "word")
    elif _is_entry(value):
        yield _record(value, "word")
    elif groups := _wrapped(value, depth):
        # Groups such as "known" and "learning", or "en" and "ja", say something of their words.
        is_by_status = any(named_status(_group_name(key)) for key in groups)
        for key, group in groups.items():
            shared = {"status": _group_name(key) or "known"} if is_by_status else {}
            shared |= {"language": key} if LANGUAGE_NAME.fullmatch(key.lower()) else {}
            for record in _records(group, language, depth + 1):
                has_status = ColumnRole.STATUS in map(role_of, record)
                yield record if has_status or not shared else record | shared
    else:
        yield from _keyed_by_word(value, language)


def _is_entry(value: Any) -> bool:
    """Whether this is one word's record, such as {"term": "cat", "status": 2}."""
    if not isinstance(value, dict) or len(value) > _MAX_WRAPPER_KEYS:
        return False
    return any(
        role_of(key) is ColumnRole.WORD and isinstance(item, str) and not named_status(item)
        for key, item in value.items()
    ) and sum(map(bool, map(role_of, value))) * 4 >= len(value)


def _wrapped(value: dict[str, Any], depth: int) -> dict[str, Any]:
    """The members that hold the words. Empty if the object's own keys are the words."""
    inner = {key: item for key, item in value.items() if isinstance(item, list | dict)}
    if isinstance(inner.get("known"), list):
        inner.pop("due", None)  # In onlevel's own response, "due" repeats words of the others.
    if len(value) > _MAX_WRAPPER_KEYS:
        return {}
    if any(named_status(_group_name(key)) and _is_group(item) for key, item in inner.items()):
        return {key: item for key, item in inner.items() if not _is_metadata(key)}
    named = {key: item for key, item in inner.items() if _holds_words(key, item, depth)}
    # A dictionary's entry for the word "data" or "list" does not make it a wrapper.
    generic = {
        key: item
        for key, item in inner.items()
        if (_CONTAINER.search(plain(key)) or LANGUAGE_NAME.fullmatch(key.lower()))
        and _is_group(item)
    }
    if len(generic) * 2 < len(inner) == len(value):
        generic = {}
    has_metadata = any(map(_is_metadata, value.keys() - inner.keys()))
    lists = {key: item for key, item in inner.items() if isinstance(item, list) and item}
    is_alone = len(value) == 1 and any(len(item) > 1 for item in lists.values())
    return named or generic or (lists if has_metadata or is_alone else {})


def _group_name(key: str) -> str:
    return _CONTAINER.sub("", _WORDS.sub("", plain(key))).strip()


def _is_metadata(key: str) -> bool:
    is_common = re.search(r"\b(?:meta\w*|filters|name|title|version|exported|total)\b", plain(key))
    return bool(is_common) or role_of(key) in (ColumnRole.OTHER, ColumnRole.LANGUAGE)


def _is_group(value: Any) -> bool:
    """Whether this holds several entries, unlike one word's details: {"meaning": "猫"}."""
    if isinstance(value, dict):
        return sum(map(bool, map(role_of, value))) * 2 < len(value) or _has_word_list(value, 0)
    return isinstance(value, list)


def _holds_words(key: str, value: Any, depth: int) -> bool:
    if isinstance(value, list) and (named_status(key) or any(map(_is_entry, value[:1]))):
        return True
    if _WORDS.search(plain(key)) and key not in ("word", "term") and _is_group(value):
        return True
    first = value[0] if isinstance(value, list) and value else value
    return isinstance(first, dict) and not _is_entry(first) and _has_word_list(first, depth + 1)


def _has_word_list(value: dict[str, Any], depth: int) -> bool:
    if depth > _MAX_DEPTH or len(value) > _MAX_WRAPPER_KEYS:
        return False
    inner = ((key, item) for key, item in value.items() if isinstance(item, list | dict))
    return any(_holds_words(key, item, depth) for key, item in inner)


def _keyed_by_word(value: dict[str, Any], language: Language) -> Iterator[_Record]:
    in_language = sum(bool(LETTERS[language].search(key)) for key in value) * 2 > len(value)
    for key, item in value.items():
        # The key of a list may be a word with its meanings, or a topic with its words.
        if isinstance(item, list) and item and all(isinstance(each, str) for each in item):
            yield from ({"1": key, "2": each} for each in item)
            continue
        record = _record(item, "status" if isinstance(item, bool) else "2")
        has_word = ColumnRole.WORD in map(role_of, record)
        yield {"word" if in_language and not has_word else "1": key} | record


def _record(item: Any, name: str, depth: int = 0) -> _Record:
    """Flattens a value into cells. `name` is the column for a value that has no parts."""
    if isinstance(item, dict):
        prefix = f"{name} " if depth else ""
        parts = [(f"{prefix}{key}", part) for key, part in item.items()]
    elif isinstance(item, list) and depth:
        # The last of several records, such as reviews, is the one that holds now.
        if item and isinstance(item[-1], dict):
            return _record(item[-1], name, depth)
        return {name: "; ".join(part.strip() for part in item if isinstance(part, str))}
    elif isinstance(item, list):
        parts = [(str(column), part) for column, part in enumerate(item, 1)]
    else:
        return {name: "" if item is None else str(item).strip()}
    records = (_record(part, key, depth + 1) for key, part in parts if depth < 3)
    return {key: text for record in records for key, text in record.items()}
