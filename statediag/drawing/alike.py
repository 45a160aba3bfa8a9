"""Finding states that behave alike, by refining a partition until its parts agree.

This is probabilistic bisimulation (Larsen and Skou 1991), with signatures compared by hashes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from statediag.drawing.subject import Subject, combined
from statediag.support.arrays import Floats, Ints
from statediag.tasks.task import Task

_MOST_WORK = 30_000_000  # transitions looked at, over all rounds
_ROUND_WORK = 2000  # the overhead of a round, in transitions
_PRECISION = 2.0**30  # probabilities count as equal to about nine places

Hashes = NDArray[np.uint64]


class _Moves(NamedTuple):
    row_state: Ints
    row_name: Ints  # rows match only if these do
    outcome_row: Ints
    following: Ints
    probability: Floats
    reward: Floats


def _mixed(values: np.ndarray) -> Hashes:
    hashes = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        hashes = (hashes ^ (hashes >> np.uint64(29))) * np.uint64(factor)
    return hashes ^ (hashes >> np.uint64(32))


def _summed(owner: Ints, hashes: Hashes, count: int) -> Hashes:
    totals = np.zeros(count, np.uint64)
    np.add.at(totals, owner, hashes)
    return totals


def _refined(classes: Ints, moves: _Moves) -> Ints | None:
    """The coarsest classes within the given ones, or None if finding them would take too long."""
    rewards, rows = _mixed(combined(moves.reward)), len(moves.row_state)
    for _ in range(_MOST_WORK // (len(moves.following) + _ROUND_WORK)):
        # Outcomes that lead alike pool their probabilities before they are rounded.
        leads = _mixed(_mixed(np.append(classes, -1)[moves.following]) + rewards)
        pooled = _mixed(leads + moves.outcome_row.astype(np.uint64))
        _, first, pool = np.unique(pooled, return_index=True, return_inverse=True)
        shares = np.rint(np.bincount(pool, moves.probability) * _PRECISION).astype(np.uint64)
        by_row = _summed(moves.outcome_row[first], _mixed(leads[first] + shares), rows)
        by_state = _summed(moves.row_state, _mixed(by_row + _mixed(moves.row_name)), len(classes))
        finer = combined(classes, by_state.view(np.int64))
        if finer.max() == classes.max():
            return classes
        classes = finer
    return None


def alike_states(subject: Subject) -> Ints | None:
    """Classes of states of one role whose every action pays the same and leads to the same."""
    graph, arrays = subject.graph, subject.graph.arrays
    if graph.transitions > _MOST_WORK / 5:
        return None
    states, choices = graph.pairs(np.arange(graph.states))
    edges = graph.edges(states, choices)
    actions = arrays.row_action[arrays.first_row[states] + choices]
    names = combined(actions, subject.traffic(states, choices) > 0)
    outcomes = arrays.probability[edges.outcome], arrays.reward[edges.outcome]
    return _refined(
        combined(subject.role), _Moves(states, names, edges.pair, edges.following, *outcomes)
    )


def symmetric_states(task: Task) -> Ints | None:
    """Classes of task states that behave alike once the names of actions are set aside."""
    sharing = np.bincount(task.observation)[task.observation]
    nameless = np.zeros(len(task.row_state), np.int64)
    outcomes = task.outcome_row, task.next_state, task.probability, task.reward
    return _refined(combined(sharing, task.start > 0), _Moves(task.row_state, nameless, *outcomes))
