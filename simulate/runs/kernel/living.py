"""Whole lives: birth, play between stops, and the records taken at each stop."""

import math
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from simulate.runs.kernel.choosing import rank, worth
from simulate.runs.kernel.layout import (
    STEPS,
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
from simulate.runs.kernel.lottery import STRIDE, pick, uniform
from simulate.runs.kernel.playing import UNDECIDED, play, set_rates, switch_filters
from statediag.support.kernels import Kernel, helper

P = ParamSpec("P")
R = TypeVar("R")

FINISHED_BUCKETS, GIVE_UP = range(2)  # the signals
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
    for cell in range(len(table.values)):
        counter += STRIDE
        start = rule.q0
        if critic is not None:
            start = rule.q0 if cell >= critic.first_cell else 0.0
        table.values[cell] = start + rule.noise * uniform(counter)
    for percept in range(len(table.percepts)):
        table.percepts[percept]["floor"] = math.inf
    agent = table.agent[0]
    agent["counter"] = counter + STRIDE
    agent["state"] = world.start_state[pick(world.starts, np.uint64(0), agent["counter"])]
    agent["entry"], agent["episode"], agent["length"] = UNDECIDED, 0, 0
    agent["weight"], agent["gain"], agent["reward"], agent["surprise"] = 1.0, 0.0, 0.0, 0.0
    agent["log_room"], agent["logging"], agent["logged"] = 0, 0, 0
    set_rates(rule, agent)


@helper
def _close_bucket(table: Table, out: Output, index: int, bucket: int) -> None:
    totals = table.totals
    for column in range(len(totals)):
        total = totals[column]
        out.moments[bucket, 0, column] += total
        out.moments[bucket, 1, column] += total * total
        out.moments[bucket, 2, column] += total * totals[out.base[column]]
    out.steps[index] += int(totals[STEPS])
    if bucket >= out.first_late:
        for column in range(len(totals)):
            out.late[index, column] += totals[column]
    if index < len(out.curves):
        for column in range(len(totals)):
            out.curves[index, bucket, column] = totals[column]
    for column in range(len(totals)):
        totals[column] = 0.0
    out.signals[FINISHED_BUCKETS] += 1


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
    for start in world.start_state:
        if not walk.seen[start]:
            walk.seen[start], walk.queue[reached], reached = True, start, reached + 1
    while done < reached:
        here, done = world.states[walk.queue[done]], done + 1
        row = table.percepts[here["percept"]]
        if walk.chosen[here["percept"]] < 0:
            leader = rank(table, traces, look, filters, row)[0]
            walk.chosen[here["percept"]], entries[end], end = leader, leader, end + 1
        taken = walk.chosen[here["percept"]] - row["first"] + here["first_row"]
        for outcome in range(walk.first_outcome[taken], walk.first_outcome[taken + 1]):
            link = world.outcomes[outcome]["link"]
            state = world.successor[here["first_successor"] + link]
            if link and not walk.seen[state]:
                walk.seen[state], walk.queue[reached], reached = True, state, reached + 1
    for position in range(reached):
        state = walk.queue[position]
        walk.seen[state], walk.chosen[world.states[state]["percept"]] = False, -1
    return end


@helper
def _file_policy(out: Output, index: int, checkpoint: int, begin: int, end: int) -> int:
    """Keep the policy just written unless it repeats the agent's last. Return the room used."""
    span = out.policy_span[index]
    span[checkpoint, 0], span[checkpoint, 1] = begin, end
    if checkpoint == 0:
        return end
    before, after = span[checkpoint - 1, 0], span[checkpoint - 1, 1]
    if after - before != end - begin:
        return end
    for offset in range(end - begin):
        if out.policy_entry[before + offset] != out.policy_entry[begin + offset]:
            return end
    span[checkpoint, 0], span[checkpoint, 1] = before, after
    return begin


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
    used, agent = 0, table.agent[0]
    for index in range(len(seeds)):
        _be_born(world, rule, table, critic, seeds[index])
        if filters is not None:
            for feature in range(len(filters.accumulator)):
                filters.accumulator[feature] = filters.initial[index, feature]
        switch_filters(filters, agent)
        log = out.log[min(index, len(out.log) - 1)]  # the last is a spare that stays empty
        for position in range(len(stops)):
            stop = stops[position]
            left = int(stop["length"])
            while left:
                if out.signals[GIVE_UP]:
                    return
                left = play(
                    world, rule, table, traces, critic, look, filters, log, left,
                    _STEPS_BETWEEN_SIGNALS,
                )  # fmt: skip
            if stop["bucket"] >= 0:
                _close_bucket(table, out, index, stop["bucket"])
            if stop["checkpoint"] >= 0:
                end = _write_policy(
                    world, table, traces, look, filters, walk, out.policy_entry, used
                )
                used = _file_policy(out, index, stop["checkpoint"], used, end)
            if stop["snapshot"] >= 0 and index < len(out.snapshots):
                for entry in range(out.snapshots.shape[2]):
                    out.snapshots[index, stop["snapshot"], entry] = worth(
                        table, traces, look, entry
                    )
            if stop["records"] and index < len(out.log) - 1:
                agent["log_room"] = len(log)
        settle(table, traces, 0.0)
        if index < len(out.final_choices):
            for percept in range(len(table.percepts)):
                row = table.percepts[percept]
                leader = rank(table, traces, look, filters, row)[0]
                out.final_choices[index, percept] = leader - row["first"]
        for value in table.values:
            if not abs(value) <= out.largest[index]:
                out.largest[index] = abs(value) if value == value else math.inf
