"""Classify 1,000 agents, against the time that running them takes.

    python benchmarks/classify.py

Times are CPU seconds on one thread, the least of three. `classes` gives every agent its class,
as `simulate` does. `report` adds the fallback, the groups and the text that `classify` prints.
The best-policy search, which both share and which is done once per graph, is in neither.
"""

import time
from collections.abc import Callable
from functools import partial

import simulate
import statediag as sd
from simulate.runs.train import train

AGENTS, REPEATS = 1000, 3
RING = {"algorithm": "td", "alpha": 0.03, "epsilon": 0.01, "q0": 1, "episodes": 30_000}
WORKLOADS: list[tuple[str, str, dict[str, object]]] = [
    ("tmaze", "gated", {}),
    ("tmaze", "bit", {}),
    ("tmaze:delay=8", "bit", {"trace": 0.9}),
    ("tmaze:symbols=60", "gated", {}),
    ("tmaze:concurrent=3", "bit:slots=3,actions=set", {"trace": 0.9}),
    ("ring", "gated:chosen-feature", RING),
    ("n-back", "gated", {"steps": 20_000}),
]


def seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(REPEATS):
        begun = time.process_time()
        work()
        times.append(time.process_time() - begun)
    return min(times)


def main() -> None:
    rows = []
    for task, memory, settings in WORKLOADS:
        graph, learner = sd.state_graph(task, memory), sd.Learner(**settings)
        running = partial(train, graph, learner, agents=AGENTS, threads=1)
        run = running()
        simulate.classify(run).report()
        ran = seconds(running)
        classes = seconds(lambda run=run: simulate.classify(run).counts)
        report = seconds(lambda run=run: simulate.classify(run).report())
        rows.append((task, memory, ran, classes, report, classes / ran, report / ran))
    columns = ("task", "memory", "run", "classes", "report", "classes/run", "report/run")
    print(simulate.Table(columns, rows))


if __name__ == "__main__":
    main()
