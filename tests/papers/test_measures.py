from dataclasses import replace

import numpy as np
import pytest

import statediag as sd
from simulate.papers import measures
from simulate.papers.attention.experiments import EXPERIMENTS as ATTENTION
from simulate.papers.attention.moves import moves, own_moves
from simulate.papers.lab import Experiment, Lab
from simulate.papers.statistics import converged, during, final, lead, normalised, using
from simulate.papers.thesis.experiments import EXPERIMENTS as THESIS

SMALL = {"agents": 8, "episodes": 1000, "predict": False}
DELAYS = {**SMALL, "task": "tmaze:delay={n}", "vary": {"n": [0, 1, 2]}}
COMPARING = {**SMALL, "task": "tmaze:second-order", "memory": "gated:compare"}
CASES = [{"name": "free"}, {"name": "demanded", "demand_comparison": True}]


@pytest.fixture(scope="module")
def lab():
    experiments = {
        "gated": Experiment({**DELAYS, "memory": "gated"}, optimal=lambda n: 0.8 - 0.1 * n),
        "none": Experiment({**DELAYS, "vary": {"n": [1, 2]}}, optimal=lambda n: 0.8 - 0.1 * n),
        "comparing": Experiment({**COMPARING, "cases": CASES}),
    }
    return Lab(experiments, threads=1, progress=False)


def test_returns_are_held_against_each_conditions_own_optimum(lab):
    assert measures.one(final, "gated", 2)(lab).value == pytest.approx(0.6)
    assert measures.lowest(lead, "gated")(lab).value == pytest.approx(0)
    assert measures.highest(normalised, "gated", [1, 2])(lab).value == pytest.approx(0.8)
    assert measures.spread(final, "gated")(lab).value == pytest.approx(0.2)
    assert measures.largest_rise(final, "gated")(lab).value == pytest.approx(-0.1)


def test_an_advantage_pairs_equal_sizes(lab):
    # Guessing earns 0 where the cue earns 1 for a gate's 0.1, at every delay.
    found = measures.least_advantage(("gated", "none"))(lab)
    assert found.value == pytest.approx(0.9, abs=0.1)
    assert measures.least_advantage(("none", "gated"))(lab).value < -0.8


def test_convergence_and_windows_on_a_known_curve(lab):
    trial = lab.trials("gated", [0])[0]
    curves = trial.run.curves
    mean = np.select(
        [curves.time <= 100, curves.time <= 200, curves.time <= 300], [0, 0.785, 0.795], 0.8
    )
    known = replace(curves, mean={"return": mean}, error={"return": np.full(500, 0.004)})
    trial = trial._replace(run=replace(trial.run, curves=known))
    found = converged(trial)
    assert (found.low, found.value, found.high) == (102, 202, 302)
    assert during(100, 300)(trial).value == pytest.approx(0.79)
    with pytest.raises(sd.InputError, match="life of 1,000 has no measure"):
        during(900, 1100)(trial)
    assert np.isnan(converged(trial._replace(optimal=0.85)).value)


def test_no_law_is_fitted_where_some_never_converge(lab):
    assert measures.best_law("none")(lab) == "not all converge"
    assert np.isnan(measures.r_squared("none", "quadratic")(lab).value)


def test_comparisons_are_counted_in_the_final_policy(lab):
    assert [using("compare")(trial).value for trial in lab.trials("comparing")] == [0, 1]


def test_a_start_on_the_goal_is_no_move():
    # On a ring of two, half of the starts are on the goal, and the rest one move from it.
    changes = {"task": "ring:size=2,green=2", "episodes": 1000, "keep_curves": True, "agents": 10}
    lab = Lab(ATTENTION, threads=1, changes=changes, progress=False)
    [trial] = lab.trials("static-filters", ["both"])
    assert moves((0, 1000))(trial).value == pytest.approx(0.5, abs=0.02)
    assert own_moves(trial, (0, 1000)).mean() == pytest.approx(moves((0, 1000))(trial).value)


@pytest.mark.parametrize(
    "name", ["delay-gated", "decisions-gated", "symbols-gated", "concurrent-gated", "second-order"]
)
def test_the_declared_optimum_is_the_best_unaliased_return(name):
    experiment = THESIS[name]
    graph = sd.state_graph(experiment.settings["task"].format(n=2), experiment.settings["memory"])
    assert sd.analyze(graph).unaliased_return == pytest.approx(experiment.optimal(2))


def test_a_failed_condition_is_never_passed_over():
    broken = Experiment({**SMALL, "task": "tmaze:symbols={n}", "vary": {"n": [1, 2]}})
    with pytest.raises(sd.InputError, match="broken failed at n = 1"):
        Lab({"broken": broken}, threads=1, progress=False).trials("broken", [2])
