"""Branch and bound over boxes of action probabilities, for small graphs.

Within a box each state may take any distribution for itself. That is an ordinary decision
problem, and its value bounds every policy in the box.
"""

import heapq
import math
from itertools import count
from typing import NamedTuple

import numpy as np

from statediag.analysis.search.budget import Budget
from statediag.analysis.search.recurrence import drawing_may_help
from statediag.graph.graph import StateGraph
from statediag.support.arrays import Bools, Floats
from statediag.tasks.task import END

LARGEST_TABLE = 500_000  # states x choices x states

_MOST_STORED = 30_000_000  # numbers in the open boxes
_ITERATIONS = 60
_ROUNDING = 1e-11
_SETTLED = 1e-7  # a conflict this small, relative to the values, is not worth a split
_STUCK = -1e5  # in reward scales, for minus infinity: too high, so bounds stay true


class _Box(NamedTuple):
    low: Floats  # (percepts, choices)
    high: Floats
    values: Floats  # (states,)
    bound: float
    conflict: tuple[int, int] | None  # the percept and choice that states dispute most


class Boxes:
    """Bounds the task return of all stochastic policies over percepts."""

    def __init__(self, graph: StateGraph, budget: Budget) -> None:
        self._graph, self._budget, arrays = graph, budget, graph.arrays
        size, width = graph.states, int(graph.choices.max())
        states, choices = graph.pairs(np.arange(size))
        edges = graph.edges(states, choices)
        pair, chance = (states[edges.pair], choices[edges.pair]), arrays.probability[edges.outcome]
        kept = np.where(edges.following == END, 0, arrays.row_discount[edges.row])
        self._moves = np.zeros((size, width, size))
        self._reward, self._leak = np.zeros((2, size, width))
        np.add.at(self._moves, (*pair, edges.following), chance * kept)
        np.add.at(self._reward, pair, chance * arrays.reward[edges.outcome])
        np.add.at(self._leak, pair, chance * (1 - kept))
        self._start = np.bincount(arrays.start_state, arrays.start_probability, size)
        self._member = np.equal.outer(np.arange(graph.percepts), arrays.percept).astype(float)

    def bound(self, below: float) -> float:
        """The highest bound among the boxes once it is `below`, or budget or conflicts run out."""
        graph, arrival = self._graph, count()
        high = np.greater.outer(graph.choices, np.arange(self._reward.shape[1])).astype(float)
        top = self._solved(_Box(0 * high, high, np.zeros(graph.states), math.inf, None))
        boxes: list[tuple[float, int, _Box]] = []
        room = _MOST_STORED / (2 * high.size + graph.states + 100)
        while top.conflict and top.bound >= below:
            if self._budget.exhausted or len(boxes) >= room:
                break
            for part in map(self._solved, self._parts(top, *top.conflict)):
                heapq.heappush(boxes, (-part.bound, -next(arrival), part))
            top = heapq.heappop(boxes)[2]
        return top.bound

    def _parts(self, box: _Box, percept: int, choice: int) -> list[_Box]:
        """Halves of the box; or, where drawing cannot help, each choice alone."""
        least, most = box.low[percept], box.high[percept]
        if drawing_may_help(self._graph)[percept]:
            middle, cut = (least[choice] + most[choice]) / 2, np.arange(len(least)) == choice
            ranges = [(least, np.where(cut, middle, most)), (np.where(cut, middle, least), most)]
        else:
            ranges = [(only, only) for only in np.eye(len(least))[: self._graph.choices[percept]]]
        parts = []
        for least, most in ranges:
            low, high = box.low.copy(), box.high.copy()
            # Probabilities sum to 1, so each is confined by the others.
            low[percept] = np.maximum(least, 1 - (most.sum() - most))
            high[percept] = np.minimum(most, 1 - (least.sum() - least))
            parts.append(box._replace(low=low, high=high, conflict=None))
        return parts

    def _solved(self, box: _Box) -> _Box:
        """The box with its own bound; or, should rounding spoil the iteration, as it came."""
        percept, scale = self._graph.arrays.percept, self._graph.task.reward_scale
        low, room = box.low[percept], (box.high - box.low)[percept]
        policy = low + room * (1 - low.sum(1, keepdims=True)) / np.maximum(
            room.sum(1, keepdims=True), 1e-300
        )
        live = self._can_leave(policy)
        if ((self._leak > 0) | (policy == 0)).all():  # then any policy has a return: start warm
            policy = _greedy(low, room, self._reward + self._moves @ box.values)
        for _ in range(_ITERATIONS):
            self._budget.spend_call(5)
            self._budget.spend(2 * self._moves.size + len(live) ** 3 / 10)
            system = np.eye(len(live)) - (policy[:, None] @ self._moves)[:, 0] * live[:, None]
            try:
                values = np.linalg.solve(
                    system, np.where(live, (policy * self._reward).sum(1), _STUCK * scale)
                )
            except np.linalg.LinAlgError:
                break
            gains = self._reward + self._moves @ values - values[:, None]
            best = _greedy(low, room, gains)
            better = live & ~((best * gains).sum(1) <= _ROUNDING * (np.abs(values) + scale))
            # Values that no state can raise bound every policy, however they were come by.
            if not better.any():
                bound = min(float(self._start @ values), box.bound)
                visits = np.linalg.solve(system.T, self._start) * live / (abs(bound) + scale)
                return _Box(box.low, box.high, values, bound, self._conflict(policy, gains, visits))
            policy = np.where(better[:, None], best, policy)
        return box

    def _can_leave(self, policy: Floats) -> Bools:
        """The states from which the policy's actions may lead to an end or a discount."""
        live: Bools = (policy * self._leak).sum(1) > 0
        while not live.all():
            self._budget.spend(self._moves.size + 10_000)
            more = live | (policy * (self._moves @ live)).any(1)
            if (more == live).all():
                break
            live = more
        return live

    def _conflict(self, policy: Floats, gains: Floats, visits: Floats) -> tuple[int, int] | None:
        """Where states would lose most by all taking their percept's mean distribution."""
        weights = self._member * visits
        mean = weights @ policy / np.maximum(weights.sum(1, keepdims=True), 1e-300)
        loss = weights @ ((policy - mean[self._graph.arrays.percept]) * gains)
        percept = int(loss.sum(1).argmax())
        return (percept, int(loss[percept].argmax())) if loss[percept].sum() > _SETTLED else None


def _greedy(low: Floats, room: Floats, values: Floats) -> Floats:
    """For each state, the least probabilities, with the rest given to the best choices first."""
    rows, order = np.arange(len(low))[:, None], np.argsort(-values, axis=1, kind="stable")
    ranked, policy = room[rows, order], low.copy()
    left = 1 - low.sum(1, keepdims=True) - (np.cumsum(ranked, axis=1) - ranked)
    policy[rows, order] += np.minimum(np.maximum(left, 0), ranked)
    return policy
