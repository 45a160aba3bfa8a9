"""Placing each edge's label on its own line, clear of everything else."""

import cmath
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from statediag.drawing.cards import Lines, label_lines
from statediag.drawing.curves import Points, spaced
from statediag.drawing.dot import Link
from statediag.drawing.shapes import Box, size_of

_GAP = 3.0
_PADDING = 4 + 0.5j
_POINTERS = "→↘↓↙←↖↑↗"


class Label(NamedTuple):
    """The lines of text for each of a link's edges, and the room that they take together."""

    lines: list[Lines]
    box: Box
    clash: float  # how badly it covers other things


def _lines(link: Link, onward: complex) -> list[Lines]:
    if not link.two_labels:
        return [label_lines(link.edge)]
    eighth = round(cmath.phase(onward) / (cmath.pi / 4))
    both = []
    for edge, turn in zip(link.edges, (eighth, eighth + 4), strict=True):
        (text, font), *rest = label_lines(edge)
        both.append([(f"{_POINTERS[turn % 8]} {text}", font), *rest])
    return both


def label_size(link: Link) -> complex:
    """The room that a link's label takes."""
    return size_of([line for lines in _lines(link, 1) for line in lines]) + _PADDING


def _overlap(centres: Points, size: complex, others: Points, sizes: Points | complex) -> np.ndarray:
    """(centres, others) how deep a box at each centre goes into each other box."""
    apart, reach = centres[:, None] - others, (size + sizes) / 2
    depth = np.minimum(reach.real - np.abs(apart.real), reach.imag - np.abs(apart.imag))
    return np.asarray(np.maximum(depth, 0))


def place_labels(links: Sequence[Link], layout) -> list[Label]:
    """A label for each link. Short lines have the fewest places to offer, so they choose first."""
    routes = [layout.routes[link.edge.id] for link in links]
    courses = [spaced(route.curve, _GAP) for route in routes]
    tips = [tip for route in routes for tip in (route.head, route.tail) if tip is not None]
    taken = [*layout.nodes.values(), *(Box(tip, 9 + 9j) for tip in tips)]
    borders = [side for box in layout.groups.values() for side in _sides(box)]
    points = np.concatenate([*courses, np.empty(0, complex)])
    owner = np.repeat(np.arange(len(links)), [len(course) for course in courses])
    labels = {}
    for index in sorted(range(len(links)), key=lambda index: len(courses[index])):
        course, size = courses[index], label_size(links[index])
        steps = np.unique(np.linspace(0, len(course) - 1, 41).round().astype(int))
        spots = course[steps]
        clash = 3 * _overlap(spots, size + 2 + 2j, *np.array(taken).T).sum(1)
        if borders:
            clash += 0.5 * (_overlap(spots, size, *np.array(borders).T) > 0).sum(1)
        clash += (_overlap(spots, size, points[owner != index], 3 + 3j) > 0).sum(1)
        best = int(np.argmin(clash + 0.4 * np.abs(steps / (len(course) - 1) - 0.5)))
        step = steps[best]
        onward = course[min(step + 1, len(course) - 1)] - course[max(step - 1, 0)]
        box = Box(complex(spots[best]), size)
        labels[index] = Label(_lines(links[index], onward), box, float(clash[best]))
        taken.append(box)
    return [labels[index] for index in range(len(links))]


def _sides(box: Box) -> list[Box]:
    across, down = box.size.real, 1j * box.size.imag
    return [
        Box(box.centre + sign * step / 2, side + 1 + 1j)
        for sign in (-1, 1)
        for step, side in ((across, down), (down, across))
    ]
