"""Good stochastic policies, by gradient ascent on the exact return. Nothing here is a proof."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from statediag.analysis.evaluate import Evaluation, evaluate
from statediag.analysis.observable import observable
from statediag.analysis.policy import StochasticPolicy
from statediag.analysis.search.best import BestPolicy, best_policy, recall_ceiling
from statediag.analysis.search.budget import Budget
from statediag.analysis.search.recurrence import drawing_may_help
from statediag.graph.build import state_graph
from statediag.graph.graph import StateGraph
from statediag.support.arrays import Floats, owners
from statediag.tasks.task import END

if TYPE_CHECKING:
    from statediag.memories.memory import Memory
    from statediag.tasks.task import Task

_MOST_TRANSITIONS = 2_000_000
_DENSE_STATES = 1200
_STARTS = 6
_STEPS = 300
_LEAST_ODDS = 1e-7  # every safe action keeps this much, so that each policy tried has a return
_WORTHWHILE = 1e-6  # a relative gain


def best_stochastic(
    task: str | Task | StateGraph,
    memory: str | Memory | None = None,
    *,
    time_limit: float | None = None,
    best: BestPolicy | None = None,
) -> Evaluation | None:
    """The best stochastic policy found, if it beats the best deterministic one found; else None.

    Its return is exact, but a better policy may exist: see `stochastic_bound`. Graphs of over two
    million transitions are not tried.

    Parameters
    ----------
    task, memory, time_limit
        As for `best_policy`.
    best
        The deterministic search to beat; by default, `best_policy` at its fixed work.

    Examples
    --------
    >>> round(best_stochastic("short-corridor").value, 2)
    -11.66
    """
    graph, budget = state_graph(task, memory), Budget(time_limit)
    if graph.transitions > _MOST_TRANSITIONS or not drawing_may_help(graph).any():
        return None
    best = best if best is not None and best.graph is graph else best_policy(graph)
    mark = -np.inf if best.value is None else best.value + _gain(graph, best.value)
    if mark >= recall_ceiling(graph):
        return None
    ascent, found = _Ascent(graph, budget), None
    for odds in _starts(graph, best):
        for candidate in _tidied(graph, ascent.climb(odds)):
            if candidate.value is not None and candidate.value > mark:
                mark, found = candidate.value + _gain(graph, candidate.value), candidate
        if budget.exhausted:
            break
    return found


def _gain(graph: StateGraph, value: float) -> float:
    return _WORTHWHILE * (abs(value) + graph.task.reward_scale)


def _starts(graph: StateGraph, best: BestPolicy) -> Iterator[Floats]:
    """Log odds to climb from: near the deterministic best, then near even, then anywhere."""
    random = np.random.default_rng(0)
    if best.policy is not None:
        odds, made = np.zeros(graph.table_size), best.policy.choice >= 0
        odds[(graph.arrays.first_entry[:-1] + best.policy.choice)[made]] = 3
        yield odds
    for start in range(_STARTS):
        yield random.normal(0, 1.5 if start else 0.1, graph.table_size)


def _tidied(graph: StateGraph, probability: Floats) -> Iterator[Evaluation]:
    """The policy with its rarest actions dropped, and then with fewer dropped."""
    starts = graph.arrays.first_entry[:-1]
    top = np.repeat(np.maximum.reduceat(probability, starts), graph.choices)
    for least in (1e-2, 1e-4, 0):
        kept = np.where(probability >= least * top, probability, 0)
        total = np.repeat(np.add.reduceat(kept, starts), graph.choices)
        yield evaluate(StochasticPolicy(graph, kept / total))


class _Ascent:
    """Natural gradient ascent: each action's log odds rise with its visit-weighted advantage."""

    def __init__(self, graph: StateGraph, budget: Budget) -> None:
        self._graph, self._budget, arrays = graph, budget, graph.arrays
        self._state, choices = graph.pairs(np.arange(graph.states))
        self._entry = arrays.first_entry[arrays.percept[self._state]] + choices
        edges = graph.edges(self._state, choices)
        chance = arrays.probability[edges.outcome]
        gain = arrays.reward[edges.outcome] - arrays.row_cost[edges.row]
        self._reward = np.bincount(edges.pair, chance * gain)
        # States from which no policy has a return are left out, and the ways into them shunned.
        lost = ~np.isfinite(observable(graph.task).state_value)[graph.task_state]
        falls = np.append(lost, False)[edges.following] & ~lost[self._state][edges.pair]
        self._shunned = np.bincount(self._entry[edges.pair], falls, graph.table_size) > 0
        self._percept, self._starts = owners(arrays.first_entry), arrays.first_entry[:-1]
        self._shunned &= ~np.logical_and.reduceat(self._shunned, self._starts)[self._percept]
        linked = (edges.following != END) & ~lost[edges.following]
        self._pair, self._target = edges.pair[linked], edges.following[linked]
        self._weight = (chance * arrays.row_discount[edges.row])[linked]
        self._start = np.bincount(arrays.start_state, arrays.start_probability, graph.states)

    def climb(self, odds: Floats) -> Floats:
        """The probabilities at the top of the slope from these log odds."""
        probability = self._normalised(odds)
        value, slope = self._measured(probability)
        step, stalls = 1 / max(float(np.abs(slope).max()), 1e-300), 0
        for _ in range(_STEPS):
            if stalls == 12 or self._budget.exhausted or not np.isfinite(value):
                break
            tried = self._normalised(np.log(np.maximum(probability, 1e-300)) + step * slope)
            higher, onward = self._measured(tried)
            stalls = 0 if higher > value + _gain(self._graph, value) / 10 else stalls + 1
            if higher > value:
                probability, value, slope, step = tried, higher, onward, step * 1.5
            else:
                step /= 3
        return probability

    def _normalised(self, odds: Floats) -> Floats:
        odds = np.where(self._shunned, -np.inf, odds)
        odds = np.exp(odds - np.maximum.reduceat(odds, self._starts)[self._percept])
        odds = np.where(self._shunned, 0, np.maximum(odds, _LEAST_ODDS))
        probability: Floats = odds / np.add.reduceat(odds, self._starts)[self._percept]
        return probability

    def _measured(self, probability: Floats) -> tuple[float, Floats]:
        """The return, and each entry's advantage averaged over its percept's visits."""
        graph, share = self._graph, probability[self._entry]
        try:
            values, visits = self._solved(share)
        except np.linalg.LinAlgError:
            values = visits = np.full(graph.states, np.nan)
        if not (np.isfinite(values).all() and visits.min() > -1e-9):
            return -np.inf, np.zeros(graph.table_size)
        future = np.bincount(self._pair, self._weight * values[self._target], len(share))
        weighted = visits[self._state] * (self._reward + future - values[self._state])
        total = np.maximum(np.bincount(graph.arrays.percept, visits), 1e-12)
        return float(self._start @ values), np.bincount(self._entry, weighted) / total[
            self._percept
        ]

    def _solved(self, share: Floats) -> tuple[Floats, Floats]:
        """The values and visits, when each (state, choice) is taken with its share."""
        size, source = self._graph.states, self._state[self._pair]
        weight, reward = (
            self._weight * share[self._pair],
            np.bincount(self._state, share * self._reward),
        )
        self._budget.spend_call(8)
        self._budget.spend(20 * len(weight) + 40 * len(share))
        if size <= _DENSE_STATES:
            self._budget.spend(20 * size**2 + size**3 / 25)
            links = np.bincount(source * size + self._target, weight, size * size)
            system = np.eye(size) - links.reshape(size, size)
            return np.linalg.solve(system, reward), np.linalg.solve(system.T, self._start)
        from statediag.analysis.linear import solve_sparse

        self._budget.spend(2000 * len(weight))
        values = solve_sparse(source, self._target, weight, reward)
        return values, solve_sparse(self._target, source, weight, self._start)
