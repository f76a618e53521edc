"""What the rules of `credentials.py` share."""

import re

MASK = "***"
SHORTEST_SECRET = 6  # That is searched for by its value. A shorter one would be found in the words around it.

_LONG_RUN = re.compile(r"[A-Za-z0-9]{12,}+")
_PIECE = re.compile(r"[A-Z]?[a-z]++|[A-Z]++|[0-9]++")
_HEX = re.compile(r"[0-9a-f]{16,}+|[0-9A-F]{16,}+")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
SHORTEST_WORDS = 3.5  # The mean length of the pieces of `getUserProfile2` is above this, and of `x7Kq2mZp` below.


def looks_random(text: str) -> bool:
    """True if part of the text seems to be made by a machine, and not of words."""
    if _UUID.search(text):
        return True
    return any(
        _HEX.fullmatch(run) or len(run) / len(_PIECE.findall(run)) < SHORTEST_WORDS for run in _LONG_RUN.findall(text)
    )
