"""What a simulation returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from simulate.runs.parts import Curves, Policies, Sample
from statediag.analysis.policy import Policy
from statediag.graph.graph import StateGraph
from statediag.learner import Learner
from statediag.support.arrays import Bools, Floats, Ints
from statediag.support.results import Result


@dataclass(frozen=True, eq=False, repr=False)
class Run(Result):
    """The lives of many agents. Make one with `simulate`, or read one with `load_run`.

    Attributes
    ----------
    graph, learner, seed
        What was run, with every default filled in.
    steps
        The actions taken by all agents.
    returns
        The reference returns, each None where it does not exist: `observable_return`,
        `recall_return`, `best_return`, `best_bound`, `unaliased_return`, `random_return`, and
        the `target_return` of convergence.
    late
        For each measure, every agent's mean over the last tenth of its life. Per episode:
        `return`, `task_return`, `steps`, `memory_actions`, `cut`. Per task action:
        `reward_per_step`. `rate:LABEL` counts a labelled outcome per episode (per task action
        in an endless task), and `attends:FEATURE` is the share of episodes with that filter open.
    curves
        The same measures over learning.
    policies, checkpoints
        `checkpoints[agent, k]` is the index in `policies` of the agent's greedy policy at the
        k-th checkpoint over the last tenth of its life. The last is its final policy.
    solved, reached_best
        For each agent, whether those policies on average solve the task, and whether they
        match this memory's best policy.
    sample
        Value tables and late episodes of the first few agents.
    behaviours
        The number of agents in each class of `classify`.
    """

    graph: StateGraph
    learner: Learner
    seed: int
    steps: int
    returns: Mapping[str, float | None]
    late: Mapping[str, Floats]
    curves: Curves
    policies: Policies
    checkpoints: Ints
    solved: Bools
    reached_best: Bools
    sample: Sample
    behaviours: Mapping[str, int] = field(default_factory=dict)

    @property
    def agents(self) -> int:
        """The number of agents."""
        return len(self.checkpoints)

    def policy(self, agent: int) -> Policy:
        """An agent's final greedy policy, unset on the percepts that it never reaches."""
        return Policy(
            self.graph, self.policies.choices(self.graph, self.checkpoints[agent, -1:])[0]
        )
