"""Merging transitions into the few edges that a view draws."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from statediag.drawing.view import RESTART_TEXT, ActionKind, Edge, End, EndKind
from statediag.drawing.viewing.phrases import phrases
from statediag.drawing.viewing.subject import Subject, combined, members
from statediag.drawing.viewing.thinning import bundled, scattered, strongest
from statediag.drawing.viewing.transitions import RESTART, UNDRAWN, Transitions, transitions_of
from statediag.drawing.wording import signed
from statediag.support.arrays import Bools, Ints
from statediag.tasks.task import END

_KINDS: tuple[ActionKind, ...] = ("task", "memory", "both")
_SIGNS: tuple[EndKind, ...] = ("punished", "neutral", "rewarded")
_MOST_ENDS = 4


class Drawn(NamedTuple):
    """The edges and ends of a view, and what they leave out."""

    edges: list[Edge]
    ends: list[End]
    partial: set[str]  # the nodes with transitions that are not drawn
    thinned: str | None  # says how many edges were too many


def draw_edges(
    subject: Subject, states: Ints, places: Ints, ids: Sequence[str], most_lines: int
) -> Drawn:
    """The edges among nodes, where `states[i]` belongs to the node `ids[places[i]]`."""
    table, sizes = transitions_of(subject, states, places), np.bincount(places)
    inner = np.flatnonzero((table.target >= 0) & (table.target != table.source))
    bundles, bundle = bundled(table.only(inner), sizes, subject.usual_reward)
    loose = scattered(bundles, most_lines)
    kept = strongest(bundles, ~loose, most_lines)
    shown, spread = table.target != UNDRAWN, np.zeros(len(table.target), np.bool_)
    shown[inner], spread[inner] = kept[bundle], loose[bundle]
    thinned = bool((~kept & ~loose).any())
    if thinned and subject.overlay.traffic is not None:  # a policy is then the only subject
        idle = (table.traffic == 0) & np.isin(table.source, table.source[table.traffic > 0])
        shown[idle] = spread[idle] = False
    partial = {ids[place] for place in np.unique(table.source[~shown & ~spread])}
    which = "likeliest" if subject.overlay.traffic is None else "busiest"
    note = f"Only the {which} of the {len(kept):,} edges between cards are drawn."
    drawn = Drawn([], [], partial, note if thinned else None)
    for source, rows in enumerate(members(table.source)):
        leaving, name = table.only(rows), ids[source]
        offered = len(np.unique(leaving.action[leaving.kind == 0]))
        for target, some in _targets(leaving, shown[rows], spread[rows], name, ids):
            if isinstance(target, End):
                drawn.ends.append(target)
                drawn.edges.append(_edge(subject, some, name, target.id, sizes[source], offered))
                continue
            for part in members(some.kind):
                edge = _edge(subject, some.only(part), name, target, sizes[source], offered)
                drawn.edges.append(edge)
    return drawn


def _targets(
    table: Transitions, shown: Bools, spread: Bools, source: str, ids: Sequence[str]
) -> Iterator[tuple[str | End, Transitions]]:
    """One node's transitions, by the node or end that they are drawn to."""
    onward = table.only(shown & (table.target >= 0))
    for part in members(onward.target):
        yield ids[onward.target[part[0]]], onward.only(part)
    last = table.only(shown & (table.target == END))
    few = len(np.unique(last.reward)) <= _MOST_ENDS
    for number, part in enumerate(members(-last.reward if few else -np.sign(last.reward)), 1):
        rewards = float(last.reward[part].min()), float(last.reward[part].max())
        kind = _SIGNS[int(np.sign(rewards[0])) + 1]
        yield End(f"{source}_end{number}", kind, signed(*rewards), rewards), last.only(part)
    if (again := shown & (table.target == RESTART)).any():
        yield End(f"{source}_restart", "scattered", RESTART_TEXT), table.only(again)
    if spread.any():
        count = len(np.unique(table.target[spread]))
        other = "other " * bool((onward.target != onward.source).any())
        end = End(f"{source}_scatter", "scattered", f"one of {count} {other}cards")
        yield end, table.only(spread)


def _edge(
    subject: Subject, table: Transitions, source: str, target: str, states: int, offered: int
) -> Edge:
    kind = _KINDS[table.kind.min()]  # kinds mix only on the way to an end
    first = np.unique(combined(table.state, table.choice), return_index=True)[1]
    words = tuple(phrases(subject, table, states, offered))
    name = f"{source}_{kind}_{target}"
    return Edge(name, source, target, kind, words, table.state[first], table.choice[first])
