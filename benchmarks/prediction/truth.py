"""Simulate every case that truth.csv lacks. All of them take about 15 minutes on one core.

python benchmarks/prediction/truth.py
"""

import csv
import math
from pathlib import Path
from typing import NamedTuple

from cases import Case, cases

import simulate

FILE = Path(__file__).with_name("truth.csv")


class Truth(NamedTuple):
    """What simulated agents did, with NaN for what does not exist."""

    solved_share: float
    best_share: float
    final_return: float
    episodes_to_converge: float


def simulated(case: Case) -> Truth:
    """Convergence is judged on a mean return, which takes more agents to steady."""
    agents = 1000 if case.suite == "provable" else 100
    run = simulate.simulate(
        case.graph(), learner=case.learner, agents=agents, seed=case.seed, threads=1, progress=False
    )
    measures = (getattr(run, name) for name in Truth._fields)
    return Truth(*(math.nan if value is None else round(value, 4) for value in measures))


def read_truth() -> dict[Case, Truth]:
    """The cases simulated so far."""
    with FILE.open(newline="", encoding="utf-8") as stream:
        _, *rows = csv.reader(stream)
    return {
        Case(suite, family, int(seed), memory, switch, float(trace), settings): Truth(
            *map(float, measures)
        )
        for suite, family, seed, memory, switch, trace, settings, *measures in rows
    }


def main() -> None:
    known = read_truth() if FILE.exists() else {}
    with FILE.open("a", newline="", encoding="utf-8", buffering=1) as stream:
        writer = csv.writer(stream, lineterminator="\n")
        if not stream.tell():
            writer.writerow(Case._fields + Truth._fields)
        for case in cases():
            if case not in known:
                writer.writerow(case + simulated(case))


if __name__ == "__main__":
    main()
