"""Painting a view where its layout puts things."""

from collections.abc import Iterator

from statediag.drawing import style
from statediag.drawing.cards import cards_of, end_picture
from statediag.drawing.curves import halves
from statediag.drawing.dot import START, Link, links_of
from statediag.drawing.fonts import Font
from statediag.drawing.labels import Label, place_labels
from statediag.drawing.layout import Layout, Route
from statediag.drawing.lines import arrow, band, start_arrow
from statediag.drawing.shapes import (
    Box,
    Part,
    Path,
    Picture,
    Shape,
    Text,
    lines_at,
    pill,
    rounded,
    size_of,
)
from statediag.drawing.view import Group, View

_HALO = 3.5


def paint_panel(view: View, layout: Layout) -> Picture:
    """From back to front: boxes, shadows, edges, cards and ends."""
    links = links_of(view)
    labels = place_labels(links, layout)
    shapes: list[Shape] = [_group(group, layout.groups[group.id]) for group in view.groups]
    shapes += _shadows(view, layout, links)
    for link, label in zip(links, labels, strict=True):
        shapes += _edges(link, layout.routes[link.edge.id], label, layout)
    for node in view.nodes:
        if node.start:
            route, dot = layout.routes[START + node.id], layout.nodes[START + node.id]
            assert route.head is not None
            shapes.append(Part("start", start_arrow(dot.centre, route.curve, route.head), node.id))
    for name, card in cards_of(view).items():
        role = "node" + " marked" * card.node.marked
        shapes.append(Part(role, card.shapes(), name, layout.nodes[name].centre))
    for end in view.ends:
        centre = layout.nodes[end.id].centre
        shapes.append(Part(f"end {end.kind}", end_picture(end).shapes, end.id, centre))
    return Picture(shapes, layout.size)


def dashed_box(box: Box, grade: str) -> Path:
    """The outline of an aliased group."""
    outline = rounded(box, min(style.CORNER + 3, box.size.imag / 3))
    return Path("box", outline, style.GRADE_LINE[grade], style.GRADE_TINT[grade], dashed=True)


def _group(group: Group, box: Box) -> Part:
    font = Font(style.SMALL.size, style.GRADE_LINE[group.grade], bold=True)
    name = Text("grade", group.text, box.corner + 8 + 10j, font, "start")
    return Part(f"group {group.grade}", [dashed_box(box, group.grade), name], group.id)


def _shadows(view: View, layout: Layout, links: list[Link]) -> Iterator[Part]:
    for node in view.nodes:
        if node.marked:
            outline = rounded(layout.nodes[node.id].grown(_HALO), style.CORNER + _HALO)
            yield Part("shadow", [Path("halo", outline, fill=style.SHADOW)], node.id)
    ends = {end.id: end for end in view.ends}
    for link in links:
        route = layout.routes[link.edge.id]
        for edge in link.edges:
            if edge.marked:
                yield Part("shadow", [band(route.curve, route.tail, route.head)], edge.id)
            if edge.marked and edge.target in ends:
                box = layout.nodes[edge.target].grown(_HALO)
                outline = rounded(box, _HALO) if ends[edge.target].kind == "punished" else pill(box)
                yield Part("shadow", [Path("halo", outline, fill=style.SHADOW)], edge.target)


def _edges(link: Link, route: Route, label: Label, layout: Layout) -> Iterator[Part]:
    """Each way of a link. The last part holds the label, which must lie over both."""
    assert route.head is not None
    courses = [(route.curve, route.head)]
    if link.back and route.tail is not None:
        first, second = halves(route.curve)
        courses = [(second, route.head), (first[::-1], route.tail)]
    marked = any(edge.marked for edge in link.edges)
    lettering: list[Shape] = [
        Path("plate", rounded(label.box, 3), fill=style.SHADOW if marked else style.PAPER),
        *lines_at("label", [line for lines in label.lines for line in lines], label.box.centre),
    ]
    for edge, (curve, tip) in zip(link.edges, courses, strict=True):
        shapes: list[Shape] = [*arrow(curve, tip, edge.kind, edge.marked)]
        if edge is link.edges[-1]:
            shapes += lettering
        yield Part(f"edge {edge.kind}" + " marked" * edge.marked, shapes, edge.id)
