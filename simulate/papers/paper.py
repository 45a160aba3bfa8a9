"""A paper as the reproduction sees it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from simulate.papers.claims import Claim
from simulate.papers.lab import Experiment, Lab
from simulate.tables import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Exhibit(NamedTuple):
    """A figure or table, and how to make it."""

    caption: str
    make: Callable[[Lab], Figure | Table]


class Finding(NamedTuple):
    """An account of claims that differ, and the trials that bear it out.

    The claims are measured again under each of the `changes` to the settings. `rereadings` hold,
    under a description, the claims as another reading of the paper would have them.
    """

    claims: tuple[str, ...]
    account: str
    changes: Sequence[Mapping[str, Any]] = ()
    rereadings: Mapping[str, Sequence[Claim]] = {}


class Paper(NamedTuple):
    """Exhibits and claims are both keyed by the name of a figure, table or section."""

    name: str
    citation: str
    title: str
    experiments: Mapping[str, Experiment]
    exhibits: Mapping[str, Exhibit]
    claims: Mapping[str, Sequence[Claim]]
    findings: Sequence[Finding]
