"""Two histories that end in the same observation but need different actions."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from statediag.analysis.mdp import reached, tied
from statediag.analysis.recall.bracket import Situations
from statediag.support.arrays import owners
from statediag.support.results import counted, number
from statediag.tasks.task import Task

_STEPS_SHOWN = 8


@dataclass(frozen=True)
class History:
    """What the agent saw and did. The best next action is proven to be among `needs`."""

    observations: tuple[str, ...]
    actions: tuple[str, ...]
    rewards: tuple[float, ...]
    needs: tuple[str, ...]

    def describe(self, *, rewards: bool) -> str:
        """The history in one line, with observations in brackets."""
        steps = [
            f"[{observation}] {action}" + f" ({number(reward)})" * rewards
            for observation, action, reward in zip(
                self.observations, self.actions, self.rewards, strict=False
            )
        ]
        if len(steps) > _STEPS_SHOWN:
            half = _STEPS_SHOWN // 2
            steps[half:-half] = [f"({counted(len(steps) - _STEPS_SHOWN, 'more step')})"]
        path = " -> ".join([*steps, f"[{self.observations[-1]}]"])
        return f"{path} needs {' or '.join(self.needs)}"


def look_alike_histories(task: Task, situations: Situations) -> tuple[History, History] | None:
    """The earliest such pair that the best policy with recall meets, if one is proven."""
    mdp, lower = situations.mdp, situations.lower
    row_state = owners(mdp.first_row)
    hoped, assured = situations.upper.row_value, lower.state_value[row_state]
    may_be_best = (hoped >= assured) | tied(hoped, assured, task.reward_scale)
    order, arrival = reached(mdp, situations.starts, lower.chosen)
    outcome_row = owners(mdp.first_outcome)

    def history(situation: int, needs: frozenset[int]) -> History:
        path, outcomes = [situation], []
        while arrival[path[-1]] >= 0:
            outcomes.append(arrival[path[-1]])
            path.append(row_state[outcome_row[outcomes[-1]]])
        shown = situations.observation[path[::-1]].tolist()
        rows = outcome_row[outcomes[::-1]]
        taken = (rows - mdp.first_row[row_state[rows]]).tolist()
        return History(
            observations=tuple(str(task.observations[o]) for o in shown),
            actions=tuple(task.actions_at(o)[a] for o, a in zip(shown, taken, strict=False)),
            rewards=tuple(situations.reward[outcomes[::-1]].tolist()),
            needs=tuple(task.actions_at(shown[-1])[action] for action in sorted(needs)),
        )

    met: defaultdict[int, dict[frozenset[int], int]] = defaultdict(dict)
    for situation in order[np.diff(mdp.first_row)[order] > 1].tolist():
        rows = slice(mdp.first_row[situation], mdp.first_row[situation + 1])
        needs = frozenset(np.flatnonzero(may_be_best[rows]).tolist())
        alike = met[int(situations.observation[situation])]
        for other_needs, other in alike.items():
            if needs.isdisjoint(other_needs):
                return history(other, other_needs), history(situation, needs)
        alike.setdefault(needs, situation)
    return None
