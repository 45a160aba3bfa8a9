"""The T-maze, along the five dimensions of Gorski (2012), chapters 5 to 10."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from statediag.support.limits import refuse_past
from statediag.support.options import Count, checked, spec_name
from statediag.tasks.define import Actions, Outcome, define_task
from statediag.tasks.task import Task

STEP_REWARD = -0.1


class _State(NamedTuple):
    cue: int
    cell: int  # 0 is the start, then the delay cells, then the decisions
    probe: int | None = None  # the cue shown at a second-order choice
    turns: tuple[int, ...] = ()  # kept only where the observations tell them
    all_right: bool = True


@checked
def tmaze(
    *,
    delay: Annotated[int, Field(ge=0)] = 0,
    decisions: Count = 1,
    identical: bool | Literal["delay", "decisions"] = False,
    symbols: Annotated[int, Field(ge=2)] = 2,
    concurrent: Annotated[int, Field(ge=1, le=64)] = 1,
    second_order: bool = False,
    observable: bool = False,
) -> Task:
    """See a cue, walk to the choice, and act on the cue: 1 if right, -1 if not, -0.1 a step.

    Parameters
    ----------
    delay
        Cells between the cue and the first decision.
    decisions
        Choices that must all be right. Only the last is rewarded.
    identical
        Whether the delay cells look alike and the choices hide earlier turns; or just one of them.
    symbols, concurrent
        The start shows `concurrent` cues, each one of `symbols`. Each combination has its action.
    second_order
        The choice shows a cue too, the first one half of the time. Answer "same" or "different".
    observable
        The cue stays in view, so that no memory is needed.
    """
    name = spec_name(tmaze, locals())
    cues = symbols**concurrent
    refuse_past(name, cues * (delay + decisions + 1), "task states")
    refuse_past(name, cues * cues, "task outcomes")
    maze = _Maze(
        delay=delay,
        decisions=decisions,
        identical_cells=identical in (True, "delay"),
        identical_choices=identical in (True, "decisions"),
        cues=list(itertools.product(_alphabet(symbols), repeat=concurrent)),
        second_order=second_order,
        observable=observable,
    )
    return define_task(
        start={_State(cue, 0): 1 / cues for cue in range(cues)},
        observe=maze.observe,
        actions=maze.actions,
        name=name,
        describe=maze.describe,
    )


def _alphabet(symbols: int) -> list[str]:
    return ["A", "B"] if symbols == 2 else [f"A{index + 1}" for index in range(symbols)]


@dataclass(frozen=True)
class _Maze:
    delay: int
    decisions: int
    identical_cells: bool
    identical_choices: bool
    cues: list[tuple[str, ...]]
    second_order: bool
    observable: bool

    @cached_property
    def cue_names(self) -> list[str]:
        return ["".join(cue) for cue in self.cues]

    @cached_property
    def answers(self) -> list[str]:
        if self.second_order:
            return ["same", "different"]
        return ["left", "right"] if len(self.cues) == 2 else [f"go {n}" for n in self.cue_names]

    def features(self, cue: int) -> dict[str, str]:
        shown = self.cues[cue]
        if len(shown) == 1:
            return {"symbol": shown[0]}
        return {f"cue{index + 1}": symbol for index, symbol in enumerate(shown)}

    def choice_name(self, state: _State) -> str:
        if self.decisions == 1:
            return "C"
        turns = [self.answers[turn].removeprefix("go ") for turn in state.turns]
        history = "".join(t[0] for t in turns) if len(self.answers) == 2 else ".".join(turns)
        return f"C{state.cell - self.delay}" + (f".{history}" if history else "")

    def observe(self, state: _State) -> str | dict[str, str]:
        if state.cell == 0:
            return self.features(state.cue)
        if state.cell <= self.delay:
            place = "X" if self.identical_cells else f"X{state.cell}"
        else:
            place = self.choice_name(state)
        shown = {"symbol": place}
        if state.probe is not None:
            shown = {**self.features(state.probe), "at": place}
        elif not self.observable:
            return place
        return shown | {"cue": self.cue_names[state.cue]} if self.observable else shown

    def describe(self, state: _State) -> str:
        cue = self.cue_names[state.cue]
        if state.cell <= self.delay:
            return f"{cue} at X{state.cell}" if state.cell else f"{cue} at start"
        probe = "" if state.probe is None else f" vs {self.cue_names[state.probe]}"
        slip = ", astray" if self.identical_choices and not state.all_right else ""
        return f"{cue}{probe} at {self.choice_name(state)}{slip}"

    def actions(self, state: _State) -> Actions:
        if state.cell > self.delay:
            return {name: self.decide(state, turn) for turn, name in enumerate(self.answers)}
        if state.cell < self.delay or not self.second_order:
            return {"up": Outcome(_State(state.cue, state.cell + 1), STEP_REWARD)}
        other = 0.5 / (len(self.cues) - 1)
        arrivals = [_State(state.cue, state.cell + 1, probe) for probe in range(len(self.cues))]
        return {
            "up": [Outcome(s, STEP_REWARD, 0.5 if s.probe == s.cue else other) for s in arrivals]
        }

    def decide(self, state: _State, turn: int) -> Outcome:
        wanted = state.cue if state.probe is None else int(state.probe != state.cue)
        right = state.all_right and turn == wanted
        if state.cell == self.delay + self.decisions:
            return (
                Outcome(reward=1, label="correct") if right else Outcome(reward=-1, label="wrong")
            )
        turns = () if self.identical_choices else (*state.turns, turn)
        return Outcome(_State(state.cue, state.cell + 1, state.probe, turns, right), STEP_REWARD)
