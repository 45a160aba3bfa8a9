"""One search: branch and bound, taking turns with the ways to good policies."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from statediag.analysis.observable import observable
from statediag.analysis.search.budget import Budget
from statediag.analysis.search.improve import local_search, plunges
from statediag.analysis.search.incumbent import Incumbent
from statediag.analysis.search.relaxation import Relaxation
from statediag.analysis.search.symmetry import symmetries
from statediag.analysis.search.tree import Tree

_SHARE = 0.12  # of the tree's work, for each improver
_CREDIT = 3  # an improver may also run on to this multiple of the work of its last success


@dataclass
class _Improver:
    steps: Iterator[None]
    spent: float = 0.0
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
                self.succeeded_at = self.spent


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
    improvers = [
        _Improver(plunges(tree, relaxation, incumbent)),
        _Improver(local_search(incumbent, banned)),
    ]
    for _ in tree.steps():
        allowance = _SHARE * (budget.spent - sum(improver.spent for improver in improvers))
        for improver in improvers:
            improver.take_turn(allowance, incumbent, budget, tree.bound)
        yield tree.bound
        if budget.exhausted or not incumbent.could_be_beaten(tree.bound):
            return
    yield tree.bound
