"""The bare DOT from which Graphviz finds rows, and an order within them that has few crossings.

It holds no text, so the result does not depend on the fonts of a machine.
"""

import random
from collections import defaultdict
from collections.abc import Sequence

from statediag.drawing.paint.links import Link
from statediag.drawing.view import View

_LARGE = 150  # links, past which Graphviz is told to take less care


def skeleton(view: View, links: Sequence[Link], attempt: int) -> str:
    """The DOT of one attempt. Graphviz's result depends on the order of lines, so those vary."""
    chance = random.Random(attempt)
    nodes = [node.id for node in view.nodes]
    inner = [link for link in links if link.edge.target in nodes]
    unit = _units(view, inner)
    starts = [node.id for node in view.nodes if node.start]
    depth = _depths(unit, inner, [chance.choice(nodes)] if attempt % 4 > 1 else nodes[:1])
    level = _depths(unit, inner, starts)
    statements = []
    for link in inner:
        ends = [link.edge.source, link.edge.target]
        if link.back or attempt % 8 == 7:  # the latter shortens a tangle of loops
            ends.sort(key=lambda node: (depth[unit[node]], unit[node]))
        # Heavier lines near the starts pull cards into earlier rows: in ties only, or always.
        early = max(6 - level[unit[ends[0]]], 0)
        weight = (4**early if attempt % 2 else 30 + early) * (1 + 3 * link.marked)
        statements.append(f"{ends[0]} -> {ends[1]} [id={link.edge.id} weight={weight}]")
    boxes = [
        f"subgraph cluster_{group.id} {{ {{ "
        + "rank=same " * (unit[group.nodes[-1]] == group.id)
        + f"{' '.join(group.nodes)} }} }}"
        for group in view.groups
    ]
    # Listing the starts first makes Graphviz break each loop on its way back to them.
    if attempt:
        for part in (starts, nodes, boxes, statements):
            chance.shuffle(part)
    haste = "nslimit=2 nslimit1=2 mclimit=0.3" * (len(inner) > _LARGE)
    head = f'newrank=true {haste} node [shape=box label="" width=0.5 height=0.2] edge [dir=none]'
    return "\n".join(["digraph {", head, *starts, *nodes, *boxes, *statements, "}"])


def _units(view: View, links: Sequence[Link]) -> dict[str, str]:
    """For each node its own id, or its group's if no line joins members and so one row will do."""
    unit = {node.id: node.id for node in view.nodes}
    for group in view.groups:
        inside = set(group.nodes)
        if not any({link.edge.source, link.edge.target} <= inside for link in links):
            unit |= dict.fromkeys(inside, group.id)
    return unit


def _depths(unit: dict[str, str], links: Sequence[Link], roots: Sequence[str]) -> dict[str, int]:
    """The units' distances from the nearest of `roots`, along lines in either direction."""
    neighbours = defaultdict(list)
    for link in links:
        this, that = unit[link.edge.source], unit[link.edge.target]
        neighbours[this].append(that)
        neighbours[that].append(this)
    depth: dict[str, int] = {}
    for firsts in ([unit[root] for root in roots], *([other] for other in unit.values())):
        queue = [(first, 0) for first in firsts]
        for here, distance in queue:
            if here not in depth:
                depth[here] = distance
                queue += [(other, distance + 1) for other in neighbours[here]]
    return depth
