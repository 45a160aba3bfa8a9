"""Checks on what a file holds. Each raises `ValueError` with the name of the faulty part."""

from collections.abc import Iterable
from types import UnionType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Shape = tuple[int | None, ...]  # None for any length

_TYPES = {"i": (np.int32, np.int64), "f": (np.float32, np.float64), "b": (np.bool_,)}


def require(name: str, holds: ArrayLike) -> None:
    """A condition holds everywhere."""
    if not np.all(holds):
        raise ValueError(f"{name} does not fit the rest")


def require_type(name: str, values: Iterable[object], kind: type | UnionType) -> None:
    """Every value is of this type."""
    require(name, all(isinstance(value, kind) for value in values))


def require_array(name: str, array: NDArray[Any], kind: str, shape: Shape) -> None:
    """The array has this shape, and holds integers (`i`), floats (`f`) or booleans (`b`)."""
    require(name, array.dtype in _TYPES[kind] and array.ndim == len(shape))
    require(name, [wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True)])


def require_indices(name: str, array: NDArray[Any], shape: Shape, end: int, least: int = 0) -> None:
    """The array has this shape, and holds numbers in `range(least, end)`."""
    require_array(name, array, "i", shape)
    require(name, not array.size or (least <= array.min() and array.max() < end))


def require_offsets(name: str, array: NDArray[Any], runs: int, items: int) -> None:
    """The array divides `items` into `runs` runs, none of them empty."""
    require_array(name, array, "i", (runs + 1,))
    require(name, runs > 0 and array[0] == 0 and array[-1] == items)
    require(name, array[1:] > array[:-1])
