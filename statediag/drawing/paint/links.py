"""Edges as they are drawn: the two ways between a pair of nodes share one line."""

from typing import NamedTuple

from statediag.drawing.view import Edge, View


class Link(NamedTuple):
    """One line: an edge, and the edge of its kind that goes the other way, if any."""

    edge: Edge
    back: Edge | None

    @property
    def edges(self) -> tuple[Edge, ...]:
        """The one or two edges."""
        return (self.edge, self.back) if self.back else (self.edge,)

    @property
    def marked(self) -> bool:
        """Whether the overlay goes either way."""
        return any(edge.marked for edge in self.edges)

    @property
    def two_labels(self) -> bool:
        """Whether the two ways need a label each."""
        return self.back is not None and self.back.phrases != self.edge.phrases


def links_of(view: View) -> list[Link]:
    """The lines of a view, which leave out self-loops."""
    edges = {(e.source, e.target, e.kind): e for e in view.edges if e.source != e.target}
    place = {node.id: index for index, node in enumerate(view.nodes)}
    links = []
    for (source, target, kind), edge in edges.items():
        back = edges.get((target, source, kind))
        if back is None or place[source] < place[target]:
            links.append(Link(edge, back))
    return links
