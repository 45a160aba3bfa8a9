"""Conditions that differ in one variable alone, and the groups of Gorski (2012), section 6.3."""

from collections.abc import Collection, Sequence
from typing import Any

from simulate.sweeps.condition import Condition

Series = list[tuple[dict[str, Any], list[Condition]]]

_NEARLY_ALL, _HALF = 0.9, 0.5


def split(conditions: Sequence[Condition], within: Collection[str]) -> Series:
    """The conditions that have the variables `within`, grouped by their other variables."""
    series: dict[tuple[Any, ...], list[Condition]] = {}
    for condition in conditions:
        if condition.variables.keys() >= set(within):
            others = tuple(item for item in condition.variables.items() if item[0] not in within)
            series.setdefault(others, []).append(condition)
    return [(dict(others), members) for others, members in series.items()]


def group_of(solved: Sequence[float]) -> str:
    """How a series fares, from its solved shares as the task grows harder."""
    if min(solved) >= _NEARLY_ALL:
        return "time-to-converge"
    if max(solved) < _HALF:
        return "indistinguishable"
    return (
        "ratio" if solved[0] >= _HALF and solved[-1] < min(solved[0], _NEARLY_ALL) else "ungrouped"
    )
