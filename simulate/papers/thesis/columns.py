"""The columns of the thesis's tables of behaviour, as the classifier's classes."""

from collections.abc import Mapping, Sequence

from simulate.papers.claims import Check, of_twenty
from simulate.papers.lab import Key
from simulate.papers.measures import one
from simulate.papers.statistics import behaving

Columns = Mapping[str, tuple[str, ...]]

PERFECT = ("optimal", "optimal, stores every cue", "optimal, empty memory stands for a cue")
EXTRA = ("optimal with extra memory actions",)
UNSTABLE = ("near optimal but unstable",)
PARTLY = ("partly correct",)
STABLE, ALTERNATING, THRASHING = ("stable guessing",), ("alternating guessing",), ("thrashing",)
HALF = STABLE + ALTERNATING + THRASHING

SECTION_5_1_1 = {
    "optimal": PERFECT,
    "stable guessing": STABLE,
    "alternating guessing": ALTERNATING,
    "thrashing": THRASHING,
}
TABLE_5_1 = {"near optimal": EXTRA, "near optimal but unstable": UNSTABLE, "stable 50/50": STABLE}
TABLE_6_1 = {"optimal": PERFECT + EXTRA, "3/4 correct": PARTLY, "1/2 correct": HALF}
TABLE_6_2 = {"optimal": PERFECT, "optimal, extra internals": EXTRA, "1/2 correct": HALF}
TABLE_6_3 = {"3/4 correct": PARTLY, "1/2 correct": HALF}


def row(experiment: str, key: Key, columns: Columns, counts: Sequence[int]) -> list[Check]:
    """A check for each cell of a row, whose counts are out of twenty agents."""
    return [
        Check(f"share {name}", one(behaving(*classes), experiment, key), of_twenty(count))
        for (name, classes), count in zip(columns.items(), counts, strict=True)
    ]
