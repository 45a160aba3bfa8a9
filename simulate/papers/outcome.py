"""What `reproduce` returns."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from simulate.papers.ledger import Entry, checks_table, tally
from simulate.tables import Table
from statediag.support.results import Result, counted

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Retrial(NamedTuple):
    """Claims measured again under changed settings, or in another way."""

    change: str
    entries: tuple[Entry, ...]


class Inquiry(NamedTuple):
    """A finding, measured."""

    claims: tuple[str, ...]
    account: str
    retrials: tuple[Retrial, ...]

    def table(self) -> Table:
        """A row for each claim under each change."""
        rows = [
            (
                change,
                entry.id,
                *(entry.to_dict()[key] for key in ("paper", "measured")),
                entry.agrees,
            )
            for change, entries in self.retrials
            for entry in entries
        ]
        return Table(("change", "claim", "paper", "measured", "gap closed"), rows)


def spelled(changes: Mapping[str, Any]) -> str:
    """Changed settings in TOML, as `--set` takes them."""
    return " ".join(f"{name}={_toml(value)}" for name, value in changes.items())


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}={_toml(part)}" for key, part in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_toml, value))}]"
    return json.dumps(value, default=str)


def caveat(quick: bool, changes: Mapping[str, Any]) -> str | None:
    """Why a run's statuses are not the ledger's, if they are not."""
    reasons = ["a quick run, with few agents and small tasks"] * quick
    reasons += [f"settings changed to {spelled(changes)}"] * bool(changes)
    return f"Not the full run's statuses: {'; '.join(reasons)}." if reasons else None


@dataclass(frozen=True, eq=False, repr=False)
class Reproduction(Result):
    """The ledger, figures and tables of a reproduction. Make one with `reproduce`.

    Attributes
    ----------
    claims
        The ledger's entries, each with its `id`, `source`, `status` and `readings`.
    exhibits
        A matplotlib figure or a `Table` for each name, such as `figure-5.1`.
    findings
        What would close each gap, if that was asked for.
    quick, changes
        How the run departed from the full one.
    files
        What was written.
    """

    claims: tuple[Entry, ...]
    exhibits: Mapping[str, Figure | Table]
    findings: tuple[Inquiry, ...]
    quick: bool
    changes: Mapping[str, Any]
    files: tuple[Path, ...]

    def to_dict(self) -> dict[str, Any]:
        findings = [
            {
                "claims": list(finding.claims),
                "account": finding.account,
                "retrials": finding.table().records(),
            }
            for finding in self.findings
        ]
        return {
            "quick": self.quick,
            "changes": spelled(self.changes) or None,
            "caveat": caveat(self.quick, self.changes),
            "reproduced": sum(entry.agrees for entry in self.claims),
            "claims": [entry.to_dict() for entry in self.claims],
            "findings": findings,
            "files": [str(path) for path in self.files],
        }

    def to_frame(self) -> pd.DataFrame:
        """A row for each check of each claim."""
        return checks_table(self.claims).to_frame()

    def report(self) -> str:
        lines = []
        for entry in self.claims:
            lines.append(f"{entry.status:<10}  {entry.id}: {entry.statement}")
            lines += [f"{'':<14}{reading}" for reading in entry.readings if not reading.agrees]
        for finding in self.findings:
            lines += ["", f"{', '.join(finding.claims)}: {finding.account}"]
            lines += [finding.table().report()] * bool(finding.retrials)
        lines += ["", f"{tally(self.claims)}."]
        lines += filter(None, [caveat(self.quick, self.changes)])
        if self.files:
            folders = " and ".join(dict.fromkeys(str(path.parent) for path in self.files))
            lines.append(f"Wrote {counted(len(self.files), 'file')} to {folders}.")
        return "\n".join(lines)
