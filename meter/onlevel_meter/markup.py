"""Reduces a pasted text to what its reader sees: no tags, furigana, ligatures or wrapped lines.

The contents of code spans are kept, or a model could avoid the cost of a hard word by putting it in
backticks.
"""

import html
import re
import unicodedata

from wordfreq import zipf_frequency

from onlevel_meter.edited import Edited

_KANA = "[ぁ-ゖァ-ヺー・]"
_KANJI = "[一-鿿々〆ヶ]"
_JAPANESE = "[ぁ-ヺー一-鿿々]"
_AFTER_A_KANJI_WORD = "|".join(rf"(?<={_KANJI}{_KANA}{{{count}}})" for count in range(4))
_INVISIBLE = r"\xad\u200b-\u200d\u2060\ufeff"
_INVALID = r"\0\ud800-\udfff"
_ATTRIBUTES = r"""(?:\ [\w:-]++=(?:"[^"<>]*+"|'[^'<>]*+'|[\w#%.-]++))*+ \ ?/?"""
# A line that goes on from the one before is long or near punctuation, unlike an item of a list.
_GOES_ON = r"(?=[^\n]{0,24}(?:\n[^\n]{0,24})?[.!?。！？、]|[^\n]{25})"
_SIGNS = rf"<`&\[《(（［｜\n\r‘’´ʼ′＇\xa0\u3000ﬀ-ﬆ０-ｚ{_INVISIBLE}{_INVALID}"
# Most texts have no markup, and this finds that out several times faster than `_MARKUP` does.
_MAY_HAVE_MARKUP = re.compile(f"[{_SIGNS}/]|www")
_MARKUP = re.compile(
    rf"""(?=[{_SIGNS}hw\ ‐-])
    (?: (?P<space> (?:https?://|www\.) [!#-'*-;=?-~]+
        | ```[a-z+]{{1,12}}(?=\n)
        | [{_INVALID}]
        | (?<=[a-z,]) \ ?\r?\n (?=[a-z]) {_GOES_ON} )
      | (?P<nothing> <(?i:r[tp]) {_ATTRIBUTES}> [^<]{{0,40}} (?=<)
        | </?(?i:[abisu]|em|strong|code|span|font|mark|small|wbr|ruby|r[btp]) {_ATTRIBUTES}>
        | \xad\r?\n | [{_INVISIBLE}]
        # These kana end the lines of a chat, which may have no punctuation.
        | (?<={_JAPANESE}) (?<![すたんねよかー笑]) \r?\n (?={_JAPANESE}) {_GOES_ON}
        # Anki writes furigana as お 茶[ちゃ], where the space marks the start of their word.
        | (?<={_JAPANESE}|\]) \ (?=[^\s\[]{{1,12}}\[{_KANA}++\])
        | (?=\[) (?:{_AFTER_A_KANJI_WORD}|(?<=\d)) \[{_KANA}{{1,20}}\] (?!\()
        | (?<={_KANJI}) [(（][ぁ-ゖー]{{1,12}}[)）]
        # Aozora Bunko writes them as ｜図書館《としょかん》, and its editors' notes as ［＃…］.
        | ｜(?=[^｜《\n]{{1,30}}《) | (?<=\w)《{_KANA}{{1,30}}》 | ［＃[^］\n]{{1,100}}］ )
      | (?P<line> </?(?i:p|[bht]r|pre|div|[uo]l|li|h[1-6]|img|table|t[dh]) {_ATTRIBUTES}> )
      | (?P<hyphen> (?<=[A-Za-z]) [-‐]\ ?\r?\n[\ \t]{{0,16}} (?=[a-z]) )
      | (?P<apostrophe> [’ʼ＇] | (?<=[A-Za-z]) [`‘´′] (?=(?i:[stdm]|re|ve|ll|clock)\b) )
      | (?P<entity> &(?:[A-Za-z]{{2,8}}|\#\d{{1,7}}|\#[Xx][\dA-Fa-f]{{1,6}}); )
      | (?P<variant> [\xa0\u3000ﬀ-ﬆ] | [０-９Ａ-Ｚａ-ｚ]+ )
    )""",
    re.VERBOSE,
)
_REPLACEMENTS = {"space": " ", "nothing": "", "line": "\n", "apostrophe": "'"}
_LONGEST_WORD = 30
_LETTERS = re.compile(f"[A-Za-z]{{1,{_LONGEST_WORD}}}")
# A compound that is written without its hyphen by mistake (wellknown) is rarer than this.
_SOLID_WORD_ZIPF = 2.5


def plain(text: str) -> Edited:
    found = _MARKUP.finditer(text) if _MAY_HAVE_MARKUP.search(text) else ()
    return Edited(text, [(*each.span(), _replacement(each)) for each in found])


def _replacement(match: re.Match[str]) -> str:
    match match.lastgroup:
        case "entity":
            character = html.unescape(match[0])
            return plain(character).text if len(character) == 1 else character
        case "variant":
            return unicodedata.normalize("NFKC", match[0])
        case "hyphen":
            return "-" if _is_compound(match) else ""
        case group:
            return _REPLACEMENTS[str(group)]


def _is_compound(hyphen: re.Match[str]) -> bool:
    """Whether the hyphen at a line's end belongs to the word: well-known, but not sis-ter."""
    text, (start, end) = hyphen.string, hyphen.span()
    before = _LETTERS.findall(text, max(start - _LONGEST_WORD, 0), start)[-1]
    after = _LETTERS.findall(text, end, end + _LONGEST_WORD)[0]
    whole, *halves = (zipf_frequency(word, "en") for word in (before + after, before, after))
    return whole < min(_SOLID_WORD_ZIPF, *halves)
