"""Beliefs over the task states that share an observation, and how actions move them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from statediag.analysis.observable import task_mdp
from statediag.support.arrays import Floats, Ints, examples, offsets, ranges, row_classes
from statediag.tasks.task import END, Task

_DECIMALS = 12  # beliefs that agree this far are one belief
_MOST_ENTRIES = 40_000_000


class TooManyStatesError(MemoryError):
    """So many states look alike that dense beliefs over them would not fit."""


class Branches(NamedTuple):
    """The (action, reward) pairs that lead from one observation to another."""

    action: Ints  # (branches,) position among the actions
    reward: Floats  # (branches,)
    moves: Floats  # (branches, states here, states there) probabilities


class Dynamics(NamedTuple):
    """What the actions do from the states of one observation."""

    reward: Floats  # (states, actions) expected
    ending: Floats  # (states, actions) probability of the end
    branches: dict[int, Branches]  # by the observation that follows


class BeliefSpace:
    """A growing set of beliefs, each a point numbered in order of arrival."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self._order = np.argsort(task.observation, kind="stable")
        self._first = offsets(np.bincount(task.observation))
        self._position = np.empty(task.states, np.int64)
        self._position[self._order] = (
            np.arange(task.states) - self._first[task.observation[self._order]]
        )
        self._dynamics: dict[int, Dynamics] = {}
        self._entries = 0
        self.clear()

    def clear(self) -> None:
        """Forget all points but those that an episode can start in."""
        self.points: list[tuple[int, Floats]] = []
        self.by_observation: defaultdict[int, list[int]] = defaultdict(list)
        self._numbers: dict[tuple[int, bytes], int] = {}
        shares = np.bincount(self.task.observation, self.task.start)
        for observation in np.flatnonzero(shares).tolist():
            self.add(observation, self.task.start[self.members(observation)] / shares[observation])
        self.start_shares: Floats = shares[shares > 0].astype(float)

    def members(self, observation: int) -> Ints:
        """The task states that a belief at this observation ranges over."""
        return self._order[self._first[observation] : self._first[observation + 1]]

    def rows(self, observation: int) -> Ints:
        """The task's rows at an observation, as (states, actions)."""
        first_row, states = self.task.first_row, self.members(observation)
        rows: Ints = first_row[states, None] + np.arange(
            first_row[states[0] + 1] - first_row[states[0]]
        )
        return rows

    def find(self, observation: int, beliefs: Floats) -> list[int]:
        """The point that each row of `beliefs` is, or -1."""
        return [self._numbers.get((observation, key), -1) for key in _keys(beliefs)]

    def add(self, observation: int, belief: Floats) -> None:
        """Make a belief a point, unless it is one."""
        [key] = _keys(belief[None])
        if self._numbers.setdefault((observation, key), len(self.points)) == len(self.points):
            self.by_observation[observation].append(len(self.points))
            self.points.append((observation, belief))

    def matrix(self, observation: int) -> Floats:
        """The points at an observation, one to a row."""
        rows = [self.points[point][1] for point in self.by_observation.get(observation, ())]
        return np.array(rows).reshape(len(rows), len(self.members(observation)))

    def successors(self, point: int) -> Iterator[tuple[int, Floats]]:
        """Every (observation, belief) that can follow a point."""
        observation, belief = self.points[point]
        for following, branches in self.dynamics(observation).branches.items():
            for mass in belief @ branches.moves:
                if total := mass.sum():
                    yield following, mass / total

    def dynamics(self, observation: int) -> Dynamics:
        """What the actions do at an observation."""
        if observation not in self._dynamics:
            self._dynamics[observation] = self._tabulate(observation)
        return self._dynamics[observation]

    def _tabulate(self, observation: int) -> Dynamics:
        task, states = self.task, self.members(observation)
        rows = self.rows(observation).ravel()
        actions = len(rows) // len(states)
        counts = task.first_outcome[rows + 1] - task.first_outcome[rows]
        outcomes = ranges(task.first_outcome[rows], counts)
        cell = np.repeat(np.arange(len(rows)), counts)
        ends = task.next_state[outcomes] == END
        ending = np.bincount(cell, task.probability[outcomes] * ends).astype(float)
        outcomes, (here, action) = outcomes[~ends], np.divmod(cell[~ends], actions)
        shown, branches = task.observation[task.next_state[outcomes]], {}
        for following in np.unique(shown).tolist():
            these = np.flatnonzero(shown == following)
            taken = outcomes[these]
            branch = row_classes(np.column_stack([task.reward[taken], action[these]]))
            first = examples(branch)
            shape = (len(first), len(states), len(self.members(following)))
            self._entries += shape[0] * shape[1] * shape[2]
            if self._entries > _MOST_ENTRIES:
                raise TooManyStatesError
            moves = np.zeros(shape)
            there = self._position[task.next_state[taken]]
            np.add.at(moves, (branch, here[these], there), task.probability[taken])
            branches[following] = Branches(action[these[first]], task.reward[taken[first]], moves)
        reward = task_mdp(task).row_reward[rows]
        return Dynamics(reward.reshape(-1, actions), ending.reshape(-1, actions), branches)


def _keys(beliefs: Floats) -> Iterator[bytes]:
    # A state that is barely possible still matters where it could keep an episode from ending.
    rounded = np.where(beliefs > 0, beliefs.round(_DECIMALS), -1.0)
    return (row.tobytes() for row in rounded)
