"""Which edges to do without when there are too many to follow."""

from typing import NamedTuple

import numpy as np

from statediag.drawing.subject import combined
from statediag.support.arrays import Bools, Floats, Ints

_HUB = 6  # edges of one kind from one node


class Bundles(NamedTuple):
    """The edges between different nodes, as parallel arrays."""

    source: Ints
    target: Ints
    kind: Ints
    traffic: Floats  # under the overlay
    chance: Floats  # summed over actions, and averaged over the source's states
    nodes: int

    @property
    def line(self) -> Ints:
        """For each edge, a number that it shares with the edge going the other way."""
        ends = np.sort([self.source, self.target], axis=0)
        return combined(*ends, self.kind)


def hubs(bundles: Bundles) -> Bools:
    """The edges of the few nodes that lead nearly everywhere, as a reset does.

    Without them every target must still have a way in, so that a plain fan stays drawn.
    """
    fan = combined(bundles.source, bundles.kind)
    wide: Bools = np.bincount(fan)[fan] >= max(_HUB, bundles.nodes / 4)
    few = len(np.unique(bundles.source[wide])) <= bundles.nodes / 5
    reached = np.isin(bundles.target[wide], bundles.target[~wide]).all()
    return wide & bool(few and reached)


def strongest(bundles: Bundles, offered: Bools, most_lines: int) -> Bools:
    """All the offered edges if they are few enough, else each node's busiest, then the rest's."""
    if len(np.unique(bundles.line[offered])) <= most_lines:
        return offered
    order = np.lexsort((-bundles.chance, -bundles.traffic, ~offered))[: offered.sum()]
    kept = np.zeros(len(offered), np.bool_)
    for ends in (bundles.source, bundles.target):
        kept[order[np.unique(ends[order], return_index=True)[1]]] = True
    spare = max(int(1.25 * bundles.nodes) - kept.sum(), 0)
    kept[order[~kept[order]][:spare]] = True
    return kept
