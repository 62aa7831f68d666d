"""Finds the English words of an entry, among its labels, pronunciation and glosses."""

import re

from onlevel_importers.languages import occurs_in_english

_MAX_WORDS = 5  # A longer entry is taken as a sentence. Placeholders are not counted.
_LATIN = "a-zà-öø-ɏḀ-ỿ"
_WORD = re.compile(r"'?[^\W_](?:[^\W_]|['.&-](?=[^\W_]))*")
_OTHER_SCRIPT = re.compile(rf"[^\W\d_{_LATIN}]+")
_PHONETIC = "\u0250-\u02ffæðŋθ"
_PRONUNCIATION = re.compile(rf"(?<= )/[^/ ][^/]*/.*|(?:(?<=\w)/| )[^/ {_PHONETIC}]*[{_PHONETIC}].*")

_ABBREVIATION = "n|v[tib]?|adj|adv|prep|conj|pron|det|interj|excl(?:am)?|aux|phr|abbr|pl"
_DOTTED = rf"(?:{_ABBREVIATION}|v\.[ti]|ad?|int|num)\."
_SPELLED_OUT = (
    "(?:(?:modal|auxiliary|phrasal|linking) )?(?:verb|v\\b)|noun|adjective|adverb|preposition"
    "|conjunction|pronoun|determiner|exclamation|interjection|(?:in)?definite article"
    "|infinitive marker"
)
_LEVEL = r"[abc][12]\b"
_NUMERAL = r"\b(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|hundred|thousand)"
PART_OF_SPEECH = re.compile(rf"(?:{_ABBREVIATION}|{_SPELLED_OUT})\b")
# A dictionary's entry is its headword, then a label or a figure, then anything at all.
_ANNOTATION = re.compile(
    rf"""(?<=\S)\ (?:
        {_DOTTED} | (?:(?<=^a\ )|(?<=^an\ )|(?<=^the\ ))art\. | {_LEVEL}
      | \+ | [\#x×]?\d[\d.,%]*+(?![\w-]|\ (?!{_DOTTED}|{_LEVEL})[a-z])
      | (?:{_ABBREVIATION}|{_SPELLED_OUT.replace(" ", "[ ]")})(?![\w'-])(?<!\ [nv](?=\ [a-z]{{2}}))
      | (?:ordinal\ )?number(?=\ {_LEVEL}|/det)
    ).*""",
    re.VERBOSE,
)
_NUMBER_LABEL = re.compile(rf"({_NUMERAL}|teen|[^i]ty|illion) number$")
_LEADING_LABELS = re.compile(rf"^(?:(?:{_DOTTED}(?!\w\b)|{_LEVEL}|\d[\d.,]*(?= ))[ ,/&]*)+")
_HOMOGRAPH_NUMBER = re.compile(r"\b([a-z]{2,})[1-4]\b(?<!mp[34])")
_ARTICLE = re.compile(r"^(?:to )*(?:(?:an?|the) (?=\S+$)(?!(?:lot|few|little|bit)$))?")

_SOMEBODY = r"sb|smb|sby|s\.b|s\.o|somebody|someone"
_SOMETHING = r"sth|smth|sthg|s\.th|s\.t|something"
_PLACEHOLDER = re.compile(rf"(?:{_SOMEBODY}|{_SOMETHING}|one|oneself|do|doing)(?:'s)?")
_A_AND_B = re.compile(r"(?<= )A ([a-z ]+) B\b")
# Each placeholder is rewritten to the one spelling that the meter matches other words with.
_REWRITES = [
    (re.compile(r"\b(?:smb|sby|s\.b|s\.o|sb)\b\.?"), "sb"),
    (re.compile(r"\b(?:smth|sthg|s\.th|s\.t|sth)\b\.?"), "sth"),
    (re.compile(r"(?<= )(?:\+ ?)?(?:[~〜-] ?|v(?:erb)? ?[+-]? ?|(?<=\+ )|(?<=\+))ing\b"), "doing"),
    (re.compile(r"(?<=\w )doing(?= ?$| [^a-z])"), "doing sth"),
    (re.compile(r"(?<=[a-z]) ?(?:\.\.\.| [~〜]| _+) ?(?=[a-z])"), " sth "),
    (re.compile(rf"\b((?:{_SOMEBODY}|{_SOMETHING})(?:'s)?)(?: ?/ ?s[bto]\w*(?:'s)?)+"), r"\1"),
    (re.compile(" & "), " and "),
]
_PARTICLE = "about|against|at|away|by|down|for|from|in|into|of|off|on|out|over|to|up|upon|with"
_PARTICLE_CHOICE = re.compile(rf"(?<=\w )(?:{_PARTICLE})(?: ?/ ?(?:{_PARTICLE})\b)+")


def english_words(text: str) -> list[str] | None:
    """The word and its alternatives. Empty for a sentence, and None if there is no word."""
    text = _headword(text)
    ends_a_sentence = text.endswith((".", "!", "?")) and not text.endswith("...")
    alternatives = [part for each in _with_each_particle(text) for part in re.split("[;/|,]", each)]
    phrases = [_WORD.findall(alternative) for alternative in alternatives]
    longest = max(sum(not _PLACEHOLDER.fullmatch(word) for word in words) for words in phrases)
    if longest > _MAX_WORDS or (ends_a_sentence and max(map(len, phrases)) > 2):
        return []
    entries = (_ARTICLE.sub("", " ".join(words)) for words in phrases)
    return [entry for entry in entries if re.search("[a-z]", entry)] or None


def can_match(entry: str) -> bool:
    """Whether an English text could hold the entry, as it could not a URL or a word plus gloss."""
    if re.search(r"&|\w\.\w\w|\w\w\.\w|^s(?:b|th)$", entry):
        return False
    return " " not in entry or occurs_in_english(entry)


def _headword(text: str) -> str:
    """The text in lower case, without what a word list or a dictionary puts around a headword."""
    text = " ".join(_A_AND_B.sub(r"sth \1 sth", text).lower().split())
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    runs = _OTHER_SCRIPT.split(_PRONUNCIATION.sub("", text))
    for run in runs:
        headword = _LEADING_LABELS.sub("", run.strip('" ,;'))
        label = PART_OF_SPEECH.match(headword)  # The headword itself may be "phrasal verb".
        if annotation := _ANNOTATION.search(headword, label.end() if label else 0):
            headword = headword[: annotation.start()]
        if re.search("[a-z]", headword):
            return _HOMOGRAPH_NUMBER.sub(r"\1", _NUMBER_LABEL.sub(r"\1", headword)).strip('" ')
    return ""


def _with_each_particle(text: str) -> list[str]:
    """Spells out a choice of particles: "turn on/off" is "turn on" and "turn off"."""
    if not (choice := _PARTICLE_CHOICE.search(text)):
        return [text]
    before, after = text[: choice.start()], text[choice.end() :]
    return [f"{before}{particle} {after}" for particle in choice[0].split("/")]
