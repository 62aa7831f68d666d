"""Recognises a table's header row, and what each of its names says about a column."""

import re
import unicodedata
from enum import Enum
from functools import lru_cache

from onlevel_importers.languages import english_share, is_english
from onlevel_importers.sheet import MAX_COLUMNS, Sheet, cell
from onlevel_importers.tables import Row
from onlevel_meter.levels import Language

NAMES_OF = {
    Language.JAPANESE: re.compile("japanese|ja|jp|jpn|日本語"),
    Language.ENGLISH: re.compile("english|eng?|英語|英文|英语|ingl[eé]s|inglês|anglais|englisch"),
}
LANGUAGE_NAME = re.compile(
    "|".join(names.pattern for names in NAMES_OF.values())
    + "|arabic|chinese|dutch|french|german|hindi|indonesian|italian|korean|polish|portuguese"
    "|russian|spanish|thai|turkish|ukrainian|vietnamese|español|português|français|deutsch|中文"
)
FIGURE = re.compile(r"\d[\d.,:/%TZ -]*|[ABC][12]|N[1-5]")


class ColumnRole(Enum):
    """What a column holds, judged by its header. Each value is a regex for that role's headers."""

    WORD = (
        "((target|key|new|known|my|english|japanese|vocab(ulary)?) ?)?(word|term)s?"
        r"( ?list| text| string| phrase)?|(\w+ )?(head ?word|lemma)s?|expression|kanji|spelling"
        "|(my )?vocab(ulary)?( ?(word|kanji|list))?|morph( base)?|(dict(ionary)?|base) form"
        "|単語|英単語|語彙|表現|漢字|単語(帳|リスト)|見出し語?|言葉|ことば|たんご|单词"
    )
    SIDE = (
        "front|back|question|answer|entry|item|text|token|column|field|表面|裏面|"
        + LANGUAGE_NAME.pattern
    )
    READING = r"(\w+ )?(reading|kana|hiragana|furigana)|読み方?|よみ|ふりがな|ひらがな|かな"
    MEANING = r"(\w+ )?(meaning|def(inition)?|translation|gloss)s?( \w+)?|意味|いみ|和?訳"
    STATUS = (
        r"(?!link)(\w+ )?(status|known?)|(is )?(learned|learnt|mastered|memori[sz]ed)"
        "|know (it|this)|(card )?state|(learning|srs) stage|progress|mastery|familiarity"
        "|confidence|reviews grade|ステータス|状態|習得|覚えた"
    )
    LANGUAGE = r"lang(uage)?( code( \w)?)?|言語"
    OTHER = (
        r"(example|sentence|note|comment|tag|synonym|antonym|hint)s?( \w+)?|part of speech|level"
        r"|(\w+ )?(id|pos|type|class|count|rank|frequency|priority|inflect(ion|ed)|occurrences?)"
        "|cefr|jlpt|lesson|unit|topic|category|deck|source|context|parent|date|added|guid|audio"
        r"|(has|is) \w+|link status|starred|favou?rite|romaji|ipa|pronunciation"
        "|例文|品詞|レベル|メモ"
    )


def plain(name: str) -> str:
    """A name as lower-case words, without notes or numbers: `dictForm_2 (ja)` is "dict form"."""
    name = unicodedata.normalize("NFKC", name[:99])
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=.)\(.*\)", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+", name.lower()))


@lru_cache(1000)
def _role_of_plain(name: str) -> ColumnRole | None:
    return next((role for role in ColumnRole if re.fullmatch(role.value, name)), None)


def role_of(name: str) -> ColumnRole | None:
    return _role_of_plain(plain(name))


def column_with(role: ColumnRole, sheet: Sheet) -> int | None:
    return next((i for i, name in enumerate(sheet.names) if role_of(name) is role), None)


def is_header(row: Row, below: list[Row]) -> bool:
    """Whether a row has names that headers use, or is of another kind than the rows below it."""
    names = row.cells[:MAX_COLUMNS]
    # A list's first entry may be "word 120" or "term (n.)", if the next entries look the same.
    is_annotated = all(re.search(r"[\d(]", each.cells[0]) for each in [row, *below[:2]])
    if len(names) == 1 and names[0][:1].islower() and is_annotated:
        return False
    # A name that the next row repeats, such as "English" or "known", is a value.
    repeated = {name for i, name in enumerate(names) if below and cell(below[0], i) == name}
    roles = [role for name in names if name not in repeated and (role := role_of(name))]
    if ColumnRole.WORD in roles or len(roles) > 1:
        return True
    return any(
        _heads_column(name, [text for other in below if (text := cell(other, i))])
        for i, name in enumerate(names)
    )


def _heads_column(name: str, cells: list[str]) -> bool:
    """Whether a name stands over figures, or is capitalised over lower-case words.

    "Monday" is capitalised too, so the name must also be a header's word, or foreign: "Palabra".
    """
    if len(cells) < 2 or not re.match(r"[A-Za-z]{2}|[^\W\dA-Za-z]", name):
        return False
    if all(map(FIGURE.fullmatch, cells)):
        return True
    is_set_apart = name[0].isupper() and all(text[0].islower() for text in cells)
    if not is_set_apart or any(map(role_of, plain(name).split())):
        return is_set_apart
    return english_share(cells) > 0.5 and not is_english(name)
