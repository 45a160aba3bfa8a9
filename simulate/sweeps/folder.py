"""What a sweep writes for people: its index, tables and figures."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from simulate.plots import plain, save_figure
from simulate.sweeps.condition import label_of, row_of
from simulate.sweeps.result import Sweep
from simulate.sweeps.series import split
from simulate.sweeps.store import INDEX, Store, read_index, write_index
from simulate.tables import FORMATS, Table
from statediag.support.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_OURS = re.compile(
    r"(table|behaviours|searches|groups|scaling)\.(csv|md|tex)|(curves|heat-map|scaling)(-\d+)?\.png"
)
_MOST_FIGURES, _MOST_CURVES, _CURVES_TOGETHER = 12, 24, 7


def claimed(out: Path) -> tuple[str, ...]:
    """The files of an earlier sweep in `out`. Refuses a folder where others would be replaced."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give a folder for the sweep.")
    earlier = read_index(out).get("files", []) if (out / INDEX).exists() else []
    alike = sorted(file.name for file in out.glob("*") if _OURS.fullmatch(file.name))
    for name in alike:
        if name not in earlier:
            raise InputError(
                f"{out / name} was not written by a sweep, and might be replaced. Move it, or "
                "give another folder."
            )
    return tuple(alike)


def save_index(sweep: Sweep, out: Path, store: Store) -> None:
    """Record the conditions so far."""
    conditions = [condition.to_dict() for condition in sweep.conditions]
    write_index(out, store, {"along": sweep.along, "files": sweep.files, "conditions": conditions})


def published(sweep: Sweep, out: Path, store: Store, *, figures: bool) -> Sweep:
    """Replace the folder's tables and figures by this sweep's."""
    tables, pictures = dict(_tables(sweep)), dict(_figures(sweep)) if figures else {}
    # The index claims each name first, so that a kill leaves no file that looks like a user's.
    save_index(replace(sweep, files=(*sweep.files, *tables, *pictures)), out, store)
    for name in set(sweep.files) - {*tables, *pictures}:
        (out / name).unlink(missing_ok=True)
    for name, table in tables.items():
        table.save(out / name)
    for name, figure in pictures.items():
        save_figure(figure, out / name)
    sweep = replace(sweep, files=(*tables, *pictures))
    save_index(sweep, out, store)
    return sweep


def _tables(sweep: Sweep) -> Iterator[tuple[str, Table]]:
    yield "table.csv", sweep.table()
    yield from ((name, sweep.overview()) for name in ("table.md", "table.tex"))
    behaviours = sweep.behaviours()
    yield from ((f"behaviours{suffix}", behaviours) for suffix in FORMATS)
    laws = [
        row_of(others, row) for others, fit in sweep.scalings() for row in fit.table().records()
    ]
    optional = {"searches.csv": sweep.searches(), "scaling.csv": Table.of(laws)}
    if sweep.along:
        optional["groups.csv"] = sweep.groups()
    yield from ((name, table) for name, table in optional.items() if table.rows)


def _figures(sweep: Sweep) -> Iterator[tuple[str, Figure]]:
    kinds = {"curves": _curves, "heat-map": _heat_maps, "scaling": _laws}
    for kind, drawn in kinds.items():
        figures = list(islice(drawn(sweep), _MOST_FIGURES))
        for number, figure in enumerate(figures, 1):
            yield (f"{kind}-{number}.png" if len(figures) > 1 else f"{kind}.png"), figure


def _axes(sweep: Sweep) -> list[str]:
    """The variables that all conditions have and that vary: `along`, then by number of values."""
    shared = [
        name
        for name, values in sweep.variables.items()
        if len(values) > 1 and all(name in condition.variables for condition in sweep.conditions)
    ]
    return sorted(shared, key=lambda name: (name != sweep.along, -len(sweep.variables[name])))


def _curves(sweep: Sweep) -> Iterator[Figure]:
    finished = sweep.finished
    groups = [list(finished)]
    if len(finished) > _CURVES_TOGETHER and _axes(sweep):
        groups = [members for _, members in split(finished, _axes(sweep)[:1])]
    for members in groups:
        for in_steps in (False, True):  # lives in episodes and in steps share no axis
            alike = [c for c in members if (c.results["life_steps"] is not None) == in_steps]
            if alike:
                stride = -(-len(alike) // _MOST_CURVES)
                yield replace(sweep, conditions=tuple(alike[::stride])).plot()


def _heat_maps(sweep: Sweep) -> Iterator[Figure]:
    axes = _axes(sweep)[:2]
    for _, members in split(sweep.conditions, axes) if len(axes) == 2 else ():
        part = replace(sweep, conditions=tuple(members))
        if part.finished:
            yield part.heat_map(*axes)


def _laws(sweep: Sweep) -> Iterator[Figure]:
    for others, scaling in sweep.scalings():
        figure = scaling.plot()
        figure.axes[0].set_title(plain(label_of(others)), size=11)
        yield figure
