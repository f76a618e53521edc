"""Lays a tenant's function chains out as four columns, in SVG coordinates.

Each function gets a band of rows, one for each of its triggers. A node that several functions share is drawn once, in
the band of the first. So boxes never overlap, and most lines are straight. A box is as high as its wrapped text, which
is in a font of fixed width so that the server can tell where it breaks.
"""

import re
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from nsdash.reading.function_chains import Chain, Node
from nsdash.reading.trigger_states import DisplayState
from nsdash.text.escaping import printable
from nsdash.text.styles import sort_rank

HEADINGS = ("Triggers", "Functions", "Packages", "Environments")
WIDTH, GAP, SPACING, TOP = 208, 28, 8, 24
LINE, PADDING, LETTERS = 15, 6, 24  # The height of a line of text, the room above and below, and a line's length.
ANCHOR = PADDING + LINE  # How far below a box's top its lines meet it.
MAX_TRIGGERS = 4  # For one function. The rest share a box.
LONGEST_TEXT = 320  # Any name fits. Only a path can be longer.


class Line(NamedTuple):
    y: int
    style: str
    text: str


@dataclass(frozen=True)
class Box:
    node: Node
    x: int
    y: int

    @cached_property
    def lines(self) -> list[Line]:
        node = self.node
        name = node.label or node.name or "(none)"
        state = " · ".join(filter(None, (node.display.label, node.note)))
        parts = (("name", name), ("state", state), ("state", node.traffic))
        wrapped = [(style, line) for style, text in parts for line in _wrap(text)]
        return [Line(PADDING + LINE * number - 4, *each) for number, each in enumerate(wrapped, start=1)]

    @property
    def height(self) -> int:
        return 2 * PADDING + LINE * len(self.lines)


def _wrap(text: str) -> list[str]:
    """Break after a separator where there is one, and otherwise anywhere."""
    text = printable(text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}…")
    pieces = re.findall(rf"(?s).{{1,{LETTERS}}}$|.{{1,{LETTERS - 1}}}[-/. ]|.{{{LETTERS}}}", text)
    return [piece.rstrip() for piece in pieces]


@dataclass
class Picture:
    boxes: dict[tuple[str, str], Box] = field(default_factory=dict)
    lines: dict[str, str] = field(default_factory=dict)  # Each path, and the state of the node that it leads to.
    width: int = len(HEADINGS) * (WIDTH + GAP) - GAP
    height: int = TOP
    box_width: int = WIDTH

    @property
    def headings(self) -> list[tuple[int, str]]:
        return [(column * (WIDTH + GAP), heading) for column, heading in enumerate(HEADINGS)]

    def place(self, node: Node, column: int, y: int) -> Box:
        return self.boxes.setdefault((node.kind, node.name), Box(node, column * (WIDTH + GAP), y))

    def join(self, left: Box, right: Box) -> None:
        x1, y1, x2, y2 = left.x + WIDTH, left.y + ANCHOR, right.x, right.y + ANCHOR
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
        y = top
        for trigger in triggers:
            box = picture.place(trigger, 0, y)
            picture.join(box, boxes[0])
            y = max(y, box.y + box.height + SPACING)
        picture.height = max(y, *(box.y + box.height + SPACING for box in boxes))
    # A line to something broken is drawn last, and so on top.
    picture.lines = dict(sorted(picture.lines.items(), key=lambda line: -sort_rank(line[1])))
    return picture


def _capped_triggers(chain: Chain) -> list[Node]:
    if len(chain.triggers) <= MAX_TRIGGERS:
        return chain.triggers
    shown, rest = chain.triggers[: MAX_TRIGGERS - 1], chain.triggers[MAX_TRIGGERS - 1 :]
    worst = DisplayState(rest[0].display.state, rest[0].display.label)
    return [*shown, Node("", chain.function.name, worst, label=f"{len(rest):,} more triggers")]
