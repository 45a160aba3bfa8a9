"""How edges look: their lines, arrowheads and shadows."""

from statediag.drawing import style
from statediag.drawing.shapes import Box, Curve, Path, heading, pill, polyline
from statediag.drawing.view import ActionKind

_ARROW = 7.0


def arrow(curve: Curve, tip: complex, kind: ActionKind, marked: bool = False) -> list[Path]:
    """A line and its head: solid for a task action, dashed and hollow for a memory action."""
    colour = style.MEMORY if kind != "task" else style.INK if marked else style.LINE
    pen = style.THICK if marked else style.THIN
    forward = heading(tip - curve[-1])
    tip -= forward * (pen - style.THIN)
    base, wing = tip - forward * _ARROW, forward * 1j * (2.4 + 0.5 * marked)
    head = polyline((tip, base + wing, base - wing, tip))
    return [
        Path("line", (*curve[:-1], base), colour, None, pen, dashed=kind == "memory"),
        Path("arrow", head, colour, colour if kind == "task" else style.PAPER, 1 + 0.2 * marked),
    ]


def start_arrow(dot: complex, curve: Curve, tip: complex) -> list[Path]:
    """The dot and arrow that point at a start."""
    disc = Path("dot", pill(Box(dot, 7 + 7j)), fill=style.INK)
    return [*arrow(curve, tip, "task", marked=True), disc]


def band(curve: Curve, *tips: complex | None) -> Path:
    """The shadow under a line, carried on to the tips of its tail and head arrows."""
    tail, head = tips
    before = polyline((tail, curve[0]))[:-1] if tail is not None else ()
    after = polyline((curve[-1], head))[1:] if head is not None else ()
    return Path("band", (*before, *curve, *after), style.SHADOW, None, style.BAND)
