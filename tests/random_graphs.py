"""Seeded state graphs with few enough policies to try them all."""

import random

import numpy as np
from random_tasks import random_task

import statediag as sd

MEMORIES = [
    "none",
    "lesioned",
    "bit",
    "bit:init=0",
    "bit:actions=set",
    "bit:values=3,actions=set,init=0",
    "bit:values=3",
    "bit:forget=0.2,init=null",
    "bit:miswrite=0.25",
    "gated",
    "last",
    "last-action",
]
# The agent sees only whether the count is 0, so one visit can show a percept in two states.
HIDDEN_COUNT = sd.Memory(
    initial=0, actions=lambda held, seen: {"count": (held + 1) % 3}, visible=bool
)


def random_graph(seed, *, most_policies=400, loops=None):
    """Stochastic or not, looping or not, discounted, restricted, composed, with free memory..."""
    rng = random.Random(seed)
    while True:
        task = random_task(
            rng.randrange(10**9),
            states=rng.randint(3, 8),
            observations=rng.randint(1, 4),
            actions=rng.randint(2, 3),
            stochastic=rng.random() < 0.7,
            loops=rng.random() < 0.7 if loops is None else loops,
            discount=rng.choice([1, 1, 0.9, 0.5]),
        )
        frozen = rng.sample(task.observations, rng.randrange(len(task.observations)))
        memory = rng.choice([*MEMORIES, HIDDEN_COUNT])
        try:
            graph = sd.state_graph(
                task,
                memory,
                composed=rng.random() < 0.4,
                memory_cost=rng.choice([None, 0, 0.05]),
                freeze=frozen if rng.random() < 0.4 else (),
            )
        except sd.InputError:  # a restriction that does not fit this memory
            continue
        if (
            graph.aliased.any()
            and most_policies / 50 < graph.choices.prod(dtype=float) <= most_policies
        ):
            return graph


def every_choice(graph):
    """All deterministic policies, as (policies, percepts) choices."""
    grids = np.meshgrid(*(np.arange(count, dtype=np.int32) for count in graph.choices))
    return np.stack(grids, -1).reshape(-1, graph.percepts)


def random_stochastic(graph, rng, *, sharpness=1.0):
    """A policy that gives every action some probability."""
    odds = rng.exponential(size=graph.table_size) ** sharpness + 1e-3
    totals = np.add.reduceat(odds, graph.arrays.first_entry[:-1])
    return sd.StochasticPolicy(graph, odds / np.repeat(totals, graph.choices))
