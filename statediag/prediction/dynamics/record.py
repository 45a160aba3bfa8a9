"""What is kept of a course: its returns, and its late greedy policies."""

from typing import NamedTuple

import numpy as np

from statediag.support.arrays import Floats, Ints
from statediag.support.kernels import helper

BUCKETS, LATE = 500, 0.9

_POLICIES = 24
_BRIEF = 0.25  # of an episode


class Record(NamedTuple):
    """Buckets are equal parts of the life. Later policies overwrite the earliest."""

    episodes: Floats  # (buckets,)
    earned: Floats  # (buckets,) the sum of those episodes' returns
    policies: Ints  # (slots, percepts)
    held: Floats  # (slots,) for how many episodes
    marks: Floats  # the slot in use, whether it holds today's policy, when a brief one was kept


_SLOT, _CURRENT, _LAST_BRIEF = range(3)


def new_record(percepts: int) -> Record:
    """An empty record."""
    policies = np.zeros((_POLICIES, percepts), np.int32)
    marks = np.array([0.0, 0.0, -1.0])
    return Record(np.zeros(BUCKETS), np.zeros(BUCKETS), policies, np.zeros(_POLICIES), marks)


@helper
def note_returns(record: Record, since: float, until: float, length: float, earned: float) -> None:
    """Record a stretch of the life in which each episode lasts `length` of it."""
    for bucket in range(int(since * BUCKETS), min(int(until * BUCKETS) + 1, BUCKETS)):
        episodes = (min(until, (bucket + 1) / BUCKETS) - max(since, bucket / BUCKETS)) / length
        record.episodes[bucket] += episodes
        record.earned[bucket] += episodes * earned


@helper
def forget_policies(record: Record) -> None:
    """Begin the record of policies afresh."""
    record.marks[_CURRENT], record.marks[_LAST_BRIEF] = 0.0, -1.0
    for slot in range(_POLICIES):
        record.held[slot] = 0.0


@helper
def note_policy(record: Record, greedy: Ints, changed: bool, now: float, episodes: float) -> None:
    """Record that a greedy policy lasts for some episodes.

    A loop drains as soon as it is entered, so it takes no time here. An agent's table holds it
    until the next episode, though, so one brief policy in each episode counts for all of it.
    In an endless task, time is given in horizons of the discount in place of episodes.
    """
    if changed or not record.marks[_CURRENT]:
        brief = episodes < _BRIEF
        record.marks[_CURRENT] = not brief or now >= record.marks[_LAST_BRIEF] + 1
        if not record.marks[_CURRENT]:
            return
        if brief:
            record.marks[_LAST_BRIEF], episodes = now, 1.0
        slot = int(record.marks[_SLOT] + 1) % _POLICIES
        record.marks[_SLOT], record.held[slot] = slot, 0.0
        for percept in range(len(greedy)):
            record.policies[slot, percept] = greedy[percept]
    record.held[int(record.marks[_SLOT])] += episodes
