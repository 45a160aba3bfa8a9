"""Keeping numba's first-use compilation off the clock, and telling a waiting user about it."""

import sys
import time

from numba.core import event

from statediag.support import clock


class _Watcher(event.Listener):  # type: ignore[misc]
    """Numba compiles under one lock, so its events nest and never overlap."""

    def __init__(self) -> None:
        self._depth, self._begun, self._announced = 0, 0.0, False

    def on_start(self, started: object) -> None:
        if not self._announced and sys.stderr is not None and sys.stderr.isatty():
            self._announced = True
            print("Compiling for this machine. Later runs start sooner.", file=sys.stderr)
        if not self._depth:
            self._begun = time.monotonic()
        self._depth += 1

    def on_end(self, ended: object) -> None:
        self._depth -= 1
        if not self._depth:
            clock.excuse(time.monotonic() - self._begun)


event.register("numba:compile", _Watcher())
