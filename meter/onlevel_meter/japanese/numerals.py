"""How a number sounds, alone and before a counter."""

import re
from typing import NamedTuple

DIGITS = "一二三四五六七八九"
_SOUNDS = {"一": "いち", "二": "に", "三": "さん", "四": "よん", "五": "ご", "六": "ろく"}
_SOUNDS |= {"七": "なな", "八": "はち", "九": "きゅう", "何": "なん", "万": "まん", "億": "おく"}
_TO_ARABIC = str.maketrans("〇" + DIGITS, "0123456789", ",")
_TO_P = str.maketrans("はひふへほ", "ぱぴぷぺぽ")
# The numerals that end in っ before these sounds: いっこ, ろっぽん, はっさい.
_DOUBLING = (("かきくけこはひふへほ", "一六八十百"), ("さしすせそたちつてとぺ", "一八十"))
_POSITIONAL = re.compile(rf"\d[\d,]*|[〇{DIGITS}]{{3,}}|[{DIGITS}]〇")
_LONGEST_NUMBER = 12


class CounterSound(NamedTuple):
    reading: str
    after_n: str = ""
    """Its reading after a numeral that ends in ん, if that differs: the ぼん of さんぼん."""
    numerals: tuple[tuple[str, str], ...] = ()
    """The numerals that have another sound before it: 四 is the よ of よじ."""


_UNITS = {
    "十": CounterSound("じゅう"),
    "百": CounterSound("ひゃく", "びゃく"),
    "千": CounterSound("せん", "ぜん"),
}


def in_kanji(number: str) -> str:
    """2024 and 二〇二四 become 二千二十四. Zero, decimals and huge numbers keep their digits."""

    def spelled(match: re.Match[str]) -> str:
        digits = match[0].translate(_TO_ARABIC)
        is_plain = int(digits[0]) and len(digits) <= _LONGEST_NUMBER and "." not in number
        return _spell(int(digits)) if is_plain else digits

    return _POSITIONAL.sub(spelled, number)


def _spell(value: int) -> str:
    for unit, size in (("億", 10**8), ("万", 10**4), ("千", 1000), ("百", 100), ("十", 10)):
        count, rest = divmod(value, size)
        if count:
            return ("" if count == 1 and unit in _UNITS else _spell(count)) + unit + _spell(rest)
    return DIGITS[value - 1] if value else ""


def sound_of(kanji: str) -> str:
    """The reading of a number in kanji, or "" if it has digits left."""
    sound = ""
    for before, numeral in zip(" " + kanji, kanji, strict=False):
        if numeral in _UNITS:
            last = before if before in DIGITS + "何" else ""
            sound = "".join(counted(sound, last, _UNITS[numeral]))
        elif numeral in _SOUNDS:
            sound += _SOUNDS[numeral]
        else:
            return ""
    return sound


def counted(sound: str, last: str, counter: CounterSound) -> tuple[str, str]:
    """The readings of a number that ends in the numeral `last`, and of the counter after it."""
    reading = counter.reading
    if not sound or not last:
        return sound, reading
    if changed := dict(counter.numerals).get(last):
        return sound.removesuffix(_SOUNDS[last]) + changed, reading
    if any(reading[0] in initials and last in numerals for initials, numerals in _DOUBLING):
        return sound[:-1] + "っ", reading[0].translate(_TO_P) + reading[1:]
    # よん changes a counter only to a p sound: よんぷん, but よんほん.
    if last in "三千万何" or (last == "四" and counter.after_n[:1] in "ぱぴぷぺぽ"):
        return sound, counter.after_n or reading
    return sound, reading
