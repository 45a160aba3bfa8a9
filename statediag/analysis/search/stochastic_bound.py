"""A proven ceiling on the task return of every policy over percepts, stochastic ones included."""

from __future__ import annotations

import heapq
import math
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from statediag.analysis.mdp import Mdp, solve
from statediag.analysis.search.best import best_within, recall_ceiling
from statediag.analysis.search.budget import Budget
from statediag.analysis.search.recurrence import drawing_may_help
from statediag.graph.build import state_graph
from statediag.graph.graph import StateGraph
from statediag.support.arrays import Floats, offsets
from statediag.support.caching import remembered
from statediag.tasks.task import END

if TYPE_CHECKING:
    from statediag.memories.memory import Memory
    from statediag.tasks.task import Task

_LARGEST_TABLE = 500_000  # states x choices x states, for dividing the probabilities
_MOST_OPEN = 200_000
_SETTLED = 1e-7  # a conflict this small, relative to the values, is not worth dividing


def stochastic_bound(
    task: str | Task | StateGraph,
    memory: str | Memory | None = None,
    *,
    time_limit: float | None = None,
) -> float | None:
    """A task return that no policy over percepts beats, however it draws its actions.

    It is at most the bound for perfect recall, and None if no policy has a return. Where no
    episode meets an aliased observation twice, a completed search makes it exact.

    Parameters
    ----------
    task, memory, time_limit
        As for `best_policy`.

    Examples
    --------
    >>> round(stochastic_bound("tmaze"), 9)
    -0.1
    """
    graph = state_graph(task, memory)
    return _bound_at_fixed_work(graph) if time_limit is None else _bound(graph, Budget(time_limit))


@remembered
def _bound_at_fixed_work(graph: StateGraph) -> float | None:
    return _bound(graph, Budget(None))


def _bound(graph: StateGraph, budget: Budget) -> float | None:
    bound = best_within(_told_apart(graph), budget).bound
    if bound is None:
        return None
    if drawing_may_help(graph).any() and graph.states**2 * graph.choices.max() <= _LARGEST_TABLE:
        bound = min(bound, _Division(graph, budget).bound())
    bound = min(bound, recall_ceiling(graph))
    return bound if math.isfinite(bound) else None


def _told_apart(graph: StateGraph) -> StateGraph:
    """The graph with free memory, and a percept for each state wherever drawing may help.

    That can only raise the best return, and leaves a deterministic policy among the best.
    """
    percept = graph.arrays.percept
    key = np.where(
        drawing_may_help(graph)[percept], graph.percepts + np.arange(graph.states), percept
    )
    _, example, renumbered = np.unique(key, return_index=True, return_inverse=True)
    old = percept[example]
    arrays = graph.arrays._replace(
        percept=renumbered.astype(percept.dtype),
        first_entry=offsets(graph.choices[old]),
        row_cost=np.zeros_like(graph.arrays.row_cost),
    )
    return replace(
        graph,
        memory_cost=0.0,
        arrays=arrays,
        percept_observation=graph.percept_observation[old],
        percept_visible=graph.percept_visible[old],
    )


class _Cell(NamedTuple):
    """At each percept, the distributions between some corners; by default, all of them."""

    corners: dict[int, Floats]  # percept -> (corners, choices)
    bound: float
    conflict: tuple[int, int, int] | None  # a percept, and two corners that its states dispute


class _Division:
    """Branch and bound over the simplices of action probabilities.

    Within a cell each state may take any corner for itself, which is an ordinary decision problem
    and bounds the cell. Cells are halved along the edge that their states dispute most.
    """

    def __init__(self, graph: StateGraph, budget: Budget) -> None:
        self._graph, self._budget = graph, budget
        arrays, size, width = graph.arrays, graph.states, int(graph.choices.max())
        # Percepts with fewer choices repeat their last one.
        states, padded = np.divmod(np.arange(size * width), width)
        edges = graph.edges(states, np.minimum(padded, graph.choices[arrays.percept[states]] - 1))
        chance, discount = arrays.probability[edges.outcome], arrays.row_discount[edges.row]
        # A row holds the chance of each next state, then the reward, then the chance of the end.
        table = np.zeros((size * width, size + 2))
        np.add.at(table, (edges.pair, edges.following), chance * discount)
        np.add.at(table[:, END], edges.pair, chance * (1 - discount))
        np.add.at(table[:, size], edges.pair, chance * arrays.reward[edges.outcome])
        self._table = table.reshape(size, width, size + 2)
        self._members = [np.flatnonzero(arrays.percept == p) for p in range(graph.percepts)]

    def bound(self) -> float:
        """The highest bound among the cells when the budget or the conflicts run out."""
        arrival, top = count(), self._solved({}, math.inf)
        cells: list[tuple[float, int, _Cell]] = []
        while top.conflict and not self._budget.exhausted and len(cells) < _MOST_OPEN:
            for corners in self._parts(top.corners, *top.conflict):
                cell = self._solved(top.corners | {top.conflict[0]: corners}, top.bound)
                heapq.heappush(cells, (-cell.bound, -next(arrival), cell))
            top = heapq.heappop(cells)[2]
        return top.bound

    def _parts(self, cell: dict[int, Floats], percept: int, one: int, other: int) -> list[Floats]:
        width = self._table.shape[1]
        corners = cell.get(percept, np.eye(width))
        if not drawing_may_help(self._graph)[percept]:
            return [np.tile(only, (width, 1)) for only in corners[: self._graph.choices[percept]]]
        middle = (corners[one] + corners[other]) / 2
        last = self._graph.choices[percept] - 1
        slot = np.minimum(np.arange(width), last)[:, None]
        return [np.where(slot == min(moved, last), middle, corners) for moved in (one, other)]

    def _solved(self, corners: dict[int, Floats], ceiling: float) -> _Cell:
        table, (size, width, _) = self._table.copy(), self._table.shape
        for percept, mixtures in corners.items():
            table[self._members[percept]] = mixtures @ table[self._members[percept]]
        rows = table.reshape(size * width, -1)
        onward = np.delete(rows, size, axis=1)
        row, column = np.nonzero(onward)
        solution = solve(
            Mdp(
                first_row=np.arange(size + 1) * width,
                row_reward=rows[:, size].copy(),
                row_discount=np.ones(size * width),
                first_outcome=offsets(np.bincount(row)),
                next_state=np.where(column == size, END, column).astype(np.int32),
                probability=onward[row, column],
            )
        )
        self._budget.spend_call(40)
        self._budget.spend(40 * table.size + size**3 / 4)
        start, chance = self._graph.arrays.start_state, self._graph.arrays.start_probability
        bound = float(chance @ solution.state_value[start])
        if bound == -math.inf:
            return _Cell(corners, bound, None)
        links = rows[solution.policy, :size] * (solution.policy >= 0)[:, None]
        visits = np.linalg.solve(np.eye(size) - links.T, np.bincount(start, chance, size))
        scale = abs(bound) + self._graph.task.reward_scale
        values = np.maximum(solution.row_value, bound - 1e3 * scale).reshape(size, width)
        return _Cell(corners, min(bound, ceiling), self._conflict(visits[:, None] * values / scale))

    def _conflict(self, weighted: Floats) -> tuple[int, int, int] | None:
        """The percept that loses most by agreeing on a corner, and its most disputed pair."""
        loss = np.zeros((self._graph.percepts, weighted.shape[1]))
        np.add.at(loss, self._graph.arrays.percept, weighted.max(1, keepdims=True) - weighted)
        percept = int(loss.min(1).argmax())
        if loss[percept].min() <= _SETTLED:
            return None
        own = weighted[self._members[percept]]
        gain = np.maximum(own[:, :, None] - own[:, None, :], 0).sum(0)
        one, other = divmod(int(np.minimum(gain, gain.T).argmax()), len(gain))
        return percept, one, other
