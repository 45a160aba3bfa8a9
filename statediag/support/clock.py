"""Sharing one time limit among several searches."""

import math
import time

from statediag.support.errors import InputError

DEFAULT_TIME_LIMIT = 10.0

_excused = 0.0


def now() -> float:
    """Seconds on the clock that time limits follow, which stands still while numba compiles."""
    return time.monotonic() - _excused


def excuse(seconds: float) -> None:
    """Give seconds back to every time limit that is running."""
    global _excused
    _excused += seconds


class Clock:
    """Counts a time limit down from now."""

    def __init__(self, time_limit: float) -> None:
        if not 0 <= time_limit < math.inf:
            raise InputError(f"The time limit is {time_limit}. Give seconds, 0 or more.")
        self._deadline = now() + time_limit

    def left(self, share: float = 1.0) -> float:
        """A share of the seconds that remain."""
        return share * max(0.0, self._deadline - now())
