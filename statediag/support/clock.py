"""Sharing one time limit among several searches."""

import math
import time

from statediag.support.errors import InputError

DEFAULT_TIME_LIMIT = 10.0


class Clock:
    """Counts a time limit down from now."""

    def __init__(self, time_limit: float) -> None:
        if not 0 <= time_limit < math.inf:
            raise InputError(f"The time limit is {time_limit}. Give seconds, 0 or more.")
        self._deadline = time.monotonic() + time_limit

    def left(self, share: float = 1.0) -> float:
        """A share of the seconds that remain."""
        return share * max(0.0, self._deadline - time.monotonic())
