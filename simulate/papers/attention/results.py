"""Claims of the attention paper (section 3)."""

from collections.abc import Callable

from simulate.papers.attention.experiments import EARLY, EPISODES, LATE
from simulate.papers.attention.moves import Span, falling_back, least_attention, moves, resembling
from simulate.papers.claims import Check, Claim, Expected, about_steps
from simulate.papers.measures import Number, lowest, one, over
from simulate.papers.statistics import Statistic, during

_STATIC, _DYNAMIC = "static-filters", "dynamic-filters"
_MORE = Expected("above 1", low=1.01)
_MOST = Expected("most", low=0.5)

TABLE_1 = {  # early and late moves
    "static": {
        "both": (2.63, 1.66),
        "colour": (2.01, 1.94),
        "place": (4.52, 3.52),
        "neither": (40.66, 43.95),
    },
    "dynamic": {
        "both": (2.57, 1.67),
        "colour": (3.12, 2.04),
        "place": (28.59, 3.36),
        "neither": (40.91, 44.60),
    },
}
REGIONS = {  # of the colour threshold, and of the place threshold
    "both": ((-1500, -300), (-1500, 700)),
    "colour": ((-1500, -1100), (750, 1500)),
    "place": ((600, 1500), (50, 1500)),
    "neither": ((200, 1500), (-1500, 0)),
}


def _ratio(span: Span, slower: str, faster: str) -> Number:
    return over(one(moves(span), _STATIC, slower), one(moves(span), _STATIC, faster))


def _others_over_both(span: Span) -> Number:
    others = lowest(moves(span), _DYNAMIC, ("colour", "place", "neither"))
    return over(others, one(moves(span), _DYNAMIC, "both"))


def table_claims(count: Callable[[Span], Statistic]) -> list[Claim]:
    """The rows of Table 1, with steps counted in some way."""
    return [
        Claim(
            f"{kind}-{name}",
            "Table 1",
            f"Steps with {kind} filters, attending to {name}.",
            Check("early moves", one(count(EARLY), f"{kind}-filters", name), about_steps(early)),
            Check("late moves", one(count(LATE), f"{kind}-filters", name), about_steps(late)),
        )
        for kind, rows in TABLE_1.items()
        for name, (early, late) in rows.items()
    ]


def region_claim(name: str, colour: Span, place: Span) -> Claim:
    """That a region of Figure 3 acts like a static filter."""
    return Claim(
        f"region-{name}",
        "§3, Figure 3",
        f"Thresholds of {colour[0]} to {colour[1]} for colour "
        f"and {place[0]} to {place[1]} for place act like attending to {name}.",
        Check(
            "share of the region nearest that static filter", resembling(name, colour, place), _MOST
        ),
    )


CLAIMS: dict[str, list[Claim]] = {
    "table-1": table_claims(moves),
    "figure-2": [
        Claim(
            "attention-order",
            "§3",
            "Place alone does better than neither feature, and colour alone better still.",
            Check("late moves, neither over place", _ratio(LATE, "neither", "place"), _MORE),
            Check("late moves, place over colour", _ratio(LATE, "place", "colour"), _MORE),
        ),
        Claim(
            "filter-speeds-early",
            "§3",
            "Filtering out the place speeds early learning.",
            Check("early moves, both over colour", _ratio(EARLY, "both", "colour"), _MORE),
        ),
        Claim(
            "both-win-late",
            "§3",
            "Attending to both features does best in the long run.",
            Check("late moves, colour over both", _ratio(LATE, "colour", "both"), _MORE),
        ),
        Claim(
            "neither-stays-lost",
            "§3",
            "With neither feature, episodes take 40 to 50 steps from episode 5,000 on.",
            Check(
                "moves",
                one(moves((5000, EPISODES)), _STATIC, "neither"),
                Expected("40 to 50", 34, 57.5),
            ),
        ),
        Claim(
            "place-under-four",
            "§3",
            "With the place alone, the task takes under about four steps.",
            Check("late moves", one(moves(LATE), _STATIC, "place"), Expected("under 4", high=4)),
        ),
        Claim(
            "dynamic-best-from-both",
            "§3",
            "Dynamic filters do best when both start open.",
            Check("early moves, best other start over both", _others_over_both(EARLY), _MORE),
            Check("late moves, best other start over both", _others_over_both(LATE), _MORE),
        ),
        Claim(
            "dynamic-drops-place",
            "§3",
            "From that start, attention to place is dropped early and restored later.",
            Check(
                "least share attending to place, early",
                one(least_attention("place", EARLY), _DYNAMIC, "both"),
                Expected("dropped", high=0.5),
            ),
            Check(
                "share attending to place, late",
                one(during(*LATE, "attends:place"), _DYNAMIC, "both"),
                Expected("restored", low=0.5),
            ),
        ),
        Claim(
            "backup-strategy",
            "§3, §4",
            "With both features, agents that lose the colour remember a visited place instead.",
            Check("share with the backup strategy", one(falling_back, _STATIC, "both"), _MOST),
        ),
    ],
    "figure-3": [region_claim(name, *region) for name, region in REGIONS.items()],
}
