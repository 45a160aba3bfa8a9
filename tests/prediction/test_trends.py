import json

import pytest
from typer.testing import CliRunner

import statediag as sd
from statediag.cli.main import app


def test_time_is_quadratic_in_delay():
    words = ["trend", "tmaze:delay={n}", "0", "2", "4", "8", "12", "16", "-m", "gated", "--json"]
    found = json.loads(CliRunner().invoke(app, words, catch_exceptions=False).stdout)
    assert (found["law"], len(found["points"])) == ("quadratic", 6)


def test_time_is_exponential_in_decisions_even_past_the_life_given():
    found = sd.trend(lambda n: sd.tmaze(decisions=n), "gated", values=range(1, 8))
    assert found.law.name == "exponential"
    assert found.predictions[-1].episodes_to_converge is None
    assert "exponential" in found.report()


def test_no_law_is_named_where_agents_do_not_learn():
    found = sd.trend("tmaze:delay={n}", values=range(5))
    assert (found.law, set(found.to_frame().verdict)) == (None, {"insufficient-memory"})


def test_the_task_must_say_what_varies():
    with pytest.raises(sd.InputError, match="mark what varies"):
        sd.trend("tmaze", values=[1, 2])
