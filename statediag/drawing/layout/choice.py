"""Trying several orders and both directions, and keeping the tidiest."""

from collections.abc import Sequence

from statediag.drawing.engine import Job, run_graphviz
from statediag.drawing.layout.endings import add_ends
from statediag.drawing.layout.order import Order, read_order, untidiness
from statediag.drawing.layout.placing import Direction, Layout, place
from statediag.drawing.layout.skeleton import skeleton
from statediag.drawing.links import Link, links_of
from statediag.drawing.view import View
from statediag.support.errors import InputError
from statediag.support.results import counted

_MOST_ATTEMPTS = 40
_EFFORT = 120_000  # attempts times links squared: a count, so that no result depends on the clock
_PAGE_SHAPE = 1.45  # width over height


def lay_out(views: Sequence[View], direction: Direction | None, seconds: float) -> list[Layout]:
    """A layout for each view, all in one direction."""
    links = [links_of(view) for view in views]
    orders = [_best_order(*pair, seconds) for pair in zip(views, links, strict=True)]
    directions: list[Direction] = [direction] if direction else ["right", "down"]
    options = [
        [place(*parts, way) for parts in zip(views, links, orders, strict=True)]
        for way in directions
    ]
    return min(options, key=_shrinkage)


def _shrinkage(layouts: Sequence[Layout]) -> float:
    """How much panels side by side must shrink to fit a page, up to a constant."""
    width = sum(layout.size.real for layout in layouts)
    return max(width / _PAGE_SHAPE, *(layout.size.imag for layout in layouts))


def _best_order(view: View, links: Sequence[Link], seconds: float) -> Order:
    attempts = min(max(_EFFORT // (len(links) + 1) ** 2, 2), _MOST_ATTEMPTS)
    jobs = [Job(skeleton(view, links, attempt), "dot", "json0") for attempt in range(attempts)]
    orders = [read_order(output, view, links) for output in run_graphviz(jobs, seconds)]
    found = [order for order in orders if order]
    if not found:
        raise InputError(
            f"Graphviz did not lay out {counted(len(view.nodes), 'card')} within {seconds:g} "
            "seconds. Draw fewer with --max-nodes or --around, or raise --time-limit."
        )
    for order in found:
        add_ends(order, links)
    return min(found, key=lambda order: untidiness(order, view, links))
