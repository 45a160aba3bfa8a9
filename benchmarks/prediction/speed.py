"""Time `predict` against simulating 1,000 agents for 5,000 episodes, each on one core.

python benchmarks/prediction/speed.py

Both start from a task on which nothing has been worked out, with numba already loaded.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from cases import Case
from families import random_task
from truth import read_truth

import simulate
import statediag as sd
from statediag.prediction.predict import is_insufficient

SEEDS = range(1, 4)  # two pairs of seed 0 take a minute each to simulate
predicting = sd.predict
simulating = partial(simulate.simulate, agents=1000, threads=1, progress=False)


def seconds(job: Callable[..., object], case: Case) -> float:
    fresh = replace(random_task(case.family, case.seed))
    began = time.process_time()
    job(case.graph(fresh), learner=case.learner)
    return time.process_time() - began


def main() -> None:
    chosen = [c for c in read_truth() if c.held_out and c.suite == "main" and c.seed in SEEDS]
    for case in chosen:  # loads every kernel
        predicting(case.graph(), learner=case.learner)
    for case in chosen[:3]:
        seconds(simulating, case)
    times = np.array([[seconds(job, case) for job in (predicting, simulating)] for case in chosen])
    enough = np.array([not is_insufficient(case.graph()) for case in chosen])
    for name, some in (
        ("All", times),
        ("Sufficient", times[enough]),
        ("Insufficient", times[~enough]),
    ):
        ratio, medians = some[:, 1] / some[:, 0], np.median(some, axis=0)
        print(
            f"{name}: {len(some)} pairs, median {medians[0]:.3f} s against {medians[1]:.3f} s; "
            f"{np.exp(np.log(ratio).mean()):.1f} times faster in the geometric mean, "
            f"10 times or more on {(ratio >= 10).sum()}"
        )


if __name__ == "__main__":
    main()
