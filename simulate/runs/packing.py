"""From a graph and a learner to the kernel's arrays."""

from typing import Any, NamedTuple

import numpy as np

from simulate.runs.kernel import layout
from simulate.runs.kernel.layout import Critic, Lookahead, Rule, Table, Traces, Walk, World
from simulate.runs.kernel.lottery import lottery
from statediag.graph.graph import StateGraph
from statediag.learner import Learner
from statediag.support.arrays import owners
from statediag.tasks.task import NO_LABEL

_CACHE_LINES = 256  # bytes


class Workspace(NamedTuple):
    """All that one thread writes as its agents learn."""

    table: Table
    traces: Traces | None
    walk: Walk


def _records(dtype: np.dtype[Any], **fields: Any) -> layout.Records:
    records = _private(len(next(iter(fields.values()))), dtype)
    for name, values in fields.items():
        records[name] = values
    return records


def _private(length: int, dtype: Any = float) -> layout.Records:
    """Zeros that share no cache line with another thread's."""
    padding = _CACHE_LINES // np.dtype(dtype).itemsize + 1
    return np.zeros(length + 2 * padding, dtype)[padding:-padding]


def world(graph: StateGraph) -> World:
    """The graph as the kernel walks it."""
    arrays = graph.arrays
    row = owners(arrays.first_outcome)
    labelled = arrays.label != NO_LABEL
    return World(
        starts=lottery(np.array([0, len(arrays.start_state)]), arrays.start_probability),
        start_state=arrays.start_state.astype(np.uint32),
        states=_records(
            layout.STATE,
            percept=arrays.percept,
            first_row=arrays.first_row,
            first_successor=arrays.first_successor[:-1],
        ),
        chances=lottery(arrays.first_outcome, arrays.probability),
        outcomes=_records(
            layout.OUTCOME,
            gain=arrays.reward - arrays.row_cost[row],
            reward=arrays.reward,
            discount=arrays.row_discount[row],
            writes=arrays.row_writes[row],
            link=arrays.link,
            column=np.where(labelled, layout.FIRST_LABEL + arrays.label, layout.UNLABELLED),
        ),
        successor=np.require(arrays.successor, np.int32, "CW").view(np.uint32),
        composed=bool(graph.composed),
    )


def rule(learner: Learner) -> Rule:
    """A resolved learner as the kernel reads it."""
    settings = {name: getattr(learner, name) for name in Rule._fields if hasattr(learner, name)}
    return Rule(
        on_policy=learner.algorithm in ("sarsa", "td"),
        peng=learner.algorithm == "q",
        watkins=learner.algorithm == "watkins",
        counts_steps=learner.steps is not None,
        **settings,
    )


def critic(graph: StateGraph, learner: Learner) -> Critic | None:
    """Where a resolved actor-critic keeps its critic, or None for any other learner."""
    if learner.actor_alpha is None:
        return None
    share = learner.actor_alpha / learner.alpha if learner.alpha else 0.0
    return Critic(np.uint64(graph.table_size), share)


def workspace(
    graph: StateGraph, learner: Learner, look: Lookahead | None, columns: int
) -> Workspace:
    """Fresh room for one agent at a time."""
    has_critic = learner.actor_alpha is not None
    cells = graph.table_size + graph.percepts * has_critic
    if look is not None:
        cells = max(int(look.cell.max()) + 1, graph.percepts)
    first_entry = graph.arrays.first_entry
    table = Table(
        agent=_private(1, layout.AGENT),
        values=_private(cells),
        percepts=_records(
            layout.PERCEPT, leader=first_entry[:-1], first=first_entry[:-1], last=first_entry[1:]
        ),
        odds=_private(int(graph.choices.max())),
        totals=_private(columns),
    )
    traces = None
    if learner.trace or has_critic:
        fade = _records(layout.FADE, scale=[1.0])
        traces = Traces(fade, _private(cells), _private(cells, bool), _private(cells + 1, "u4"))
    walk = Walk(
        queue=_private(graph.states, "u4"),
        seen=_private(graph.states, bool),
        chosen=np.full(graph.percepts, -1),
        first_outcome=np.require(graph.arrays.first_outcome, np.int64, "CW"),
    )
    return Workspace(table, traces, walk)
