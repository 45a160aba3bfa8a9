"""Episodes: acting, learning and counting, step by step."""

from typing import Any

import numpy as np

from simulate.runs.kernel.choosing import choose, stored, survey, worth
from simulate.runs.kernel.layout import (
    CUT,
    EPISODES,
    MOVES,
    RETURN,
    REWARD,
    STEPS,
    TASK_RETURN,
    WRITES,
    Critic,
    Filters,
    Lookahead,
    Rule,
    Table,
    Traces,
    World,
)
from simulate.runs.kernel.learning import learn, settle
from simulate.runs.kernel.lottery import ONE, STRIDE, pick
from statediag.support.arrays import Ints
from statediag.support.kernels import helper

UNDECIDED = np.uint64(2**63)  # in place of an entry
_REACH = 37.0  # exp(-37) is below the spacing of uniform draws
_COLDEST = 1e-300


@helper
def set_rates(rule: Rule, agent: Any) -> None:
    """The learning and exploration rates for the agent's present episode."""
    agent["alpha"] = rule.alpha / (1 + rule.alpha_decay * agent["episode"])
    cooling = 1 + rule.exploration_decay * agent["episode"]
    temperature = rule.temperature / cooling
    agent["epsilon"], agent["margin"] = rule.epsilon / cooling, _REACH * temperature
    agent["coldness"] = 1 / temperature if temperature > _COLDEST else 0.0


@helper
def switch_filters(filters: Filters | None, agent: Any) -> None:
    """Add the episode's TD error to open filters, take it from shut ones, and reset them all."""
    if filters is None:
        return
    features = len(filters.accumulator)
    opened = np.uint64(agent["episode"] >= filters.lifted_at) << np.uint64(features)
    for feature in range(features):
        bit = ONE << np.uint64(feature)
        filters.accumulator[feature] += agent["surprise"] * (1 if agent["open"] & bit else -1)
        if filters.accumulator[feature] >= 0:
            opened |= bit
    agent["open"], agent["surprise"] = opened, 0.0


@helper
def _end_episode(rule: Rule, table: Table, traces: Traces | None, filters: Filters | None) -> None:
    agent = table.agent[0]
    settle(table, traces, 0.0)
    if filters is not None:
        features = len(filters.accumulator)
        for feature in range(features):
            column = len(table.totals) - 2 * features + feature
            table.totals[column] += filters.accumulator[feature] >= 0
            table.totals[column + features] += filters.accumulator[feature]
    agent["episode"] += 1
    switch_filters(filters, agent)
    if rule.alpha_decay + rule.exploration_decay > 0:
        set_rates(rule, agent)


@helper
def _write_down(agent: Any, log: Ints, length: int, state: Any, choice: Any, outcome: Any) -> None:
    agent["logging"] |= length == 0  # a log begins with an episode
    if agent["logging"]:
        line = log[agent["logged"]]
        line[0], line[1], line[2], line[3] = agent["episode"], state, choice, outcome
        agent["logged"] += 1
        agent["log_room"] -= 1


@helper
def play(
    world: World,
    rule: Rule,
    table: Table,
    traces: Traces | None,
    critic: Critic | None,
    look: Lookahead | None,
    filters: Filters | None,
    log: Ints,
    left: int,
    most_steps: int,
) -> int:
    """Live for `left` more episodes (or steps), pausing after `most_steps`. Return what is left.

    This is the hot loop, so what changes at every step is held in local variables.
    """
    agent, totals = table.agent[0], table.totals
    counter, state, entry = agent["counter"], agent["state"], agent["entry"]
    length, weight, gain, reward = agent["length"], agent["weight"], agent["gain"], agent["reward"]
    steps, writes, earned, episode = 0, 0.0, 0.0, agent["episode"]
    top, sure, surveyed = 0.0, False, False
    most_steps = min(most_steps, left) if rule.counts_steps else most_steps
    last_episode = -1 if rule.counts_steps else episode + left
    while steps < most_steps:
        here = world.states[state]
        row = table.percepts[here["percept"]]
        if entry == UNDECIDED:
            if not surveyed:
                top, sure = survey(table, traces, look, filters, row)
            counter += STRIDE
            entry = choose(table, traces, look, filters, row, top, sure and critic is None, counter)
        counter += STRIDE
        which = pick(world.chances, here["first_row"] + entry - row["first"], counter)
        outcome = world.outcomes[which]
        if agent["log_room"]:
            _write_down(agent, log, length, state, entry - row["first"], which)
        steps, length = steps + 1, length + 1
        gain, reward = gain + weight * outcome["gain"], reward + weight * outcome["reward"]
        writes, earned = writes + outcome["writes"], earned + outcome["gain"]
        weight *= outcome["discount"]
        totals[outcome["column"]] += 1

        ahead, upcoming, next_top, goes_on = 0.0, UNDECIDED, 0.0, outcome["link"] != 0
        if goes_on:
            state = np.uint64(world.successor[here["first_successor"] + outcome["link"]])
            percept = world.states[state]["percept"]
            if critic is not None:
                ahead = stored(table, traces, critic.first_cell + percept)
            else:
                row = table.percepts[percept]
                next_top, sure = survey(table, traces, look, filters, row)
                ahead, surveyed = next_top, traces is None and percept != here["percept"]
                if rule.on_policy:
                    counter += STRIDE
                    upcoming = choose(table, traces, look, filters, row, next_top, sure, counter)
                    ahead = worth(table, traces, look, upcoming)
        target, discount = outcome["gain"] + outcome["discount"] * ahead, outcome["discount"]
        error = learn(
            rule, table, traces, critic, look, here["percept"], entry, top, target, discount
        )
        if filters is not None:
            agent["surprise"] += error
        entry, top = upcoming, next_top

        if not goes_on or length == rule.max_steps:
            totals[RETURN] += gain
            totals[TASK_RETURN] += reward
            if goes_on:
                totals[CUT] += 1
            _end_episode(rule, table, traces, filters)
            counter += STRIDE
            state = np.uint64(world.start_state[pick(world.starts, np.uint64(0), counter)])
            entry, surveyed, length, weight, gain, reward = UNDECIDED, False, 0, 1.0, 0.0, 0.0
            if agent["episode"] == last_episode:
                break
    agent["counter"], agent["state"], agent["entry"] = counter, state, entry
    agent["length"], agent["weight"], agent["gain"], agent["reward"] = length, weight, gain, reward
    totals[EPISODES] += agent["episode"] - episode
    totals[STEPS] += steps
    totals[WRITES] += writes
    totals[MOVES] += steps if world.composed else steps - writes
    totals[REWARD] += earned
    return left - (steps if rule.counts_steps else int(agent["episode"] - episode))
