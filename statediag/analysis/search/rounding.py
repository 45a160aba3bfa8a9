"""From a relaxation, whose states choose for themselves, to a policy and a percept to settle."""

from typing import NamedTuple

import numpy as np

from statediag.analysis.search.blocks import Relaxed, choice_value
from statediag.analysis.search.relaxation import Relaxation
from statediag.graph.graph import GraphArrays
from statediag.support.arrays import Floats, Ints
from statediag.support.kernels import Kernel, helper

_SWEEPS = 12  # visits only guide the search, so a rough count serves
_DISSENT = 1e-10  # what a tied choice loses for not being the state's own, relative to its value
_RUIN = 1e3  # what a choice with no return loses, likewise


class Rounding(NamedTuple):
    """The policy nearest to a relaxed solution."""

    choice: Ints  # (percepts,)
    conflict: int  # the free percept whose states lose most by agreeing, or -1


def rounded(relaxation: Relaxation) -> Rounding:
    """At each percept, the choice that loses its states least, weighted by their visits."""
    graph, relaxed = relaxation.graph, relaxation.relaxed
    choice = np.where(relaxed.fixed >= 0, relaxed.fixed, relaxed.pick[graph.example_state])
    np.maximum(choice, 0, out=choice)
    conflict = _round.sized(5 * graph.transitions)(relaxation.arrays, relaxed, choice)
    return Rounding(choice, int(conflict))


@helper
def _visited(arrays: GraphArrays, relaxed: Relaxed) -> tuple[Ints, Floats]:
    """The states that the picks reach, and roughly their discounted visits."""
    place, size = relaxed.place, len(relaxed.place)
    queue, visits, arriving = np.empty(size, np.int32), np.empty(size), np.empty(size)
    reached = len(arrays.start_state)
    for index in range(reached):
        queue[index], place[arrays.start_state[index]] = arrays.start_state[index], index
        visits[index], arriving[index] = 0.0, arrays.start_probability[index]
    for _ in range(_SWEEPS):
        index, moved = -1, 0.0
        while index + 1 < reached:
            index += 1
            state, flow = queue[index], arriving[index]
            visits[index], arriving[index], moved = visits[index] + flow, 0.0, moved + flow
            if relaxed.pick[state] < 0:
                continue
            row, base = arrays.first_row[state] + relaxed.pick[state], arrays.first_successor[state]
            relaxed.work[0] += 10 + 3 * (arrays.first_outcome[row + 1] - arrays.first_outcome[row])
            for outcome in range(arrays.first_outcome[row], arrays.first_outcome[row + 1]):
                following = arrays.successor[base + arrays.link[outcome]]
                if following < 0:
                    continue
                if place[following] < 0:
                    queue[reached], place[following] = following, reached
                    visits[reached], arriving[reached], reached = 0.0, 0.0, reached + 1
                share = arrays.probability[outcome] * arrays.row_discount[row]
                arriving[place[following]] += flow * share
        if moved < 0.01:
            break
    for index in range(reached):
        place[queue[index]] = -1
    return queue[:reached], visits[:reached]


@Kernel
def _round(arrays: GraphArrays, relaxed: Relaxed, choice: Ints) -> int:
    states, visits = _visited(arrays, relaxed)
    loss, met = np.empty(arrays.first_entry[-1]), np.zeros(len(choice), np.bool_)
    for index in range(len(states)):
        state = states[index]
        percept, value = arrays.percept[state], relaxed.value[state]
        if relaxed.fixed[percept] >= 0 or relaxed.pick[state] < 0:
            continue
        first, size = arrays.first_entry[percept], abs(value) + relaxed.scale
        for entry in range(first, arrays.first_entry[percept + 1]):
            loss[entry] = loss[entry] if met[percept] else 0.0
            if entry - first != relaxed.pick[state] and not relaxed.banned[entry]:
                lost = max(value - choice_value(arrays, relaxed, state, entry - first), 0.0)
                loss[entry] += visits[index] * (min(lost, _RUIN * size) + _DISSENT * size)
        met[percept], row = True, arrays.first_row[state]
        end = arrays.first_outcome[row + arrays.first_entry[percept + 1] - first]
        relaxed.work[0] += 8 * (end - arrays.first_outcome[row])
    conflict, worst = -1, 0.0
    for percept in range(len(choice)):
        if met[percept]:
            least, first = np.inf, arrays.first_entry[percept]
            for entry in range(first, arrays.first_entry[percept + 1]):
                if not relaxed.banned[entry] and loss[entry] < least:
                    least, choice[percept] = loss[entry], entry - first
            if least > worst:
                conflict, worst = percept, least
    relaxed.work[0] += 5 * len(choice)
    return conflict
