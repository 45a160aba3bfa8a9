"""Where and how often policies write to memory, in the usual course and after a missed cue."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simulate.behaviours.measure import measure
from simulate.behaviours.population import Rules, percepts_of
from statediag.analysis.policy import AnyPolicy, StochasticPolicy
from statediag.graph.graph import GraphArrays, StateGraph
from statediag.support.arrays import Floats, Ints, ranges
from statediag.support.errors import InputError, listed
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
        writing, _ = _writes(rules.policy(graph, index))
        seen = np.unique(graph.percept_observation[graph.arrays.percept[writing]])
        texts[kind] = listed((graph.task.observations[each] for each in seen), _PLACES_SHOWN)
    return texts[kinds]


def _writes(policy: AnyPolicy) -> tuple[Ints, Ints]:
    """The reached states in which a policy writes, and its actions there."""
    arrays, (states, choices, _) = policy.graph.arrays, policy.pairs()
    rows = arrays.first_row[states] + choices
    writing = arrays.row_writes[rows]
    return states[writing], arrays.row_action[rows[writing]]


def fallbacks(graph: StateGraph, rules: Rules, least: float) -> tuple[Floats, list[str]]:
    """How much each policy uses memory after a missed cue and, if over `least`, its usual write."""
    late, writes = _started_late(graph), [""] * rules.policies
    if late is None:
        return np.full(rules.policies, np.nan), writes
    used, lapsed = measure(graph, rules, late).used, replace(graph, arrays=late)
    for index in np.flatnonzero(used > least).tolist():
        _, actions = _writes(rules.policy(lapsed, index))
        if len(actions):
            writes[index] = str(graph.actions[np.bincount(actions).argmax()].memory_action)
    return used, writes


def missing_the_cue(graph: StateGraph, rules: Rules) -> StochasticPolicy:
    """The one policy of `rules`, but with a random task action and no write wherever a cue is."""
    slip = _slip(graph)
    if not slip.any():
        raise InputError(f"{graph.title} has no cue that only its start shows, or no memory.")
    probability = np.zeros(graph.table_size)
    probability[rules.entry] = rules.share
    slips = np.repeat(np.add.reduceat(slip, graph.arrays.first_entry[:-1]) > 0, graph.choices)
    return StochasticPolicy(graph, np.where(slips, slip, probability))


def _slip(graph: StateGraph) -> Floats:
    """For each entry, its chance if the agent overlooks a cue.

    Cues are observations that only the start shows, if there are two or more.
    """
    task, chances = graph.task, np.zeros(graph.table_size)
    later = task.observation[task.next_state[task.next_state != END]]
    cues = np.setdiff1d(task.observation[task.start > 0], later)
    if graph.has_memory and len(cues) > 1:
        percepts = np.flatnonzero(np.isin(graph.percept_observation, cues))
        entries = ranges(graph.arrays.first_entry[percepts], graph.choices[percepts])
        plain = np.array([action.memory_action is None for action in graph.actions])
        entries = entries[plain[graph.entry_action[entries]]]
        owner = percepts_of(graph, entries)
        chances[entries] = 1 / np.bincount(owner)[owner]
    return chances


def _started_late(graph: StateGraph) -> GraphArrays | None:
    """The graph's arrays, started where an overlooked cue leads and with every step discounted."""
    arrays = graph.arrays
    states, choices = graph.pairs(arrays.start_state)
    start = np.repeat(arrays.start_probability, graph.choices[arrays.percept[arrays.start_state]])
    share = start * _slip(graph)[arrays.first_entry[arrays.percept[states]] + choices]
    edges = graph.edges(states, choices)
    chance = share[edges.pair] * arrays.probability[edges.outcome]
    going = (edges.following != END) & (chance > 0)
    if not going.any():
        return None
    following, place = np.unique(edges.following[going], return_inverse=True)
    return arrays._replace(
        start_state=following.astype(np.int32),
        start_probability=np.bincount(place, chance[going]) / chance[going].sum(),
        row_discount=np.minimum(arrays.row_discount, _HORIZON),
    )
