"""The returns that belong to the task alone, and the test of whether a policy solves it."""

from dataclasses import dataclass

from statediag.analysis.mdp import TIE, start_value
from statediag.analysis.observable import observable, random_values
from statediag.analysis.recall.bracket import Recall, recall
from statediag.support.caching import remembered
from statediag.tasks.task import Task

SLACK = 0.02  # the share of the lead over random play that a solving policy may give up


def pass_mark(target: float, random_return: float | None, reward_scale: float) -> float:
    """The least task return that counts as reaching `target`."""
    rounding = TIE * max(abs(target), reward_scale)
    lead = 0.0 if random_return is None else target - random_return
    return target - SLACK * (lead if lead > rounding else reward_scale) - rounding


@dataclass(frozen=True, eq=False)
class Yardstick:
    """What a policy on any memory is measured against.

    Perfect recall earns at least `recall_return` and at most `recall_bound`. The two are equal
    unless the beliefs were too many, and None if no policy counts.
    """

    observable_return: float | None
    random_return: float | None
    reward_scale: float
    recall: Recall

    @property
    def recall_return(self) -> float | None:
        """A return that perfect recall is proven to reach."""
        return self.recall.value

    @property
    def recall_bound(self) -> float | None:
        """A return that perfect recall is proven not to beat."""
        return self.recall.bound

    def pass_mark(self, target: float) -> float:
        """The least task return that counts as reaching `target`."""
        return pass_mark(target, self.random_return, self.reward_scale)

    @property
    def threshold(self) -> float:
        """A task return from which a policy surely solves the task."""
        return float("inf") if self.recall_bound is None else self.pass_mark(self.recall_bound)

    @property
    def lowest_threshold(self) -> float:
        """A task return below which a policy surely does not."""
        if self.recall_return is None:
            return float("inf" if self.recall_bound is None else "-inf")
        return min(self.threshold, self.pass_mark(self.recall_return))

    def solves(self, task_return: float | None) -> bool | None:
        """Whether a task return solves the task, or None if the bracket leaves that open."""
        if task_return is None or not task_return >= self.lowest_threshold:
            return False
        return True if task_return >= self.threshold else None


def measured(task: Task, time_limit: float | None) -> Yardstick:
    """The yardstick, with up to `time_limit` seconds to narrow the bracket on perfect recall."""
    random_return = start_value(task.start, random_values(task))
    value = observable(task).value
    return Yardstick(value, random_return, task.reward_scale, recall(task, time_limit))


@remembered
def yardstick(task: Task) -> Yardstick:
    """The yardstick after a fixed amount of work, so the same on every machine."""
    return measured(task, None)


def verdict(task: Task, task_return: float) -> bool | None:
    """`yardstick(task).solves`, skipping the beliefs when full observation does no better."""
    best = observable(task).value
    if best is not None and task_return >= best - TIE * max(abs(best), task.reward_scale):
        return True
    return yardstick(task).solves(task_return)
