"""How a state looks, on a page or in a terminal. Each tone has a shape, so colour is never the only signal."""

GLYPHS = {"good": "✓", "warn": "!", "bad": "✕", "busy": "…", "off": "\u2013", "unsure": "?"}
_TONES = {
    word: tone
    for tone, words in {
        "good": "active ok ready yes serving succeeded none referenced create up",
        "warn": "warning leaving terminating held paused orphan update replace",
        "bad": "failed error no broken missing delete down",
        "busy": "pending removing starting running new restarting",
        "off": "removed idle keep finished",
    }.items()
    for word in words.split()
}


def tone_of(word: str) -> str:
    return _TONES.get(word, "unsure")
