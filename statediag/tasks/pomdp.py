"""Reading a task from a file in Cassandra's `.pomdp` format."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from statediag.support.arrays import Bools, Floats, Ints, offsets, ranges
from statediag.support.errors import InputError
from statediag.support.files import PathLike, read_text
from statediag.support.kernels import Kernel
from statediag.support.limits import refuse_past
from statediag.tasks.cassandra.parse import ROW_TOLERANCE, Model, parse
from statediag.tasks.cassandra.table import Table
from statediag.tasks.observation import Observation
from statediag.tasks.task import END, NO_LABEL, Task

BLANK = "start"  # what the agent sees before its first action


class _Rows(NamedTuple):
    """A distribution for each (action, state), in that order, without its zeros."""

    first: Ints
    action: Ints
    state: Ints
    column: Ints
    probability: Floats


class _Outcomes(NamedTuple):
    """The outcomes of the file's states, ordered by state and then by action."""

    state: Ints
    action: Ints
    reached: Ints  # a task state's key, or END
    probability: Floats
    reward: Floats


def read_pomdp(
    path: PathLike, *, observe_start: bool = False, discount: float | None = None
) -> Task:
    """Read a `.pomdp` file. A task state is a state of the file with what was seen on arrival.

    Parameters
    ----------
    path
        The file.
    observe_start
        Show each start state's own observation, in place of the blank one called `start`.
    discount
        Replaces the file's.
    """
    source = str(path)
    model = parse(read_text(path), source)
    discount = model.discount if discount is None else discount
    if discount is None:
        raise InputError(f"{source} has no discount. Add a 'discount:' line, or give --discount.")
    moves = _distributions(model, model.transition, "T", model.states)
    sights = _distributions(model, model.emission, "O", model.observations)
    outcomes = _ended(model, _joined(model, moves, sights))
    starts = _observed_starts(model, sights) if observe_start else _blank_starts(model)
    return _task(Path(path).name, float(discount), model, outcomes, *starts)


def _key(model: Model, state: Ints, observation: Ints | int) -> Ints:
    """One number for a file state and an observation, where -1 is the blank one."""
    return state * (len(model.observations) + 1) + observation + 1


def _distributions(model: Model, table: Table, letter: str, columns: list[str]) -> _Rows:
    (action, state, column), values = table.nonzero()
    states = len(model.states)
    row, rows = action * states + state, len(model.actions) * states

    def place(row: int) -> str:
        entry = f"{letter}: {model.actions[row // states]} : {model.states[row % states]}"
        return f"{table.source}: the row '{entry}'"

    for cell in np.flatnonzero(values < 0)[:1]:
        raise InputError(
            f"{place(row[cell])} gives {columns[column[cell]]!r} the probability "
            f"{values[cell]:.6g}. Give a number from 0 to 1."
        )
    totals = np.bincount(row, values, rows)
    for wrong in np.flatnonzero(abs(totals - 1) > ROW_TOLERANCE)[:1]:
        raise InputError(
            f"{place(int(wrong))} sums to {totals[wrong]:.6g}. Make it sum to 1: an entry "
            "replaces only the cells that it names, and cells never named are 0."
        )
    first = offsets(np.bincount(row, minlength=rows))
    return _Rows(first, action, state, column, values / totals[row])


def _joined(model: Model, moves: _Rows, sights: _Rows) -> _Outcomes:
    """Every (state, action, next state, observation) that can happen, with its reward."""
    order = np.argsort(moves.state, kind="stable")
    arrival = (moves.action * len(model.states) + moves.column)[order]
    counts = np.diff(sights.first)[arrival]
    refuse_past(model.reward.source, int(counts.sum()), "task outcomes")
    move, sight = np.repeat(order, counts), ranges(sights.first[arrival], counts)
    action, state, following = moves.action[move], moves.state[move], moves.column[move]
    seen = sights.column[sight]
    reward = model.sign * model.reward.at((action, state, following, seen)) + 0.0
    probability = moves.probability[move] * sights.probability[sight]
    joined = _Outcomes(state, action, _key(model, following, seen), probability, reward)
    return _Outcomes._make(part[probability > 0] for part in joined)  # a product can underflow


def _ended(model: Model, outcomes: _Outcomes) -> _Outcomes:
    """Turn arrivals in absorbing states with no reward into ends, and join those that are alike."""
    state, action, reached, probability, reward = outcomes
    following = reached // (len(model.observations) + 1)
    goes_on = np.zeros(len(model.states), np.bool_)
    goes_on[state[(following != state) | (reward != 0)]] = True
    if goes_on.all():
        return outcomes
    reached = np.where(goes_on[following], reached, END)
    order = np.lexsort((reward, reached, action, state))
    columns = [part[order] for part in (state, action, reached)]
    reward = reward[order]
    changes = np.any([part[1:] != part[:-1] for part in (*columns, reward)], axis=0)
    first = np.flatnonzero(np.append(True, changes))
    state, action, reached = (part[first] for part in columns)
    total = np.add.reduceat(probability[order], first)
    return _Outcomes(state, action, reached, total, reward[first])


def _blank_starts(model: Model) -> tuple[Ints, Floats]:
    states = np.flatnonzero(model.start)
    return _key(model, states, -1), model.start[states]


def _observed_starts(model: Model, sights: _Rows) -> tuple[Ints, Floats]:
    possible = model.start[sights.state] > 0
    action, state, seen = (part[possible] for part in (sights.action, sights.state, sights.column))
    probability = sights.probability[possible]
    keys, own = _key(model, state, seen), action == 0
    for other in range(1, len(model.actions)):
        block = slice(*np.searchsorted(action, [other, other + 1]))
        if not np.array_equal(keys[block], keys[: own.sum()]) or not np.allclose(
            probability[block], probability[: own.sum()], rtol=0, atol=1e-9
        ):
            raise InputError(
                f"{model.emission.source}: what a start state shows depends on the action "
                f"({model.actions[0]!r} or {model.actions[other]!r}), so it has no observation "
                "of its own. Leave out --observe-start."
            )
    return keys[own], model.start[state[own]] * probability[own]


@Kernel
def _spread(first: Ints, following: Ints, reached: Bools) -> None:
    """Mark all that the marked states lead to."""
    pending = np.empty(len(reached), np.int64)
    count = 0
    for state in range(len(reached)):
        if reached[state]:
            pending[count] = state
            count += 1
    while count:
        count -= 1
        state = pending[count]
        for other in following[first[state] : first[state + 1]]:
            if other != END and not reached[other]:
                reached[other] = True
                pending[count] = other
                count += 1


def _task(
    name: str, discount: float, model: Model, outcomes: _Outcomes, starts: Ints, chances: Floats
) -> Task:
    width, actions = len(model.observations) + 1, len(model.actions)
    row_size = np.bincount(outcomes.state * actions + outcomes.action).reshape(-1, actions)
    size = row_size.sum(axis=1)
    first, live = offsets(size), model.start > 0
    _spread.sized(len(outcomes.state))(first, outcomes.reached // width, live)
    keys = np.union1d(starts, outcomes.reached[live[outcomes.state] & (outcomes.reached != END)])
    state, seen = np.divmod(keys, width)
    refuse_past(name, len(keys), "task states")
    refuse_past(name, int(size[state].sum()), "task outcomes")
    shown, observation = np.unique(seen, return_inverse=True)
    next_state = np.where(outcomes.reached == END, END, np.searchsorted(keys, outcomes.reached))
    copied = ranges(first[state], size[state])
    start = np.zeros(len(keys))
    start[np.searchsorted(keys, starts)] = chances
    sight_names = [_blank_name(model), *model.observations]
    return Task(
        name=name,
        discount=discount,
        state_names=_state_names(model, state, seen, sight_names),
        observations=tuple(Observation(sight_names[index]) for index in shown.tolist()),
        action_names=tuple(model.actions),
        label_names=(),
        start=start,
        observation=observation.astype(np.int32),
        first_row=np.arange(len(keys) + 1) * actions,
        row_action=np.tile(np.arange(actions, dtype=np.int32), len(keys)),
        first_outcome=offsets(row_size[state].ravel()),
        next_state=next_state.astype(np.int32)[copied],
        probability=outcomes.probability[copied],
        reward=outcomes.reward[copied],
        label=np.full(len(copied), NO_LABEL, np.int32),
    )


def _blank_name(model: Model) -> str:
    # A name in a file cannot hold a space.
    return f"at {BLANK}" if BLANK in model.observations else BLANK


def _state_names(model: Model, state: Ints, seen: Ints, sights: list[str]) -> tuple[str, ...]:
    """The file's names, followed by the observation wherever that is needed to tell them apart."""
    copies = np.bincount(state)[state]
    arrivals = np.bincount(state, seen > 0)[state]
    plain = (copies == 1) | ((arrivals == 1) & (seen > 0))
    return tuple(
        model.states[index] if alone else f"{model.states[index]} ({sights[sight]})"
        for index, sight, alone in zip(state.tolist(), seen.tolist(), plain.tolist(), strict=True)
    )
