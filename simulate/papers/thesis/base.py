"""Claims about Well World, the choice of learner, and the base T-maze (chapters 2 to 5)."""

from simulate.papers.claims import (
    BETTER,
    CLEARLY_BETTER,
    NEARLY_OPTIMAL,
    NO_BETTER,
    OPTIMAL,
    Check,
    Claim,
    Expected,
    about,
    of_twenty,
)
from simulate.papers.estimate import Estimate
from simulate.papers.lab import Lab
from simulate.papers.measures import gap, highest, least, lowest, minus, one, over
from simulate.papers.statistics import behaving, converged, during, final, late, lead
from simulate.papers.thesis.columns import PERFECT, SECTION_5_1_1, SECTION_5_2, TABLE_5_1

_SAME_RATE = 0.03  # reward per action; always trying one well first loses about 0.1
_RATE = late("reward_per_step")
_UNLEARNT = Expected("below optimal", high=-_SAME_RATE)
_NULLS = ("null, toggle", "null, set")


def _sarsa_over_q(lab: Lab) -> Estimate:
    pairs = zip(lab.trials("sarsa"), lab.trials("q-learning"), strict=True)
    return least(converged(sarsa) / converged(q) for sarsa, q in pairs)


def _best_trace(lab: Lab) -> Estimate:
    return Estimate.exactly(lab.trials("base-best-trace")[0].run.learner.trace)


CLAIMS: dict[str, list[Claim]] = {
    "figure-2.2": [
        Claim(
            "wells-fixed",
            "§2.5",
            "With a fixed strategy for the bit, agents are optimal within 500 actions.",
            Check(
                "reward per action, actions 500 to 625",
                one(during(500, 625, "reward_per_step"), "well-world", "fixed strategy"),
                about(0, _SAME_RATE),
            ),
        ),
        Claim(
            "wells-unaided",
            "§2.5",
            "With no strategy, agents do not learn to use the bit.",
            Check("final reward per action", one(_RATE, "well-world", "no strategy"), _UNLEARNT),
        ),
        Claim(
            "wells-partial",
            "§2.5",
            "With a partial strategy they fail too, much as with none.",
            Check(
                "final reward per action", one(_RATE, "well-world", "partial strategy"), _UNLEARNT
            ),
            Check(
                "lead over no strategy",
                gap(_RATE, "well-world", "partial strategy", "no strategy"),
                Expected("alike", -_SAME_RATE, _SAME_RATE),
            ),
        ),
    ],
    "section-4.3": [
        Claim(
            "q-before-sarsa",
            "§3.2, §4.3",
            "Q-learning converges slightly sooner than Sarsa across tasks.",
            Check(
                "least ratio of Sarsa's episodes to Q-learning's",
                _sarsa_over_q,
                Expected("slightly above 1", 1.01, 2),
            ),
        ),
    ],
    "figure-5.1": [
        Claim(
            "base-gated",
            "§5.1",
            "Gated memory converges to the optimal return.",
            Check("final return", one(final, "base", "gated"), about(0.8, 0.01)),
        ),
        Claim(
            "base-bit",
            "§5.1, §6.2.1",
            "Bit memory cannot learn the task, but averages above 0.2.",
            Check("final return", one(final, "base", "bit"), Expected("just above 0.2", 0.15, 0.3)),
        ),
        Claim(
            "base-lesioned",
            "§5.1",
            "Bit memory ends only slightly better than lesioned memory.",
            Check(
                "bit less lesioned",
                gap(final, "base", "bit", "lesioned"),
                Expected("nearer lesioned than optimal", 0.01, 0.45),
            ),
        ),
    ],
    "section-5.1.1": [
        Claim(
            "gated-all-optimal",
            "§5.1.1",
            "Every gated agent gates the cue and answers rightly.",
            Check("share optimal", one(behaving(*PERFECT), "base", "gated"), of_twenty(20)),
        ),
        Claim(
            "bit-never-optimal",
            "§5.1.1",
            "No bit agent finds the optimal policy.",
            *SECTION_5_1_1.checks("bit")[:1],
        ),
        Claim(
            "bit-failures",
            "§5.1.1",
            "Bit agents guess stably, alternate or thrash, a third each.",
            *SECTION_5_1_1.checks("bit")[1:],
        ),
    ],
    "figure-5.6": [
        Claim(
            "frozen-return",
            "§5.2",
            "A bit frozen at the choice converges to near optimal.",
            Check("final return less optimal", one(lead, "base", "frozen"), NEARLY_OPTIMAL),
        ),
        Claim(
            "frozen-behaviours",
            "§5.2",
            "Most frozen agents are optimal; the rest are right three times in four.",
            *SECTION_5_2.checks("frozen"),
        ),
        Claim(
            "null-helps",
            "§5.2",
            "Starting the bit at null improves on plain bit memory.",
            Check(
                "worse null start less plain bit",
                minus(lowest(final, "base", _NULLS), one(final, "base", "bit")),
                BETTER,
            ),
        ),
        Claim(
            "null-far-from-optimal",
            "§5.2",
            "Both null starts end nearer plain bit memory than optimal.",
            Check(
                "share of the way from plain bit to optimal",
                over(
                    minus(highest(final, "base", _NULLS), one(final, "base", "bit")),
                    minus(lambda lab: Estimate.exactly(0.8), one(final, "base", "bit")),
                ),
                Expected("under half", high=0.5),
            ),
        ),
    ],
    "table-5.1": [
        Claim(
            "null-set-behaviours",
            "Table 5.1",
            "Behaviours with a null start and set actions.",
            *TABLE_5_1.checks("null, set"),
        ),
        Claim(
            "null-toggle-behaviours",
            "Table 5.1",
            "Behaviours with a null start and a toggle.",
            *TABLE_5_1.checks("null, toggle"),
        ),
        Claim(
            "null-never-optimal",
            "§5.2.1",
            "No agent with a null start is wholly optimal.",
            Check(
                "higher share optimal", highest(behaving(*PERFECT), "base", _NULLS), of_twenty(0)
            ),
        ),
    ],
    "section-5.2.2": [
        Claim(
            "set-actions-worse",
            "§5.2.2",
            "Set actions do worse than a toggle, and four values worse than two.",
            Check("toggle less set", gap(final, "base", "bit", "set"), BETTER),
            Check("two values less four", gap(final, "base", "set", "set, 4 values"), BETTER),
        ),
        Claim(
            "bias-no-better",
            "§5.2.2",
            "A biased start does no better than an even one.",
            Check(
                "best bias less even",
                minus(
                    highest(final, "base", ("bias 66%", "bias 75%", "bias 100%")),
                    one(final, "base", "bit"),
                ),
                NO_BETTER,
            ),
        ),
    ],
    "figure-5.7": [
        Claim(
            "traces-rescue-bit",
            "§5.2.3, §11.1",
            "With traces, bit memory improves greatly and ends optimal.",
            Check(
                "gain from traces",
                minus(one(final, "base-traces", "bit"), one(final, "base", "bit")),
                CLEARLY_BETTER,
            ),
            Check("final return less optimal", one(lead, "base-traces", "bit"), OPTIMAL),
        ),
        Claim(
            "traces-bit-by-500",
            "§5.2.3",
            "With traces, bit memory is near optimal by episode 500.",
            Check(
                "return, episodes 500 to 625",
                one(during(500, 625), "base-traces", "bit"),
                Expected("near 0.8", low=0.7),
            ),
        ),
        Claim(
            "traces-gated-above-optimal",
            "§5.2.3",
            "With traces, some gated agents, not all, let empty memory stand for a cue.",
            Check(
                "final return",
                one(final, "base-traces", "gated"),
                Expected("between 0.8 and 0.85", 0.805, 0.845),
            ),
        ),
        Claim(
            "best-trace",
            "§5.2.3",
            "A sweep finds 0.9 the best λ for bit memory.",
            Check("best λ", _best_trace, about(0.9, 0.1)),
        ),
    ],
}
