"""The returns that belong to the task alone, and the test of whether a policy solves it."""

from dataclasses import dataclass, replace
from typing import Any

from statediag.analysis.mdp import TIE, start_value
from statediag.analysis.observable import observable, random_values
from statediag.analysis.recall.bracket import Recall, recall
from statediag.support.caching import remembered
from statediag.tasks.task import Task

SLACK = 0.02  # the share of the lead over random play that a solving policy may give up


@dataclass(frozen=True, eq=False)
class Yardstick:
    """What a policy on any memory is measured against.

    Perfect recall earns at least `recall_return` and at most `recall_bound`. The two are equal
    unless the beliefs were too many, and None if no policy counts.
    """

    task: Task
    observable_return: float | None
    random_return: float | None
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
        scale = self.task.reward_scale
        rounding = TIE * max(abs(target), scale)
        lead = 0.0 if self.random_return is None else target - self.random_return
        return target - SLACK * (lead if lead > rounding else scale) - rounding

    def narrowed(self, time_limit: float) -> "Yardstick":
        """The yardstick after up to `time_limit` more seconds on perfect recall."""
        if self.recall.exact:
            return self
        longer = recall(self.task, time_limit)
        return replace(self, recall=longer.within(self.task, self.recall_return, self.recall_bound))

    def knowing(self, task_return: float | None) -> "Yardstick":
        """The yardstick once some policy is known to earn `task_return`, as recall then can."""
        return replace(self, recall=self.recall.within(self.task, task_return, self.recall_bound))

    def to_dict(self) -> dict[str, Any]:
        """The task's returns under their JSON keys."""
        return {
            "observable_return": self.observable_return,
            "recall_return": self.recall_return,
            "recall_bound": self.recall_bound,
            "recall_exact": self.recall.exact,
            "random_return": self.random_return,
        }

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


@remembered
def yardstick(task: Task) -> Yardstick:
    """The yardstick after a fixed amount of work, so the same on every machine."""
    value = observable(task).value
    random_return = start_value(task.start, random_values(task))
    return Yardstick(task, value, random_return, recall(task, None))


def meets(task: Task, value: float, bound: float) -> bool:
    """Whether a value has met its upper bound, to within rounding."""
    return value >= bound - TIE * max(abs(bound), task.reward_scale)


def verdict(task: Task, task_return: float) -> bool | None:
    """`yardstick(task).solves`, skipping the beliefs when full observation does no better."""
    best = observable(task).value
    if best is not None and meets(task, task_return, best):
        return True
    return yardstick(task).solves(task_return)
