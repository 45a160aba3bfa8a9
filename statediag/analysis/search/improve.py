"""Ways to good policies that prove nothing. Each is a generator of small steps."""

from collections.abc import Generator, Iterator

import numpy as np

from statediag.analysis.search.ascent import Ascent
from statediag.analysis.search.budget import Budget
from statediag.analysis.search.incumbent import Incumbent
from statediag.analysis.search.relaxation import Relaxation
from statediag.analysis.search.tree import Tree, percept_to_settle
from statediag.graph.graph import StateGraph
from statediag.support.arrays import Bools, Ints, ranges

_NEIGHBOURS = 2000  # tried before a policy counts as a local best
_RESTART = 0.25
SPREAD, STEPS, LATER, PRECISION = 0.5, 50, 6, 1e-5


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
        value = yield from _climbed(incumbent, choice, banned, random)
        if value >= height:
            top, height = choice, value


def hardenings(incumbent: Incumbent, banned: Bools, budget: Budget) -> Iterator[None]:
    """Climb with a stochastic policy, fix the surer half of its percepts, and climb again.

    Random play finds rewards that no single change to a deterministic policy would.
    """
    graph, random = incumbent.graph, np.random.default_rng(0)
    ascent, starts = Ascent(graph, incumbent.cost, budget), graph.arrays.first_entry[:-1]
    while True:
        probability = ascent.drawn(random, SPREAD)
        free, steps = np.flatnonzero(graph.choices > 1), STEPS
        while len(free):
            for probability in ascent.climb(probability, steps=steps, precision=PRECISION):  # noqa: B007, B020
                yield
            choice = ascent.likeliest(probability)
            incumbent.offer(choice)
            free = free[np.argsort(probability[starts[free] + choice[free]], kind="stable")]
            free, sure = np.split(free, [len(free) // 2])
            probability[ranges(starts[sure], graph.choices[sure])] = 0
            probability[starts[sure] + choice[sure]], steps = 1, LATER
        yield from _climbed(incumbent, ascent.likeliest(probability), banned, random)


def _climbed(
    incumbent: Incumbent, choice: Ints, banned: Bools, random: np.random.Generator
) -> Generator[None, None, float]:
    """Change `choice` one percept at a time while that helps, and return its value."""
    value, met = incumbent.offer(choice)
    improved = True
    while improved:
        improved = False
        yield
        for percept, other in _neighbours(incumbent.graph, met, banned, random):
            if other == choice[percept]:
                continue
            kept, choice[percept] = choice[percept], other
            tried, reached = incumbent.offer(choice)
            if tried > value + incumbent.tie(value):
                value, met, improved = tried, reached, True
            else:
                choice[percept] = kept
            yield
    return value


def _neighbours(
    graph: StateGraph, met: Ints, banned: Bools, random: np.random.Generator
) -> Iterator[tuple[int, int]]:
    """Some (percept, choice) pairs among the percepts met, in random order."""
    first_entry, percepts = graph.arrays.first_entry, np.unique(met)
    entries = ranges(first_entry[percepts], graph.choices[percepts])
    entries = random.permutation(entries[~banned[entries]])[:_NEIGHBOURS]
    owner = np.searchsorted(first_entry, entries, "right") - 1
    return zip(owner.tolist(), (entries - first_entry[owner]).tolist(), strict=True)
