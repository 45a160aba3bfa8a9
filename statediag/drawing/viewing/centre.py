"""Finding the states that a user wants to look around."""

from collections.abc import Iterable
from typing import SupportsIndex

import numpy as np

from statediag.graph.graph import StateGraph
from statediag.support.arrays import Ints, distinct
from statediag.support.errors import InputError, unknown

Place = str | SupportsIndex

_SUGGESTED = 1500


def centre_of(graph: StateGraph, around: Place | Iterable[Place]) -> Ints:
    """The states with the given names or numbers."""
    places = (
        list(around) if isinstance(around, Iterable) and not isinstance(around, str) else [around]
    )
    if not places:
        raise InputError("around is empty. Name a state.")
    return distinct(
        *(_named(graph, x) if isinstance(x, str) else _numbered(graph, x) for x in places)
    )


def _numbered(graph: StateGraph, number: object) -> Ints:
    if not isinstance(number, int | np.integer) or not 0 <= number < graph.states:
        raise InputError(
            f"There is no state {number!r}. Give a name, or a number below {graph.states:,}."
        )
    return np.array([number], np.int64)


def _named(graph: StateGraph, name: str) -> Ints:
    """The states of a task state or else an observation, perhaps followed by `| memory`."""
    task, percept = graph.task, graph.arrays.percept
    first, _, second = (part.strip() for part in name.rpartition("|"))
    for names, index, memories, held in (
        (task.state_names, graph.task_state, graph.contents_names, graph.contents),
        (
            task.observations,
            graph.percept_observation[percept],
            graph.visible_names,
            graph.percept_visible[percept],
        ),
    ):
        found = np.zeros(graph.states, np.bool_)
        if name in names:
            found = index == names.index(name)
        elif first in names and second in memories:
            found = (index == names.index(first)) & (held == memories.index(second))
        if found.any():
            return np.flatnonzero(found)
    states = [graph.state_name(state) for state in range(min(graph.states, _SUGGESTED))]
    known = [*states, *task.state_names[:_SUGGESTED], *task.observations[:_SUGGESTED]]
    raise unknown("state", name, dict.fromkeys(known), "around")
