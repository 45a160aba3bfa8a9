"""What the task is worth to an agent that sees its state, and to one that acts at random."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statediag.analysis.mdp import DivergenceError, Mdp, Solution, quickest, solve, start_value
from statediag.support.arrays import Bools, Floats
from statediag.support.caching import remembered
from statediag.support.errors import InputError
from statediag.tasks.task import END, Task

MAY_NOT_END = "at discount 1 an episode must end, and no policy is sure to end this one"

_ASK_FOR_DISCOUNT = "Give a discount below 1, such as --discount 0.95."


@dataclass(frozen=True, eq=False)
class Observable:
    """The task's exact values under full observation; -inf where no policy counts."""

    mdp: Mdp
    solution: Solution
    value: float | None
    ends: bool  # whether some policy counts from the start

    @property
    def state_value(self) -> Floats:
        """The best return from each task state."""
        return self.solution.state_value

    @property
    def row_value(self) -> Floats:
        """The best return after each of the task's rows."""
        return self.solution.row_value

    @cached_property
    def row_best(self) -> Bools:
        """The best rows. At discount 1, fewer expected steps break a tie."""
        best = self.solution.row_tied
        undiscounted = (self.mdp.row_discount == 1).all()
        if undiscounted and best.sum() > (self.solution.policy >= 0).sum():
            return quickest(self.mdp, best).row_tied
        return best


@remembered
def task_mdp(task: Task) -> Mdp:
    """The task as a fully observed problem, with the task's own numbering."""
    mdp = Mdp(
        first_row=task.first_row.astype(np.int64),
        row_reward=np.empty(0),
        row_discount=np.full(len(task.row_action), task.discount),
        first_outcome=task.first_outcome.astype(np.int64),
        next_state=task.next_state.astype(np.int32),
        probability=task.probability,
    )
    return mdp._replace(row_reward=mdp.expected(task.reward))


@remembered
def observable(task: Task) -> Observable:
    """Solve the task under full observation, or refuse it if its return diverges.

    A task with no end at all and no discount has a value only if the agent can settle where
    nothing more is earned or lost. The value is then the total reward up to there.
    """
    mdp = task_mdp(task)
    solution = _solved(task, mdp)
    value = start_value(task.start, solution.state_value)
    if value is not None:
        return Observable(mdp, solution, value, ends=True)
    resting = _resting_rows(task, mdp)[task.outcome_row]
    mdp = mdp._replace(next_state=np.where(resting, END, mdp.next_state))
    solution = _solved(task, mdp)
    value = start_value(task.start, solution.state_value)
    if value is None:
        state = np.argmax((task.start > 0) & (solution.policy < 0))
        raise InputError(
            f"{task.name}: the return diverges. From state {task.state_names[state]!r} no policy "
            f"is sure to end the episode, and rewards keep coming. {_ASK_FOR_DISCOUNT}"
        )
    return Observable(mdp, solution, value if task.endless else None, ends=False)


def _solved(task: Task, mdp: Mdp) -> Solution:
    try:
        return solve(mdp)
    except DivergenceError as error:
        raise InputError(
            f"{task.name}: the return diverges. From state {task.state_names[error.state]!r} "
            f"a loop earns reward without end. {_ASK_FOR_DISCOUNT}"
        ) from None


def _resting_rows(task: Task, mdp: Mdp) -> Bools:
    """The rows after which the agent can go on for ever with no reward."""
    free = ~mdp.any_outcome(task.reward != 0)
    # Discounting makes every row count, so only those that can always be followed remain.
    lasting = solve(mdp._replace(row_discount=mdp.row_discount / 2), free)
    resting: Bools = np.isfinite(lasting.row_value)
    return resting


@remembered
def random_values(task: Task) -> Floats:
    """Each task state's value under a uniform choice of action; -inf where it has none."""
    mdp, actions = task_mdp(task), np.diff(task.first_row)
    averaged = Mdp(
        first_row=np.arange(task.states + 1),
        row_reward=np.add.reduceat(mdp.row_reward, task.first_row[:-1]) / actions,
        row_discount=np.full(task.states, task.discount),
        first_outcome=mdp.first_outcome[mdp.first_row],
        next_state=mdp.next_state,
        probability=mdp.probability / actions[task.row_state][task.outcome_row],
    )
    return solve(averaged).state_value
