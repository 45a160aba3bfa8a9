"""The thesis's counts of agents, with its columns as the classifier's classes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from simulate.behaviours import classes
from simulate.papers.claims import Check, of_twenty
from simulate.papers.lab import Key
from simulate.papers.measures import one
from simulate.papers.statistics import behaving


class Counts(NamedTuple):
    """A table of behaviours. Each row's counts are out of twenty agents."""

    experiment: str
    columns: Mapping[str, tuple[str, ...]]
    rows: Mapping[Key, Sequence[int]]

    def checks(self, key: Key) -> list[Check]:
        """A check for each cell of a row."""
        return [
            Check(f"share {name}", one(behaving(*merged), self.experiment, key), of_twenty(count))
            for (name, merged), count in zip(self.columns.items(), self.rows[key], strict=True)
        ]


PERFECT = classes.OPTIMAL
_EXTRA, _PARTLY = (classes.EXTRA_MEMORY_ACTIONS,), (classes.PARTLY_CORRECT,)
_HALF = (classes.STABLE_GUESSING, classes.ALTERNATING_GUESSING, classes.THRASHING)

SECTION_5_1_1 = Counts(
    "base",
    {"optimal": PERFECT, **{name: (name,) for name in _HALF}},
    {"gated": (20, 0, 0, 0), "bit": (0, 6, 7, 7)},
)
SECTION_5_2 = Counts("base", {"optimal": PERFECT, "3/4 correct": _PARTLY}, {"frozen": (17, 3)})
TABLE_5_1 = Counts(
    "base",
    {
        "near optimal": _EXTRA,
        "near optimal but unstable": (classes.UNSTABLE,),
        "stable 50/50": (classes.STABLE_GUESSING,),
    },
    {"null, set": (8, 8, 4), "null, toggle": (7, 9, 4)},
)
TABLE_6_1 = Counts(
    "delay-bit-traces",
    {"optimal": PERFECT + _EXTRA, "3/4 correct": _PARTLY, "1/2 correct": _HALF},
    {0: (20, 0, 0), 1: (18, 0, 2), 2: (10, 5, 5), 4: (4, 3, 13), 8: (0, 0, 20)},
)
TABLE_6_2 = Counts(
    "identical-delay-gated",
    {"optimal": PERFECT, "optimal, extra internals": _EXTRA, "1/2 correct": _HALF},
    {**dict.fromkeys(range(6), (20, 0, 0)), 6: (8, 8, 4), 7: (0, 4, 16), 8: (0, 0, 20)},
)
TABLE_6_3 = Counts(
    "identical-delay-bit",
    {"3/4 correct": _PARTLY, "1/2 correct": _HALF},
    {1: (4, 16), 2: (6, 14), 3: (0, 20)},
)
