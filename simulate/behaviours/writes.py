"""Where and how often policies write to memory, in the usual course and after a missed cue."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simulate.behaviours.measure import measure
from simulate.behaviours.population import Rules
from statediag.graph.graph import StateGraph
from statediag.support.arrays import Floats, Ints
from statediag.support.caching import remembered
from statediag.support.errors import listed
from statediag.tasks.task import END

_PLACES_SHOWN = 50
_HORIZON = 0.9  # the discount of every step after a missed cue, where policies often loop


def writes_per_writing_episode(graph: StateGraph, rules: Rules, writes: Floats) -> Floats:
    """From each policy's memory actions per episode, those per episode that has any."""
    arrays = graph.arrays
    # With all that follows a write discounted away, only the first of each episode counts.
    until_first = arrays._replace(row_discount=np.where(arrays.row_writes, 0, arrays.row_discount))
    chance = measure(graph, rules, until_first).memory_actions
    return writes / np.where(chance > 0, chance, 1)


def write_places(graph: StateGraph, rules: Rules, which: Ints, sets: Ints) -> NDArray[Any]:
    """For some of the policies, the observations at which they write. Equal `sets` share them."""
    _, examples, kinds = np.unique(sets[which], return_index=True, return_inverse=True)
    texts = np.empty(len(examples), object)
    for kind, index in enumerate(which[examples].tolist()):
        writing, _ = _writes(graph, rules, index)
        seen = np.unique(graph.percept_observation[graph.arrays.percept[writing]])
        texts[kind] = listed((graph.task.observations[each] for each in seen), _PLACES_SHOWN)
    return texts[kinds]


def _writes(graph: StateGraph, rules: Rules, index: int) -> tuple[Ints, Ints]:
    """The reached states in which a policy writes, and its actions there."""
    states, choices, _ = rules.policy(graph, index).pairs()
    rows = graph.arrays.first_row[states] + choices
    writing = graph.arrays.row_writes[rows]
    return states[writing], graph.arrays.row_action[rows[writing]]


def fallbacks(graph: StateGraph, rules: Rules, least: float) -> tuple[Floats, list[str]]:
    """How much each policy uses memory after a missed cue and, if over `least`, its usual write."""
    lapsed, writes = missed_cue(graph), [""] * rules.policies
    if lapsed is None:
        return np.full(rules.policies, np.nan), writes
    discount = np.minimum(graph.arrays.row_discount, _HORIZON)
    used = measure(graph, rules, lapsed.arrays._replace(row_discount=discount)).used
    for index in np.flatnonzero(used > least).tolist():
        _, actions = _writes(lapsed, rules, index)
        if len(actions):
            writes[index] = str(graph.actions[np.bincount(actions).argmax()].memory_action)
    return used, writes


@remembered
def missed_cue(graph: StateGraph) -> StateGraph | None:
    """The graph started one random task action late, with nothing written.

    None unless there is memory, and a cue: two or more observations that only the start shows.
    """
    arrays, task = graph.arrays, graph.task
    later = task.observation[task.next_state[task.next_state != END]]
    if not graph.has_memory or len(np.setdiff1d(task.observation[task.start > 0], later)) < 2:
        return None
    states, choices = graph.pairs(arrays.start_state)
    start = np.repeat(
        np.arange(len(arrays.start_state)), graph.choices[arrays.percept[arrays.start_state]]
    )
    plain = ~arrays.row_writes[arrays.first_row[states] + choices]
    start, edges = start[plain], graph.edges(states[plain], choices[plain])
    share = arrays.start_probability[start] / np.bincount(start)[start]
    going = edges.following != END
    if not going.any():
        return None
    chance = (share[edges.pair] * arrays.probability[edges.outcome])[going]
    following, place = np.unique(edges.following[going], return_inverse=True)
    late = arrays._replace(
        start_state=following.astype(np.int32),
        start_probability=np.bincount(place, chance) / chance.sum(),
    )
    names = (*graph.restriction_names, "after a missed first step")
    return replace(graph, arrays=late, restriction_names=names)
