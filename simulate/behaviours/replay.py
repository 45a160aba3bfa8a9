"""Following a log through the state graph, by the set of states that each step could be in."""

from typing import NamedTuple

import numpy as np

from simulate.behaviours.naming import UNKNOWN, not_offered
from statediag.graph.graph import StateGraph
from statediag.support.arrays import Ints
from statediag.support.errors import InputError, listed
from statediag.support.results import number
from statediag.tasks.task import END

START = 0

_ROUNDING = 0.005  # of the reward scale: room for rewards logged to two places
_CHECK = "Check the log, and that the task, memory and options are those that made it."


class Move(NamedTuple):
    """What a logged step must have been."""

    entry: int
    reward: float  # the task's; NaN if the log leaves it open
    following: int  # the set of states that the episode can go on from
    can_end: bool


class Replay:
    """Numbers the sets of possible states as they are met, from START."""

    def __init__(self, graph: StateGraph, *, lenient: bool) -> None:
        self.graph = graph
        self.lenient = lenient  # an action not on offer stands for the first, as in Gymnasium
        self.sets: list[Ints] = [graph.arrays.start_state]
        self.numbers: dict[bytes, int] = {}

    def step(
        self, possible: int, observation: int, visible: int, action: int, reward: float
    ) -> Move:
        """Take one logged step, or say why the task could not have produced it."""
        graph, arrays = self.graph, self.graph.arrays
        states = self._showing(self.sets[possible], observation, visible)
        percept = int(arrays.percept[states[0]])
        first, last = arrays.first_entry[percept : percept + 2]
        offered = np.flatnonzero(graph.entry_action[first:last] == action)
        if not len(offered) and not self.lenient:
            raise InputError(not_offered(graph, percept, action))
        choice = int(offered[0]) if len(offered) else 0
        edges = graph.edges(states, np.full(len(states), choice))
        paid = arrays.reward[edges.outcome]
        net = paid - arrays.row_cost[edges.row]
        fits = ~(abs(net - reward) > _ROUNDING * graph.task.reward_scale)
        if not fits.any():
            name = graph.actions[graph.entry_action[first + choice]].name
            raise InputError(
                f"the reward is {number(reward)}, but here {name!r} can only pay "
                f"{listed(map(number, np.unique(net)))}. {_CHECK}"
            )
        following, paid = np.unique(edges.following[fits]), paid[fits]
        known = paid[np.argmin(abs(net[fits] - reward))]
        if np.isnan(reward) and np.ptp(paid) > 0:
            known = np.nan
        going = self._number(following[following != END])
        return Move(int(first + choice), float(known), going, bool(following[0] == END))

    def _showing(self, states: Ints, observation: int, visible: int) -> Ints:
        """The states that show this, which must all have one percept."""
        graph = self.graph
        if not len(states):
            raise InputError(f"the episode had ended at the step before. {_CHECK}")
        percepts = graph.arrays.percept[states]
        fits = graph.percept_observation[percepts] == observation
        if visible != UNKNOWN:
            fits &= graph.percept_visible[percepts] == visible
        if not fits.any():
            shown = str(graph.task.observations[observation])
            if visible != UNKNOWN and graph.has_memory:
                shown += f" | {graph.visible_names[visible]}"
            expected = listed(repr(graph.percept_name(each)) for each in np.unique(percepts))
            raise InputError(f"{shown!r} cannot be seen at this step, only {expected}. {_CHECK}")
        if np.ptp(percepts[fits]) > 0:
            either = listed(repr(graph.percept_name(each)) for each in np.unique(percepts[fits]))
            raise InputError(
                f"memory is set by chance, so this step could be any of {either}. Add a column "
                "'memory' with what the agent saw in it."
            )
        showing: Ints = states[fits]
        return showing

    def _number(self, states: Ints) -> int:
        found = self.numbers.setdefault(states.tobytes(), len(self.sets))
        if found == len(self.sets):
            self.sets.append(states)
        return found
