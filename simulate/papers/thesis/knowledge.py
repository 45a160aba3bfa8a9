"""Claims about distinct symbols, concurrent cues and second-order knowledge (chapters 8 to 10)."""

from simulate.papers.claims import (
    BETTER,
    NEARLY_OPTIMAL,
    NO_BETTER,
    OPTIMAL,
    SAME_FIT,
    SUBOPTIMAL,
    Check,
    Claim,
    Expected,
    about,
    of_twenty,
)
from simulate.papers.estimate import Estimate
from simulate.papers.lab import Trial
from simulate.papers.measures import (
    best_law,
    gap,
    highest,
    largest_rise,
    lowest,
    one,
    over,
    r_squared,
)
from simulate.papers.statistics import converged, late, lead, solved, using

_FITTED = range(2, 141)
_TRACES, _BITS = "concurrent-gated-traces", "concurrent-bit-traces"


def _start_percepts(trial: Trial) -> Estimate:
    graph = trial.run.graph
    seen = (graph.task.observations[index] for index in graph.percept_observation)
    return Estimate.exactly(sum(observation != "C" for observation in seen))


CLAIMS: dict[str, list[Claim]] = {
    "figure-8.2": [
        Claim(
            "symbols-gated-optimal",
            "§8.2",
            "Gated memory converges to optimal with up to 200 symbols.",
            Check("lowest final return less optimal", lowest(lead, "symbols-gated"), OPTIMAL),
        ),
    ],
    "figure-8.3": [
        Claim(
            "symbols-quadratic",
            "§8.2",
            "Episodes to converge are quadratic in the number of symbols, up to 140.",
            Check("best law", best_law("symbols-gated", _FITTED), Expected("quadratic")),
            Check(
                "R² of the quadratic",
                r_squared("symbols-gated", "quadratic", _FITTED),
                about(0.9999, SAME_FIT),
            ),
        ),
    ],
    "figure-8.4": [
        Claim(
            "symbols-bit-decline",
            "§8.2",
            "With bit memory and traces, each further symbol lowers the return slightly.",
            Check(
                "2 symbols less 8",
                gap(lead, "symbols-bit-traces", 2, 8),
                Expected("0.01 to 0.1 a symbol", 0.06, 0.6),
            ),
            Check(
                "largest rise with a further symbol",
                largest_rise(lead, "symbols-bit-traces"),
                NO_BETTER,
            ),
        ),
        Claim(
            "symbols-bit-correct",
            "§8.2",
            "Nearly all of those agents always answer rightly, but set memory several times.",
            Check(
                "lowest share solved",
                lowest(solved, "symbols-bit-traces"),
                Expected("nearly all", low=0.8),
            ),
            Check(
                "memory actions an episode, 8 symbols",
                one(late("memory_actions"), "symbols-bit-traces", 8),
                Expected("more than 1", low=1.1),
            ),
        ),
    ],
    "figure-9.2": [
        Claim(
            "concurrent-optimal",
            "§9.2",
            "Gated memory with traces converges to optimal with up to eight cues.",
            Check("lowest final return less optimal", lowest(lead, _TRACES), OPTIMAL),
        ),
        Claim(
            "concurrent-exponential",
            "§9.2",
            "The experience needed grows exponentially with the cues.",
            Check("best law", best_law(_TRACES), Expected("exponential")),
        ),
        Claim(
            "concurrent-without-traces",
            "§9.2",
            "Without traces it converges to optimal too, but needs more experience.",
            Check("lowest final return less optimal", lowest(lead, "concurrent-gated"), OPTIMAL),
            Check(
                "episodes without traces over with, 4 cues",
                over(one(converged, "concurrent-gated", 4), one(converged, _TRACES, 4)),
                Expected("above 1", low=1.01),
            ),
        ),
        Claim(
            "concurrent-percepts",
            "§9.2",
            "With n cues the start has 3ⁿ + 2ⁿ internal states.",
            Check("percepts at the start, 3 cues", one(_start_percepts, _TRACES, 3), about(35, 0)),
        ),
    ],
    "figure-9.3": [
        Claim(
            "concurrent-bit",
            "§9.2",
            "Bits with traces are optimal with one cue only.",
            Check("return less optimal, 1 cue", one(lead, _BITS, 1), OPTIMAL),
            Check(
                "highest return less optimal, 2 to 4", highest(lead, _BITS, range(2, 5)), SUBOPTIMAL
            ),
        ),
        Claim(
            "concurrent-bit-near",
            "§9.2",
            "With up to four cues, their mean return is near optimal.",
            Check("lowest final return less optimal", lowest(lead, _BITS), NEARLY_OPTIMAL),
        ),
    ],
    "figure-9.4": [
        Claim(
            "slots-decline",
            "§9.2",
            "In the base task, more slots of bit memory do slightly worse.",
            Check("1 slot less 4", gap(lead, "slots-bit-traces", 1, 4), BETTER),
            Check(
                "largest rise with a further slot",
                largest_rise(lead, "slots-bit-traces"),
                NO_BETTER,
            ),
            Check("return less optimal, 4 slots", one(lead, "slots-bit-traces", 4), NEARLY_OPTIMAL),
        ),
    ],
    "section-10.2": [
        Claim(
            "second-order-optimal",
            "§10.2",
            "Gated memory converges to optimal in second-order tasks of 2 to 10 symbols.",
            Check("lowest final return less optimal", lowest(lead, "second-order"), OPTIMAL),
        ),
        Claim(
            "second-order-no-comparison",
            "§10.2",
            "With 2, 6 and 10 symbols, no agent learns to compare.",
            Check(
                "highest share comparing",
                highest(using("compare"), "second-order", (2, 6, 10)),
                of_twenty(0),
            ),
        ),
        Claim(
            "second-order-demanded",
            "§10.2",
            "Where a comparison is demanded, agents converge to optimal.",
            Check(
                "lowest final return less optimal", lowest(lead, "second-order-demanded"), OPTIMAL
            ),
        ),
    ],
}
