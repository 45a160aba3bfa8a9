"""One search: branch and bound, taking turns with the ways to good policies."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from statediag.analysis.observable import observable
from statediag.analysis.search.ascent import MOST_TRANSITIONS
from statediag.analysis.search.budget import Budget
from statediag.analysis.search.improve import hardenings, local_search, plunges
from statediag.analysis.search.incumbent import Incumbent
from statediag.analysis.search.relaxation import Relaxation
from statediag.analysis.search.symmetry import symmetries
from statediag.analysis.search.tree import Tree

_SHARE = 0.1  # of the tree's work, for each improver
_CREDIT = 2  # an improver may also run on to this multiple of the work of its last success
_GROWTH = 1.3  # turns lengthen, since going from one searcher to another undoes the relaxation


@dataclass
class _Improver:
    steps: Iterator[None]
    spent: float  # it starts in debt to wait, or in credit to go first
    succeeded_at: float = 0.0

    def take_turn(
        self, allowance: float, incumbent: Incumbent, budget: Budget, bound: float
    ) -> None:
        while self.spent < allowance + _CREDIT * self.succeeded_at:
            if budget.exhausted or not incumbent.could_be_beaten(bound):
                return
            spent, value = budget.spent, incumbent.value
            next(self.steps)
            budget.spend_call(0.2)
            self.spent += budget.spent - spent
            if incumbent.value > value:
                self.succeeded_at = max(self.spent, 0)


def search(incumbent: Incumbent, budget: Budget) -> Iterator[float]:
    """Improve the incumbent, yielding ever lower bounds on the policies not yet ruled out."""
    graph = incumbent.graph
    yield math.inf
    if not incumbent.could_be_beaten(math.inf):
        return
    arrays = graph.arrays._replace(row_cost=incumbent.cost * graph.arrays.row_writes)
    ceiling = observable(graph.task).state_value[graph.task_state]
    relaxation = Relaxation(graph, arrays, np.asarray(ceiling, np.float64), budget)
    banned, swaps = symmetries(graph, arrays, budget)
    tree = Tree(relaxation, incumbent, banned, swaps)
    size = graph.transitions
    improvers = [
        _Improver(plunges(tree, relaxation, incumbent), -10 * size),
        _Improver(local_search(incumbent, banned), 5 * size + 1e5),
    ]
    if size <= MOST_TRANSITIONS:
        improvers.append(_Improver(hardenings(incumbent, banned, budget), 50 * size + 1e6))
    steps, spent = tree.steps(), 0.0
    while not budget.exhausted and incumbent.could_be_beaten(tree.bound):
        for improver in improvers:
            improver.take_turn(_SHARE * spent, incumbent, budget, tree.bound)
        before, turn = budget.spent, (_GROWTH - 1) * spent + 1
        while budget.spent < before + turn and incumbent.could_be_beaten(tree.bound):
            if budget.exhausted or not next(steps, False):
                yield tree.bound
                return
        spent += budget.spent - before
        yield tree.bound
