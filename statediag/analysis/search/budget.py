"""How long a search may run: by the clock, or by a count of work that no load can change."""

import math

import numpy as np

from statediag.support.clock import now
from statediag.support.errors import InputError

# Work is counted in turns of a compiled inner loop, of about a nanosecond each.
FIXED_WORK = 6e8
_CALL = 15_000  # a step in Python
_ASSURED_PER_SECOND = 1e8


class Budget:
    """A time limit in seconds, or with None a fixed amount of work.

    Some work is assured in any case, so that loading the kernels cannot use up a short limit.
    """

    def __init__(self, time_limit: float | None, *, share: float = 1.0) -> None:
        if time_limit is not None and not time_limit >= 0:
            raise InputError(f"The time limit is {time_limit}. Give seconds, 0 or more.")
        self.work = np.zeros(1)
        self._assured, self._deadline = FIXED_WORK * share, -math.inf
        if time_limit is not None:
            self._assured = min(FIXED_WORK, _ASSURED_PER_SECOND * time_limit) * share
            self._deadline = now() + time_limit * share

    @property
    def spent(self) -> float:
        """The work so far."""
        return float(self.work[0])

    @property
    def exhausted(self) -> bool:
        """Whether the search must stop."""
        return not self.allows(0)

    def allows(self, turns: float) -> bool:
        """Whether there is time left, or work for more than this many turns."""
        return self.spent + turns < self._assured or now() < self._deadline

    def spend(self, turns: float) -> None:
        """Count work."""
        self.work[0] += turns

    def spend_call(self, calls: float = 1) -> None:
        """Count the cost of steps in Python."""
        self.work[0] += calls * _CALL
