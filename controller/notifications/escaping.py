"""Keeps a tenant's text from becoming markup, a mention or a link in a message.

Apprise escapes what it knows, but a webhook may pass text on to any chat, and each has its own syntax. So whatever
could be active anywhere is swapped for a character that looks like it.
"""

import re

from controller.basics.text import one_line

_FULL_WIDTH = 0xFEE0  # From an ASCII character to its wide twin.
_ACTIVE = re.compile(
    r"""
      [@<>*~`\\\[\]]
    | (?<![^\W_])_ | _(?![^\W_])    # Inside a word it is plain.
    | \|(?=\|)                      # A spoiler.
    | \#(?=\S)                      # A channel or an issue.
    | &(?=\#?\w+;)                  # An entity.
    | :(?=//|[\w+-]+:(?!\d))        # A link or an emoji, but not a time.
    | (?<=\bmailto):
    | (?<=\bwww)\.
    """,
    re.VERBOSE | re.IGNORECASE,
)


def escape_markup(text: str) -> str:
    """On one line, since the start of a line has meanings of its own."""
    visible = "".join(each for each in one_line(text) if each.isprintable())
    return _ACTIVE.sub(lambda found: chr(ord(found[0]) + _FULL_WIDTH), visible)
