"""An agent's traits in words."""

import math
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from statediag.support.results import counted


def evidence(traits: Mapping[str, Any], checkpoints: int) -> str:
    """What was measured of one agent, whose policy was read at so many checkpoints."""
    text = "; ".join(
        [*_returns(traits, checkpoints), *_memory(traits), *_course(traits, checkpoints)]
    )
    return text[0].upper() + text[1:] + "."


def _figure(value: float) -> str:
    return f"{round(value, 12) + 0.0:.3g}"


def _percent(share: float) -> str:
    return f"{round(100 * share):,}%"


def _returns(traits: Mapping[str, Any], checkpoints: int) -> Iterator[str]:
    if traits["estimated"]:
        yield f"estimated from {counted(traits['episodes'], 'logged episode')}"
    if math.isnan(traits["task_return"]):
        yield "no known return" if traits["estimated"] else "no return"
    elif math.isnan(traits["score"]):
        yield f"task return {_figure(traits['task_return'])}"
    else:
        way = f"{_percent(traits['score'])} of the way from random play to perfect recall"
        yield f"task return {_figure(traits['task_return'])}, {way}"
    if traits["undecided"]:
        yield "whether that solves the task is undecided"
    for name, verb in (("solving", "solves"), ("guessing", "guesses"), ("looping", "loops")):
        if traits[name] and checkpoints > 1 and not traits["estimated"]:
            yield f"{verb} at {round(traits[name] * checkpoints)} of {checkpoints} checkpoints"
        elif traits[name] > 0.5:
            yield verb
    if traits["lured"] > 0:
        yield f"{_percent(traits['lured'])} of its episodes end at a worse exit"


def _memory(traits: Mapping[str, Any]) -> Iterator[str]:
    if traits["memory_actions"] > 0:
        surplus = f" ({_figure(traits['surplus'])} surplus)" * (traits["surplus"] > 1e-9)
        yield f"memory actions per episode {_figure(traits['memory_actions'])}{surplus}"
    if traits["writes_at"]:
        yield f"writes at {textwrap.shorten(traits['writes_at'], 60, placeholder=' ...')}"
    if not math.isnan(traits["carried"]):
        yield (
            f"memory carries {_percent(traits['carried'])} of what its choices need, and they use "
            f"{_percent(max(traits['used'], 0))}"
        )
    if traits["carried"] > 1e-9 and traits["empty"] > 0:
        yield f"{_percent(traits['empty'])} of those choices rest on untouched memory"
    if traits["fallback_writes"]:
        yield f"after a missed cue it falls back on {traits['fallback_writes']}"


def _course(traits: Mapping[str, Any], checkpoints: int) -> Iterator[str]:
    if checkpoints > 1:
        kinds = {"action_changes": "task actions", "memory_changes": "where it writes"}
        changes = [
            f"{counted(round(traits[name] * (checkpoints - 1)), 'change')} of {words}"
            for name, words in kinds.items()
            if traits[name]
        ]
        yield " and ".join(changes) or "unchanged throughout"
