"""Claims of the closing discussion (chapter 11) that no earlier chapter makes."""

from simulate.papers.claims import NO_WORSE, SUBOPTIMAL, Check, Claim, about
from simulate.papers.estimate import Estimate
from simulate.papers.lab import Lab, Trial
from simulate.papers.measures import Number, least, least_advantage, most, one
from simulate.papers.statistics import lead
from statediag.analysis.unaliased import unaliased

_UNALIASED = ("delay-gated", "decisions-gated", "symbols-gated", "concurrent-gated")
_BITS = (
    "delay-bit-traces",
    "identical-delay-bit",
    "identical-delay-bit-traces",
    "decisions-bit-traces",
    "identical-decisions-bit-traces",
    "symbols-bit-traces",
    "concurrent-bit-traces",
)
_ALIASED = ("identical-delay-gated", "identical-decisions-gated", *_BITS)


def _unaliased_series(names: tuple[str, ...]) -> Number:
    def measure(lab: Lab) -> Estimate:
        graphs = (lab.trials(name, [2])[0].run.graph for name in names)
        return Estimate.exactly(sum(bool(unaliased(graph).solves) for graph in graphs))

    return measure


def _best_series_of_bits(lab: Lab) -> Estimate:
    return most(least(map(lead, lab.trials(name))) for name in _BITS)


def _arrows(trial: Trial) -> Estimate:
    """Transitions as the thesis draws them: with start arrows, and without self-loops."""
    graph = trial.run.graph
    moves = (t for state in range(graph.states) for t in graph.transitions_from(state))
    return Estimate.exactly(
        len(graph.arrays.start_state) + sum(t.following != t.state for t in moves)
    )


CLAIMS: dict[str, list[Claim]] = {
    "table-11.2": [
        Claim(
            "bit-always-suboptimal",
            "Table 11.2",
            "Along every dimension, bit memory falls short of optimal.",
            Check(
                "highest of the series' worst returns less optimal",
                _best_series_of_bits,
                SUBOPTIMAL,
            ),
        ),
        Claim(
            "unaliased-trajectories",
            "§11.1",
            "Only gated memory with unique observations has an unaliased optimal trajectory.",
            Check("such series with one, at n = 2", _unaliased_series(_UNALIASED), about(4, 0)),
            Check("other series with one, at n = 2", _unaliased_series(_ALIASED), about(0, 0)),
        ),
        Claim(
            "equal-transitions",
            "§11.2",
            "The base task's diagrams have 24 transitions with either memory.",
            Check("arrows, gated", one(_arrows, "base", "gated"), about(24, 0)),
            Check("arrows, bit", one(_arrows, "base", "bit"), about(24, 0)),
        ),
        Claim(
            "gated-beats-bit",
            "§11.2",
            "Gated memory has the advantage over bit memory in every experiment.",
            Check(
                "least lead of gated over bit, same task and learner",
                least_advantage(
                    ("delay-gated", "delay-bit"),
                    ("identical-delay-gated", "identical-delay-bit"),
                    ("decisions-gated", "decisions-bit"),
                    ("identical-decisions-gated-traces", "identical-decisions-bit-traces"),
                    ("concurrent-gated-traces", "concurrent-bit-traces"),
                ),
                NO_WORSE,
            ),
        ),
        Claim(
            "traces-never-worse",
            "§11.5",
            "Agents with traces do uniformly better than those without.",
            Check(
                "least gain from traces, same task and memory",
                least_advantage(
                    ("base-traces", "base"),
                    ("delay-bit-traces", "delay-bit"),
                    ("identical-delay-gated-traces", "identical-delay-gated"),
                    ("identical-delay-bit-traces", "identical-delay-bit"),
                    ("decisions-bit-traces", "decisions-bit"),
                    ("identical-decisions-gated-traces", "identical-decisions-gated"),
                    ("concurrent-gated-traces", "concurrent-gated"),
                ),
                NO_WORSE,
            ),
        ),
    ],
}
