"""Learning speed on one core, beside a plain numba loop, batched JAX and MushroomRL.

Run it in an environment that also has jax and mushroom-rl; a missing peer is skipped. Further
.pomdp files given as arguments are added as workloads. Every contender takes the same steps per
agent. The peers only learn, while statediag is timed over the whole of `simulate`: curves, exact
evaluation and classes included. No time includes compiling. Linux only, as it pins the core.
"""

import os
import sys
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import simulate
from simulate.runs.train import train
from statediag import Learner, StateGraph, state_graph

AGENTS = 1000
POMDP = Path(__file__).parent / "learning_peers" / "slippery.pomdp"
ENDLESS = Learner(steps=100_000)
WORKLOADS = {
    "tmaze, gated": ("tmaze", "gated", Learner()),
    "tmaze:delay=4, bit, trace 0.9": ("tmaze:delay=4", "bit", Learner(trace=0.9)),
    "tmaze:symbols=60, gated": ("tmaze:symbols=60", "gated", Learner()),
    "slippery.pomdp, bit": (str(POMDP), "bit", ENDLESS),
}


def seconds(
    job: Callable[..., object],
    *arguments: Any,
    repeats: int = 2,
    clock: Callable[[], float] = time.process_time,
    **options: Any,
) -> float:
    """The shortest of several runs."""
    times = []
    for _ in range(repeats):
        start = clock()
        job(*arguments, **options)
        times.append(clock() - start)
    return min(times)


def peer_rates(graph: StateGraph, learner: Learner, steps: int) -> dict[str, float]:
    """Each peer's steps per second, with fewer agents or steps where it is slow."""
    from learning_peers import with_numba
    from learning_peers.problem import problem

    task, agents = problem(graph, learner), max(1, 10_000_000 // steps)
    with_numba.learn(task, 1, 10)
    rates = {"numba": agents * steps / seconds(with_numba.learn, task, agents, steps)}
    if find_spec("jax"):
        from learning_peers.with_jax import compiled

        small = graph.table_size < 200
        short = min(steps, 20_000 if small else 2000)  # its steps all cost the same
        layouts = [compiled(task, AGENTS, short, dense=dense) for dense in {False, small}]
        rates["JAX"] = AGENTS * short / min(seconds(layout) for layout in layouts)
    if find_spec("mushroom_rl"):
        from learning_peers import with_mushroom

        rates["MushroomRL"] = 10_000 / seconds(with_mushroom.learn, task, 10_000)
    return rates


def compare(name: str, task: str, memory: str, learner: Learner) -> tuple[float, float]:
    """Print a workload's rates, and return the ratios to the numba loop and to the best peer."""
    graph = state_graph(task, memory)
    options: dict[str, Any] = {"learner": learner, "agents": AGENTS, "progress": False}
    run = simulate.simulate(graph, threads=1, **options)
    os.sched_setaffinity(0, CORES[:2])
    alone, paired = (
        seconds(simulate.simulate, graph, threads=n, repeats=3, clock=time.perf_counter, **options)
        for n in (1, 2)
    )
    os.sched_setaffinity(0, CORES[:1])
    one = seconds(simulate.simulate, graph, threads=1, **options)
    running = seconds(train, graph, threads=1, repeats=1, **options)
    classifying = seconds(lambda: simulate.classify(run).counts)
    ours, peers = run.steps / one, peer_rates(graph, run.learner, run.steps // AGENTS)
    ratios = ours / peers["numba"], ours / max(peers.values())
    shown = ", ".join(f"{k} {rate / 1e6:.3g}" for k, rate in {"statediag": ours, **peers}.items())
    print(f"{name}\n  million steps per second: {shown}")
    print(f"  {ratios[0]:.2f}x the numba loop, {ratios[1]:.2f}x the best peer")
    print(f"  two threads {alone / paired:.2f}x")
    print(f"  classifying is {classifying / running:.0%} of running")
    return ratios


if __name__ == "__main__":
    CORES = sorted(os.sched_getaffinity(0))
    more = {f"{Path(file).name}, bit": (file, "bit", ENDLESS) for file in sys.argv[1:]}
    results = [compare(name, *workload) for name, workload in (WORKLOADS | more).items()]
    print(f"Geometric mean over the numba loop: {geometric_mean(r[0] for r in results):.2f}x")
    print(f"Least ratio to the best peer: {min(r[1] for r in results):.2f}x")
