"""Holding each claim against what was measured."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from simulate.papers.claims import Claim, Expected
from simulate.papers.estimate import Estimate
from simulate.papers.lab import Lab
from simulate.tables import Table
from statediag.support.results import counted


class Reading(NamedTuple):
    """One check of a claim, measured."""

    quantity: str
    expected: Expected
    measured: Estimate | str

    @property
    def agrees(self) -> bool:
        """Whether the measured value is one that was accepted beforehand."""
        return self.expected.accepts(self.measured)

    @property
    def accepted(self) -> str:
        """The accepted values in words."""
        _, low, high = self.expected
        if isinstance(self.measured, str) or low == high:
            return self.expected.paper
        if math.isinf(low):
            return f"at most {figure(high)}"
        return f"at least {figure(low)}" if math.isinf(high) else f"{figure(low)} to {figure(high)}"

    def __str__(self) -> str:
        paper = f"{self.expected.paper} (accepted: {self.accepted})"
        return f"{self.quantity} is {shown(self.measured)}; the paper has {paper}"

    def to_dict(self) -> dict[str, Any]:
        """Plain values, with None for what does not exist or has no bound."""
        found = self.measured
        value, low, high = (
            (found, None, None)
            if isinstance(found, str)
            else map(_finite, (found.value, found.low, found.high))
        )
        return {
            "quantity": self.quantity,
            "paper": self.expected.paper,
            "accepted_low": _finite(self.expected.low),
            "accepted_high": _finite(self.expected.high),
            "measured": value,
            "low": low,
            "high": high,
            "agrees": self.agrees,
        }


@dataclass(frozen=True)
class Entry:
    """A claim, and its readings."""

    id: str
    source: str
    statement: str
    readings: tuple[Reading, ...]

    @property
    def agrees(self) -> bool:
        """Whether every reading agrees."""
        return all(reading.agrees for reading in self.readings)

    @property
    def status(self) -> str:
        """`reproduced` or `differs`."""
        return "reproduced" if self.agrees else "differs"

    def to_dict(self) -> dict[str, Any]:
        """The claim as `--json` lists it."""
        return {
            "id": self.id,
            "source": self.source,
            "statement": self.statement,
            "paper": "; ".join(reading.expected.paper for reading in self.readings),
            "measured": "; ".join(shown(reading.measured) for reading in self.readings),
            "status": self.status,
            "checks": [reading.to_dict() for reading in self.readings],
        }


def enter(claim: Claim, lab: Lab, citation: str) -> Entry:
    """Measure a claim, running what it needs."""
    readings = (Reading(c.quantity, c.expected, c.measure(lab)) for c in claim.checks)
    return Entry(claim.id, f"{citation}, {claim.source}", claim.statement, tuple(readings))


def tally(entries: Sequence[Entry]) -> str:
    """How many claims were reproduced, in words."""
    count = sum(entry.agrees for entry in entries)
    share = f" ({count / len(entries):.0%})" if entries else ""
    return f"{count} of {counted(len(entries), 'claim')} reproduced{share}"


def ledger_table(entries: Sequence[Entry]) -> Table:
    """A row for each reading. A claim is named on its first."""
    rows = []
    for entry in entries:
        heading = (entry.id, entry.status, f"{entry.statement} ({entry.source})")
        for reading in entry.readings:
            paper, measured = reading.expected.paper, shown(reading.measured)
            rows.append(
                (*heading, reading.quantity, paper, reading.accepted, measured, reading.agrees)
            )
            heading = ("", "", "")
    columns = (
        "claim",
        "status",
        "statement",
        "quantity",
        "paper",
        "accepted",
        "measured",
        "agrees",
    )
    return Table(columns, rows)


def checks_table(entries: Sequence[Entry]) -> Table:
    """A row for each reading, with its numbers in full."""
    return Table.of(
        [
            {"id": entry.id, "source": entry.source, "status": entry.status, **reading.to_dict()}
            for entry in entries
            for reading in entry.readings
        ]
    )


def figure(value: float) -> str:
    """A number to a precision that suits returns, shares, counts and fits alike."""
    if math.isnan(value):
        return "none"
    places = 0 if abs(value) >= 100 else 5 if 0.997 < value < 1 else 3
    text = f"{round(value, places) + 0.0:,.{places}f}"
    return text.rstrip("0").rstrip(".") if places else text


def shown(measured: Estimate | str) -> str:
    """A measured value, with its interval where that has any width."""
    if isinstance(measured, str):
        return measured
    value, low, high = map(figure, (measured.value, measured.low, measured.high))
    return value if low == high or value == "none" else f"{value} ({low} to {high})"


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
