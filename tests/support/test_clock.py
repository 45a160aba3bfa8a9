import numba

import statediag.support.compiling  # noqa: F401
from statediag.support import clock


def test_compiling_gives_its_time_back_once(monkeypatch):
    excused = []
    monkeypatch.setattr(clock, "excuse", excused.append)
    inner = numba.njit(lambda x: x + 1)
    outer = numba.njit(lambda x: 2 * inner(x))
    assert (outer(1), outer(2)) == (4, 6)
    assert len(excused) == 1


def test_excused_time_is_added_to_what_is_left(monkeypatch):
    monkeypatch.setattr(clock.time, "monotonic", lambda: 0.0)
    monkeypatch.setattr(clock, "_excused", 0.0)
    running = clock.Clock(10)
    clock.excuse(4)
    assert (running.left(), running.left(0.5)) == (14, 7)
