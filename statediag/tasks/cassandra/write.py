"""Writing a task as a `.pomdp` file that means the same to any solver.

The format has no ends, offers every action everywhere, and shows nothing before the first action.
Each gap is bridged in a way that keeps the returns. For the sake of the parser in PAYNT,
transitions name their action, and rewards come last.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np

from statediag.support.limits import refuse_past
from statediag.tasks.task import END, Task

_RESERVED = re.compile(
    "discount|values|states|actions|observations|T|O|R|uniform|identity|reward|cost|start|"
    "include|exclude|reset",
    re.IGNORECASE,
)
_LONGEST_NAME = 80


def needs_lead_in(task: Task) -> bool:
    """Whether a blank first observation would differ from the task's own."""
    first = np.unique(task.observation[task.start > 0])
    later = task.observation[task.next_state[task.next_state != END]]
    return len(first) > 1 or bool((later == first[0]).any())


def pomdp_text(task: Task, *, lead_in: bool) -> str:
    """The file's text. With `lead_in`, one step comes first that only shows the start."""
    offers = [task.actions_at(seen) for seen in range(len(task.observations))]
    # With a common multiple, random play still takes each of a state's actions equally often.
    width = math.lcm(*map(len, offers))
    refuse_past(f"{task.name} as a .pomdp file", width * task.states, "task outcomes")
    meanings = (dict.fromkeys(offer[k % len(offer)] for offer in offers) for k in range(width))
    actions = _identifiers(map("_or_".join, meanings), "a")
    extra = ["begin"] * lead_in + ["end"] * (not task.endless)
    states = _identifiers([*task.state_names, *extra], "s")
    sights = _identifiers([*task.observations, *extra], "o")
    transitions, rewards = _steps(task, states, actions, 1 / task.discount if lead_in else 1.0)
    lines = [
        f"# {task.name!r}, written by statediag",
        f"discount: {_decimal(task.discount)}",
        "values: reward",
        f"states: {' '.join(states)}",
        f"actions: {' '.join(actions)}",
        f"observations: {' '.join(sights)}",
        *_beginning(task, states, actions, lead_in),
        *transitions,
    ]
    if not task.endless:
        lines += [f"T: {action} : {states[-1]} : {states[-1]} 1.0" for action in actions]
    shown = [*task.observation.tolist(), *range(len(task.observations), len(sights))]
    lines += [f"O: * : {s} : {sights[seen]} 1.0" for s, seen in zip(states, shown, strict=True)]
    return "\n".join(lines + rewards) + "\n"


def _decimal(value: float) -> str:
    """All the digits and no exponent, which older parsers do not know."""
    return np.format_float_positional(value, trim="0")


def _identifiers(names: Iterable[str], prefix: str) -> list[str]:
    """Names as the format allows them: ASCII, led by a letter, not reserved, all different."""
    taken: dict[str, None] = {}
    for index, name in enumerate(names):
        word = re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_")[:_LONGEST_NAME]
        if not word[:1].isalpha() or _RESERVED.fullmatch(word):
            word = f"{prefix}_{word}"
        while word in taken:
            word += f"_{index}"
        taken[word] = None
    return list(taken)


def _beginning(task: Task, states: list[str], actions: list[str], lead_in: bool) -> Iterator[str]:
    if not lead_in:
        yield "start: " + " ".join(map(_decimal, [*task.start, *[0.0] * (not task.endless)]))
        return
    begin = states[task.states]
    yield "# The first step only shows the start. Rewards are divided by the discount to make up."
    yield f"start include: {begin}"
    for state in np.flatnonzero(task.start):
        for action in actions:
            yield f"T: {action} : {begin} : {states[state]} {_decimal(task.start[state])}"


def _steps(
    task: Task, states: list[str], actions: list[str], scale: float
) -> tuple[list[str], list[str]]:
    first_row, first_outcome = task.first_row.tolist(), task.first_outcome.tolist()
    columns = (task.next_state, task.probability, task.reward * scale)
    outcomes = list(zip(*(column.tolist() for column in columns), strict=True))
    decimal = cache(_decimal)
    transitions, rewards = [], []
    for row, state in enumerate(task.row_state.tolist()):
        by_target = defaultdict(list)
        for to, p, reward in outcomes[first_outcome[row] : first_outcome[row + 1]]:
            by_target[states[to]].append((p, reward))  # END indexes the last state
        offered = first_row[state + 1] - first_row[state]
        names = actions[row - first_row[state] :: offered]
        for target, parts in by_target.items():
            chance, reward = sum(p for p, _ in parts), _mean(parts)
            for action in names:
                entry = f"{action} : {states[state]} : {target}"
                transitions.append(f"T: {entry} {decimal(chance)}")
                if reward:
                    rewards.append(f"R: {entry} : * {decimal(reward)}")
    return transitions, rewards


def _mean(parts: list[tuple[float, float]]) -> float:
    """The expected reward of (probability, reward) pairs, free of rounding if all are alike."""
    first = parts[0][1]
    return first + sum(p * (reward - first) for p, reward in parts) / sum(p for p, _ in parts)
