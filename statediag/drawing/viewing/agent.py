"""The agent's view: a node for each percept, or for each set of percepts that tell it as much."""

from collections.abc import Iterator

import numpy as np

from statediag.drawing.viewing.subject import Selection, Subject, combined


def agent_views(subject: Subject) -> Iterator[Selection]:
    """A node for each percept, then ever coarser selections."""
    graph = subject.graph
    states = np.argsort(~subject.marked, kind="stable")
    percept = graph.arrays.percept
    yield Selection("agent", states, percept[states], ("Agent's view: a card for each percept.",))
    conduct = np.zeros(graph.percepts, np.int64)
    np.maximum.at(conduct, percept, subject.conduct)
    starting = np.bincount(percept, subject.start) > 0
    role = combined(subject.grade[graph.example_state], starting, conduct)
    observation, aliased = graph.percept_observation, graph.group_size > 1
    for keys, holds in (
        (observation, "percepts that differ only in memory"),
        (
            np.where(aliased, -graph.group_size, observation),
            "percepts that are equally ambiguous",
        ),
        (np.where(aliased, -1, observation), "the aliased percepts of one grade"),
    ):
        notes = ("Agent's view.", f"A stack holds {holds}.")
        yield Selection("agent", states, combined(role, keys)[percept[states]], notes)
