"""Moves per episode, as the paper counts them, and the regions of its Figure 3."""

import numpy as np

import simulate
from simulate.papers.attention.experiments import ATTENDED, LATE
from simulate.papers.estimate import Estimate
from simulate.papers.lab import Lab, Trial
from simulate.papers.measures import Number
from simulate.papers.statistics import Statistic, buckets, during, proportion
from statediag.support.arrays import Floats

Span = tuple[int, int]

NO_MOVE = "rate:started on goal"  # such an episode takes one step, but no move
_FALLS_BACK = 0.05  # the classifier's trait, above which an agent has the backup strategy


def moves(span: Span) -> Statistic:
    """The mean moves per episode over a span of episodes."""
    return lambda trial: during(*span, "steps")(trial) - during(*span, NO_MOVE)(trial)


def own_moves(trial: Trial, span: Span) -> Floats:
    """Each agent's own mean moves per episode."""
    curves = trial.run.curves
    inside = buckets(trial, *span)
    counts: Floats = (curves.agents["steps"] - curves.agents[NO_MOVE])[:, inside].mean(axis=1)
    return counts


def resembling(condition: str, colour: Span, place: Span) -> Number:
    """The share of a region of thresholds whose late moves are nearest to a static filter's."""

    def measure(lab: Lab) -> Estimate:
        [grid] = lab.trials("thresholds")
        inside = np.ones(grid.run.agents, bool)
        for feature, (low, high) in {"colour": colour, "place": place}.items():
            threshold = -grid.run.accumulators[feature]
            inside &= (low <= threshold) & (threshold <= high)
        static = [moves(LATE)(trial).value for trial in lab.trials("static-filters")]
        nearest = abs(np.log(own_moves(grid, LATE)[inside, None] / static)).argmin(axis=1)
        return proportion(int((nearest == list(ATTENDED).index(condition)).sum()), len(nearest))

    return measure


def least_attention(feature: str, span: Span) -> Statistic:
    """The lowest share of agents that attend to a feature, in any bucket of a span."""

    def statistic(trial: Trial) -> Estimate:
        curves, measure = trial.run.curves, f"attends:{feature}"
        inside = buckets(trial, *span)
        bucket = np.where(inside, curves.mean[measure], np.inf).argmin()
        return Estimate.around(curves.mean[measure][bucket], curves.error[measure][bucket])

    return statistic


def falling_back(trial: Trial) -> Estimate:
    """The share of agents that, having lost the colour, store a place and act on it."""
    fallback = simulate.classify(trial.run).traits["fallback"]
    return proportion(int((fallback > _FALLS_BACK).sum()), trial.run.agents)
