"""Array types, and the index arithmetic of ragged arrays."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]


def offsets(lengths: ArrayLike) -> Ints:
    """Where each of several runs begins when they are laid end to end, then the total."""
    counts = np.asarray(lengths, np.int64)
    starts = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts


def owners(starts: Ints) -> Ints:
    """For each item of a ragged array, the run that holds it."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def ranges(first: Ints, lengths: Ints) -> Ints:
    """`range(first[i], first[i] + lengths[i])` for every i, laid end to end."""
    starts = offsets(lengths)
    indices: Ints = np.arange(starts[-1]) + np.repeat(first - starts[:-1], lengths)
    return indices
