"""The same job in MushroomRL. It has one discount and no Peng's traces, so its Q(λ) stands in."""

from typing import Any

import numpy as np
from learning_peers.problem import Problem
from mushroom_rl.algorithms.value import QLambda, QLearning
from mushroom_rl.core import Core, Environment, MDPInfo
from mushroom_rl.policy import Boltzmann
from mushroom_rl.utils.parameters import Parameter
from mushroom_rl.utils.spaces import Discrete


class _Graph(Environment):
    def __init__(self, task: Problem) -> None:
        self.task, self.random, self.hidden = task, np.random.default_rng(0), 0
        spaces = Discrete(len(task.actions)), Discrete(int(task.actions.max()))
        super().__init__(MDPInfo(*spaces, float(task.discount.min()), task.max_steps))

    def reset(self, state: Any = None) -> Any:
        drawn = self.task.start_cumulative.searchsorted(self.random.random(), "right")
        self.hidden = self.task.start_state[drawn]
        return self.task.percept[[self.hidden]]

    def step(self, action: Any) -> Any:
        task, pair = self.task, (self.hidden, action[0])
        outcome = task.cumulative[pair].searchsorted(self.random.random(), "right")
        self.hidden = task.following[pair][outcome]
        return task.percept[[self.hidden]], task.reward[pair][outcome], self.hidden < 0, {}


def learn(task: Problem, steps: int) -> None:
    """Run one agent."""
    world = _Graph(task)
    common = world.info, Boltzmann(Parameter(1 / task.temperature)), Parameter(task.alpha)
    agent = QLambda(*common, task.trace, "accumulating") if task.trace else QLearning(*common)
    table = agent.Q.table
    table[:] = task.q0 + task.noise * world.random.random(table.shape)
    table[np.arange(table.shape[1]) >= task.actions[:, None]] = -1e30
    Core(agent, world).learn(n_steps=steps, n_steps_per_fit=1, quiet=True)
