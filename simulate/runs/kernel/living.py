"""Whole lives: birth, play between stops, and the records taken at each stop."""

import math
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from simulate.runs.kernel.choosing import rank, worth
from simulate.runs.kernel.layout import (
    FIRST_LABEL,
    MOVES,
    STEPS,
    WRITES,
    Critic,
    Filters,
    Lookahead,
    Output,
    Records,
    Rule,
    Table,
    Traces,
    Walk,
    World,
)
from simulate.runs.kernel.learning import settle
from simulate.runs.kernel.lottery import STRIDE, uniform
from simulate.runs.kernel.playing import begin_episode, follow, play, set_rates, switch_filters
from statediag.support.kernels import Kernel, helper

P = ParamSpec("P")
R = TypeVar("R")

FINISHED_BUCKETS, GIVE_UP = range(2)  # the signals
_HALF_PERIOD = np.uint64(2**63)
_STEPS_BETWEEN_SIGNALS = 100_000


class _BorrowingKernel(Kernel[P, R]):
    """A kernel that allocates nothing, and so need not count references to its arrays."""

    def _compile(self) -> Callable[P, R]:
        dispatcher: Any = super()._compile()
        dispatcher.targetoptions["_nrt"] = False
        compiled: Callable[P, R] = dispatcher
        return compiled


@helper
def _be_born(world: World, rule: Rule, table: Table, critic: Critic | None, counter: Any) -> None:
    table.agent[0]["start_counter"] = counter + _HALF_PERIOD
    for cell in range(len(table.values)):
        counter += STRIDE
        start = rule.q0
        if critic is not None:
            start = rule.q0 if cell >= critic.first_cell else 0.0
        table.values[cell] = start + rule.noise * uniform(counter)
    for percept in range(len(table.percepts)):
        table.percepts[percept]["rival"] = math.inf
    agent = table.agent[0]
    agent["counter"], agent["episode"], agent["surprise"] = counter, 0, 0.0
    agent["events"] += 1  # so that no episode of the last life is replayed
    set_rates(rule, agent)
    begin_episode(world, agent)


@helper
def _close_bucket(world: World, table: Table, bucket: int) -> None:
    totals, tally, writes = table.totals, table.tally, 0
    for label in range(len(tally) // 2):
        if label:
            totals[FIRST_LABEL + label - 1] = tally[2 * label] + tally[2 * label + 1]
        writes += tally[2 * label + 1]
        tally[2 * label], tally[2 * label + 1] = 0, 0
    totals[WRITES], totals[MOVES] = writes, totals[STEPS] - (0 if world.composed else writes)
    for column in range(len(totals)):
        table.history[column, bucket], totals[column] = totals[column], 0.0


@helper
def _add_history(table: Table, out: Output, index: int) -> None:
    for column in range(len(table.totals)):
        own, base = table.history[column], table.history[out.base[column]]
        total, squares, products = (
            out.moments[0, column],
            out.moments[1, column],
            out.moments[2, column],
        )
        for bucket in range(len(own)):
            total[bucket] += own[bucket]
            squares[bucket] += own[bucket] * own[bucket]
            products[bucket] += own[bucket] * base[bucket]
        late = 0.0
        for value in own[out.first_late :]:
            late += value
        out.late[index, column] = late
        if index < len(out.curves):
            for bucket in range(len(own)):
                out.curves[index, column, bucket] = own[bucket]


@helper
def _write_policy(
    world: World,
    table: Table,
    traces: Traces | None,
    look: Lookahead | None,
    filters: Filters | None,
    walk: Walk,
    entries: NDArray[np.uint32],
    end: int,
) -> int:
    """Append the greedy entries of the percepts that they reach, breadth first."""
    reached, done = 0, 0
    for start in world.start_place:
        reached = _visit(world, walk, start, reached)
    while done < reached:
        here, done = world.places[walk.queue[done]], done + 1
        row = table.percepts[here["percept"]]
        if walk.chosen[here["percept"]] < 0:
            leader = rank(table, traces, look, filters, row)[0]
            walk.chosen[here["percept"]], entries[end], end = leader, leader, end + 1
        taken = walk.chosen[here["percept"]] - row["first"] + here["first_row"]
        for outcome in range(world.first_outcome[taken], world.first_outcome[taken + 1]):
            if world.outcomes[outcome]["link"]:
                reached = _visit(world, walk, follow(world, here, outcome), reached)
    for position in range(reached):
        here = world.places[walk.queue[position]]
        walk.seen[here["state"]], walk.chosen[here["percept"]] = False, -1
    return end


@helper
def _visit(world: World, walk: Walk, place: Any, reached: int) -> int:
    state = world.places[place]["state"]
    if walk.seen[state]:
        return reached
    walk.seen[state], walk.queue[reached] = True, place
    return reached + 1


@helper
def _repeats(entries: NDArray[np.uint32], before: int, begin: int, end: int) -> bool:
    """Whether the policy written from `begin` to `end` equals the one just before it."""
    same = begin - before == end - begin
    for offset in range((end - begin) * same):
        same &= entries[before + offset] == entries[begin + offset]
    return same


@_BorrowingKernel
def live(
    world: World,
    rule: Rule,
    table: Table,
    traces: Traces | None,
    critic: Critic | None,
    look: Lookahead | None,
    filters: Filters | None,
    walk: Walk,
    stops: Records,
    seeds: NDArray[np.uint64],
    out: Output,
) -> None:
    """Live one life for each seed."""
    before, used, agent = 0, 0, table.agent[0]
    for index in range(len(seeds)):
        _be_born(world, rule, table, critic, seeds[index])
        if filters is not None:
            for feature in range(len(filters.accumulator)):
                filters.accumulator[feature] = filters.initial[index, feature]
        switch_filters(filters, agent)
        logs, logged = False, 0
        for position in range(len(stops)):
            stop = stops[position]
            left = int(stop["length"])
            while left:
                if out.signals[GIVE_UP]:
                    return
                # A log starts with an episode, and is written between single steps.
                watched = logs and logged < out.log.shape[1]
                written = watched and (logged > 0 or agent["length"] == 0)
                if written:
                    out.log[index, logged, 0] = agent["episode"]
                    out.log[index, logged, 1] = world.places[agent["place"]]["state"]
                most = 1 if watched else _STEPS_BETWEEN_SIGNALS
                left = play(world, rule, table, traces, critic, look, filters, left, most)
                if written:
                    out.log[index, logged, 2], logged = agent["outcome"], logged + 1
            if stop["bucket"] >= 0:
                out.steps[index] += int(table.totals[STEPS])
                out.signals[FINISHED_BUCKETS] += 1
                _close_bucket(world, table, stop["bucket"])
            if stop["checkpoint"] >= 0:
                end = _write_policy(
                    world, table, traces, look, filters, walk, out.policy_entry, used
                )
                if not _repeats(out.policy_entry, before, used, end):
                    before, used = used, end
                out.policy_ends[index, stop["checkpoint"]] = used
            if stop["snapshot"] >= 0 and index < len(out.snapshots):
                for entry in range(out.snapshots.shape[2]):
                    out.snapshots[index, stop["snapshot"], entry] = worth(
                        table, traces, look, entry
                    )
            logs = logs or (stop["records"] != 0 and index < len(out.log))
        _add_history(table, out, index)
        settle(table, traces, 0.0)
        if index < len(out.final_choices):
            for percept in range(len(table.percepts)):
                row = table.percepts[percept]
                leader = rank(table, traces, look, filters, row)[0]
                out.final_choices[index, percept] = leader - row["first"]
        for value in table.values:
            if not abs(value) <= out.largest[index]:
                out.largest[index] = abs(value) if value == value else math.inf
