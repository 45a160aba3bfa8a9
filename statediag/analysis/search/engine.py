"""One search: branch and bound, taking turns with the ways to good policies."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from statediag.analysis.observable import observable
from statediag.analysis.search.ascent import MOST_TRANSITIONS
from statediag.analysis.search.budget import Budget
from statediag.analysis.search.improve import aliased_writes, hardenings, local_search, plunge
from statediag.analysis.search.incumbent import Incumbent
from statediag.analysis.search.inferred import inferred
from statediag.analysis.search.relaxation import Relaxation
from statediag.analysis.search.symmetry import symmetries
from statediag.analysis.search.tree import Tree
from statediag.graph.graph import GraphArrays, StateGraph
from statediag.support.arrays import Bools, Floats, Ints

_PLUNGE = 3000  # turns for each transition, before anything else
_BEFORE_INFERRING = 6e7  # most searches end sooner than their beliefs could be listed
_CREDIT = 2  # a searcher may also run on to this multiple of the work of its last success
_GROWTH = 1.3  # rounds lengthen, since going from one tree to the other undoes the relaxation


@dataclass
class _Searcher:
    steps: Iterator[None]
    share: float  # of the main tree's work
    spent: float = 0.0  # it may start in debt, by about the cost of setting it up
    succeeded_at: float = 0.0
    finished: bool = False

    def take_turn(
        self, round_work: float, incumbent: Incumbent, budget: Budget, tree: Tree
    ) -> None:
        while self.spent < self.share * round_work + _CREDIT * self.succeeded_at:
            if self.finished or budget.exhausted or not incumbent.could_be_beaten(tree.bound):
                return
            spent, value = budget.spent, incumbent.value
            self.finished = next(self.steps, True) is not None
            budget.spend_call(0.2)
            self.spent += budget.spent - spent
            if incumbent.value > value and self.share < 1:
                self.succeeded_at = self.spent


def search(incumbent: Incumbent, budget: Budget) -> Iterator[float]:
    """Improve the incumbent, yielding ever lower bounds on the policies not yet ruled out."""
    graph = incumbent.graph
    yield math.inf
    if not (incumbent.could_be_beaten(math.inf) and budget.allows(4 * graph.transitions)):
        return
    ceiling = observable(graph.task).state_value[graph.task_state]
    repeats, swaps = symmetries(graph, _costed(graph, incumbent), budget)
    rounds = _rounds(graph, ceiling, incumbent, budget, repeats, swaps)
    patience, bound = budget.spent + _BEFORE_INFERRING, math.inf
    for bound in rounds:
        yield bound
        if budget.spent > patience:
            break
    if not budget.exhausted and incumbent.could_be_beaten(bound):
        if tighter := inferred(graph, ceiling, budget):
            rounds = _rounds(*tighter, incumbent, budget, repeats, swaps)
        yield from (min(bound, later) for later in rounds)


def _costed(graph: StateGraph, incumbent: Incumbent) -> GraphArrays:
    return graph.arrays._replace(row_cost=np.where(graph.arrays.row_writes, incumbent.cost, 0.0))


def _rounds(
    bounding: StateGraph,
    ceiling: Floats,
    incumbent: Incumbent,
    budget: Budget,
    repeats: Bools,
    swaps: Ints,
) -> Iterator[float]:
    """The search, with bounds from a graph on which every policy earns what it really does."""
    graph = incumbent.graph
    relaxation = Relaxation(bounding, _costed(bounding, incumbent), ceiling, budget)
    cautious = repeats | aliased_writes(graph)
    tree = Tree(relaxation, incumbent, repeats, swaps)
    first = _Searcher(plunge(relaxation, incumbent, cautious), 1)
    first.take_turn(_PLUNGE * graph.transitions, incumbent, budget, tree)
    main, others = _Searcher(tree.steps(), 1), _heuristics(incumbent, budget, repeats)
    if (cautious != repeats).any():
        narrow = Tree(relaxation, incumbent, cautious, swaps)
        others.append(_Searcher(narrow.steps(), 0.25, 20 * graph.transitions + 1e5))
    while not (main.finished or budget.exhausted) and incumbent.could_be_beaten(tree.bound):
        main.take_turn(_GROWTH * main.spent + 1, incumbent, budget, tree)
        for other in others:
            other.take_turn(main.spent, incumbent, budget, tree)
        yield tree.bound


def _heuristics(incumbent: Incumbent, budget: Budget, repeats: Bools) -> list[_Searcher]:
    size = incumbent.graph.transitions
    climbing = [_Searcher(local_search(incumbent, repeats), 0.1, 5 * size + 1e5)]
    hardening = [_Searcher(hardenings(incumbent, repeats, budget), 0.1, 50 * size + 1e6)]
    return climbing + hardening * (size <= MOST_TRANSITIONS)
