"""How a state is shown on a page or in a terminal. Each style has a glyph, so colour is never the only signal."""

GLYPHS = {"good": "✓", "warn": "!", "bad": "✕", "busy": "…", "off": "\u2013", "unsure": "?"}
_STYLES = {
    word: style
    for style, words in {
        "good": "active ok ready yes serving succeeded none referenced create up live",
        "warn": "warning leaving terminating held paused orphan update replace blocked",
        "bad": "failed error no broken missing delete down revoked",
        "busy": "pending removing starting running new restarting waiting",
        "off": "removed idle keep finished expired ignored silenced",
    }.items()
    for word in words.split()
} | {"in order": "good"}
_WORST_FIRST = {"bad": 0, "warn": 1, "busy": 2, "unsure": 3}


def sort_rank(word: str) -> int:
    """A sort key that puts the worst states first. All states that need no attention rank the same."""
    return _WORST_FIRST.get(style_of(word), len(_WORST_FIRST))


def style_of(word: str) -> str:
    return _STYLES.get(word, "unsure")
