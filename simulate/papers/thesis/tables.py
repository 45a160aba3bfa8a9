"""The thesis's tables, with what it reports beside what was measured."""

import math
from collections.abc import Callable, Mapping

from simulate.papers.claims import AGENTS_EXAMINED, OPTIMAL
from simulate.papers.lab import Keys, Lab
from simulate.papers.ledger import shown
from simulate.papers.measures import best_law, group, lowest
from simulate.papers.statistics import Statistic, behaving, converged, lead
from simulate.papers.thesis.columns import Counts
from simulate.papers.thesis.delay import GROUPS
from simulate.tables import Table

Tabulation = Callable[[Lab], Table]

_SUBOPTIMAL = "sub-optimal"
_TABLE_11_2 = {
    "delay-gated": "quadratic",
    "delay-bit-traces": _SUBOPTIMAL,
    **{name: _SUBOPTIMAL for name in GROUPS if name.startswith("identical")},
    "decisions-gated": "exponential",
    "decisions-bit-traces": _SUBOPTIMAL,
    "identical-decisions-gated": _SUBOPTIMAL,
    "identical-decisions-gated-traces": _SUBOPTIMAL,
    "identical-decisions-bit-traces": _SUBOPTIMAL,
    "symbols-gated": "quadratic",
    "symbols-bit-traces": _SUBOPTIMAL,
    "concurrent-gated": "quadratic",
    "concurrent-bit-traces": _SUBOPTIMAL,
}


def behaviours(counts: Counts) -> Tabulation:
    """The share of agents under each of a table's columns, and under none of them."""

    def tabulate(lab: Lab) -> Table:
        rows = []
        for trial in lab.trials(counts.experiment, counts.rows):
            ours = [behaving(*classes)(trial).value for classes in counts.columns.values()]
            theirs = [count / AGENTS_EXAMINED for count in counts.rows[trial.key]]
            cells = [f"{a:.1%} (thesis {b:.0%})" for a, b in zip(ours, theirs, strict=True)]
            rows.append((trial.key, *cells, f"{max(0, 1 - math.fsum(ours)):.1%}"))
        heading = lab.experiments[counts.experiment].along.lower() or "memory"
        return Table((heading, *counts.columns, "other"), rows)

    return tabulate


def summary(experiments: Mapping[str, Keys], columns: Mapping[str, Statistic]) -> Tabulation:
    """Some statistics of each condition."""

    def tabulate(lab: Lab) -> Table:
        rows = [
            (name, str(trial.key), *(shown(statistic(trial)) for statistic in columns.values()))
            for name, keys in experiments.items()
            for trial in lab.trials(name, keys)
        ]
        return Table(("experiment", "condition", *columns), rows)

    return tabulate


def learners(lab: Lab) -> Table:
    """Episodes to converge under Q-learning and under Sarsa."""
    pairs = zip(lab.trials("q-learning"), lab.trials("sarsa"), strict=True)
    times = ((q.key, converged(q), converged(sarsa)) for q, sarsa in pairs)
    rows = [(key, shown(q), shown(sarsa), shown(sarsa / q)) for key, q, sarsa in times]
    return Table(("task", "Q-learning", "Sarsa", "Sarsa over Q-learning"), rows)


def groups(lab: Lab) -> Table:
    """Table 6.4."""
    rows = [(name, thesis, group(name)(lab)) for name, thesis in GROUPS.items()]
    return Table(("series", "thesis", "measured"), rows)


def trends(lab: Lab) -> Table:
    """Table 11.2: a series is sub-optimal, or else has a law for its episodes to converge."""

    def trend(name: str) -> str:
        return best_law(name)(lab) if OPTIMAL.accepts(lowest(lead, name)(lab)) else _SUBOPTIMAL

    rows = [(name, thesis, trend(name)) for name, thesis in _TABLE_11_2.items()]
    return Table(("series", "thesis", "measured"), rows)
