"""Where a table's policy goes in an episode, and how often.

The policy changes thousands of times in a life, so loops are not solved exactly: a few sweeps
go round them, and the rest is summed as a geometric series.
"""

from typing import NamedTuple

import numpy as np

from statediag.graph.graph import GraphArrays
from statediag.prediction.dynamics.table import Rule, Table
from statediag.support.arrays import Floats, Ints
from statediag.support.kernels import helper

_SWEEPS = 4
_UNSEEN, _OPEN, _CLOSED = range(3)


class Flow(NamedTuple):
    """The reached states and their visits. Only the reached part of each array has meaning."""

    order: Ints  # reached states, each after those that it leads to unless they loop
    status: Ints  # (states,)
    path: Ints
    cursor: Ints
    visits: Floats  # (states,) per episode
    waiting: Floats  # (states,) probability that has arrived and not yet moved on
    discounted: Floats  # (states,) the same, weighted by the discount so far
    latest: Floats  # (states,) the visits of the last sweep


def new_flow(states: int) -> Flow:
    """Room for the flow through a graph."""
    return Flow(*np.zeros((4, states), np.int64), *np.zeros((4, states)))


@helper
def walk(arrays: GraphArrays, table: Table, flow: Flow) -> tuple[int, bool]:
    """Order the reached states. Returns their number, and whether they hold a loop."""
    reached, loops = 0, False
    for start in arrays.start_state:
        depth = 0 if flow.status[start] == _UNSEEN else -1
        flow.path[0] = start
        while depth >= 0:
            state = flow.path[depth]
            percept, row = arrays.percept[state], arrays.first_row[state]
            if flow.status[state] == _UNSEEN:
                flow.status[state] = _OPEN
                flow.cursor[depth] = arrays.first_outcome[row + table.first_taken[percept]]
            if flow.cursor[depth] == arrays.first_outcome[row + table.last_taken[percept]]:
                flow.status[state], flow.order[reached] = _CLOSED, state
                reached, depth = reached + 1, depth - 1
                continue
            link = arrays.link[flow.cursor[depth]]
            following = arrays.successor[arrays.first_successor[state] + link]
            flow.cursor[depth] += 1
            if following >= 0 and flow.status[following] == _UNSEEN:
                depth += 1
                flow.path[depth] = following
            elif following >= 0 and flow.status[following] == _OPEN:
                loops = True
    for index in range(reached):
        state = flow.order[index]
        flow.status[state] = _UNSEEN
        flow.visits[state] = flow.waiting[state] = flow.discounted[state] = 0.0
    return reached, loops


@helper
def pour(
    arrays: GraphArrays, table: Table, flow: Flow, reached: int, starts: Floats, rule: Rule
) -> tuple[float, float]:
    """Find the visits from `starts`. Returns an episode's return and its steps."""
    for index in range(len(starts)):
        flow.waiting[arrays.start_state[index]] += starts[index]
        flow.discounted[arrays.start_state[index]] += arrays.start_probability[index]
    earned, steps, before, discounted_before = 0.0, 0.0, 2.0, 2.0
    for sweep in range(_SWEEPS):
        gain, moved = _sweep(arrays, table, flow, reached)
        earned, steps = earned + gain, steps + moved
        left, discounted = 0.0, 0.0
        for index in range(reached):
            left += flow.waiting[flow.order[index]]
            discounted += flow.discounted[flow.order[index]]
        if left < 1e-4:
            break
        if sweep == _SWEEPS - 1 or left > 0.999 * before:
            more = min(left / max(before - left, 1e-12), rule.max_steps * left / moved)
            for index in range(reached):
                flow.visits[flow.order[index]] += more * flow.latest[flow.order[index]]
            series = discounted / max(discounted_before - discounted, 1e-12)
            earned += gain * min(series, more, rule.counted * rule.max_steps * left / moved)
            return earned, steps + more * moved
        before, discounted_before = left, discounted
    return earned, steps


@helper
def _sweep(arrays: GraphArrays, table: Table, flow: Flow, reached: int) -> tuple[float, float]:
    gain, moved = 0.0, 0.0
    for index in range(reached - 1, -1, -1):
        state = flow.order[index]
        mass, discounted = flow.waiting[state], flow.discounted[state]
        flow.latest[state] = mass
        if mass == 0:
            continue
        flow.waiting[state] = flow.discounted[state] = 0.0
        flow.visits[state] += mass
        moved += mass
        percept = arrays.percept[state]
        for choice in range(table.first_taken[percept], table.last_taken[percept]):
            row, share = (
                arrays.first_row[state] + choice,
                table.share[table.first_entry[percept] + choice],
            )
            for outcome in range(arrays.first_outcome[row], arrays.first_outcome[row + 1]):
                following = arrays.successor[arrays.first_successor[state] + arrays.link[outcome]]
                chance = share * arrays.probability[outcome]
                gain += discounted * chance * (arrays.reward[outcome] - arrays.row_cost[row])
                if following >= 0:
                    flow.waiting[following] += mass * chance
                    flow.discounted[following] += discounted * chance * arrays.row_discount[row]
    return gain, moved
