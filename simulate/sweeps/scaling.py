"""Linear, quadratic and exponential laws, fitted to the same errors and judged on unseen points."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from simulate.tables import Table
from statediag.support.arrays import Floats
from statediag.support.errors import InputError, listed
from statediag.support.results import Result, number

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LEAST_POINTS = 4

_MOST_FOLDS = 50
_RATES = np.geomspace(0.01, 30, 40)  # of an exponential, over the whole range of x
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Law:
    """`a + b x`, `a + b x + c x²` or `a + b exp(c x)`. Call it on x for its values.

    Attributes
    ----------
    r_squared
        The share of y's variance that it explains. A further coefficient always raises it.
    error
        The root mean square of its errors at points left out of the fit.
    """

    name: str
    coefficients: tuple[float, ...]
    r_squared: float | None
    error: float
    _curve: Callable[[Floats], Floats] = field(repr=False)

    def __call__(self, x: ArrayLike) -> Floats:
        return self._curve(np.asarray(x, float))

    def formula(self, x: str = "x") -> str:
        """The law with its coefficients."""
        a, b, *c = (f"{value:.4g}" for value in self.coefficients)
        if self.name == "exponential":
            return f"{a} + {b} exp({c[0]} {x})".replace("+ -", "- ")
        return " + ".join([a, f"{b} {x}", *(f"{each} {x}²" for each in c)]).replace("+ -", "- ")


@dataclass(frozen=True, eq=False, repr=False)
class Scaling(Result):
    """The three laws fitted to the same points. Make one with `fit_scaling` or `Sweep.scaling`.

    Attributes
    ----------
    best
        The law that best predicts points left out, or the linear one if it comes close.
    rivals
        The other laws that the points cannot tell from the best.
    left_out
        The x at which there was no y, as where agents did not converge.
    """

    x: Floats
    y: Floats
    laws: Mapping[str, Law]
    best: str
    rivals: tuple[str, ...]
    left_out: tuple[float, ...]
    relative: bool
    names: tuple[str, str]

    def table(self) -> Table:
        """A row for each law."""
        rows = [
            (name, law.formula(self.names[0]), law.r_squared, law.error, self._standing(name))
            for name, law in self.laws.items()
        ]
        return Table(("law", "formula", "r_squared", "held_out_error", "standing"), rows)

    def _standing(self, name: str) -> str:
        return "best" if name == self.best else "not ruled out" if name in self.rivals else "worse"

    def plot(self, *, ax: Axes | None = None) -> Figure:
        """The points and the three laws."""
        from simulate.sweeps.pictures import scaling_figure

        return scaling_figure(self, ax)

    def to_frame(self) -> pd.DataFrame:
        return self.table().to_frame()

    def to_dict(self) -> dict[str, Any]:
        return {
            "best": self.best,
            "rivals": list(self.rivals),
            "left_out": list(self.left_out),
            "relative": self.relative,
            "laws": self.table().records(),
        }

    def summary(self) -> str:
        """The finding in a sentence."""
        x, y = self.names
        rivals = f"; {' or '.join(self.rivals)} is not ruled out" * bool(self.rivals)
        gaps = f" Left out, with no value: {x} = {listed(map(number, self.left_out))}."
        found = f"{y} is {self.best} in {x}, {self.laws[self.best].formula(x)}{rivals}."
        return found + gaps * bool(self.left_out)

    def report(self) -> str:
        return f"{self.summary()}\n{self.table().report()}"


def fit_scaling(
    x: ArrayLike, y: ArrayLike, *, relative: bool = True, names: tuple[str, str] = ("x", "y")
) -> Scaling:
    """Fit a linear, a quadratic and an exponential law, and say which the points support.

    All three minimise the same squared errors, and are compared by cross-validation, so that
    neither a further coefficient nor a change of scale gives one an advantage.

    Parameters
    ----------
    x, y
        At least four different x with a y. A y that is None or NaN is left out.
    relative
        Measure errors as shares of y, which suits times to converge. It holds only if every y
        is above zero. False is ordinary least squares.
    names
        What reports call x and y.

    Examples
    --------
    >>> fit_scaling([1, 2, 3, 4, 5, 6], [3, 9, 19, 33, 51, 73]).summary()
    'y is quadratic in x, 1 + 0 x + 2 x².'
    """
    try:
        xs, ys = np.asarray_chkfinite(x, float).ravel(), np.asarray(y, float).ravel()
        known = np.isfinite(ys).reshape(xs.shape)
    except (TypeError, ValueError):
        raise InputError(f"Give {names[0]} and {names[1]} as equally many numbers.") from None
    left_out, xs, ys = tuple(xs[~known].tolist()), xs[known], ys[known]
    if (count := len(np.unique(xs))) < LEAST_POINTS:
        raise InputError(
            f"{names[1]} is known at {count} values of {names[0]}, and comparing laws needs "
            f"{LEAST_POINTS}. Add values, or let the agents learn for longer."
        )
    relative = relative and bool((ys > 0).all())
    weight = 1 / ys if relative else np.ones(len(ys))
    misses = {name: _held_out(fit, xs, ys, weight) ** 2 for name, fit in _FITS.items()}
    laws = {name: _law(name, xs, ys, weight, misses[name]) for name in _FITS}
    best, rivals = _compared(misses, _ROUNDING * float(np.abs(ys * weight).max()))
    return Scaling(xs, ys, laws, best, rivals, left_out, relative, names)


_Fitted = tuple[tuple[float, ...], Callable[[Floats], Floats]]
_Fit = Callable[[Floats, Floats, Floats], _Fitted]


def _polynomial(degree: int) -> _Fit:
    def fit(x: Floats, y: Floats, weight: Floats) -> _Fitted:
        found = np.polynomial.Polynomial.fit(x, y, degree, w=weight)
        terms = np.append(found.convert().coef, [0] * degree)[: degree + 1]
        reach = np.abs(x).max() ** np.arange(degree + 1)
        terms[np.abs(terms) * reach < _ROUNDING * np.abs(y).max()] = 0
        return tuple(terms.tolist()), lambda at: np.asarray(found(at))

    return fit


def _exponential(x: Floats, y: Floats, weight: Floats) -> _Fitted:
    """For each rate the other two coefficients are linear, so only the rate is searched for."""
    from scipy.optimize import minimize_scalar

    low, span = x.min(), np.ptp(x)

    def solved(rate: float) -> tuple[float, Floats]:
        basis = (
            np.column_stack([np.ones(len(x)), np.exp(rate * (x - low) / span)]) * weight[:, None]
        )
        scale = np.abs(basis).max(axis=0)
        terms = np.linalg.lstsq(basis / scale, y * weight)[0] / scale
        return float(np.sum((basis @ terms - y * weight) ** 2)), terms

    near = int(np.argmin([solved(rate)[0] for rate in _RATES]))
    bounds = _RATES[max(near - 1, 0)], _RATES[min(near + 1, len(_RATES) - 1)]
    rate = minimize_scalar(
        lambda rate: solved(rate)[0], bounds=bounds, method="bounded", options={"xatol": 1e-10}
    ).x
    (a, b), c = solved(rate)[1], rate / span
    terms = float(a), float(b * np.exp(min(-c * low, 700))), float(c)
    return terms, lambda at: a + b * np.exp(np.minimum(c * (at - low), 100))


_FITS: dict[str, _Fit] = {
    "linear": _polynomial(1),
    "quadratic": _polynomial(2),
    "exponential": _exponential,
}


def _held_out(fit: _Fit, x: Floats, y: Floats, weight: Floats) -> Floats:
    """Each point's error under the law fitted without its x."""
    fold, errors = np.unique(x, return_inverse=True)[1] % _MOST_FOLDS, np.empty(len(x))
    for each in range(fold.max() + 1):
        out = fold == each
        _, curve = fit(x[~out], y[~out], weight[~out])
        errors[out] = (curve(x[out]) - y[out]) * weight[out]
    return errors


def _law(name: str, x: Floats, y: Floats, weight: Floats, misses: Floats) -> Law:
    terms, curve = _FITS[name](x, y, weight)
    explained = float(1 - np.mean((curve(x) - y) ** 2) / y.var()) if np.ptp(y) else None
    return Law(name, terms, explained, float(np.sqrt(misses.mean())), curve)


def _compared(misses: dict[str, Floats], rounding: float) -> tuple[str, tuple[str, ...]]:
    """The best law and its rivals: those whose typical error is within twice the lowest."""
    error = {name: max(float(np.sqrt(each.mean())), rounding) for name, each in misses.items()}
    close = [
        name
        for name in sorted(error, key=error.__getitem__)
        if error[name] <= 2 * min(error.values())
    ]
    best = "linear" if "linear" in close else close[0]
    # A line is the limit of both other laws, so they rival it only by doing better.
    return best, tuple(
        n for n in close if n != best and (best != "linear" or error[n] < error[best])
    )
