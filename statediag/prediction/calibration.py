"""The few fitted numbers, and what they were checked on. benchmarks/prediction/ writes them."""

import json
import math
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from statediag.graph.graph import StateGraph
from statediag.learner import Learner
from statediag.prediction.courses import is_greedy
from statediag.support.arrays import Bools
from statediag.support.errors import listed
from statediag.support.options import spelled

FILE = Path(__file__).with_name("calibration.json")


@cache
def fitted() -> dict[str, Any]:
    """The contents of calibration.json."""
    found: dict[str, Any] = json.loads(FILE.read_text(encoding="utf-8"))
    return found


def log_odds(succeeded: Bools) -> float:
    """The log odds of success among courses, with half a course added to each side."""
    return math.log((succeeded.sum() + 0.5) / ((~succeeded).sum() + 0.5))


def share_of_agents(succeeded: Bools) -> float:
    """The share of agents expected to succeed, given which courses did."""
    line = fitted()["share"]
    return round(1 / (1 + math.exp(-line["intercept"] - line["slope"] * log_odds(succeeded))), 2)


def episodes_of_agents(episodes: float) -> int:
    """The episodes that agents are expected to need, given those that the courses took."""
    return math.ceil(episodes * fitted()["episodes"]["factor"])


def departures(graph: StateGraph, learner: Learner) -> Iterator[str]:
    """Each way in which a graph or resolved learner is unlike those that were calibrated on."""
    checked, default = fitted()["checked"], Learner().resolved(graph)
    if graph.states > checked["states"]:
        yield f"more than {checked['states']:,} states"
    if graph.task.endless:
        yield "an endless task"
    elif graph.task.discount < checked["discount"]:
        yield f"a discount below {checked['discount']}"
    if graph.composed:
        yield "composed actions"
    if graph.memory_name.partition(":")[0] not in checked["memories"] or "+" in graph.memory_name:
        yield f"a memory other than {listed(checked['memories'])}"
    if learner.algorithm in ("actor-critic", "td"):
        yield f"{learner.name}, for which Sarsa stands in"
    elif not is_greedy(graph, learner):
        yield "exploration at random"
    if learner.trace > checked["trace"]:
        yield f"a trace above {checked['trace']}"
    settings = ("replacing", "alpha", "alpha_decay", "q0", "noise", "episodes", "max_steps")
    changed = [name for name in settings if getattr(learner, name) != getattr(default, name)]
    if learner.algorithm in ("sarsa", "watkins"):
        yield learner.name
    if changed:
        yield "other than the default " + listed(f"--{spelled(name)}" for name in changed)
