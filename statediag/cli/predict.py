"""`statediag predict`, `statediag advise` and `statediag trend`."""

from typing import TYPE_CHECKING

import statediag as sd
from statediag.cli.learner import learner_options
from statediag.cli.options import graph_options, grouped
from statediag.support.results import Result

if TYPE_CHECKING:
    from statediag.graph.graph import StateGraph
    from statediag.learner import Learner


@grouped(graph=graph_options, learner=learner_options)
def predict(graph: "StateGraph", learner: "Learner") -> Result:
    """Tell whether agents will learn the task, how soon and why, without running any."""
    return sd.predict(graph, learner=learner)
