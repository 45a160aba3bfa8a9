"""Where everything goes, as Graphviz decides it."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from statediag.drawing.dot import Arrangement, Direction, to_dot
from statediag.drawing.engine import Job, run_graphviz
from statediag.drawing.shapes import Box, Curve
from statediag.drawing.view import View
from statediag.support.errors import InputError


class Route(NamedTuple):
    """A line's course. The curve stops where each arrowhead begins."""

    curve: Curve
    head: complex | None  # the tip of the arrowhead
    tail: complex | None
    label: complex | None  # the middle of the room kept for its label


class Layout(NamedTuple):
    """Positions by id, within a rectangle whose top left is the origin."""

    arrangement: Arrangement
    size: complex
    nodes: dict[str, Box]
    groups: dict[str, Box]
    routes: dict[str, Route]


def lay_out(views: Sequence[View], direction: Direction | None, seconds: float) -> list[Layout]:
    arrangement = Arrangement(direction or "down")
    outputs = run_graphviz(
        [Job(to_dot(view, arrangement), "dot", "json0") for view in views], seconds
    )
    return [_read(json.loads(output), arrangement) for output in outputs]


def _read(found: dict[str, Any], arrangement: Arrangement) -> Layout:
    width, height = map(float, found["bb"].split(",")[2:])

    def point(text: str) -> complex:
        x, y = map(float, text.split(",")[-2:])
        return complex(x, height - y)

    nodes, groups, routes = {}, {}, {}
    for item in found["objects"]:
        if "pos" in item:
            size = 72 * complex(float(item["width"]), float(item["height"]))
            nodes[item["name"]] = Box(point(item["pos"]), size)
        elif "bb" in item:
            left, low, right, high = map(float, item["bb"].split(","))
            centre = complex((left + right) / 2, height - (low + high) / 2)
            groups[item["name"].removeprefix("cluster_")] = Box(
                centre, complex(right - left, high - low)
            )
    for item in found.get("edges", ()):
        words = item["pos"].split()
        tips = {word[0]: point(word) for word in words if word[0] in "es"}
        curve = tuple(point(word) for word in words if word[0] not in "es")
        label = point(item["lp"]) if "lp" in item else None
        routes[item["id"]] = Route(curve, tips.get("e"), tips.get("s"), label)
    return Layout(arrangement, complex(width, height), nodes, groups, routes)
