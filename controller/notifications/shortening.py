"""Shortens a message for a service that would cut its end, where the fix and the link are."""

from collections.abc import Callable, Iterator

FIX = "Fix: "


def shortened(body: str, fits: Callable[[str], bool]) -> str:
    """The longest version that fits or, if none does, the shortest."""
    versions = list(_versions(body.split("\n")))
    return next(filter(fits, versions), versions[-1])


def _versions(lines: list[str]) -> Iterator[str]:
    """First the other lines are cut, then they are dropped from the end, and only then the advice of the fix is cut."""
    *text, link = lines
    fix = next((place for place, line in enumerate(text) if line.startswith(FIX)), None)
    yield "\n".join(lines)
    for most in (400, 300, 200, 140, 80):
        cut = [line if place == fix or len(line) <= most else f"{line[:most]}…" for place, line in enumerate(text)]
        yield "\n".join([*cut, link])
    for kept in reversed(range(len(cut))):
        yield "\n".join([*(line for place, line in enumerate(cut) if place < kept or place == fix), link])
    if fix is not None:
        for most in (400, 200, 100, 50):  # Its command is at its end.
            if len(text[fix]) > len(FIX) + most:
                yield f"{FIX}…{text[fix][-most:]}\n{link}"
    yield link
