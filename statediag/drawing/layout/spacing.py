"""Positions across the rows.

In a layout's working, a point's real part runs across the rows and its imaginary part along the
flow. That is the picture itself if the flow is downwards, and its transpose if rightwards.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal

import numpy as np

from statediag.drawing import style
from statediag.drawing.layout.order import Item, Order
from statediag.drawing.layout.springs import settle, ties
from statediag.drawing.paint.cards import cards_of, end_picture, label_size
from statediag.drawing.paint.links import Link
from statediag.drawing.view import View

Direction = Literal["down", "right"]
Wish = tuple[Item, Item, float, float]  # two items, a distance and a strength

PAD = 11.0  # between a card and its box, and for an arrowhead
BEFORE_END = PAD + 3  # between an end and its label
START = "start"  # stands for an edge id where a start's arrow meets a card

_PORT = 14.0  # between lines that meet a card
_NUDGE = 3.0  # how far a port may move to make its line straight
_CLEAR = {"card": 8.0, "end": 3.5, "bend": 4.5, "pass": 4.5, "open": 8.0, "close": 8.0}
# Unequal, so that a long line swings across once rather than a little in every gap.
_STRENGTH = {
    ("card", "card"): 1.5,
    ("card", "end"): 0.7,
    ("card", "bend"): 1,
    ("bend", "card"): 1.5,
    ("card", "pass"): 3,
    ("pass", "card"): 1,
}
_STRAIGHT, _TIGHT_BOX = 30, 10


class Spacing:
    """The size of each item of an order, its middle across the rows, and where lines meet it."""

    def __init__(self, view: View, links: Sequence[Link], order: Order, direction: Direction):
        self.view, self.order, self.direction = view, order, direction
        self.links = {link.edge.id: link for link in links}
        self.starts = [Item("card", node.id) for node in view.nodes if node.start]
        self.label = {name: self.turned(label_size(link)) for name, link in self.links.items()}
        self.body = {Item("card", n): self.turned(c.size) for n, c in cards_of(view).items()}
        self.body |= {Item("end", end.id): self.turned(end_picture(end).size) for end in view.ends}
        self.label_at = dict(self._label_holders())
        self.room = self._rooms()
        self._ports = self._fanned_ports()
        self.middle = self._middles()
        self._straighten()

    def turned(self, point: complex) -> complex:
        """From the picture's axes to the layout's, or back."""
        return point if self.direction == "down" else complex(point.imag, point.real)

    def spot(self, name: str, item: Item) -> float:
        """Where a line meets or passes an item."""
        return self.middle[item] + self._ports[name, item]

    def _label_holders(self) -> Iterator[tuple[str, Item]]:
        """A line's label gets room of its own before its end, or at a bend if it has one."""
        for name, chain in self.order.chains.items():
            bends = [item for item in chain if item.kind in ("bend", "end")]
            if holders := bends or [item for item in chain if item.kind == "pass"]:
                yield name, holders[len(holders) // 2]

    def _rooms(self) -> dict[Item, complex]:
        """Each item with its label. A row's ends line up after the longest of their labels."""
        rooms, row_of = defaultdict(complex, self.body), self.order.row_of
        longest: dict[int, float] = defaultdict(float)
        for name, item in self.label_at.items():
            if item.kind == "end":
                longest[row_of[item]] = max(longest[row_of[item]], self.label[name].imag)
        for name, item in self.label_at.items():
            body, along = rooms[item], self.label[name].imag
            if item.kind == "end":
                along = longest[row_of[item]] + BEFORE_END + body.imag
            rooms[item] = complex(max(body.real, self.label[name].real), along)
        return rooms

    def _fanned_ports(self) -> dict[tuple[str, Item], float]:
        """How far from a card's middle each line meets it, in an order that never crosses."""
        position = {item: at for row in self.order.rows for at, item in enumerate(row)}
        sides: dict[tuple[Item, bool], list[tuple[float, str]]] = defaultdict(list)
        for name, chain in self.order.chains.items():
            sides[chain[0], True].append((position[chain[1]], name))
            sides[chain[-1], False].append((position[chain[-2]], name))
        for card in self.starts:
            sides[card, False].append((np.inf if self.order.offset(card) > 0 else -np.inf, START))
        ports: dict[tuple[str, Item], float] = defaultdict(float)
        for (item, _), lines in sides.items():
            names = [name for _, name in sorted(lines)]
            marked = [at for at, n in enumerate(names) if n != START and self.links[n].marked]
            offsets = _fanned(len(names), marked, self._reach(item))
            ports |= {(name, item): at for name, at in zip(names, offsets, strict=True)}
        return ports

    def _reach(self, item: Item) -> float:
        return self.body[item].real / 2 - style.CORNER + 1

    def _middles(self) -> dict[Item, float]:
        items = dict.fromkeys(item for row in self.order.rows for item in row)
        index = {item: at for at, item in enumerate(items)}
        springs, struts = (
            ties([(index[a], index[b], length, strength) for a, b, length, strength in wishes])
            for wishes in (self._springs(), self._struts())
        )
        x = settle(len(index), springs, struts)
        edge = min(x[at] - self.room[item].real / 2 for item, at in index.items()) - style.HALO
        return {item: float(x[at] - edge) for item, at in index.items()}

    def _springs(self) -> Iterator[Wish]:
        for name, chain in self.order.chains.items():
            for a, b in pairwise(chain):
                loose = _STRENGTH.get((a.kind, b.kind), _STRAIGHT)
                shift = self._ports[name, a] - self._ports[name, b]
                yield a, b, shift, _STRAIGHT if self.links[name].marked else loose
        for group in self.view.groups:
            yield Item("open", group.id), Item("close", group.id), 0, _TIGHT_BOX

    def _struts(self) -> Iterator[Wish]:
        for row in self.order.rows:
            for a, b in pairwise(row):
                inside = a.kind == "open" or b.kind == "close"
                clear = PAD - 1 if inside else _CLEAR[a.kind] + _CLEAR[b.kind]
                yield a, b, (self.room[a].real + self.room[b].real) / 2 + clear, 1
        for group in self.view.groups if self.direction == "down" else ():
            width = style.GRADE.width(group.text) + 2 * PAD
            yield Item("open", group.id), Item("close", group.id), width, 1

    def _straighten(self) -> None:
        """A line that is nearly straight looks like a mistake, so its port moves to suit it."""
        for name, chain in self.order.chains.items():
            for card, other in ((chain[0], chain[1]), (chain[-1], chain[-2])):
                wanted = self.spot(name, other) - self.middle[card]
                near = abs(wanted - self._ports[name, card]) <= _NUDGE
                if card.kind == "card" and near and abs(wanted) <= self._reach(card) + 1:
                    self._ports[name, card] = wanted


def _fanned(count: int, marked: Sequence[int], reach: float) -> list[float]:
    """Even offsets within `reach` of the middle, centred on the marked lines if there is room."""
    steps = np.arange(count) - np.mean(marked or range(count))
    gap = min(_PORT, max(reach / max(np.abs(steps).max(), 0.5), _PORT / 2))
    offsets = steps * min(gap, 2 * reach / max(count - 1, 1))
    return list(offsets + max(-reach - offsets[0], 0) - max(offsets[-1] - reach, 0))
