"""How edges look: their lines, arrowheads and shadows."""

from statediag.drawing import style
from statediag.drawing.paint.shapes import Box, Curve, Path, heading, pill, polyline
from statediag.drawing.view import ActionKind

_ARROW = 7.0


def arrow(curve: Curve, kind: ActionKind, marked: bool = False) -> list[Path]:
    """A curve that ends in a straight piece, with a head: dashed and hollow for a memory action."""
    colour = style.MEMORY if kind != "task" else style.INK if marked else style.LINE
    pen = style.THICK if marked else style.THIN
    forward = heading(curve[-1] - curve[-4])
    tip = curve[-1] - forward * (pen + 0.4)
    base, wing = tip - forward * _ARROW, forward * 1j * (2.4 + 0.5 * marked)
    head = polyline((tip, base + wing, base - wing, tip))
    return [
        Path("line", (*curve[:-2], base, base), colour, None, pen, dashed=kind == "memory"),
        Path("arrow", head, colour, colour if kind == "task" else style.PAPER, 1 + 0.2 * marked),
    ]


def start_arrow(curve: Curve) -> list[Path]:
    """The dot and arrow that point at a start."""
    disc = Path("dot", pill(Box(curve[0], 7 + 7j)), fill=style.INK)
    return [*arrow(curve, "task", marked=True), disc]


def band(curve: Curve) -> Path:
    """The shadow under a line."""
    return Path("band", curve, style.SHADOW, None, style.BAND)
