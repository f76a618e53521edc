"""The mask, and the test for random-looking text, that the modules which mask credentials share."""

import re

MASK = "***"
# A known secret is masked by its value only if it is this long. A shorter value would also match ordinary words.
SHORTEST_SECRET = 6

_LONG_RUN = re.compile(r"[A-Za-z0-9]{12,}+")
_PIECE = re.compile(r"[A-Z]?[a-z]++|[A-Z]++|[0-9]++")
_HEX = re.compile(r"[0-9a-f]{16,}+|[0-9A-F]{16,}+")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
# Split at changes of case and at digits, `getUserProfile2` has longer pieces than this on average; `x7Kq2mZp` shorter.
_MIN_MEAN_WORD_LENGTH = 3.5


def looks_random(text: str) -> bool:
    """True if part of the text looks generated, like a UUID or a token, and not like words."""
    if _UUID.search(text):
        return True
    return any(
        _HEX.fullmatch(run) or len(run) / len(_PIECE.findall(run)) < _MIN_MEAN_WORD_LENGTH
        for run in _LONG_RUN.findall(text)
    )
