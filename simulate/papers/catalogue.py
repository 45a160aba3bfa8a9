"""The two papers, and choosing parts of them by name."""

from collections.abc import Iterable
from typing import NamedTuple

from simulate.papers.attention import exhibits as attention_exhibits
from simulate.papers.attention import experiments as attention_experiments
from simulate.papers.attention import findings as attention_findings
from simulate.papers.attention import results
from simulate.papers.claims import Claim
from simulate.papers.paper import Paper
from simulate.papers.thesis import (
    base,
    decisions,
    delay,
    exhibits,
    experiments,
    findings,
    knowledge,
    summary,
)
from statediag.support.errors import unknown

PAPERS = (
    Paper(
        name="thesis",
        citation="Gorski 2012",
        title="Learning to Use Memory",
        experiments=experiments.EXPERIMENTS,
        exhibits=exhibits.EXHIBITS,
        claims=base.CLAIMS | delay.CLAIMS | decisions.CLAIMS | knowledge.CLAIMS | summary.CLAIMS,
        findings=findings.FINDINGS,
    ),
    Paper(
        name="attention",
        citation="Omatu and Phillips 2021",
        title="Benefits of Combining Dimensional Attention and Working Memory for Partially "
        "Observable Reinforcement Learning Problems",
        experiments=attention_experiments.EXPERIMENTS,
        exhibits=attention_exhibits.EXHIBITS,
        claims=results.CLAIMS,
        findings=attention_findings.FINDINGS,
    ),
)


class Selection(NamedTuple):
    """What is wanted of one paper."""

    paper: Paper
    exhibits: list[str]
    claims: list[Claim]


def chosen(names: Iterable[str]) -> list[Selection]:
    """What the names ask for, in the papers' order. No names ask for everything."""
    wanted = ["-".join(str(name).lower().split()) for name in names] or [p.name for p in PAPERS]
    known = [name for paper in PAPERS for name in (paper.name, *paper.exhibits)]
    known += [claim.id for paper in PAPERS for part in paper.claims.values() for claim in part]
    for name in wanted:
        if name not in known:
            raise unknown("paper, figure, table, section or claim", name, known)
    selections = (_selection(paper, wanted) for paper in PAPERS)
    return [selection for selection in selections if selection.exhibits or selection.claims]


def _selection(paper: Paper, wanted: list[str]) -> Selection:
    exhibits = [part for part in paper.exhibits if part in wanted or paper.name in wanted]
    claims = [
        claim
        for part, made in paper.claims.items()
        for claim in made
        if part in exhibits or claim.id in wanted
    ]
    return Selection(paper, exhibits, claims)
