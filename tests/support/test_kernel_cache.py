import sys

import numpy as np

from statediag.support.kernels import Kernel


def uncachable():
    # Source that is in no file has no place for a cache, like a read-only install with no home.
    namespace = {}
    exec("def total(values):\n    return values.sum()", namespace)
    return Kernel(namespace["total"]).compiled


def test_a_kernel_compiles_where_nothing_can_be_cached(capsys):
    assert uncachable()(np.arange(4)) == 6
    assert capsys.readouterr().err == ""


def test_a_terminal_is_told_of_compiling_once(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    total = uncachable()
    assert (total(np.arange(4)), total(np.ones(2))) == (6, 2)
    assert capsys.readouterr().err.count("Compiling") == 1
