"""Claims about dependent decisions (chapter 7)."""

from simulate.papers.claims import (
    ALIKE,
    CLEARLY_BETTER,
    NEAR_OPTIMAL,
    NEARLY_OPTIMAL,
    OPTIMAL,
    SAME_FIT,
    Check,
    Claim,
    Expected,
    about,
    by_episode,
)
from simulate.papers.measures import best_law, gap, highest, lowest, one, r_squared, spread
from simulate.papers.statistics import converged, final, lead, normalised

_GATED, _TRACES = "identical-decisions-gated", "identical-decisions-gated-traces"
_SEVERAL = range(2, 11)
_FAR = Expected("far from optimal", high=-NEAR_OPTIMAL)

CLAIMS: dict[str, list[Claim]] = {
    "figure-7.2": [
        Claim(
            "decisions-gated-optimal",
            "§7.2.1",
            "Gated memory converges to optimal with up to ten unique decisions.",
            Check("lowest final return less optimal", lowest(lead, "decisions-gated"), OPTIMAL),
        ),
        Claim(
            "decisions-five-by-5000",
            "§7.2.1",
            "Up to five decisions are learnt by episode 5,000, and no more.",
            Check(
                "most episodes, 1 to 5 decisions",
                highest(converged, "decisions-gated", range(1, 6)),
                by_episode(5000),
            ),
            Check(
                "fewest episodes, 6 or more",
                lowest(converged, "decisions-gated", range(6, 11)),
                Expected("after 5,000", low=5000),
            ),
        ),
    ],
    "figure-7.3": [
        Claim(
            "decisions-exponential",
            "§7.2.1",
            "Episodes to converge are exponential in the number of decisions.",
            Check("best law", best_law("decisions-gated"), Expected("exponential")),
            Check(
                "R² of the exponential",
                r_squared("decisions-gated", "exponential"),
                about(0.9973, SAME_FIT),
            ),
        ),
    ],
    "figure-7.5": [
        Claim(
            "decisions-bit-fails",
            "§7.2.1",
            "Without traces, bit memory ends at about -0.2 (normalised) from two decisions on.",
            Check(
                "lowest normalised return",
                lowest(normalised, "decisions-bit", _SEVERAL),
                about(-0.2),
            ),
            Check(
                "highest normalised return",
                highest(normalised, "decisions-bit", _SEVERAL),
                about(-0.2),
            ),
        ),
        Claim(
            "decisions-bit-traces",
            "§7.2.1",
            "With traces it is near optimal with two decisions, and falls quickly from there.",
            Check(
                "return less optimal, 2 decisions",
                one(lead, "decisions-bit-traces", 2),
                NEARLY_OPTIMAL,
            ),
            Check("2 decisions less 4", gap(lead, "decisions-bit-traces", 2, 4), CLEARLY_BETTER),
        ),
    ],
    "figure-7.6": [
        Claim(
            "identical-decisions-fail",
            "§7.2.2",
            "Gated memory cannot learn two or more identical decisions.",
            Check(
                "highest return less optimal",
                highest(lead, _GATED, _SEVERAL),
                Expected("nearer guessing than optimal", high=-0.45),
            ),
        ),
        Claim(
            "identical-decisions-alike",
            "§7.2.2",
            "All of those converge to the same sub-optimal level.",
            Check("spread of normalised returns", spread(normalised, _GATED, _SEVERAL), ALIKE),
        ),
    ],
    "figure-7.7": [
        Claim(
            "identical-decisions-traces",
            "§7.2.2",
            "With traces it is near optimal up to four decisions, and degrades from five.",
            Check(
                "lowest return less optimal, 1 to 4",
                lowest(lead, _TRACES, range(1, 5)),
                NEARLY_OPTIMAL,
            ),
            Check(
                "highest return less optimal, 5 to 10", highest(lead, _TRACES, range(5, 11)), _FAR
            ),
        ),
    ],
    "figure-7.12": [
        Claim(
            "hidden-turn-traces",
            "§7.2.2.1",
            "With traces, the task of Figure 7.10 is learnt optimally.",
            Check(
                "final return less optimal",
                one(lead, "abstractions", "hidden turn, traces"),
                OPTIMAL,
            ),
        ),
        Claim(
            "hidden-turn",
            "§7.2.2.1",
            "Without traces it ends sub-optimal, but near optimal.",
            Check(
                "final return less optimal",
                one(lead, "abstractions", "hidden turn"),
                Expected("just below optimal", -NEAR_OPTIMAL, -0.01),
            ),
        ),
        Claim(
            "lure-traces",
            "§7.2.2.1",
            "With traces, the task of Figure 7.11 earns 0.4.",
            Check("final return", one(final, "abstractions", "lure, traces"), about(0.4)),
        ),
        Claim(
            "lure",
            "§7.2.2.1",
            "Without traces, agents take its exit and earn nothing.",
            Check("final return", one(final, "abstractions", "lure"), about(0)),
        ),
    ],
    "figure-7.13": [
        Claim(
            "identical-decisions-bit",
            "§7.2.3",
            "Bit memory with traces is far from optimal from two identical decisions on.",
            Check(
                "highest return less optimal",
                highest(lead, "identical-decisions-bit-traces", _SEVERAL),
                _FAR,
            ),
        ),
    ],
}
