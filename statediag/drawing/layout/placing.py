"""From an order to positions and curves.

Here a point's real part runs across the rows and its imaginary part along the flow. That is the
picture itself when the flow is downwards, and its mirror image in the diagonal when rightwards.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from statediag.drawing import style
from statediag.drawing.cards import cards_of, end_picture, label_size
from statediag.drawing.layout.order import Item, Order
from statediag.drawing.layout.springs import settle, ties
from statediag.drawing.links import Link
from statediag.drawing.shapes import Box, Curve, polyline
from statediag.drawing.view import View

Direction = Literal["down", "right"]

_PAD = 11.0  # between a card and its box, and for an arrowhead
_STUB = 23.0  # a start's dot and arrow
_PORT = 14.0  # between lines that meet a card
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
_START = "start"


class Route(NamedTuple):
    """A line's course from its source to its target, and the room kept for its label."""

    curve: Curve
    label: complex | None


class Layout(NamedTuple):
    """Positions by id, within a rectangle whose top left is the origin."""

    direction: Direction
    size: complex
    nodes: dict[str, Box]  # ends too
    groups: dict[str, Box]
    routes: dict[str, Route]
    starts: dict[str, Curve]


def place(
    view: View,
    links: Sequence[Link],
    order: Order,
    direction: Direction,
    stretches: Sequence[float],
) -> Iterator[Layout]:
    """Lay a view out in the given order, with the gaps between rows at each stretch in turn."""
    placing = _Placing(view, links, order, direction)
    for stretch in stretches:
        placing.bands = placing.bands_at(stretch)
        yield placing.layout()


def _fanned(count: int, marked: Sequence[int], reach: float) -> list[float]:
    """Even offsets within `reach` of the middle, centred on the marked lines if there is room."""
    steps = np.arange(count) - np.mean(marked or range(count))
    gap = min(_PORT, max(reach / max(np.abs(steps).max(), 0.5), _PORT / 2))
    gap = min(gap, 2 * reach / max(count - 1, 1))
    offsets = gap * steps
    return list(offsets + max(-reach - offsets[0], 0) - max(offsets[-1] - reach, 0))


class _Placing:
    def __init__(self, view: View, links: Sequence[Link], order: Order, direction: Direction):
        self.view, self.order, self.direction = view, order, direction
        self.links = {link.edge.id: link for link in links}
        self.labels = {name: self.turned(label_size(link)) for name, link in self.links.items()}
        self.body = {Item("card", n): self.turned(c.size) for n, c in cards_of(view).items()}
        self.body |= {Item("end", end.id): self.turned(end_picture(end).size) for end in view.ends}
        self.bands: list[tuple[float, float, float]] = []
        self.starts = {Item("card", node.id) for node in view.nodes if node.start}
        # An end keeps room before it for its label, and a long line keeps room at a bend.
        roomy = {
            name: [item for item in chain if item.kind in ("bend", "end")]
            or [item for item in chain if item.kind == "pass"]
            for name, chain in order.chains.items()
        }
        self.label_at = {name: items[len(items) // 2] for name, items in roomy.items() if items}
        self.room: dict[Item, complex] = defaultdict(complex, self.body)
        for name, item in self.label_at.items():
            room, label = self.room[item], self.labels[name]
            along = label.imag + (room.imag + _PAD + 3) * (item.kind == "end")
            self.room[item] = complex(max(room.real, label.real), along)

    def turned(self, point: complex) -> complex:
        return point if self.direction == "down" else complex(point.imag, point.real)

    @cached_property
    def ports(self) -> dict[tuple[str, Item], float]:
        """How far from a card's middle each line meets it. A marked line takes the middle."""
        position = {item: at for row in self.order.rows for at, item in enumerate(row)}
        sides: dict[tuple[Item, bool], list[tuple[float, str]]] = defaultdict(list)
        for name, chain in self.order.chains.items():
            sides[chain[0], True].append((position[chain[1]], name))
            sides[chain[-1], False].append((position[chain[-2]], name))
        for card in self.starts:
            late = 2 * position[card] + 1 > len(self.order.rows[self.order.row_of[card]])
            sides[card, False].append((np.inf if late else -np.inf, _START))
        ports: dict[tuple[str, Item], float] = defaultdict(float)
        for (item, _), lines in sides.items():
            names = [name for _, name in sorted(lines)]
            marked = [at for at, n in enumerate(names) if n != _START and self.links[n].marked]
            reach = self.body[item].real / 2 - style.CORNER + 1
            offsets = _fanned(len(names), marked, reach)
            ports |= {(name, item): at for name, at in zip(names, offsets, strict=True)}
        return ports

    @cached_property
    def across(self) -> dict[Item, float]:
        """The middle of each item, across the rows."""
        items = dict.fromkeys(item for row in self.order.rows for item in row)
        index = {item: at for at, item in enumerate(items)}
        springs, struts = (
            ties([(index[a], index[b], length, strength) for a, b, length, strength in wishes])
            for wishes in (self._springs(), self._struts())
        )
        x = settle(len(index), springs, struts)
        edge = min(x[at] - self.room[item].real / 2 for item, at in index.items()) - style.HALO
        return {item: float(x[at] - edge) for item, at in index.items()}

    def _springs(self) -> Iterator[tuple[Item, Item, float, float]]:
        for name, chain in self.order.chains.items():
            for a, b in pairwise(chain):
                strength = _STRENGTH.get((a.kind, b.kind), 6)
                shift = self.ports[name, a] - self.ports[name, b]
                yield a, b, shift, max(strength, 30 * self.links[name].marked)
        for group in self.view.groups:
            yield Item("open", group.id), Item("close", group.id), 0, 10

    def _struts(self) -> Iterator[tuple[Item, Item, float, float]]:
        for row in self.order.rows:
            for a, b in pairwise(row):
                inside = a.kind == "open" or b.kind == "close"
                clear = _PAD - 1 if inside else _CLEAR[a.kind] + _CLEAR[b.kind]
                yield a, b, (self.room[a].real + self.room[b].real) / 2 + clear, 1
        for group in self.view.groups if self.direction == "down" else ():
            width = style.GRADE.width(group.text) + 2 * _PAD
            yield Item("open", group.id), Item("close", group.id), width, 1

    def bands_at(self, stretch: float) -> list[tuple[float, float, float]]:
        """For each row, where lines straighten to enter it, where its items begin, and end."""
        rows, bands, edge = self.order.rows, [], 0.0
        for row, gap in zip(rows, [0, *self._gaps(stretch)], strict=True):
            cards = any(item.kind == "card" for item in row)
            lead = _STUB if self.starts.intersection(row) else _PAD * cards
            begin = edge + gap + lead
            bands.append((edge + gap, begin, begin + max(self.room[item].imag for item in row)))
            edge = bands[-1][2] + self._trail(row)
        return bands

    def _trail(self, row: list[Item]) -> float:
        return _PAD if any(item.kind == "open" for item in row) else style.HALO

    def _gaps(self, stretch: float) -> list[float]:
        """The room between rows: enough for labels, and for lines not to run flat."""
        gaps = [16.0] * (len(self.order.rows) - 1)
        for name, chain in self.order.chains.items():
            label = 0 if name in self.label_at else self.labels[name].imag + 12
            label *= stretch
            label += _PAD * (self.links[name].back is not None)
            for a, b in pairwise(chain):
                swing = abs(self._spot(name, a) - self._spot(name, b))
                row = self.order.row_of[a]
                gaps[row] = max(gaps[row], label * (b == chain[-1]), min(3.6 * swing**0.5, 110))
        tangles = (min(self.order.crossings(row) / 10, 0.8) for row in range(len(gaps)))
        return [gap * (1 + tangle) for gap, tangle in zip(gaps, tangles, strict=True)]

    def _spot(self, name: str, item: Item) -> float:
        return self.across[item] + self.ports[name, item]

    def _box(self, item: Item) -> Box:
        _, begin, end = self.bands[self.order.row_of[item]]
        size = self.body[item]
        middle = (begin + end) / 2
        if item.kind == "end":
            row = self.order.rows[self.order.row_of[item]]
            middle = begin + max(
                self.room[x].imag - self.body[x].imag for x in row if x.kind == "end"
            )
            middle += size.imag / 2
        return Box(complex(self.across[item], middle), size)

    def _route(self, name: str) -> Route:
        chain, first = self.order.chains[name], self._box(self.order.chains[name][0])
        curve = [complex(self._spot(name, chain[0]), (first.corner + first.size).imag)]
        label = None
        for a, b in pairwise(chain):
            row = self.order.row_of[a]
            leave = complex(
                self._spot(name, a), self.bands[row][2] + self._trail(self.order.rows[row])
            )
            enter = complex(self._spot(name, b), self.bands[row + 1][0])
            bow = 0.55j * (enter - leave).imag
            curve += [curve[-1], leave, leave, leave + bow, enter - bow, enter]
            if self.label_at.get(name) == b:
                _, begin, end = self.bands[row + 1]
                along = (begin + end) / 2
                if b.kind == "end":
                    along = self._box(b).corner.imag - _PAD - 3 - self.labels[name].imag / 2
                label = self.turned(complex(enter.real, along))
        curve += polyline((curve[-1], complex(curve[-1].real, self._box(chain[-1]).corner.imag)))[
            1:
        ]
        forward = chain[0].id == self.links[name].edge.source
        return Route(tuple(map(self.turned, curve if forward else curve[::-1])), label)

    def _group(self, name: str, cards: Sequence[Box]) -> Box:
        low = complex(self.across[Item("open", name)], min(c.corner.imag for c in cards) - _PAD)
        last = max((card.corner + card.size).imag for card in cards) + _PAD
        high = complex(self.across[Item("close", name)], last)
        return Box((low + high) / 2, high - low)

    def layout(self) -> Layout:
        nodes = {item.id: self._box(item) for item in self.body}
        groups = {g.id: self._group(g.id, [nodes[n] for n in g.nodes]) for g in self.view.groups}
        starts = {}
        for card in sorted(self.starts):
            tip = complex(self._spot(_START, card), nodes[card.id].corner.imag)
            starts[card.id] = polyline(map(self.turned, (tip - 1j * (_STUB - 3.5), tip)))
        width = max(x + self.room[item].real / 2 for item, x in self.across.items()) + style.HALO
        length = max((box.corner + box.size).imag for box in (*nodes.values(), *groups.values()))
        return Layout(
            self.direction,
            self.turned(complex(width, length + style.HALO)),
            {name: Box(*map(self.turned, box)) for name, box in nodes.items()},
            {name: Box(*map(self.turned, box)) for name, box in groups.items()},
            {name: self._route(name) for name in self.order.chains},
            starts,
        )
