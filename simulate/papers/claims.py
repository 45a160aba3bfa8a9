"""What a claim is, and the tolerances that all claims share."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from simulate.papers.estimate import Estimate
from simulate.papers.lab import Lab
from simulate.tables import share_interval

Measure = Callable[[Lab], Estimate | str]

CONVERGED = 0.01  # the thesis's own tolerance (section 6.2.1)
SAME_RETURN = 0.05  # half the cost of a step
NEAR_OPTIMAL = 0.1  # one wasted step
AGENTS_EXAMINED = 20  # behind each of the thesis's counts and percentages (section 4.2.1)
READ_FROM_A_PLOT = 1.25  # the slack on "by episode N"
SAME_FIT = 0.005  # in R squared
SAME_STEPS = 0.15  # relative

_ROUNDING = 1e-9


class Expected(NamedTuple):
    """What a paper says, and the range (or without one, the very word) that agrees with it."""

    paper: str
    low: float = -math.inf
    high: float = math.inf

    def accepts(self, measured: Estimate | str) -> bool:
        """Whether the measured value agrees. Its interval plays no part."""
        if isinstance(measured, str):
            return measured == self.paper
        return self.low - _ROUNDING <= measured.value <= self.high + _ROUNDING


class Check(NamedTuple):
    """One quantity of a claim."""

    quantity: str
    measure: Measure
    expected: Expected


class Claim:
    """A sentence or a table's row of a paper. It is reproduced if all of its checks agree."""

    def __init__(self, id: str, source: str, statement: str, *checks: Check) -> None:
        self.id, self.source, self.statement, self.checks = id, source, statement, checks


def about(value: float, within: float = SAME_RETURN) -> Expected:
    """A number that the paper gives."""
    return Expected(f"{value:g}", value - within, value + within)


def about_steps(steps: float) -> Expected:
    """A mean number of steps."""
    return about(steps, SAME_STEPS * steps)


def of_twenty(count: int) -> Expected:
    """A count of agents: any share within its 95% Wilson interval agrees."""
    return Expected(f"{count} of {AGENTS_EXAMINED}", *share_interval(count, AGENTS_EXAMINED))


def by_episode(episode: int) -> Expected:
    """A time of convergence read from a plot."""
    return Expected(f"by {episode:,}", high=READ_FROM_A_PLOT * episode)


# These three are for a return less the optimal one.
OPTIMAL = Expected("optimal", low=-CONVERGED)
NEARLY_OPTIMAL = Expected("near optimal", low=-NEAR_OPTIMAL)
SUBOPTIMAL = Expected("sub-optimal", high=-CONVERGED)

# These are for the difference between two returns.
BETTER = Expected("better", low=CONVERGED)
CLEARLY_BETTER = Expected("clearly better", low=NEAR_OPTIMAL)
NO_BETTER = Expected("no better", high=CONVERGED)
NO_WORSE = Expected("no worse", low=-CONVERGED)
ALIKE = Expected("alike", -SAME_RETURN, SAME_RETURN)
