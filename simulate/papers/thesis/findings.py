"""Why some claims differ, and what would close each gap. None of this changes a status."""

from simulate.papers.paper import Finding

FINDINGS: list[Finding] = []
