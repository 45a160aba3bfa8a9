"""Claims about temporal delay (chapter 6)."""

from simulate.papers.claims import (
    ALIKE,
    BETTER,
    CLEARLY_BETTER,
    NEARLY_OPTIMAL,
    NO_BETTER,
    OPTIMAL,
    SAME_FIT,
    SUBOPTIMAL,
    Check,
    Claim,
    Expected,
    about,
    by_episode,
    of_twenty,
)
from simulate.papers.measures import (
    best_law,
    gap,
    group,
    highest,
    largest_rise,
    lowest,
    minus,
    one,
    over,
    r_squared,
)
from simulate.papers.statistics import behaving, converged, lead, normalised
from simulate.papers.thesis.columns import PERFECT, TABLE_6_1, TABLE_6_2, TABLE_6_3

_GATED, _TRACES, _FROZEN = (f"identical-delay-gated{kind}" for kind in ("", "-traces", "-frozen"))
_BIT, _BIT_TRACES = "identical-delay-bit", "identical-delay-bit-traces"

GROUPS = {
    "delay-gated": "time-to-converge",
    "delay-bit": "indistinguishable",
    "delay-bit-traces": "ratio",
    _GATED: "ratio",
    _TRACES: "time-to-converge",
    _FROZEN: "time-to-converge",
    _BIT: "indistinguishable",
    _BIT_TRACES: "ratio",
}

CLAIMS: dict[str, list[Claim]] = {
    "figure-6.2": [
        Claim(
            "delay-gated-optimal",
            "§6.2.1",
            "Gated memory converges to optimal with up to 40 unique delay cells.",
            Check("lowest final return less optimal", lowest(lead, "delay-gated"), OPTIMAL),
        ),
        Claim(
            "delay-ten-by-500",
            "§7.2.1",
            "Ten unique delay cells are learnt by episode 500.",
            Check("episodes to converge", one(converged, "delay-gated", 10), by_episode(500)),
        ),
    ],
    "figure-6.3": [
        Claim(
            "delay-quadratic",
            "§6.2.1",
            "Episodes to converge are quadratic in the delay.",
            Check("best law", best_law("delay-gated"), Expected("quadratic")),
            Check(
                "R² of the quadratic",
                r_squared("delay-gated", "quadratic"),
                about(0.99998, SAME_FIT),
            ),
        ),
    ],
    "figure-6.4": [
        Claim(
            "delay-bit-fails",
            "§6.2.1",
            "Without traces, bit memory averages -0.2 (normalised) with any delay.",
            Check(
                "lowest normalised return",
                lowest(normalised, "delay-bit", range(1, 11)),
                about(-0.2),
            ),
            Check(
                "highest normalised return",
                highest(normalised, "delay-bit", range(1, 11)),
                about(-0.2),
            ),
        ),
        Claim(
            "delay-bit-traces",
            "§6.2.1",
            "With traces it is near optimal up to one cell, and then degrades.",
            Check(
                "lowest return less optimal, 0 to 1 cells",
                lowest(lead, "delay-bit-traces", (0, 1)),
                NEARLY_OPTIMAL,
            ),
            Check("1 cell less 10 cells", gap(lead, "delay-bit-traces", 1, 10), CLEARLY_BETTER),
            Check(
                "largest rise with a further cell",
                largest_rise(lead, "delay-bit-traces"),
                NO_BETTER,
            ),
        ),
    ],
    "table-6.1": [
        Claim(
            f"delay-bit-behaviours-{n}",
            "Table 6.1",
            f"Behaviours of bit agents with traces and a unique delay of {n}.",
            *TABLE_6_1.checks(n),
        )
        for n in TABLE_6_1.rows
    ],
    "figure-6.5": [
        Claim(
            "identical-cliff",
            "§6.2.2",
            "Gated memory is optimal up to five identical cells, and not beyond.",
            Check(
                "lowest return less optimal, 0 to 5 cells", lowest(lead, _GATED, range(6)), OPTIMAL
            ),
            Check(
                "highest return less optimal, 6 to 10 cells",
                highest(lead, _GATED, range(6, 11)),
                SUBOPTIMAL,
            ),
        ),
        Claim(
            "identical-same-time",
            "§6.2.2",
            "Up to five identical cells, it converges in almost the same time.",
            Check(
                "slowest over fastest",
                over(highest(converged, _GATED, range(6)), lowest(converged, _GATED, range(6))),
                Expected("about 1", high=1.5),
            ),
        ),
    ],
    "table-6.2": [
        Claim(
            "identical-gated-behaviours-0-5",
            "Table 6.2",
            "Every gated agent is optimal with up to five identical cells.",
            Check(
                "lowest share optimal", lowest(behaving(*PERFECT), _GATED, range(6)), of_twenty(20)
            ),
        ),
        *(
            Claim(
                f"identical-gated-behaviours-{n}",
                "Table 6.2",
                f"Behaviours of gated agents with {n} identical cells.",
                *TABLE_6_2.checks(n),
            )
            for n in (6, 7, 8)
        ),
    ],
    "figure-6.6": [
        Claim(
            "identical-traces-optimal",
            "§6.2.2",
            "With traces, gated memory converges to optimal up to ten identical cells.",
            Check("lowest final return less optimal", lowest(lead, _TRACES), OPTIMAL),
        ),
        Claim(
            "identical-traces-gap",
            "§6.2.2",
            "With traces, two identical cells take ten times as long as one.",
            Check(
                "episodes for 2 cells over 1",
                over(one(converged, _TRACES, 2), one(converged, _TRACES, 1)),
                Expected("10 or more", low=8),
            ),
        ),
    ],
    "figure-6.7": [
        Claim(
            "identical-frozen-optimal",
            "§6.2.2",
            "Frozen at the choice, it converges to optimal up to ten identical cells.",
            Check("lowest final return less optimal", lowest(lead, _FROZEN), OPTIMAL),
        ),
        Claim(
            "identical-frozen-no-gap",
            "§6.2.2",
            "Frozen, there is no gap in time between one and two cells.",
            Check(
                "episodes for 2 cells over 1",
                over(one(converged, _FROZEN, 2), one(converged, _FROZEN, 1)),
                Expected("no gap", 0.5, 2),
            ),
        ),
        Claim(
            "identical-frozen-slower",
            "§6.2.2",
            "Freezing converges more slowly than traces.",
            Check(
                "slowest frozen over slowest with traces",
                over(highest(converged, _FROZEN), highest(converged, _TRACES)),
                Expected("above 1", low=1.01),
            ),
        ),
    ],
    "figure-6.8": [
        Claim(
            "identical-bit-poor",
            "§6.2.2",
            "Without traces, bit memory is poor with identical cells.",
            Check(
                "highest return less optimal",
                highest(lead, _BIT),
                Expected("nearer guessing than optimal", high=-0.45),
            ),
        ),
        Claim(
            "identical-bit-pair",
            "§6.2.2",
            "One and two cells are nearly identical, and better than three or more.",
            Check("1 cell less 2", gap(lead, _BIT, 1, 2), ALIKE),
            Check(
                "worse of 1 and 2 less best of the rest",
                minus(lowest(lead, _BIT, (1, 2)), highest(lead, _BIT, range(3, 11))),
                BETTER,
            ),
        ),
    ],
    "table-6.3": [
        Claim(
            f"identical-bit-behaviours-{n}",
            "Table 6.3",
            f"Behaviours of bit agents with an identical delay of {n}.",
            *TABLE_6_3.checks(n),
        )
        for n in TABLE_6_3.rows
    ],
    "figure-6.9": [
        Claim(
            "identical-bit-traces-near",
            "§6.2.2, Table 6.4",
            "With traces, bit memory is near optimal up to two identical cells, one and two alike.",
            Check(
                "lowest return less optimal, 0 to 2 cells",
                lowest(lead, _BIT_TRACES, range(3)),
                NEARLY_OPTIMAL,
            ),
            Check("1 cell less 2", gap(lead, _BIT_TRACES, 1, 2), ALIKE),
        ),
        Claim(
            "identical-bit-traces-decline",
            "§6.2.2",
            "From three identical cells on, it does ever worse.",
            Check("2 cells less 10", gap(lead, _BIT_TRACES, 2, 10), CLEARLY_BETTER),
            Check(
                "largest rise with a further cell",
                largest_rise(lead, _BIT_TRACES, range(2, 11)),
                NO_BETTER,
            ),
        ),
    ],
    "table-6.4": [
        Claim(
            f"group-{name}",
            "Table 6.4",
            f"The series {name} is in the {expected} group.",
            Check("group", group(name), Expected(expected)),
        )
        for name, expected in GROUPS.items()
    ],
}
