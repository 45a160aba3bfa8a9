"""A proven ceiling on the task return of every policy over percepts, stochastic ones included."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from statediag.analysis.search.best import best_within, recall_ceiling
from statediag.analysis.search.boxes import LARGEST_TABLE, Boxes
from statediag.analysis.search.budget import Budget
from statediag.analysis.search.recurrence import drawing_may_help
from statediag.graph.build import state_graph
from statediag.graph.graph import StateGraph
from statediag.support.arrays import offsets

if TYPE_CHECKING:
    from statediag.memories.memory import Memory
    from statediag.tasks.task import Task


def stochastic_bound(
    task: str | Task | StateGraph,
    memory: str | Memory | None = None,
    *,
    time_limit: float | None = None,
    below: float = -math.inf,
) -> float | None:
    """A task return that no policy over percepts beats, however it draws its actions.

    It is at most the bound for perfect recall, and None if no policy has a return. Where no
    episode meets an aliased observation twice, a completed search makes it exact.

    Parameters
    ----------
    task, memory, time_limit
        As for `best_policy`.
    below
        Stop as soon as the bound is under this.

    Examples
    --------
    >>> round(stochastic_bound("tmaze"), 9)
    -0.1
    """
    graph, budget = state_graph(task, memory), Budget(time_limit)
    bound = best_within(_told_apart(graph), budget).bound
    if bound is None:
        return None
    small = graph.states**2 * graph.choices.max() <= LARGEST_TABLE
    if bound >= below and small and drawing_may_help(graph).any():
        bound = min(bound, Boxes(graph, budget).bound(below))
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
