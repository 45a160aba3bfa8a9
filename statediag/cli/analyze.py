"""`statediag analyze` and `statediag certify`."""

from typing import TYPE_CHECKING, Annotated

import statediag as sd
from statediag.cli.options import TimeLimit, graph_options, grouped, option, task_options
from statediag.support.clock import DEFAULT_TIME_LIMIT
from statediag.support.results import Result

if TYPE_CHECKING:
    from statediag.graph.graph import StateGraph
    from statediag.tasks.task import Task


@grouped(graph=graph_options)
def analyze(graph: "StateGraph", time_limit: TimeLimit = DEFAULT_TIME_LIMIT) -> Result:
    """Tell whether this memory can do the task: aliasing, returns and policies."""
    return sd.analyze(graph, time_limit=time_limit)


@grouped(task=task_options)
def certify(
    task: "Task",
    max_nodes: Annotated[int, option("The largest controller to try.")] = 8,
    time_limit: TimeLimit = DEFAULT_TIME_LIMIT,
) -> Result:
    """Prove whether the task needs memory, and how much."""
    return sd.certify(task, max_nodes=max_nodes, time_limit=time_limit)
