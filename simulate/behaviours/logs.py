"""Agents from their logged episodes: at each percept, the action that they mostly take."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from simulate.behaviours.naming import actions_in, by_number, seen_in
from simulate.behaviours.population import Logged, Population, percepts_of, with_forced_choices
from simulate.behaviours.replay import START, Move, Replay
from simulate.behaviours.sheet import Sheet, read_sheet
from statediag.analysis.observable import observable
from statediag.graph.graph import StateGraph
from statediag.support.arrays import Bools, Floats, Ints, examples, offsets, row_classes
from statediag.support.caching import remembered
from statediag.support.errors import InputError
from statediag.support.files import PathLike

if TYPE_CHECKING:
    import pandas as pd

_LEAST_EPISODES, _LEAST_STEPS = 50, 1000  # that count as late, however short a tenth is
_CHECKPOINTS, _STEPS_A_CHECKPOINT = 10, 30
_HABIT = 2.5  # by how many uses another action must lead to count as a change, not exploration


class _Steps(NamedTuple):
    """A log in order, with its episodes numbered from 0 up."""

    episode: Ints
    entry: Ints
    reward: Floats
    can_end: Bools

    def part(self, start: int, stop: int) -> _Steps:
        episode, *others = (column[start:stop] for column in self)
        return _Steps._make([episode - episode[0], *others])


def logged_population(
    graph: StateGraph, traces: PathLike | pd.DataFrame, late: float | None
) -> Population:
    """Check a log against the graph, and read each agent's policies from its `late` share."""
    if late is not None and not (isinstance(late, int | float) and 0 < late <= 1):
        raise InputError(f"--late is {late!r}. Give a share above 0 and at most 1, such as 0.1.")
    sheet = read_sheet(traces)
    agent, names = sheet.labels("agent")
    order, episode = _ordered(sheet, agent, graph.task.endless)
    steps, first = _replayed(graph, sheet, order, episode), offsets(np.bincount(agent))
    policies, shown, counts = [], [], []
    for start, stop in pairwise(first.tolist()):
        life = steps.part(start, stop)
        begin = _first_late_step(life, late, graph.task.endless)
        held, agreement = _habits(graph, life.entry, begin)
        whole = np.searchsorted(life.episode, life.episode[begin])
        shown.append((*_shown(graph, life.part(int(whole), stop - start)), agreement))
        policies += held
        counts.append(len(held))
    entry = np.concatenate(policies)
    policy = np.repeat(np.arange(len(policies)), list(map(len, policies)))
    rules = with_forced_choices(graph, len(policies), policy, entry, np.ones(len(entry)))
    logged = Logged._make(map(np.array, zip(*shown, strict=True)))
    return Population(graph, names, rules, offsets(counts), np.arange(len(policies)), logged=logged)


def _ordered(sheet: Sheet, agent: Ints, endless: bool) -> tuple[Ints, Ints]:
    """The rows by agent, episode and step, and the episode of each in that order."""
    if not endless:
        sheet.require("episode")
    episode = row_classes(np.column_stack([sheet.ranks("episode"), agent]))
    step = sheet.numbers("step") if "step" in sheet.columns else np.arange(len(sheet))
    order = np.lexsort((step, episode))
    for at in np.flatnonzero((np.diff(episode[order]) == 0) & (np.diff(step[order]) == 0))[:1]:
        raise InputError(
            f"{sheet.place(order[at + 1])}: this episode already has that step, at "
            f"{sheet.row_word} {sheet.row_names[order[at]]}. Remove one, or add a column 'agent'."
        )
    return order, episode[order]


def _replayed(graph: StateGraph, sheet: Sheet, order: Ints, episode: Ints) -> _Steps:
    logged = "reward" in sheet.columns
    reward = sheet.numbers("reward", blank=True) if logged else np.full(len(sheet), np.nan)
    columns = [*seen_in(sheet, graph), actions_in(sheet, graph), reward]
    kind = row_classes(np.column_stack([*columns[:-1], np.unique(reward, return_inverse=True)[1]]))
    kinds = list(zip(*(column[examples(kind)].tolist() for column in columns), strict=True))
    replay, opens = Replay(graph, lenient=by_number(sheet)), np.diff(episode, prepend=-1) > 0
    known: dict[tuple[int, int], int] = {}  # most steps repeat an earlier one
    moves: list[Move] = []
    taken: list[int] = []
    possible = START
    for row_kind, opening in zip(kind[order].tolist(), opens.tolist(), strict=True):
        possible = START if opening else possible
        move = known.setdefault((possible, row_kind), len(moves))
        if move == len(moves):
            try:
                moves.append(replay.step(possible, *kinds[row_kind]))
            except InputError as error:
                raise InputError(f"{sheet.place(order[len(taken)])}: {error}") from None
        taken.append(move)
        possible = moves[move].following
    entry, paid, _, can_end = (np.array(column)[taken] for column in zip(*moves, strict=True))
    return _Steps(episode, entry, paid, can_end)


def _first_late_step(life: _Steps, late: float | None, endless: bool) -> int:
    units = np.arange(len(life.episode)) if endless else life.episode
    total, least = int(units[-1]) + 1, _LEAST_STEPS if endless else _LEAST_EPISODES
    count = max(total // 10, least) if late is None else max(round(late * total), 1)
    return int(np.searchsorted(units, total - count))


def _habits(graph: StateGraph, entries: Ints, begin: int) -> tuple[list[Ints], float]:
    """The entries mostly taken in each stretch of late steps, and how many steps follow habit."""
    met, which = np.unique(entries, return_inverse=True)
    percept = np.unique(percepts_of(graph, met), return_inverse=True)[1]

    def leading(votes: Floats) -> Ints:
        order = np.lexsort((-votes, percept))
        return order[examples(percept[order])]

    latest = np.zeros(len(met))
    np.maximum.at(latest, which, np.arange(len(which)) / len(which))  # below 1: it breaks ties
    late = which[begin:]
    habit = np.zeros(len(met))
    habit[leading(np.bincount(late, minlength=len(met)) + latest)] = _HABIT
    stretches = np.array_split(late, np.clip(len(late) // _STEPS_A_CHECKPOINT, 1, _CHECKPOINTS))
    held = [met[leading(np.bincount(part, minlength=len(met)) + habit)] for part in stretches]
    return held, float(np.mean(habit[late] > 0))


def _shown(graph: StateGraph, steps: _Steps) -> tuple[int, float, float, float, float]:
    """The number of episodes, their task return and its error, memory actions, and cut share."""
    arrays, percepts = graph.arrays, percepts_of(graph, steps.entry)
    rows = (
        arrays.first_row[graph.example_state[percepts]] + steps.entry - arrays.first_entry[percepts]
    )
    moves: Ints = np.cumsum(arrays.row_moves[rows]) - arrays.row_moves[rows]
    first = offsets(np.bincount(steps.episode))
    weight = graph.task.discount ** (moves - moves[first[steps.episode]])
    returns, count = np.add.reduceat(weight * steps.reward, first[:-1]), len(first) - 1
    returns -= _luck_of_start(graph)[percepts[first[:-1]]]
    error = returns.std(ddof=1) / np.sqrt(count) if count > 1 else np.inf
    writes = float(weight @ arrays.row_writes[rows]) / count
    return count, returns.mean(), error, writes, 1 - steps.can_end[first[1:] - 1].mean()


@remembered
def _luck_of_start(graph: StateGraph) -> Floats:
    """How much better than the mean start each first percept is, to take out of an estimate."""
    starts, chance = graph.arrays.start_state, graph.arrays.start_probability
    value = observable(graph.task).state_value[graph.task_state[starts]]
    percept = graph.arrays.percept[starts]
    luck = np.bincount(percept, chance * (value - chance @ value), graph.percepts)
    with np.errstate(invalid="ignore"):
        return luck / np.bincount(percept, chance, graph.percepts)
