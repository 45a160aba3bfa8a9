"""The thesis's experiments, as sweeps. docs/reproduction.md explains each choice."""

from collections.abc import Sequence
from typing import Any

from simulate.papers.lab import Experiment

# Section 4.3 states the first five. The rest are choices that the thesis leaves open.
SETTINGS = {
    "algorithm": "q",
    "alpha": 0.2,
    "temperature": 1e-5,
    "q0": 2,
    "agents": 1000,
    "noise": 0.01,
    "replacing": False,
    "max_steps": 10_000,
    "seed": 0,
    "predict": False,
}
TRACE = 0.9  # where no caption gives another (section 11.5)
EPISODES = 5000
QUICK = {"agents": 20}

_FAMILIES: dict[str, tuple[dict[str, Any], Any, str]] = {
    # The settings; the optimal return, with one memory action for each cue; and what n counts.
    "delay": (
        {"task": "tmaze:delay={n}", "q0": "{2 + n}"},
        lambda n: 0.8 - 0.1 * n,
        "Delay cells",
    ),
    "identical-delay": (
        {"task": "tmaze:delay={n},identical", "q0": "{2 + n}"},
        lambda n: 0.8 - 0.1 * n,
        "Delay cells",
    ),
    "decisions": (
        {"task": "tmaze:decisions={n}", "q0": "{1 + n}"},
        lambda n: 0.9 - 0.1 * n,
        "Decisions",
    ),
    "identical-decisions": (
        {"task": "tmaze:decisions={n},identical", "q0": "{1 + n}"},
        lambda n: 0.9 - 0.1 * n,
        "Decisions",
    ),
    "symbols": ({"task": "tmaze:symbols={n}"}, lambda n: 0.8, "Symbols"),
    "concurrent": ({"task": "tmaze:concurrent={n}"}, lambda n: 0.9 - 0.1 * n, "Concurrent cues"),
    "slots": ({"task": "tmaze"}, lambda n: 0.8, "Slots"),
    "second-order": ({"task": "tmaze:symbols={n},second-order"}, lambda n: 0.8, "Symbols"),
    "demanded": (
        {"task": "tmaze:symbols={n},second-order", "demand_comparison": True},
        lambda n: 0.7,
        "Symbols",
    ),
}


def _series(
    family: str, memory: str, sizes: Sequence[int], quick: Sequence[int], **settings: Any
) -> Experiment:
    shared, optimal, along = _FAMILIES[family]
    full = {**SETTINGS, "episodes": EPISODES, **shared, "memory": memory, **settings}
    return Experiment(
        {**full, "vary": {"n": list(sizes)}}, {**QUICK, "vary": {"n": list(quick)}}, optimal, along
    )


def _cases(optimal: float, cases: dict[str, dict[str, Any]], **settings: Any) -> Experiment:
    life = {} if "steps" in settings else {"episodes": EPISODES}
    named = [{"name": name, **case} for name, case in cases.items()]
    return Experiment({**SETTINGS, **life, **settings, "cases": named}, QUICK, lambda key: optimal)


def _memories() -> Experiment:
    memories = {
        "gated": "gated",
        "bit": "bit",
        "lesioned": "lesioned",
        "null, toggle": "bit:init=null",
        "null, set": "bit:init=null,actions=set",
        "set": "bit:actions=set",
        "set, 4 values": "bit:values=4,actions=set",
        "bias 66%": "bit:bias=0.66",
        "bias 75%": "bit:bias=0.75",
        "bias 100%": "bit:init=0",
    }
    cases: dict[str, dict[str, Any]] = {name: {"memory": spec} for name, spec in memories.items()}
    return _cases(0.8, {**cases, "frozen": {"memory": "bit", "freeze_choices": True}}, task="tmaze")


def _learner(algorithm: str) -> Experiment:
    cases: dict[str, dict[str, Any]] = {
        "base": {"task": "tmaze", "episodes": 500},
        "5 delay cells": {"task": "tmaze:delay=5", "q0": 7, "episodes": 2000},
        "3 decisions": {"task": "tmaze:decisions=3", "q0": 4, "episodes": 2000},
        "10 symbols": {"task": "tmaze:symbols=10", "episodes": 2000},
        "2 cues": {"task": "tmaze:concurrent=2", "memory": "gated:per-feature", "episodes": 2000},
    }
    optimal = dict(zip(cases, (0.8, 0.3, 0.6, 0.8, 0.7), strict=True))
    made = _cases(0.8, cases, memory="gated", algorithm=algorithm)
    return Experiment(made.settings, QUICK, optimal.__getitem__)


_DELAYS, _SOME_DELAYS = range(11), (0, 1, 2, 3, 10)
_TEN, _EIGHT = range(1, 11), range(1, 9)

EXPERIMENTS = {
    "well-world": _cases(
        0.0,
        {
            "fixed strategy": {"memory": "action-bit:on=drink-1,off=drink-2"},
            "partial strategy": {"memory": "action-bit:on=drink-1,toggle"},
            "no strategy": {"memory": "bit"},
        },
        task="well-world",
        steps=10_000,
    ),
    "base": _memories(),
    "base-traces": _cases(
        0.8, {"gated": {"memory": "gated"}, "bit": {"memory": "bit"}}, task="tmaze", trace=TRACE
    ),
    "base-best-trace": _cases(0.8, {"bit": {"memory": "bit"}}, task="tmaze", trace="best"),
    "q-learning": _learner("q"),
    "sarsa": _learner("sarsa"),
    "delay-gated": _series(
        "delay",
        "gated",
        (0, 1, 2, 5, 10, 15, 20, 25, 30, 40),
        (0, 1, 2, 5, 10),
        episodes="{1000 + 40 * n**2}",
    ),
    "delay-bit": _series("delay", "bit", _DELAYS, (0, 1, 2, 10)),
    "delay-bit-traces": _series("delay", "bit", _DELAYS, (0, 1, 2, 4, 8, 10), trace=TRACE),
    "identical-delay-gated": _series("identical-delay", "gated", _DELAYS, (0, 2, 5, 6, 7, 8, 10)),
    "identical-delay-gated-traces": _series(
        "identical-delay", "gated", _DELAYS, _SOME_DELAYS, trace=0.75, episodes=10_000
    ),
    "identical-delay-gated-frozen": _series(
        "identical-delay", "gated", _DELAYS, _SOME_DELAYS, freeze_choices=True, episodes=10_000
    ),
    "identical-delay-bit": _series("identical-delay", "bit", _DELAYS, _SOME_DELAYS),
    "identical-delay-bit-traces": _series(
        "identical-delay", "bit", _DELAYS, _SOME_DELAYS, trace=TRACE
    ),
    "decisions-gated": _series(
        "decisions",
        "gated",
        _TEN,
        range(1, 7),
        episodes="{max(1000, 40 * 2**n * (n + 3))}",
        agents="{1000 if n < 10 else 100}",
    ),
    "decisions-bit": _series(
        "decisions", "bit", _EIGHT, (1, 2, 3), episodes="{max(5000, 100 * 2**n)}"
    ),
    "decisions-bit-traces": _series(
        "decisions", "bit", _EIGHT, (1, 2, 3, 4), trace=0.7, episodes="{max(5000, 100 * 2**n)}"
    ),
    "identical-decisions-gated": _series("identical-decisions", "gated", _TEN, (1, 2, 3, 10)),
    "identical-decisions-gated-traces": _series(
        "identical-decisions", "gated", _TEN, (1, 2, 4, 5, 10), trace=0.7
    ),
    "identical-decisions-bit-traces": _series(
        "identical-decisions", "bit", _EIGHT, (1, 2, 3), trace=0.7
    ),
    "abstractions": _cases(
        1.0,
        {
            "hidden turn": {"task": "hidden-turn"},
            "hidden turn, traces": {"task": "hidden-turn", "trace": TRACE},
            "lure": {"task": "lure"},
            "lure, traces": {"task": "lure", "trace": TRACE},
        },
    ),
    "symbols-gated": _series(
        "symbols",
        "gated",
        (2, 5, 10, 20, 30, 50, 70, 100, 140, 200),
        (2, 5, 10, 20, 30),
        episodes="{1000 + 5 * n**2}",
    ),
    "symbols-bit-traces": _series(
        "symbols",
        "bit:values={n},actions=set",
        range(2, 9),
        (2, 3, 8),
        trace=TRACE,
        episodes=10_000,
    ),
    "concurrent-gated": _series(
        "concurrent", "gated:per-feature", range(1, 6), (1, 2, 3, 4), episodes="{2000 + 12 * 7**n}"
    ),
    "concurrent-gated-traces": _series(
        "concurrent",
        "gated:per-feature",
        _EIGHT,
        (1, 2, 3, 4),
        trace=TRACE,
        episodes="{min(1000 + 4 * 8**n, 5000000)}",
        agents="{1000 if n < 6 else 16 if n < 7 else 2 if n < 8 else 1}",
    ),
    "concurrent-bit-traces": _series(
        "concurrent",
        "bit:slots={n},actions=set",
        range(1, 5),
        (1, 2, 3),
        trace=TRACE,
        episodes="{10000 * n}",
    ),
    "slots-bit-traces": _series(
        "slots", "bit:slots={n},actions=set", range(1, 5), (1, 2, 4), trace=TRACE
    ),
    "second-order": _series(
        "second-order", "gated:compare", range(2, 11, 2), (2, 6), episodes="{2000 + 500 * n**2}"
    ),
    "second-order-demanded": _series(
        "demanded", "gated:compare", range(2, 11, 2), (2, 6), episodes="{2000 + 500 * n**2}"
    ),
}
