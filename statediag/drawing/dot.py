"""A view as DOT: the input of the layout, and a drawing in its own right for any Graphviz."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from statediag.drawing import style
from statediag.drawing.cards import Card, cards_of, end_picture, label_lines
from statediag.drawing.fonts import FAMILY, wrapped
from statediag.drawing.view import Edge, End, Group, View

Direction = Literal["down", "right"]

START = "start_"  # before a node's id, names the dot that its start arrow leaves from
_INCH = 72


class Arrangement(NamedTuple):
    """One way to ask for a layout."""

    direction: Direction = "down"
    shuffle: int = 0  # which order the nodes are listed in
    quick: bool = False  # straight unlabelled edges and little effort


class Link(NamedTuple):
    """One line: an edge, and the edge of its kind that goes the other way, if any."""

    edge: Edge
    back: Edge | None
    flipped: bool  # whether it runs against the flow from the starts

    @property
    def edges(self) -> tuple[Edge, ...]:
        """The one or two edges."""
        return (self.edge, self.back) if self.back else (self.edge,)

    @property
    def two_labels(self) -> bool:
        """Whether the two ways need a label each."""
        return self.back is not None and self.back.phrases != self.edge.phrases


def links_of(view: View) -> list[Link]:
    """The lines between nodes, each pointing away from the starts where it can."""
    edges = {(e.source, e.target, e.kind): e for e in view.edges if e.source != e.target}
    depth = _depths(view)
    links = []
    for (source, target, kind), edge in edges.items():
        back = edges.get((target, source, kind))
        if back is None:
            links.append(Link(edge, None, False))
        elif depth[source] < depth[target]:
            links.append(Link(edge, back, False))
    return links


def _depths(view: View) -> dict[str, int]:
    """The nodes' places in the view, which lists them breadth first."""
    return {node.id: place for place, node in enumerate(view.nodes)}


def to_dot(view: View, arrangement: Arrangement, *, captioned: bool = False) -> str:
    """The DOT text. Equal input gives equal text."""
    graph = {
        "rankdir": "TB" if arrangement.direction == "down" else "LR",
        "newrank": "true",
        "nodesep": 0.25 if arrangement.direction == "down" else 0.17,
        "ranksep": 0.22,
        "fontname": FAMILY,
        "fontsize": style.NOTE.size,
        "labeljust": "l",
    }
    if arrangement.quick:
        graph |= {"splines": "line", "nslimit": 1, "nslimit1": 1, "mclimit": 0.1, "ranksep": 0.7}
    if captioned:
        caption = filter(None, (view.title, " ".join(view.notes), *view.remarks))
        graph["label"] = "\n".join(x for text in caption for x in wrapped(text, style.NOTE, 500))
    lines = [
        f"graph {_attributes(**graph)}",
        f"node {_attributes(fontname=FAMILY, fontsize=9, fixedsize='true', shape='box')}",
        f"edge {_attributes(fontname=FAMILY, fontsize=style.TASK_ACTION.size, arrowsize=0.7)}",
        *_statements(view, arrangement),
    ]
    return "digraph {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _statements(view: View, arrangement: Arrangement) -> Iterator[str]:
    for node in view.nodes:
        if node.start:
            yield f"{START}{node.id} {_attributes(shape='point', width=0.09)}"
    for name, card in cards_of(view).items():
        yield f"{name} {_card(card)}"
    for end in view.ends:
        yield f"{end.id} {_end(end)}"
    for group in view.groups:
        yield f"subgraph cluster_{group.id} {{ graph {_group(group)} {' '.join(group.nodes)} }}"
    for node in view.nodes:
        if node.start:
            name = START + node.id
            yield f"{name} -> {node.id} {_attributes(id=name, weight=20)}"
    for link in links_of(view):
        yield f"{link.edge.source} -> {link.edge.target} {_link(link, arrangement)}"


def _card(card: Card) -> str:
    seen, held = ("\n".join(text for text, _ in lines) for lines in (card.seen, card.held))
    below = [line for _, lines in card.loops for line in lines] + card.foot
    percept = f"{seen} | {held}" if held else seen
    if len(card.seen) + len(card.held) > 2:
        percept = percept.replace(" | ", " |\n")
    return _attributes(
        label="\n".join([*(text for text, _ in card.head), percept, *(t for t, _ in below)]),
        style="rounded,filled",
        fillcolor=style.SHADOW if card.node.marked else style.PAPER,
        penwidth=style.THICK if card.node.marked else style.THIN,
        **_size(card.size),
    )


def _end(end: End) -> str:
    colour = {"rewarded": style.REWARDED, "punished": style.PUNISHED}.get(end.kind, style.LINE)
    solid = end.kind == "rewarded"
    return _attributes(
        label=end.text,
        shape="ellipse" if end.kind in ("rewarded", "neutral") else "box",
        style="filled" if solid else "solid",
        color=colour,
        fontcolor=style.PAPER if solid else colour,
        **_size(end_picture(end).size),
    )


def _group(group: Group) -> str:
    return _attributes(
        label=group.text,
        labeljust="l",
        fontsize=style.SMALL.size,
        fontcolor=style.GRADE_LINE[group.grade],
        color=style.GRADE_LINE[group.grade],
        style="dashed,rounded",
        margin=9,
    )


def _link(link: Link, arrangement: Arrangement) -> str:
    edge, marked = link.edge, any(edge.marked for edge in link.edges)
    colour = style.LINE if edge.kind == "task" else style.MEMORY
    look: dict[str, object] = {"id": edge.id, "color": colour}
    if not arrangement.quick:
        lines = [text for text, _ in label_lines(edge)]
        if link.back and link.two_labels:
            lines += [f"back: {text}" for text, _ in label_lines(link.back)]
        look |= {"label": "\n".join(lines), "fontcolor": colour}
    if edge.kind != "task":
        look |= {"arrowhead": "empty", "arrowtail": "empty"}
    if edge.kind == "memory":
        look["style"] = "dashed"
    if link.back:
        look["dir"] = "both"
    if marked:
        look |= {"penwidth": style.THICK, "weight": 8}
    return _attributes(**look)


def _size(size: complex) -> dict[str, float]:
    return {"width": round(size.real / _INCH, 3), "height": round(size.imag / _INCH, 3)}


def _attributes(**values: object) -> str:
    return (
        "[" + " ".join(f'{name}="{_escaped(str(value))}"' for name, value in values.items()) + "]"
    )


def _escaped(text: str) -> str:
    """Text that Graphviz reads as itself, and never as an escape, an entity or a port."""
    return text.translate(str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"}))
