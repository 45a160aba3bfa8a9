"""One style for every figure, and learning curves in it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from simulate.runs.record import RunRecord
from simulate.runs.reporting import Z_95
from statediag.drawing.wording import printable
from statediag.support.errors import InputError, unknown
from statediag.support.files import PathLike, replacing
from statediag.support.results import number
from statediag.tasks.task import Task

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which people with the common kinds of colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", "--", "-.", ":")
COLOUR_MAP = "cividis"
FORMATS = (".png", ".svg", ".pdf")

_PER_FILTER = ("attends", "accumulator")
_GREY = "#555555"
_STYLE = {
    "figure.figsize": (6.4, 4.0),
    "figure.constrained_layout.use": True,
    "savefig.dpi": 150,
    "font.size": 10,
    "axes.titlesize": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#EBEBEB",
    "lines.linewidth": 1.4,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "image.cmap": COLOUR_MAP,
    "pdf.fonttype": 42,
    "svg.hashsalt": "statediag",
    "text.usetex": False,
    "text.parse_math": True,
}
_AXIS_LABELS = {
    "return": "Return per episode",
    "task_return": "Task return per episode",
    "steps": "Steps per episode",
    "memory_actions": "Memory actions per episode",
    "cut": "Share of episodes cut",
    "reward_per_step": "Reward per step",
    "rate": "Rate of “{}”",
    "attends": "Share attending to {}",
    "accumulator": "Accumulator of {}",
}


def plain(text: object) -> str:
    """Text that matplotlib shows as it is, neither as mathematics nor hidden from a legend."""
    escaped = printable(str(text)).replace("$", r"\$")
    return " " + escaped if escaped.startswith("_") else escaped


@contextmanager
def style() -> Iterator[None]:
    """Figures made inside this block take the project's style."""
    import matplotlib as mpl
    from matplotlib.rcsetup import cycler

    cycle = cycler(linestyle=DASHES) * cycler(color=COLOURS)
    settings: Any = {**_STYLE, "axes.prop_cycle": cycle}
    with mpl.rc_context(settings):
        yield


def new_figure(size: tuple[float, float] | None = None) -> Figure:
    """An empty figure that needs no display and shows itself in a notebook. Use it in `style`."""
    import io

    from matplotlib.figure import Figure

    class NotebookFigure(Figure):
        def _repr_png_(self) -> bytes:
            image = io.BytesIO()
            self.savefig(image, format="png", dpi=100)
            return image.getvalue()

    return NotebookFigure(figsize=size)


def figure_format(path: PathLike) -> str:
    """The format that a file's name asks for."""
    suffix = Path(path).suffix.lower()
    if suffix not in FORMATS:
        raise unknown("picture format", suffix, FORMATS, str(path))
    return suffix[1:]


def save_figure(figure: Figure, path: PathLike) -> Path:
    """Write a PNG, SVG or PDF atomically. The same figure gives the same bytes."""
    kind = figure_format(path)
    undated: Any = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
    with style(), replacing(path) as stream:
        figure.savefig(stream, format=kind, metadata=undated)
    return Path(path)


def draw_curve(
    ax: Axes, time: ArrayLike, mean: ArrayLike, error: ArrayLike, *, label: object = None
) -> None:
    """A mean in the next colour, with the 95% band that its standard error gives."""
    times, means, half = np.asarray(time), np.asarray(mean), Z_95 * np.asarray(error)
    known = ~np.isnan(means)
    times, means, half = times[known], means[known], half[known]
    name = None if label is None else plain(label)
    [line] = ax.plot(times, means, label=name, marker="o" if len(times) == 1 else "")
    ax.fill_between(times, means - half, means + half, color=line.get_color(), alpha=0.2, lw=0)


def draw_references(ax: Axes, levels: Mapping[str, float]) -> None:
    """Grey level lines for the legend. Equal levels share one."""
    names: dict[str, list[str]] = {}
    for name, level in sorted(levels.items(), key=lambda item: -item[1]):
        names.setdefault(number(level), []).append(name)
    dashes = [(0, (6, 2)), (0, (1, 1.5)), (0, (4, 1.5, 1, 1.5)), (0, (2.5, 2.5)), (0, (10, 3))]
    for place, same in enumerate(names.values()):
        level = levels[same[0]]
        label = plain(f"{', '.join(same)}: {level + 0.0:.3g}")
        ax.axhline(
            level, color=_GREY, lw=0.8, ls=dashes[place % len(dashes)], label=label, zorder=1
        )


def draw_legend(ax: Axes) -> None:
    """A legend beside the axes, where it hides no data."""
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), borderaxespad=0)


def axis_label(measure: str) -> str:
    """A measure in words."""
    kind, _, name = measure.partition(":")
    return plain(_AXIS_LABELS[kind].format(name or "each feature"))


def chosen_measure(task: Task, known: Iterable[str], measure: str | None, distance: bool) -> str:
    """The measure to plot: the one asked for, once checked, or the task's default."""
    measure = measure or ("reward_per_step" if task.endless and not distance else "return")
    names = list(known)
    if any(name.startswith("attends:") for name in names):
        names += _PER_FILTER
    if measure not in names:
        raise unknown("measure", measure, names)
    if distance and measure != "return":
        raise InputError(f"Only the return has a distance from optimal, not {measure!r}.")
    return measure


def plot_curves(
    runs: RunRecord | Mapping[Any, RunRecord],
    measure: str | None = None,
    *,
    distance: bool = False,
    ax: Axes | None = None,
    path: PathLike | None = None,
) -> Figure:
    """Learning curves with 95% bands, and the reference returns that the runs share.

    Parameters
    ----------
    runs
        One run, or a dict from labels to runs.
    measure
        One of `run.late`: by default `return`, or `reward_per_step` in an endless task.
        `attends` and `accumulator` draw a curve for each dynamic filter.
    distance
        Show how far the return is below each run's target, so that tasks can be compared.
    ax, path
        Axes to draw on, and a .png, .svg or .pdf file to write.
    """
    named: Mapping[Any, RunRecord] = runs if isinstance(runs, Mapping) else {None: runs}
    if not named or len({run.learner.steps is None for run in named.values()}) > 1:
        raise InputError("Give at least one run, and measure all in episodes or all in steps.")
    first = next(iter(named.values()))
    measure = chosen_measure(first.graph.task, first.late, measure, distance)
    with style():
        ax = ax or new_figure((8, 4)).add_subplot()
        for label, run in named.items():
            _draw_run(ax, run, label, measure, distance)
        if measure == "return":
            draw_references(ax, {"target": 0.0} if distance else _shared_returns(named))
        words = "Distance from optimal return" if distance else axis_label(measure)
        ax.set(xlabel="Step" if first.learner.steps else "Episode", ylabel=words)
        if len(named) == 1:
            ax.set_title(plain(first.graph.title), wrap=True)
        draw_legend(ax)
    figure: Any = ax.figure.figure
    if path is not None:
        save_figure(figure, path)
    shown: Figure = figure
    return shown


def _draw_run(ax: Axes, run: RunRecord, label: object, measure: str, distance: bool) -> None:
    curves, target = run.curves, run.returns["target_return"]
    if measure in _PER_FILTER and run.accumulators:
        for feature in run.accumulators:
            both = feature if label is None else f"{label}: {feature}"
            _draw_run(ax, run, both, f"{measure}:{feature}", distance)
        return
    mean = curves.mean[curves.known(measure)]
    if distance:
        if target is None:
            raise InputError(f"{run.graph.title} has no optimal return to measure a distance from.")
        mean = target - mean
    name = f"mean of {run.agents:,}" if label is None else label
    draw_curve(ax, curves.time, mean, curves.error[measure], label=name)


def _shared_returns(runs: Mapping[Any, RunRecord]) -> dict[str, float]:
    levels = {}
    for name in ("observable", "recall", "best", "unaliased", "random"):
        found = [run.returns[f"{name}_return"] for run in runs.values()]
        if found[0] is not None and len(set(map(number, found))) == 1:
            proven = all(run.proven(name) for run in runs.values())
            levels[name if proven else f"{name} (at least)"] = found[0]
    return levels
