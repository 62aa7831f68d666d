"""Hides what nobody reads as words. Code is not hidden: backticks must not smuggle hard words."""

import re

_UNREAD = re.compile(
    r"""(?=[hw<`&\0\ud800-\udfff])
    (?: (?:https?://|www\.) [!#-'*-;=?-~]+
      | </?(?:[abipu]|br|hr|em|strong|code|pre|div|span|[uo]l|li|h[1-6]|img|ruby|rt)
        (?:\ [a-z-]+="[^"<>]*")* \ ?/?>
      | ```[a-z+]{1,12}(?=\n)
      | &(?:amp|lt|gt|quot|nbsp);
      | [\0\ud800-\udfff]
    )""",
    re.VERBOSE,
)


def blank_markup(text: str) -> str:
    """The text with spaces in place of addresses, tags and broken characters, so offsets hold."""
    return _UNREAD.sub(lambda markup: " " * len(markup[0]), text)
