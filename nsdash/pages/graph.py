"""Lays some of a tenant's chains out as four columns, in SVG coordinates.

Each function gets a band of rows, one for each of its triggers. A part that several functions share is drawn
once, in the band of the first. So boxes never overlap, and most lines are straight.
"""

from dataclasses import dataclass, field
from itertools import pairwise

from nsdash.reading.trigger_states import Look
from nsdash.reading.wiring import Chain, Part
from nsdash.tones import rank_of

HEADINGS = ("Triggers", "Functions", "Packages", "Environments")
WIDTH, HEIGHT, GAP, ROW, TOP = 176, 42, 36, 50, 24
MOST_TRIGGERS = 4  # For one function. The rest share a box.


@dataclass(frozen=True)
class Box:
    part: Part
    x: int
    y: int


@dataclass
class Picture:
    boxes: dict[tuple[str, str], Box] = field(default_factory=dict)
    lines: dict[str, str] = field(default_factory=dict)  # Each path, and the state of the part that it leads to.
    width: int = len(HEADINGS) * (WIDTH + GAP) - GAP
    height: int = TOP
    box_width: int = WIDTH
    box_height: int = HEIGHT

    @property
    def headings(self) -> list[tuple[int, str]]:
        return [(column * (WIDTH + GAP), heading) for column, heading in enumerate(HEADINGS)]

    def place(self, part: Part, column: int, y: int) -> Box:
        return self.boxes.setdefault((part.kind, part.name), Box(part, column * (WIDTH + GAP), y))

    def join(self, left: Box, right: Box) -> None:
        x1, y1, x2, y2 = left.x + WIDTH, left.y + HEIGHT // 2, right.x, right.y + HEIGHT // 2
        middle = (x1 + x2) // 2
        self.lines[f"M{x1} {y1}C{middle} {y1} {middle} {y2} {x2} {y2}"] = right.part.look.state


def draw(chains: list[Chain]) -> Picture:
    picture = Picture()
    for chain in chains:
        top, triggers = picture.height, _at_most_a_few(chain)
        behind = [part for part in (chain.function, chain.package, chain.environment) if part]
        boxes = [picture.place(part, column, top) for column, part in enumerate(behind, start=1)]
        for left, right in pairwise(boxes):
            picture.join(left, right)
        for row, trigger in enumerate(triggers):
            picture.join(picture.place(trigger, 0, top + row * ROW), boxes[0])
        picture.height += max(1, len(triggers)) * ROW
    # A line to something broken is drawn last, and so on top.
    picture.lines = dict(sorted(picture.lines.items(), key=lambda line: -rank_of(line[1])))
    return picture


def _at_most_a_few(chain: Chain) -> list[Part]:
    if len(chain.triggers) <= MOST_TRIGGERS:
        return chain.triggers
    shown, rest = chain.triggers[: MOST_TRIGGERS - 1], chain.triggers[MOST_TRIGGERS - 1 :]
    return [*shown, Part("", chain.function.name, Look(rest[0].look.state, f"{len(rest):,} more triggers"))]
