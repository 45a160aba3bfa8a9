"""The (task, memory, learner) pairs that are simulated, in four suites."""

import json
import random
from collections.abc import Iterator
from typing import Any, NamedTuple

from families import HELD_OUT, SEEN, random_task

import statediag as sd
from statediag.prediction.guarantee import unmet_condition

TRACES = (0.0, 0.5, 0.9)
KINDS = {
    "gated": ("gated",),
    "bit": ("bit", "bit:init=0", "bit:init=null,actions=set", "bit:values=3,actions=set,init=0"),
}
OTHER_MEMORIES = (
    ("none", ""),
    ("last", ""),
    ("last-action", ""),
    ("last:actions", ""),
    ("gated:slots=2", ""),
    ("gated", "composed"),
    ("bit:values=2,actions=set,init=0", "composed"),
)
OTHER_LEARNERS: tuple[dict[str, Any], ...] = (
    {"alpha": 0.05},
    {"alpha": 0.5},
    {"alpha_decay": 0.002},
    {"q0": 0.0},
    {"q0": 10.0},
    {"episodes": 200},
    {"steps": 10_000},
    {"replacing": True},
    {"algorithm": "sarsa"},
    {"algorithm": "watkins", "epsilon": 0.1},
    {"algorithm": "sarsa", "epsilon": 0.1},
    {"epsilon": 0.1},
    {"temperature": 0.1},
    {"algorithm": "actor-critic"},
)


class Case(NamedTuple):
    """A task by family and seed, with a memory and a learner."""

    suite: str
    family: str
    seed: int
    memory: str
    switch: str  # "composed", "freeze_choices" or nothing
    trace: float
    settings: str = "{}"  # the learner's others, as JSON

    @property
    def kind(self) -> str:
        """The memory without its options."""
        return self.memory.partition(":")[0]

    @property
    def held_out(self) -> bool:
        """Whether its family played no part in the method or its calibration."""
        return self.family in HELD_OUT

    @property
    def learner(self) -> sd.Learner:
        """The case's learner."""
        return sd.Learner(trace=self.trace, **json.loads(self.settings))

    def graph(self, task: sd.Task | None = None) -> sd.StateGraph:
        """The case's state graph, on a fresh copy of its task if one is given."""
        switches: dict[str, Any] = {self.switch: True} if self.switch else {}
        return sd.state_graph(task or random_task(self.family, self.seed), self.memory, **switches)


def _main(family: str, seed: int) -> Iterator[Case]:
    """Each kind of memory under each λ, sometimes frozen at the choices."""
    rng, task = random.Random(f"pairs {family} {seed}"), random_task(family, seed)
    can_freeze = any(len(task.actions_at(seen)) == 1 for seen in range(len(task.observations)))
    for memories in KINDS.values():
        memory, frozen = rng.choice(memories), can_freeze and rng.random() < 0.2
        for trace in TRACES:
            yield Case("main", family, seed, memory, "freeze_choices" * frozen, trace)


def _memories(family: str, seed: int) -> Iterator[Case]:
    rng = random.Random(f"memories {family} {seed}")
    for memory, switch in rng.sample(OTHER_MEMORIES, 2):
        yield Case("memories", family, seed, memory, switch, rng.choice(TRACES))


def _learners(family: str, seed: int) -> Iterator[Case]:
    rng = random.Random(f"learners {family} {seed}")
    for settings in rng.sample(OTHER_LEARNERS, 3):
        memory, trace = rng.choice(KINDS[rng.choice(list(KINDS))]), rng.choice(TRACES)
        yield Case("learners", family, seed, memory, "", trace, json.dumps(settings))


def _provable(family: str, seed: int) -> Iterator[Case]:
    """Further tasks and learners that meet the conditions of the guarantee."""
    rng = random.Random(f"provable {family} {seed}")
    memory = rng.choice(["gated", "gated", "gated:slots=2", "last:actions"])
    settings = rng.choice(
        [{}, {}, {"alpha": 0.05}, {"alpha": 0.5}, {"q0": 10.0}, {"episodes": 500}]
    )
    case = Case("provable", family, 1000 + seed, memory, "", 0.0, json.dumps(settings))
    if unmet_condition(graph := case.graph(), case.learner.resolved(graph)) is None:
        yield case


def cases() -> Iterator[Case]:
    """Every case of every suite."""
    for suite, seeds in ((_main, 60), (_provable, 100), (_learners, 30), (_memories, 25)):
        for seed in range(seeds):
            for family in SEEN | HELD_OUT:
                yield from suite(family, seed)
