"""From the statistics of single conditions to the quantities that claims are about."""

import math
from collections.abc import Callable, Iterable
from itertools import pairwise

from simulate.papers.estimate import Estimate
from simulate.papers.lab import Key, Keys, Lab
from simulate.papers.statistics import Statistic, converged, final
from simulate.sweeps.scaling import Scaling, fit_scaling

Number = Callable[[Lab], Estimate]
Word = Callable[[Lab], str]


def _each(lab: Lab, statistic: Statistic, experiment: str, keys: Keys) -> list[Estimate]:
    return [statistic(trial) for trial in lab.trials(experiment, keys)]


def least(estimates: Iterable[Estimate]) -> Estimate:
    """The lowest estimate, or one that does not exist."""
    return min(estimates, key=lambda e: -math.inf if math.isnan(e.value) else e.value)


def most(estimates: Iterable[Estimate]) -> Estimate:
    """The highest estimate, or one that does not exist."""
    return max(estimates, key=lambda e: math.inf if math.isnan(e.value) else e.value)


def one(statistic: Statistic, experiment: str, key: Key) -> Number:
    """A statistic of one condition."""
    return lambda lab: _each(lab, statistic, experiment, [key])[0]


def lowest(statistic: Statistic, experiment: str, keys: Keys = None) -> Number:
    """A statistic's lowest value over some conditions."""
    return lambda lab: least(_each(lab, statistic, experiment, keys))


def highest(statistic: Statistic, experiment: str, keys: Keys = None) -> Number:
    """A statistic's highest value over some conditions."""
    return lambda lab: most(_each(lab, statistic, experiment, keys))


def minus(first: Number, second: Number) -> Number:
    """A difference."""
    return lambda lab: first(lab) - second(lab)


def over(first: Number, second: Number) -> Number:
    """A ratio."""
    return lambda lab: first(lab) / second(lab)


def gap(statistic: Statistic, experiment: str, first: Key, second: Key) -> Number:
    """A statistic in one condition less that in another."""
    return minus(one(statistic, experiment, first), one(statistic, experiment, second))


def spread(statistic: Statistic, experiment: str, keys: Keys = None) -> Number:
    """A statistic's highest value less its lowest."""
    return minus(highest(statistic, experiment, keys), lowest(statistic, experiment, keys))


def largest_rise(statistic: Statistic, experiment: str, keys: Keys = None) -> Number:
    """The most that a statistic rises from one condition to the next."""
    return lambda lab: most(b - a for a, b in pairwise(_each(lab, statistic, experiment, keys)))


def least_advantage(*pairs: tuple[str, str]) -> Number:
    """The least that the first experiment's final return exceeds the second's, at equal `n`."""

    def measure(lab: Lab) -> Estimate:
        return least(
            final(ahead) - final(behind)
            for first, second in pairs
            for ahead in lab.trials(first)
            for behind in lab.trials(second)
            if behind.key == ahead.key
        )

    return measure


def scaling(
    lab: Lab, experiment: str, keys: Keys = None, *, relative: bool = True
) -> Scaling | None:
    """The laws fitted to episodes to converge, or None unless every condition converged."""
    trials = lab.trials(experiment, keys)
    times = [converged(trial).value for trial in trials]
    if any(map(math.isnan, times)):
        return None
    return fit_scaling([trial.key for trial in trials], times, relative=relative)


def best_law(experiment: str, keys: Keys = None) -> Word:
    """Which of the linear, quadratic and exponential laws predicts episodes to converge best."""

    def measure(lab: Lab) -> str:
        fitted = scaling(lab, experiment, keys)
        return "not all converge" if fitted is None else fitted.best

    return measure


def r_squared(experiment: str, law: str, keys: Keys = None) -> Number:
    """How well a law fits episodes to converge, by plain least squares."""

    def measure(lab: Lab) -> Estimate:
        fitted = scaling(lab, experiment, keys, relative=False)
        fit = None if fitted is None else fitted.laws[law].r_squared
        return Estimate.around(fit, 0)

    return measure


def group(experiment: str) -> Word:
    """The series' group, as section 6.3 of the thesis names them."""
    return lambda lab: str(lab.sweep(experiment).groups(along="n").to_frame()["group"].item())
