"""Distributions as users write them: a dict of probabilities, or one certain value."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from statediag.support.errors import InputError

SUM_TOLERANCE = 1e-6

Chance = Hashable | Mapping[Any, float]


def normalised(probabilities: Sequence[float]) -> list[float]:
    """Probabilities rescaled to sum to 1, refused unless they very nearly do already."""
    try:
        valid = all(0 <= p <= 1 + SUM_TOLERANCE for p in probabilities)
    except TypeError:
        valid = False
    if not valid:
        raise InputError(f"the probabilities are {list(probabilities)}. Give numbers from 0 to 1.")
    total = math.fsum(probabilities)
    if abs(total - 1) > SUM_TOLERANCE:
        raise InputError(f"the probabilities sum to {total:.7g}. Make them sum to 1.")
    return [p / total for p in probabilities]


def distribution(chance: Chance) -> dict[Any, float]:
    """The values that `chance` can take, with their probabilities."""
    # Tuples are by far the commonest, and the test for an abstract class is slow.
    if not isinstance(chance, tuple) and isinstance(chance, Mapping):
        return {v: p for v, p in zip(chance, normalised(list(chance.values())), strict=True) if p}
    try:
        return {chance: 1.0}
    except TypeError:
        raise InputError(f"{chance!r} is not hashable. Use tuples in place of lists.") from None
