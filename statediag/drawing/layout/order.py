"""Rows of items in order: read from Graphviz's result, and judged."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from statediag.drawing.paint.curves import spaced
from statediag.drawing.paint.links import Link
from statediag.drawing.view import View


class Item(NamedTuple):
    """Something that takes a place in a row.

    A line has a bend in each row of cards that it goes by, and a pass in each row of ends. A box
    opens and closes in every row that it spans.
    """

    kind: Literal["card", "end", "bend", "pass", "open", "close"]
    id: str
    row: int = 0  # tells one line's bends apart


@dataclass(frozen=True)
class Order:
    """The rows, and for each link the item that it passes in each of a run of rows."""

    rows: list[list[Item]]
    chains: dict[str, list[Item]]  # by edge id
    row_of: dict[Item, int]  # for all but the sides of boxes

    def offset(self, item: Item) -> float:
        """How many places an item lies from the middle of its row."""
        row = self.rows[self.row_of[item]]
        return row.index(item) - (len(row) - 1) / 2

    def insert_row(self, index: int, items: list[Item]) -> None:
        """Add a row, moving the later ones on."""
        self.rows.insert(index, items)
        self.row_of.update({item: row + (row >= index) for item, row in self.row_of.items()})
        self.row_of.update({item: index for item in items if item.kind not in ("open", "close")})

    def crossings(self, row: int) -> int:
        """How many pairs of lines cross between a row and the next."""
        above, below = np.array(self.steps(row), np.int64).reshape(-1, 2).T
        return int(((above[:, None] < above) & (below[:, None] > below)).sum())

    def steps(self, row: int) -> list[tuple[int, int]]:
        """The pieces of line from a row to the next, as pairs of positions."""
        place = {
            item: at
            for items in self.rows[row : row + 2]
            for at, item in enumerate(items)
            if item in self.row_of
        }
        return [
            (place[chain[step]], place[chain[step + 1]])
            for chain in self.chains.values()
            if 0 <= (step := row - self.row_of[chain[0]]) < len(chain) - 1
        ]


def read_order(output: bytes, view: View, links: Sequence[Link]) -> Order | None:
    """The order in Graphviz's JSON, or None if it failed to route some line."""
    found = json.loads(output)
    points = {item["name"]: _point(item["pos"]) for item in found["objects"] if "pos" in item}
    levels = sorted({point.imag for point in points.values()}, reverse=True)
    across = {Item("card", name): point.real for name, point in points.items()}
    row_of = {Item("card", name): levels.index(point.imag) for name, point in points.items()}
    routed = {edge["id"]: edge for edge in found.get("edges", ()) if "pos" in edge}
    chains = {}
    for edge in (link.edge for link in links if link.edge.target in points):
        top, bottom = sorted(
            (Item("card", edge.source), Item("card", edge.target)), key=row_of.__getitem__
        )
        if edge.id not in routed or row_of[top] == row_of[bottom]:
            return None
        bends = [Item("bend", edge.id, row) for row in range(row_of[top] + 1, row_of[bottom])]
        if bends:
            course = spaced(tuple(map(_point, routed[edge.id]["pos"].split())), 2)
            across |= {b: course[np.abs(course.imag - levels[b.row]).argmin()].real for b in bends}
            row_of |= {bend: bend.row for bend in bends}
        chains[edge.id] = [top, *bends, bottom]
    return Order(_rows(view, across, row_of), chains, row_of)


def _rows(view: View, across: dict[Item, float], row_of: dict[Item, int]) -> list[list[Item]]:
    """Items by row and position, with the sides of boxes, mirrored to put the first start first."""
    starts = [Item("card", node.id) for node in view.nodes if node.start] or [next(iter(across))]
    sign = -1 if across[starts[0]] > across[starts[-1]] else 1
    across = {item: sign * spot for item, spot in across.items()}
    rows: list[list[Item]] = [[] for _ in range(max(row_of.values()) + 1)]
    for item, row in row_of.items():
        rows[row].append(item)
    for group in view.groups:
        cards = [Item("card", node) for node in group.nodes]
        sides = Item("open", group.id), Item("close", group.id)
        spots = [across[card] for card in cards]
        across |= {sides[0]: min(spots) - 1, sides[1]: max(spots) + 1}
        for row in range(min(row_of[c] for c in cards), max(row_of[c] for c in cards) + 1):
            rows[row] += sides
    return [sorted(row, key=across.__getitem__) for row in rows]


def _point(text: str) -> complex:
    return complex(*map(float, text.split(",")))


def untidiness(order: Order, view: View, links: Sequence[Link]) -> float:
    """What makes an order hard to read: crossings most of all, then long and backward lines."""
    crossings = sum(map(order.crossings, range(len(order.rows) - 1)))
    bends = sum(item.kind == "bend" for item in order.row_of)
    backward = sum(
        order.chains[link.edge.id][0].id != link.edge.source
        and (link.back is None or (link.edge.marked and not link.back.marked))
        for link in links
    )
    late = sum(order.row_of[Item("card", node.id)] for node in view.nodes if node.start)
    lopsided = _lopsidedness(order, view)
    return 4 * crossings + bends + 5 * backward + 0.5 * late + len(order.rows) + 0.75 * lopsided


def _lopsidedness(order: Order, view: View) -> int:
    """How many items look unlike the one opposite them in their row."""
    cards = {node.id: (node.marked, node.start > 0) for node in view.nodes}
    looks = [
        [cards[x.id] if x.kind == "card" else x.kind.replace("close", "open") for x in row]
        for row in order.rows
    ]
    return sum(a != b for row in looks for a, b in zip(row, reversed(row), strict=True))
