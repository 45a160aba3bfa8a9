"""Measuring and cutting Bézier curves."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from statediag.drawing.paint.shapes import Curve

Points = NDArray[np.complex128]

_STEPS = np.linspace(0, 1, 12, endpoint=False)[:, None]
_BLEND = np.array([1, 3, 3, 1]) * _STEPS ** np.arange(4) * (1 - _STEPS) ** np.arange(3, -1, -1)


def _traced(curve: Curve) -> tuple[Points, NDArray[np.float64]]:
    """Points along a curve, and how far along each is."""
    pieces = np.array([curve[first : first + 4] for first in range(0, len(curve) - 1, 3)])
    points = np.append(pieces @ _BLEND.T, curve[-1])
    return points, np.append(0, np.cumsum(np.abs(np.diff(points))))


def spaced(curve: Curve, gap: float) -> Points:
    """An odd number of evenly spaced points along a curve, at most `gap` apart."""
    points, along = _traced(curve)
    marks = np.linspace(0, along[-1], 2 * int(along[-1] / gap / 2) + 3)
    return np.asarray(np.interp(marks, along, points), np.complex128)


def halves(curve: Curve) -> tuple[Curve, Curve]:
    """A curve cut at the middle of its length."""
    _, along = _traced(curve)
    piece, step = divmod(int(np.searchsorted(along[:-2], along[-1] / 2)), len(_STEPS))
    share, first = step / len(_STEPS), 3 * piece
    level, before, after = list(curve[first : first + 4]), [], []
    while level:  # de Casteljau's construction
        before.append(level[0])
        after.append(level[-1])
        level = [a + share * (b - a) for a, b in pairwise(level)]
    return (*curve[:first], *before), (*after[::-1], *curve[first + 4 :])
