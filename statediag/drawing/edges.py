"""Merging transitions into the few edges that a view draws."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from statediag.drawing.subject import Subject, combined, members
from statediag.drawing.thinning import Bundles, hubs, strongest
from statediag.drawing.view import ActionKind, Edge, End, EndKind, Phrase
from statediag.drawing.wording import action_list, probability, signed
from statediag.support.arrays import Floats, Ints
from statediag.support.results import counted
from statediag.tasks.task import END

_KINDS: tuple[ActionKind, ...] = ("task", "memory", "both")
_SIGNS: tuple[EndKind, ...] = ("punished", "neutral", "rewarded")
_UNDRAWN, _SCATTERED = -2, -3  # targets, beside the nodes' places and END
_MOST_ENDS, _MOST_PHRASES = 4, 3


class Drawn(NamedTuple):
    """The edges and ends of a view, and what they leave out."""

    edges: tuple[Edge, ...]
    ends: tuple[End, ...]
    partial: set[str]  # the nodes with transitions that are not drawn
    notes: list[str]


class _Table(NamedTuple):
    """Transitions, as parallel arrays."""

    state: Ints
    choice: Ints
    pair: Ints
    action: Ints
    kind: Ints  # index into _KINDS
    source: Ints
    target: Ints
    probability: Floats
    reward: Floats
    traffic: Floats

    def only(self, rows: np.ndarray) -> "_Table":
        return _Table(*(column[rows] for column in self))


def draw_edges(
    subject: Subject, states: Ints, places: Ints, ids: Sequence[str], most_lines: int
) -> Drawn:
    """The edges among nodes, where `states[i]` belongs to the node `ids[places[i]]`."""
    table = _table(subject, states, places)
    drawn = table.target != _UNDRAWN
    inner = np.flatnonzero((table.target >= 0) & (table.target != table.source))
    bundle = combined(table.source[inner], table.target[inner], table.kind[inner])
    bundles = _bundles(table.only(inner), bundle, np.bincount(places))
    scattered = hubs(bundles)
    kept = strongest(bundles, ~scattered, most_lines)
    drawn[inner] = (kept | scattered)[bundle]
    spread = table.target.copy()
    table.target[inner[scattered[bundle]]] = _SCATTERED
    edges, ends = [], {}
    rows = np.flatnonzero(drawn)
    ending = _endings(table.only(rows))
    for part in members(combined(table.source[rows], table.target[rows], ending, table.kind[rows])):
        some = table.only(rows[part])
        source, kind = ids[some.source[0]], _KINDS[some.kind[0]]
        if some.target[0] >= 0:
            target = ids[some.target[0]]
        elif some.target[0] == END:
            target = f"{source}_end{ending[part[0]]}"
            same = table.reward[
                rows[(ending == ending[part[0]]) & (table.source[rows] == some.source[0])]
            ]
            sign = _SIGNS[int(np.sign(same[0])) + 1]
            ends[target] = End(target, sign, signed(same.min(), same.max()))
        else:
            target = f"{source}_{kind}_scatter"
            count = len(np.unique(spread[rows[part]]))
            ends[target] = End(target, "scattered", f"to any of {counted(count, 'card')}")
        first = np.unique(some.pair, return_index=True)[1]
        phrases = tuple(_phrases(subject, some))
        edges.append(
            Edge(
                f"{source}_{kind}_{target}",
                source,
                target,
                kind,
                phrases,
                some.state[first],
                some.choice[first],
            )
        )
    notes = []
    if not (kept | scattered).all():
        notes.append(
            f"Only the {kept.sum():,} busiest of {len(kept):,} edges between cards are drawn."
        )
    partial = {ids[place] for place in np.unique(table.source[~drawn])}
    return Drawn(tuple(edges), tuple(ends.values()), partial, notes)


def _table(subject: Subject, states: Ints, places: Ints) -> _Table:
    graph, arrays = subject.graph, subject.graph.arrays
    place = np.full(graph.states + 1, _UNDRAWN)
    place[states], place[END] = places, END
    state, choice = graph.pairs(states)
    pair, row, outcome, following = graph.edges(state, choice)
    writes = arrays.row_writes[row]
    return _Table(
        state=state[pair],
        choice=choice[pair],
        pair=pair,
        action=arrays.row_action[row],
        kind=writes.astype(np.int64) + (writes & arrays.row_moves[row]),
        source=place[state[pair]],
        target=place[following],
        probability=arrays.probability[outcome],
        reward=arrays.reward[outcome],
        traffic=subject.traffic(state, choice)[pair],
    )


def _bundles(table: _Table, bundle: Ints, sizes: Ints) -> Bundles:
    first = np.unique(bundle, return_index=True)[1]
    return Bundles(
        source=table.source[first],
        target=table.target[first],
        kind=table.kind[first],
        traffic=np.bincount(bundle, table.traffic * table.probability),
        chance=np.bincount(bundle, table.probability / sizes[table.source]),
        nodes=len(sizes),
    )


def _endings(table: _Table) -> Ints:
    """Which of its source's ends each transition goes to, counting from 1, or else 0."""
    ending = np.zeros(len(table.target), np.int64)
    last = np.flatnonzero(table.target == END)
    for part in members(table.source[last]):
        rewards = table.reward[last[part]]
        few = len(np.unique(rewards)) <= _MOST_ENDS
        ending[last[part]] = 1 + combined(-rewards if few else -np.sign(rewards))
    return ending


def _phrases(subject: Subject, table: _Table) -> Iterator[Phrase]:
    """A line for each set of actions that read alike, those of the overlay first."""
    alike: dict[tuple[bool, str, str], list[str]] = defaultdict(list)
    for part in members(table.action):
        some = table.only(part)
        name = subject.graph.actions[some.action[0]].name
        alike[bool(some.traffic.any()), _chance(some), _reward(subject, some)].append(name)
    lines = sorted(alike.items(), key=lambda line: not line[0][0])
    shown = lines if len(lines) <= _MOST_PHRASES else lines[: _MOST_PHRASES - 1]
    for (marked, chance, reward), names in shown:
        yield Phrase(action_list(names) + chance, marked, reward)
    if others := lines[len(shown) :]:
        count = sum(len(names) for _, names in others)
        yield Phrase(counted(count, "other action"), others[0][0][0])


def _chance(table: _Table) -> str:
    """One action's probability of going this way, if it is not 1 and all its states agree."""
    chances = np.bincount(combined(table.pair), table.probability)
    agreed = np.ptp(chances) < 1e-9 and chances[0] < 1 - 1e-9
    return f" ({probability(chances[0])})" if agreed else ""


def _reward(subject: Subject, table: _Table) -> str:
    low, high = table.reward.min(), table.reward.max()
    usual = low == high == subject.usual_reward
    unsaid = usual or table.target[0] == END or _KINDS[table.kind[0]] == "memory"
    return "" if unsaid else signed(low, high)
