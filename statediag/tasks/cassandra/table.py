"""A sparse array that is filled by rules with wildcards, where later rules replace earlier ones."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from statediag.support.arrays import Floats, Ints
from statediag.support.limits import refuse_past

ANY = -1  # an index that stands for all

_Pattern = tuple[bool, ...]  # which indices a rule fixes


class Table:
    """Keeps the rules as they are written, so that a wildcard costs nothing until it is needed."""

    def __init__(self, source: str, shape: Sequence[int]) -> None:
        self.source = source
        self.shape = tuple(shape)
        self._strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        self._rules: dict[_Pattern, tuple[array[int], array[int], array[float]]] = defaultdict(
            lambda: (array("q"), array("q"), array("d"))
        )
        self._spelled_out = 0

    def set(self, cell: Sequence[int], value: float, rank: int) -> None:
        """Give a value to the cells that match. Of two rules, that of higher `rank` holds."""
        keys, ranks, values = self._rules[tuple([index != ANY for index in cell])]
        keys.append(self._key(cell))
        ranks.append(rank)
        values.append(value)

    def set_block(self, prefix: Sequence[int], within: Ints, values: Floats, rank: int) -> None:
        """Replace all that begins with `prefix` by `values` at flat places `within`, else 0."""
        free = len(self.shape) - len(prefix)
        self._spelled_out += len(within)
        refuse_past(self.source, self._spelled_out, "task outcomes")
        self.set([*prefix, *[ANY] * free], 0.0, rank)
        keys, ranks, kept = self._rules[(*(index != ANY for index in prefix), *[True] * free)]
        keys.frombytes((within.astype(np.int64) + self._key(prefix)).tobytes())
        ranks.extend([rank + 1] * len(within))
        kept.frombytes(values.tobytes())

    def at(self, cells: Sequence[Ints]) -> Floats:
        """The values of cells, given as one array of indices for each axis."""
        found, best = np.zeros(len(cells[0])), np.full(len(cells[0]), -1)
        for pattern, keys, ranks, values in self._latest():
            wanted = np.zeros(len(found), np.int64)
            for axis in np.flatnonzero(pattern).tolist():
                wanted += cells[axis] * self._strides[axis]
            rule = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
            holds = (keys[rule] == wanted) & (ranks[rule] > best)
            found[holds], best[holds] = values[rule[holds]], ranks[rule[holds]]
        return found

    def nonzero(self) -> tuple[tuple[Ints, ...], Floats]:
        """The cells that are not 0, in order, and their values."""
        candidates, count = [np.zeros(0, np.int64)], 0
        for pattern, keys, _, values in self._latest():
            if not len(spread := keys[values != 0]):
                continue
            free = [axis for axis, fixed in enumerate(pattern) if not fixed]
            count += len(spread) * math.prod(self.shape[axis] for axis in free)
            refuse_past(self.source, count, "task outcomes")
            for axis in free:
                steps = np.arange(self.shape[axis]) * self._strides[axis]
                spread = np.add.outer(spread, steps).ravel()
            candidates.append(spread)
        ordered = np.sort(np.concatenate(candidates))
        cells = np.unravel_index(ordered[np.diff(ordered, prepend=-1) != 0], self.shape)
        values = self.at(cells)
        return tuple(axis[values != 0] for axis in cells), values[values != 0]

    def _key(self, cell: Sequence[int]) -> int:
        return sum([i * stride for i, stride in zip(cell, self._strides, strict=False) if i > 0])

    def _latest(self) -> Iterator[tuple[_Pattern, Ints, Ints, Floats]]:
        """For each pattern, its keys in order, with the rank and value of each one's last rule."""
        for pattern, rules in self._rules.items():
            keys, ranks, values = (np.array(column) for column in rules)
            if len(keys):
                order = np.lexsort((ranks, keys))
                last = order[np.diff(keys[order], append=-1) != 0]
                yield pattern, keys[last], ranks[last], values[last]
