import numpy as np

from statediag.support.kernels import Kernel


def test_a_kernel_compiles_where_nothing_can_be_cached():
    # Source that is in no file has no place for a cache, like a read-only install with no home.
    namespace = {}
    exec("def total(values):\n    return values.sum()", namespace)
    assert Kernel(namespace["total"]).compiled(np.arange(4)) == 6
