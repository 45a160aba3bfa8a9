"""Ways to good policies that prove nothing. Each is a generator of small steps."""

from collections.abc import Iterator

import numpy as np

from statediag.analysis.search.incumbent import Incumbent
from statediag.analysis.search.relaxation import Relaxation
from statediag.analysis.search.tree import Tree, percept_to_settle
from statediag.graph.graph import StateGraph
from statediag.support.arrays import Bools, Ints, ranges

_NEIGHBOURS = 2000  # tried before a policy counts as a local best
_RESTART = 0.25


def plunges(tree: Tree, relaxation: Relaxation, incumbent: Incumbent) -> Iterator[None]:
    """Fix choice after choice without looking back, from the root and then from open nodes.

    Every other plunge writes to memory only where the percept tells the state, since a write
    there cannot mislead.
    """
    risky = _aliased_writes(relaxation.graph)
    node = None
    while True:
        for cautious in (True, False) if risky.any() else (False,):
            fixed, banned = tree.domain(node)
            banned |= risky & cautious
            while (bound := relaxation.bound(fixed, banned)) is not None:
                percept, choice = percept_to_settle(relaxation, incumbent, bound)
                if percept < 0:
                    break
                fixed[percept] = choice
                yield
            yield
        node = tree.most_promising


def _aliased_writes(graph: StateGraph) -> Bools:
    """The entries that are memory actions alone, at aliased percepts that offer a task action."""
    first = graph.arrays.first_row[graph.example_state]
    moves = graph.arrays.row_moves
    avoidable = np.repeat((graph.group_size > 1) & moves[first], graph.choices)
    writes: Bools = avoidable & ~moves[ranges(first, graph.choices)]
    return writes


def local_search(incumbent: Incumbent, banned: Bools) -> Iterator[None]:
    """Climb by single changes; at each top, change a few choices at random and climb again."""
    graph, random = incumbent.graph, np.random.default_rng(0)
    top, height = None, -np.inf
    while True:
        if top is None or random.random() < _RESTART:
            top, height = incumbent.choice, -np.inf
        choice = random.integers(graph.choices).astype(np.int32)
        if top is not None:
            met = np.unique(incumbent.offer(top)[1])
            shaken = random.choice(met, min(len(met), 1 + random.geometric(0.3)), replace=False)
            drawn, choice = choice, np.where(top >= 0, top, choice)
            choice[shaken] = drawn[shaken]
        value, met = incumbent.offer(choice)
        improved = True
        while improved:
            improved = False
            for percept, other in _neighbours(graph, met, banned, random):
                if other == choice[percept]:
                    continue
                yield
                kept, choice[percept] = choice[percept], other
                tried, reached = incumbent.offer(choice)
                if tried > value + incumbent.tie(value):
                    value, met, improved = tried, reached, True
                else:
                    choice[percept] = kept
        if value >= height:
            top, height = choice, value
        yield


def _neighbours(
    graph: StateGraph, met: Ints, banned: Bools, random: np.random.Generator
) -> Iterator[tuple[int, int]]:
    """Some (percept, choice) pairs among the percepts met, in random order."""
    first_entry, percepts = graph.arrays.first_entry, np.unique(met)
    entries = ranges(first_entry[percepts], graph.choices[percepts])
    entries = random.permutation(entries[~banned[entries]])[:_NEIGHBOURS]
    owner = np.searchsorted(first_entry, entries, "right") - 1
    return zip(owner.tolist(), (entries - first_entry[owner]).tolist(), strict=True)
