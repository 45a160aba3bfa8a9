"""The agent's view: a node for each percept, or for each set of percepts that tell it as much."""

from collections.abc import Iterator

import numpy as np

from statediag.drawing.subject import Selection, Subject, combined


def agent_views(subject: Subject) -> Iterator[Selection]:
    """A node for each percept, then ever coarser selections."""
    graph, overlay = subject.graph, subject.overlay
    states = np.argsort(~subject.marked, kind="stable")
    percept = graph.arrays.percept
    yield Selection("agent", states, percept[states], ("Agent's view: a card for each percept.",))
    # Percepts stay apart if the overlay acts differently at them.
    action = np.full(graph.percepts, -1)
    rows = graph.arrays.first_row[overlay.states] + overlay.choices
    np.maximum.at(action, percept[overlay.states], graph.arrays.row_action[rows])
    starting = np.bincount(percept, subject.start) > 0
    role = combined(subject.grade[graph.example_state], starting, action)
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
