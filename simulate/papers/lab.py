"""Experiments as data, and running each of them once when a claim or a figure asks for it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import simulate
from statediag.support.errors import InputError, listed
from statediag.support.files import PathLike

if TYPE_CHECKING:
    from simulate import Run, Sweep

Key = int | str  # a condition's `n`, or else the name of its case
Keys = Collection[Key] | None  # None is all of them


@dataclass(frozen=True)
class Experiment:
    """A sweep along `n` or over named cases.

    Attributes
    ----------
    settings, quick
        What `simulate.sweep` takes, and what a quick run changes in it.
    optimal
        The return that the paper calls optimal in each condition.
    along
        What `n` counts.
    """

    settings: Mapping[str, Any]
    quick: Mapping[str, Any] = field(default_factory=dict)
    optimal: Callable[[Any], float] = lambda key: 0.0
    along: str = ""


class Trial(NamedTuple):
    """One condition of an experiment, run."""

    key: Key
    run: Run
    optimal: float


@dataclass
class Lab:
    """Runs experiments on demand. `changes` override every experiment's settings."""

    experiments: Mapping[str, Experiment]
    quick: bool = False
    cache: PathLike | None = None
    threads: int | None = None
    changes: Mapping[str, Any] = field(default_factory=dict)
    progress: bool = True
    sweeps: dict[str, Sweep] = field(default_factory=dict, init=False)

    def sweep(self, name: str) -> Sweep:
        """An experiment's results."""
        if name not in self.sweeps:
            if self.progress:
                print(f"Sweep {name}", file=sys.stderr)
            experiment = self.experiments[name]
            settings = {**experiment.settings, **(experiment.quick if self.quick else {})}
            found = simulate.sweep(
                {**settings, **self.changes},
                cache=self.cache,
                threads=self.threads,
                progress=self.progress,
            )
            for failed in found.failed:
                raise InputError(f"The experiment {name} failed at {failed.label}: {failed.error}")
            if len(found.variables) > 1:
                raise InputError(
                    f"The experiment {name} would vary {listed(found.variables)} at once. Change a "
                    "setting to one value at a time."
                )
            self.sweeps[name] = found
        return self.sweeps[name]

    def trials(self, name: str, keys: Keys = None) -> list[Trial]:
        """An experiment's conditions in order, or those with the given keys."""
        optimal = self.experiments[name].optimal
        keyed = ((key, c) for c in self.sweep(name).conditions for key in c.variables.values())
        trials = [
            Trial(key, c.run, optimal(key)) for key, c in keyed if keys is None or key in keys
        ]
        if not trials:
            raise InputError(
                f"The experiment {name} lacks the conditions {listed(keys or ())}. Add one to vary."
            )
        return trials
