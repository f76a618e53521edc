"""Lays a tenant's function chains out as four columns, in SVG coordinates.

Each function gets a band of rows, one for each of its triggers. A node that several functions share is drawn once, in
the band of the first. So boxes never overlap, and most lines are straight.
"""

from dataclasses import dataclass, field
from itertools import pairwise

from nsdash.reading.function_chains import Chain, Node
from nsdash.reading.trigger_states import DisplayState
from nsdash.text.styles import sort_rank

HEADINGS = ("Triggers", "Functions", "Packages", "Environments")
WIDTH, HEIGHT, GAP, ROW, TOP = 176, 42, 36, 50, 24
MAX_TRIGGERS = 4  # For one function. The rest share a box.


@dataclass(frozen=True)
class Box:
    node: Node
    x: int
    y: int


@dataclass
class Picture:
    boxes: dict[tuple[str, str], Box] = field(default_factory=dict)
    lines: dict[str, str] = field(default_factory=dict)  # Each path, and the state of the node that it leads to.
    width: int = len(HEADINGS) * (WIDTH + GAP) - GAP
    height: int = TOP
    box_width: int = WIDTH
    box_height: int = HEIGHT

    @property
    def headings(self) -> list[tuple[int, str]]:
        return [(column * (WIDTH + GAP), heading) for column, heading in enumerate(HEADINGS)]

    def place(self, node: Node, column: int, y: int) -> Box:
        return self.boxes.setdefault((node.kind, node.name), Box(node, column * (WIDTH + GAP), y))

    def join(self, left: Box, right: Box) -> None:
        x1, y1, x2, y2 = left.x + WIDTH, left.y + HEIGHT // 2, right.x, right.y + HEIGHT // 2
        middle = (x1 + x2) // 2
        self.lines[f"M{x1} {y1}C{middle} {y1} {middle} {y2} {x2} {y2}"] = right.node.display.state


def draw(chains: list[Chain]) -> Picture:
    picture = Picture()
    for chain in chains:
        top, triggers = picture.height, _capped_triggers(chain)
        behind = [node for node in (chain.function, chain.package, chain.environment) if node]
        boxes = [picture.place(node, column, top) for column, node in enumerate(behind, start=1)]
        for left, right in pairwise(boxes):
            picture.join(left, right)
        for row, trigger in enumerate(triggers):
            picture.join(picture.place(trigger, 0, top + row * ROW), boxes[0])
        picture.height += max(1, len(triggers)) * ROW
    # A line to something broken is drawn last, and so on top.
    picture.lines = dict(sorted(picture.lines.items(), key=lambda line: -sort_rank(line[1])))
    return picture


def _capped_triggers(chain: Chain) -> list[Node]:
    if len(chain.triggers) <= MAX_TRIGGERS:
        return chain.triggers
    shown, rest = chain.triggers[: MAX_TRIGGERS - 1], chain.triggers[MAX_TRIGGERS - 1 :]
    return [*shown, Node("", chain.function.name, DisplayState(rest[0].display.state, f"{len(rest):,} more triggers"))]
