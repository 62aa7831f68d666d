"""Removes URLs, HTML tags and other markup, which should not be scored as words.

The contents of code spans are kept, or a model could avoid the cost of a hard word by putting it in
backticks.
"""

import re

_MARKUP = re.compile(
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
    """Replaces URLs, tags and invalid characters with spaces, so that offsets stay the same."""
    return _MARKUP.sub(lambda markup: " " * len(markup[0]), text)
