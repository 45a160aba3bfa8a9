"""The moments of each entry's error: its λ-return less its percept's worth."""

from typing import NamedTuple

import numpy as np

from statediag.graph.graph import GraphArrays
from statediag.prediction.dynamics.flow import Flow
from statediag.prediction.dynamics.table import Rule, Table
from statediag.support.arrays import Floats, Ints
from statediag.support.kernels import helper

# Of a state: three raw moments of the error from there on. Then, over the steps that follow at
# once in the same percept, their errors as a trace sums them, and all that they take off a value.
MEAN, SQUARE, CUBE, RUN, SLIDE = range(5)
# Of an entry: the three moments times its uses, its uses per episode, its deepest slide, and how
# often that happens.
USES, SLIDES = 3, 5


class Errors(NamedTuple):
    """Sums for the entries in use, which are the first of `entry`."""

    of_state: Floats  # (states, 5)
    of_entry: Floats  # (entries, 6)
    entry: Ints
    percept: Ints  # of each in `entry`
    listed: Ints  # (percepts,) the last listing that held it


def new_errors(states: int, percepts: int, entries: int) -> Errors:
    """Room for the errors of a graph."""
    return Errors(
        np.zeros((states, 5)),
        np.zeros((entries, 6)),
        np.zeros(entries, np.int64),
        np.zeros(entries, np.int64),
        np.full(percepts, -1, np.int64),
    )


@helper
def list_entries(
    arrays: GraphArrays, table: Table, flow: Flow, reached: int, errors: Errors, listing: int
) -> int:
    """List the entries that the policy uses, each percept's together, and count them."""
    used = 0
    for index in range(reached):
        state = flow.order[index]
        percept = arrays.percept[state]
        for column in range(5):
            errors.of_state[state, column] = 0.0
        if errors.listed[percept] != listing:
            errors.listed[percept] = listing
            for choice in range(table.first_taken[percept], table.last_taken[percept]):
                errors.entry[used] = table.first_entry[percept] + choice
                errors.percept[used] = percept
                used += 1
    return used


@helper
def back_up(
    arrays: GraphArrays,
    table: Table,
    flow: Flow,
    reached: int,
    errors: Errors,
    used: int,
    rule: Rule,
) -> None:
    """One backward sweep, which is exact unless the policy loops."""
    after, sums = errors.of_state, errors.of_entry
    for index in range(used):
        for column in range(6):
            sums[errors.entry[index], column] = 0.0
    for index in range(reached):
        state = flow.order[index]
        percept = arrays.percept[state]
        mean, square, cube = 0.0, 0.0, 0.0
        for choice in range(table.first_taken[percept], table.last_taken[percept]):
            entry, greedy = table.first_entry[percept] + choice, choice == table.greedy[percept]
            first, second, third, run, slide = _moments(arrays, table, after, state, choice, rule)
            share = table.share[entry]
            uses = share * flow.visits[state]
            sums[entry, MEAN] += uses * first
            sums[entry, SQUARE] += uses * second
            sums[entry, CUBE] += uses * third
            sums[entry, USES] += uses
            if greedy or not rule.cuts_traces:
                mean, square, cube = (
                    mean + share * first,
                    square + share * second,
                    cube + share * third,
                )
            if greedy:
                after[state, RUN], after[state, SLIDE] = run, slide
                if slide < sums[entry, SLIDE]:
                    sums[entry, SLIDE], sums[entry, SLIDES] = slide, uses
        after[state, MEAN], after[state, SQUARE], after[state, CUBE] = mean, square, cube


@helper
def _moments(
    arrays: GraphArrays, table: Table, after: Floats, state: int, choice: int, rule: Rule
) -> tuple[float, float, float, float, float]:
    percept, row = arrays.percept[state], arrays.first_row[state] + choice
    carried = rule.trace * arrays.row_discount[row]
    first, second, third, run, slide = 0.0, 0.0, 0.0, 0.0, 0.0
    for outcome in range(arrays.first_outcome[row], arrays.first_outcome[row + 1]):
        following = arrays.successor[arrays.first_successor[state] + arrays.link[outcome]]
        chance = arrays.probability[outcome]
        error = arrays.reward[outcome] - arrays.row_cost[row] - table.worth[percept]
        mean, square, cube = 0.0, 0.0, 0.0
        if following >= 0:
            error += arrays.row_discount[row] * table.worth[arrays.percept[following]]
            mean = carried * after[following, MEAN]
            square = carried * carried * after[following, SQUARE]
            cube = carried * carried * carried * after[following, CUBE]
            if arrays.percept[following] == percept and following != state:
                traced = error + carried * after[following, RUN]
                run += chance * traced
                slide += chance * (traced + after[following, SLIDE])
        first += chance * (error + mean)
        second += chance * (error * (error + 2 * mean) + square)
        third += chance * (error * (error * (error + 3 * mean) + 3 * square) + cube)
    return first, second, third, run, slide
