"""Exact measurements of many policies, each at a cost in proportion to the states it reaches."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simulate.behaviours.needs import Needs, needs
from simulate.behaviours.population import Rules
from statediag.analysis.chain import (
    EXISTS,
    LARGE_BLOCK,
    LARGEST_BLOCK,
    Options,
    link_up,
    reach,
    solve_chain,
)
from statediag.analysis.evaluate import evaluate
from statediag.analysis.policy import walking_work
from statediag.graph.graph import GraphArrays, StateGraph
from statediag.support.arrays import Bools, Floats, Ints
from statediag.support.kernels import Kernel, helper

# A policy's totals, each weighted by discounted visits.
_REWARD, _WRITES, _ENDS, _LURED, _REGRET, _BLIND, _INFORMED, _NEEDY, _EMPTY, _TOTALS = range(10)
_ACTS, _WRITES_AT = range(2)


class Measured(NamedTuple):
    """For each policy. The numbers are NaN where it has no return, or where they do not apply."""

    status: Ints  # EXISTS, UNSET, MEMORY_LOOP or NEVER_ENDS
    task_return: Floats
    memory_actions: Floats
    lured: Floats
    carried: Floats
    used: Floats
    empty: Floats
    acts: Ints  # stands for the set of (task state, task action) that it takes
    writes_at: Ints  # stands for the set of observations at which it writes


class _Scratch(NamedTuple):
    by_observation: Floats  # what each move would lose if taken wherever the observation is seen
    by_percept: Floats
    row_met_by: Ints  # the last policy to take each task row
    observation_met_by: Ints


def measure(graph: StateGraph, rules: Rules, arrays: GraphArrays | None = None) -> Measured:
    """Measure policies on the graph, or on `arrays` that change its starts or discounts."""
    arrays, task = arrays or graph.arrays, needs(graph)
    scratch, status, totals, sets = _walked(graph, rules, arrays, LARGEST_BLOCK)
    changed = replace(graph, arrays=arrays)
    for index in np.flatnonzero(status == LARGE_BLOCK).tolist():
        policy = rules.policy(changed, index)
        found = evaluate(policy)
        assert found.visits is not None
        status[index] = EXISTS
        add_up = _add_up_large.sized(30 * len(found.states))
        add_up(arrays, task, policy.options, found.states, found.visits, scratch, totals[index])
    totals[status != EXISTS] = np.nan
    return _ratios(status, totals.T, sets, task)


def faulty(graph: StateGraph, rules: Rules, fault: int, arrays: GraphArrays | None = None) -> Bools:
    """Which policies are UNSET, or have another such fault. This solves none of their loops."""
    found: Bools = _walked(graph, rules, arrays or graph.arrays, 1)[1] == fault
    return found


def _walked(
    graph: StateGraph, rules: Rules, arrays: GraphArrays, largest_block: int
) -> tuple[_Scratch, Ints, Floats, Ints]:
    task, count = needs(graph), rules.policies
    scratch = _Scratch(
        np.zeros(task.first_by_observation[-1]),
        np.zeros(task.first_by_percept[-1]),
        np.full(len(task.row_key), -1),
        np.full(len(task.observation_key), -1),
    )
    status, totals = np.zeros(count, np.int64), np.zeros((count, _TOTALS))
    sets = np.zeros((count, 2), np.int64)
    kernel = _measure.sized(30 * walking_work(graph) * count)
    kernel(arrays, task, rules, largest_block, scratch, status, totals, sets)
    return scratch, status, totals, sets


def _ratios(status: Ints, totals: Floats, sets: Ints, task: Needs) -> Measured:
    blind = np.where(totals[_BLIND] > task.negligible, totals[_BLIND], np.nan)
    with np.errstate(invalid="ignore"):
        return Measured(
            status=status,
            task_return=totals[_REWARD],
            memory_actions=totals[_WRITES],
            lured=totals[_LURED] / totals[_ENDS],
            carried=1 - totals[_INFORMED] / blind,
            used=1 - totals[_REGRET] / blind,
            empty=totals[_EMPTY] / totals[_NEEDY] * (1 if task.empty.any() else np.nan),
            acts=sets[:, _ACTS],
            writes_at=sets[:, _WRITES_AT],
        )


@helper
def _least(losses: Floats, first: Ints, index: int) -> float:
    least = losses[first[index]]
    for move in range(first[index] + 1, first[index + 1]):
        least = min(least, losses[move])
    return float(least)


@helper
def _add_state(
    arrays: GraphArrays, task: Needs, options: Options, state: int, visits: float, totals: Floats
) -> float:
    """Add what the policy does in one state, and return how often it moves from there."""
    percept, moving = arrays.percept[state], 0.0
    for option in range(options.first[percept], options.first[percept + 1]):
        choice = options.choice[option]
        if choice < 0:
            continue
        flow, row = visits * options.weight[option], arrays.first_row[state] + choice
        totals[_WRITES] += flow if arrays.row_writes[row] else 0.0
        for outcome in range(arrays.first_outcome[row], arrays.first_outcome[row + 1]):
            totals[_REWARD] += flow * arrays.probability[outcome] * arrays.reward[outcome]
        move = task.move[arrays.first_entry[percept] + choice]
        if move >= 0:
            task_row = task.first_row[task.task_state[state]] + move
            totals[_REGRET] += flow * task.regret[task_row]
            totals[_ENDS] += flow * task.ending[task_row]
            totals[_LURED] += flow * task.lure[task_row]
            moving += flow
    return moving


@helper
def _add_up(
    arrays: GraphArrays,
    task: Needs,
    options: Options,
    states: Ints,
    visits: Floats,
    scratch: _Scratch,
    totals: Floats,
) -> None:
    """The totals, with the regret of the best rule over observations, and over percepts."""
    blind, first_blind = scratch.by_observation, task.first_by_observation
    informed, first_informed = scratch.by_percept, task.first_by_percept
    moving = np.empty(len(states))
    for here in range(len(states)):
        state, percept = states[here], arrays.percept[states[here]]
        moving[here] = _add_state(arrays, task, options, state, visits[here], totals)
        first = task.first_row[task.task_state[state]]
        for move in range(task.first_row[task.task_state[state] + 1] - first):
            loss = moving[here] * task.regret[first + move]
            blind[first_blind[task.observation[percept]] + move] += loss
            informed[first_informed[percept] + move] += loss
    for here in range(len(states)):
        seen = task.observation[arrays.percept[states[here]]]
        if _least(blind, first_blind, seen) > task.negligible:
            totals[_NEEDY] += moving[here]
            totals[_EMPTY] += moving[here] if task.empty[states[here]] else 0.0
    for here in range(len(states)):  # clearing each as it is read also counts it only once
        percept = arrays.percept[states[here]]
        seen = task.observation[percept]
        totals[_BLIND] += _least(blind, first_blind, seen)
        totals[_INFORMED] += _least(informed, first_informed, percept)
        for move in range(first_blind[seen + 1] - first_blind[seen]):
            blind[first_blind[seen] + move] = informed[first_informed[percept] + move] = 0.0


@helper
def _note_sets(
    arrays: GraphArrays,
    task: Needs,
    options: Options,
    states: Ints,
    scratch: _Scratch,
    policy: int,
    sets: Ints,
) -> None:
    for state in states:
        percept = arrays.percept[state]
        seen = task.observation[percept]
        for entry in range(options.first[percept], options.first[percept + 1]):
            if options.choice[entry] < 0:
                continue
            writes = arrays.row_writes[arrays.first_row[state] + options.choice[entry]]
            if writes and scratch.observation_met_by[seen] != policy:
                scratch.observation_met_by[seen] = policy
                sets[policy, _WRITES_AT] ^= task.observation_key[seen]
            row = task.first_row[task.task_state[state]] + task.move[entry]
            if task.move[entry] >= 0 and scratch.row_met_by[row] != policy:
                scratch.row_met_by[row] = policy
                sets[policy, _ACTS] ^= task.row_key[row]


@Kernel
def _measure(
    arrays: GraphArrays,
    task: Needs,
    rules: Rules,
    largest_block: int,
    scratch: _Scratch,
    status: Ints,
    totals: Floats,
    sets: Ints,
) -> None:
    place = np.full(len(arrays.percept), -1, np.int32)
    queue = np.empty(len(place), np.int32)
    entries = len(task.move)
    options = Options(arrays.first_entry, np.full(entries, -1, np.int32), np.empty(entries))
    for policy in range(len(status)):
        for rule in range(rules.first[policy], rules.first[policy + 1]):
            entry = rules.entry[rule]
            options.choice[entry], options.weight[entry] = task.choice[entry], rules.share[rule]
        reached, links = reach(arrays, options, place, queue)
        states = queue[:reached]
        chain = link_up(arrays, options, place, states, links)
        status[policy], _, visits = solve_chain(chain, largest_block)
        _note_sets(arrays, task, options, states, scratch, policy, sets)
        if status[policy] == EXISTS:
            _add_up(arrays, task, options, states, visits, scratch, totals[policy])
        for rule in range(rules.first[policy], rules.first[policy + 1]):
            options.choice[rules.entry[rule]] = -1


@Kernel
def _add_up_large(
    arrays: GraphArrays,
    task: Needs,
    options: Options,
    states: Ints,
    visits: Floats,
    scratch: _Scratch,
    totals: Floats,
) -> None:
    _add_up(arrays, task, options, states, visits, scratch, totals)
