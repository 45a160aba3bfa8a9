"""Upper bounds on beliefs: values for an agent that learns each state one step late.

This is the fast informed bound (Hauskrecht 2000). It starts from the values under full
observation, and every sweep leaves a valid bound.
"""

import numpy as np

from statediag.analysis.observable import observable
from statediag.analysis.recall.beliefs import BeliefSpace
from statediag.analysis.recall.plans import NEVER
from statediag.support.arrays import Floats


class Ceilings:
    """For each task state and action, a return that perfect recall cannot beat."""

    def __init__(self, space: BeliefSpace) -> None:
        self.space = space
        self._rows = np.maximum(observable(space.task).row_value, NEVER)
        self._found: dict[int, Floats] = {}

    def at(self, observation: int) -> Floats:
        """The bounds at an observation, as (states, actions)."""
        if observation not in self._found:
            self._found[observation] = self._rows[self.space.rows(observation)]
        return self._found[observation]

    def improve(self) -> tuple[float, float]:
        """Sweep the observations that have points. Returns the largest drop and the work spent."""
        drop = work = 0.0
        for observation in reversed(self.space.by_observation):
            dynamics, old = self.space.dynamics(observation), self.at(observation)
            new = dynamics.reward.T.copy()
            for following, (action, _, moves) in dynamics.branches.items():
                ahead = (moves @ self.at(following)).max(axis=2)
                np.add.at(new, action, self.space.task.discount * ahead)
                work += 10 * moves.size + 150_000
            self._found[observation] = np.minimum(old, new.T)
            drop = max(drop, (old - new.T).max())
        return drop, work
