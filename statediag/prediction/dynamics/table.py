"""A value table, and the policy that it gives."""

import math
from typing import NamedTuple

import numpy as np

from statediag.support.arrays import Floats, Ints
from statediag.support.kernels import helper

NO_RIVAL = -1e300


class Rule(NamedTuple):
    """A learner's settings as plain numbers."""

    alpha: float
    alpha_decay: float
    trace: float
    temperature: float  # 0 where the softmax is too cold to matter
    epsilon: float
    exploration_decay: float
    on_policy: bool  # bootstraps from the policy's mean value and not the highest
    cuts_traces: bool  # on exploring
    life: float
    life_in_steps: bool
    max_steps: float
    reward_scale: float
    counted: float  # the share of an episode's steps that its return counts: 1 unless endless


class Table(NamedTuple):
    """Percept p takes each of its choices from `first_taken[p]` up to `last_taken[p]`."""

    first_entry: Ints
    value: Floats  # (entries,)
    share: Floats  # (entries,) the probability of each choice taken
    greedy: Ints  # (percepts,)
    first_taken: Ints
    last_taken: Ints  # exclusive
    rival: Floats  # (percepts,) the second highest value
    worth: Floats  # (percepts,) what updates bootstrap from


def new_table(first_entry: Ints, values: Floats) -> Table:
    """A table whose percepts are still to be ranked."""
    whole, real = np.zeros((3, len(first_entry) - 1), np.int64), np.zeros((2, len(first_entry) - 1))
    return Table(first_entry, values, np.ones(len(values)), *whole, *real)


@helper
def rank(table: Table, percept: int) -> None:
    """Find a percept's two highest values, and take only the highest."""
    first = table.first_entry[percept]
    best, rival = first, NO_RIVAL
    for entry in range(first + 1, table.first_entry[percept + 1]):
        rival = max(rival, min(table.value[entry], table.value[best]))
        if table.value[entry] > table.value[best]:
            best = entry
    table.greedy[percept] = table.first_taken[percept] = best - first
    table.last_taken[percept] = best - first + 1
    table.rival[percept], table.worth[percept] = rival, table.value[best]


@helper
def explore(table: Table, percept: int, rule: Rule, episodes: float) -> None:
    """Spread a ranked percept's choice over all its actions, by softmax and ε."""
    first, last = table.first_entry[percept], table.first_entry[percept + 1]
    cooling = 1 / (1 + rule.exploration_decay * episodes)
    temperature, epsilon = max(rule.temperature * cooling, 1e-200), rule.epsilon * cooling
    total, mean = 0.0, 0.0
    for entry in range(first, last):
        table.share[entry] = math.exp((table.value[entry] - table.worth[percept]) / temperature)
        total += table.share[entry]
    for entry in range(first, last):
        table.share[entry] = (1 - epsilon) * table.share[entry] / total + epsilon / (last - first)
        mean += table.share[entry] * table.value[entry]
    table.first_taken[percept], table.last_taken[percept] = 0, last - first
    if rule.on_policy:
        table.worth[percept] = mean
