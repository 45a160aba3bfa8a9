"""Spacing things along a line, so that those joined lie level and none overlap.

Springs have one resting place, so a symmetric order gives a symmetric picture, which Graphviz's
linear programme does not.
"""

from graphlib import TopologicalSorter
from typing import Any, NamedTuple

import numpy as np

from statediag.support.arrays import Floats, Ints

_ANCHOR = 1e-3  # a weak pull on everything towards the middle
_FIRMNESS = (1.0, 30.0, 1e3, 1e5, 1e5, 1e5, 1e5, 1e5, 1e5)  # of the struts, round by round
_LEVEL, _REACH = 0.1, 40.0
_MOST_TRIES = 12
_MOST_DENSE = 500


class Ties(NamedTuple):
    """Wishes that `x[second] - x[first]` be `length`, as parallel arrays."""

    first: Ints
    second: Ints
    length: Floats
    strength: Floats

    def slack(self, x: Floats) -> Floats:
        """How far past its length each is."""
        return x[self.second] - x[self.first] - self.length


def ties(rows: list[tuple[int, int, float, float]]) -> Ties:
    """Ties from (first, second, length, strength) tuples."""
    first, second, length, strength = np.array(rows, np.float64).reshape(-1, 4).T
    return Ties(first.astype(np.int64), second.astype(np.int64), length, strength)


def settle(count: int, springs: Ties, struts: Ties) -> Floats:
    """Positions where the springs rest, given that no strut is shorter than its length."""
    x, pull = np.zeros(count), springs
    for round_number, firmness in enumerate(_FIRMNESS):
        for _ in range(_MOST_TRIES):
            pressed = struts.slack(x) < 0
            pushes = struts._replace(strength=np.where(pressed, firmness, 0.0))
            both: list[Any] = [np.concatenate(pair) for pair in zip(pull, pushes, strict=True)]
            x = _rest(count, Ties(*both))
            if (pressed == (struts.slack(x) < 0)).all():
                break
        if round_number >= 2:  # tightening the nearly level springs makes them exactly level
            stretch = np.maximum(np.abs(springs.slack(x)), _LEVEL)
            pull = springs._replace(strength=springs.strength * (0.3 + _REACH / stretch))
    return _without_overlap(x, struts)


def _rest(count: int, every: Ties) -> Floats:
    first, second, length, strength = every
    everyone = np.arange(count)
    rows = np.concatenate([first, second, first, second, everyone])
    columns = np.concatenate([first, second, second, first, everyone])
    entries = np.concatenate([strength, strength, -strength, -strength, np.full(count, _ANCHOR)])
    force = np.bincount(second, strength * length, count) - np.bincount(
        first, strength * length, count
    )
    if count <= _MOST_DENSE:
        matrix = np.bincount(rows * count + columns, entries, count * count).reshape(count, count)
        return np.asarray(np.linalg.solve(matrix, force), np.float64)
    from scipy.sparse import csc_array
    from scipy.sparse.linalg import spsolve

    return np.asarray(spsolve(csc_array((entries, (rows, columns))), force), np.float64)


def _without_overlap(x: Floats, struts: Ties) -> Floats:
    """Firm struts still give a little, so each thing is moved clear of those before it."""
    before: dict[int, dict[int, float]] = {}
    for first, second, length, _ in zip(*(part.tolist() for part in struts), strict=True):
        gaps = before.setdefault(second, {})
        gaps[first] = max(length, gaps.get(first, 0))
    for index in TopologicalSorter(before).static_order():
        for other, length in before.get(index, {}).items():
            x[index] = max(x[index], x[other] + length)
    placed: Floats = np.round(x - x.min(), 2)
    return placed
