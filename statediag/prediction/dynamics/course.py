"""One course of learning: expected updates, and dips at their expected rate.

Every step moves each entry in use towards the mean of its λ-return over all starts and outcomes.
Expectations alone miss what decides most failures: a greedy learner drops an action whose value
dips below its rival's, and does not try it again unless the rival sinks too. So each greedy entry
also accumulates the rate of such dips, and takes one each time that sum reaches the course's
`patience`.
"""

import math
from typing import NamedTuple

from statediag.graph.graph import GraphArrays
from statediag.prediction.dynamics.errors import (
    CUBE,
    MEAN,
    SLIDE,
    SLIDES,
    SQUARE,
    USES,
    Errors,
    back_up,
    list_entries,
)
from statediag.prediction.dynamics.flow import Flow, pour, walk
from statediag.prediction.dynamics.record import (
    LATE,
    Record,
    forget_policies,
    note_policy,
    note_returns,
)
from statediag.prediction.dynamics.table import NO_RIVAL, Rule, Table, explore, rank
from statediag.support.arrays import Bools, Floats
from statediag.support.kernels import BorrowingKernel, helper

_FIRST_STRIDE, _GROWTH = 2.0, 1.5  # episodes in a step after the policy changes, and then
_SETTLED = 1e-3  # of the reward scale: with errors this small, skip to the next event
_LOOPING = 30.0  # uses per episode that only a closed loop reaches
_DEPTH = 0.7  # how far a run of bad outcomes ends below the rival, in updates
_SLIDE_DEPTH = 0.3
_RECOVERY = 0.5  # the share of what dips take that the mean update gives back


class Plan(NamedTuple):
    """How each entry in use will move, in the order of their listing."""

    loop_drop: Floats  # (percepts,) a loop is left by up to this much at once, to save steps
    looped: Bools  # (percepts,) whether the choice that was last given up led round a loop
    drift: Floats  # the target less the value
    rate: Floats  # dips per episode
    landing: Floats  # the value after a dip
    strain: Floats  # (entries,) the expected number of dips since the last


@BorrowingKernel
def follow(
    arrays: GraphArrays,
    table: Table,
    flow: Flow,
    errors: Errors,
    plan: Plan,
    record: Record,
    starts: Floats,
    patience: float,
    rule: Rule,
    budget: float,
) -> tuple[float, float, float]:
    """Move a table through a life, or as much of it as `budget` allows.

    Returns the share of the life followed, the share in which values still moved, and the work.
    """
    explores = rule.temperature > 0 or rule.epsilon > 0
    for percept in range(len(table.greedy)):
        rank(table, percept)
        if explores:
            explore(table, percept, rule, 0.0)
    lived, episodes, work, stride, earned, length = 0.0, 0.0, 0, 0.0, 0.0, 1.0
    reached, used, loops, changed = 0, 0, False, True
    restless, late_earned, late_episodes, late_lived = 0.0, 0.0, 0.0, 0.0
    while lived < 1 and work < budget:
        stride = _FIRST_STRIDE if changed else stride * _GROWTH
        if changed or explores:
            reached, loops = walk(arrays, table, flow)
            earned, steps = pour(arrays, table, flow, reached, starts, rule)
            used = list_entries(arrays, table, flow, reached, errors, work)
            length = (steps if rule.life_in_steps else 1.0) / rule.life
        for _ in range(3 if loops and rule.trace > 0 and (changed or explores) else 1):
            back_up(arrays, table, flow, reached, errors, used, rule)
        work += (reached + used) * (2 if loops else 1)
        alpha = min(max(rule.alpha / (1 + rule.alpha_decay * episodes), 1e-12), 0.999)
        wait, moving = _next_event(table, errors, used, plan, patience, alpha)
        moves = moving > _SETTLED * rule.reward_scale
        restless = lived if moves or changed else restless
        if moves or explores or rule.alpha_decay > 0:
            wait = min(wait, stride)
        until = min(lived + wait * length, 1.0)
        wait = min(wait, (1 - lived) / length)
        note_returns(record, lived, until, length, earned)
        if lived <= LATE < until:
            forget_policies(record)
        if until > LATE or work > LATE * budget:
            late = wait if until <= LATE else (until - max(lived, LATE)) / length
            note_policy(record, table.greedy, changed, episodes / rule.counted, late / rule.counted)
        if work > budget / 2:
            late_earned, late_episodes = late_earned + wait * earned, late_episodes + wait
            late_lived += wait * length
        lived, episodes = until, episodes + wait
        changed = _advance(table, errors, used, plan, patience, alpha, wait)
        if explores:
            changed = _choose_again(table, errors, used, rule, episodes) or changed
    if lived < 1:  # the rest of the life goes as the second half of the work did
        note_returns(record, lived, 1.0, late_lived / late_episodes, late_earned / late_episodes)
    return lived, restless if lived == 1 else 1.0, work


@helper
def _next_event(
    table: Table, errors: Errors, used: int, plan: Plan, patience: float, alpha: float
) -> tuple[float, float]:
    """Fill in the plan. Returns the episodes until a choice may change, and the top drift."""
    wait, moving, sums = math.inf, 0.0, errors.of_entry
    for index in range(used):
        entry, percept = errors.entry[index], errors.percept[index]
        uses, value = sums[entry, USES], table.value[entry]
        plan.drift[index] = plan.rate[index] = 0.0
        if uses < 1e-12:
            continue
        mean = sums[entry, MEAN] / uses
        drift = plan.drift[index] = mean + table.worth[percept] - value
        moving = max(moving, abs(drift))
        if drift < 0 and uses > _LOOPING:
            wait = min(wait, max(8 / uses, -1e-3 / drift / uses))
        rival = table.rival[percept]
        if rival == NO_RIVAL:
            continue
        # An entry that is only explored is the mirror image: it may rise above the greedy one.
        greedy = table.first_entry[percept] + table.greedy[percept]
        side = 1.0 if entry == greedy else -1.0
        lead, drift = (
            value - rival if entry == greedy else table.value[greedy] - value,
            side * drift,
        )
        if lead < -drift:
            wait = min(wait, (lead // (-alpha * drift) + 1) / uses)
        if -alpha * sums[entry, SLIDE] > lead:
            # In a run of states that look alike, the value slides until the run's last step.
            # It misses that step if the rival leads away, but not if the rival loops back.
            plan.drift[index] = drift if plan.looped[percept] else min(drift, 0.0)
            plan.rate[index] = sums[entry, SLIDES]
            step = alpha * sums[entry, SLIDE] * sums[entry, SLIDES] / uses
            plan.landing[index] = rival + _SLIDE_DEPTH * step
        elif lead + alpha * drift > 0:
            variance = sums[entry, SQUARE] / uses - mean * mean
            if variance > 1e-9 * lead * lead:
                skew = (sums[entry, CUBE] / uses - mean * mean * mean) / variance - 3 * mean
                chance, drop = dip(lead, drift, variance, side * skew, alpha)
                plan.rate[index], plan.landing[index] = chance * uses, value - side * drop
                plan.drift[index] += side * _RECOVERY * chance / patience * drop / alpha
        if plan.rate[index] > 1e-300:
            wait = min(wait, max((patience - plan.strain[entry]) / plan.rate[index], 1 / uses))
    return wait, moving


@helper
def dip(
    lead: float, drift: float, variance: float, skew: float, alpha: float
) -> tuple[float, float]:
    """The chance per update that a value dips below its rival's, and how far it then drops.

    The target is taken to have two outcomes with the given mean (`drift` above the value),
    variance and third moment (`skew` times the variance). A dip is a run of the bad one.
    """
    spread = math.sqrt(skew * skew + 4 * variance)
    below_mean = (spread - skew) / 2
    bad, fall = max(1 - below_mean / spread, 1e-300), below_mean - drift
    if fall <= lead:
        return 0.0, 0.0
    if alpha * fall > lead:
        return bad, alpha * fall
    run = math.log(1 - lead / fall) / math.log(1 - alpha)
    return (1 - bad) * math.exp(math.log(bad) * (run + 2 * bad)), lead + _DEPTH * alpha * (
        fall - lead
    )


@helper
def _advance(
    table: Table,
    errors: Errors,
    used: int,
    plan: Plan,
    patience: float,
    alpha: float,
    episodes: float,
) -> bool:
    """Apply the plan for some episodes. Returns whether a greedy learner changed its choice."""
    changed, decay = False, math.log(1 - alpha) * episodes
    for index in range(used):
        entry, percept = errors.entry[index], errors.percept[index]
        uses, old, drift = errors.of_entry[entry, USES], table.value[entry], plan.drift[index]
        new = old + drift * (1 - math.exp(decay * uses))
        if new < table.rival[percept] <= old and uses > _LOOPING and plan.rate[index] == 0:
            new = min(new, old - min(plan.loop_drop[percept], -3 * drift))
        plan.strain[entry] += plan.rate[index] * episodes
        if plan.rate[index] > 0 and plan.strain[entry] >= patience * (1 - 1e-9):
            landing, plan.strain[entry] = plan.landing[index], 0.0
            new = min(new, landing) if landing < old else max(new, landing)
        table.value[entry] = new
        if table.last_taken[percept] - table.first_taken[percept] == 1:
            table.worth[percept] = new
            if new < table.rival[percept]:
                rank(table, percept)
                changed, plan.looped[percept] = True, uses > _LOOPING
    return changed


@helper
def _choose_again(table: Table, errors: Errors, used: int, rule: Rule, episodes: float) -> bool:
    """Renew an exploring learner's policy. Returns whether a greedy choice changed."""
    changed = False
    for index in range(used):
        percept = errors.percept[index]
        if errors.entry[index] == table.first_entry[percept]:
            before = table.greedy[percept]
            rank(table, percept)
            explore(table, percept, rule, episodes)
            changed = changed or table.greedy[percept] != before
    return changed
