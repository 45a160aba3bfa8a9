import json
import subprocess
import sys

import pytest

from statediag.cli.main import COMMANDS, main

HEAVY = {"numba", "scipy", "pandas", "matplotlib", "networkx", "pygraphviz", "dask", "gymnasium"}


@pytest.fixture
def run(capsys, monkeypatch):
    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["statediag", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code, *capsys.readouterr()

    return call


def test_analyze_prints_one_object_with_the_documented_keys(run):
    status, out, _ = run("analyze", "tmaze", "-m", "gated", "--freeze", "C", "--json")
    found = json.loads(out)
    expected = {
        "states": 8,
        "percepts": 7,
        "transitions": 16,
        "aliased_states": 2,
        "observable_return": 0.9,
        "recall_return": 0.9,
        "best_return": 0.85,
        "best_bound": 0.85,
        "unaliased_return": 0.8,
        "random_return": -0.1,
        "sufficient": True,
        "unaliased_solves": True,
    }
    assert status == 0
    assert {key: found[key] for key in expected} == pytest.approx(expected)


def test_certify_prints_a_report(run):
    status, out, _ = run("certify", "tmaze", "--discount", "0.9")
    assert (status, out.split(":")[0]) == (0, "tmaze needs memory")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_takes_json(run, command):
    status, out, _ = run(command, "--help")
    assert status == 0
    assert "json" in out


@pytest.mark.parametrize(
    "arguments",
    [
        ["analyze", "tmase"],
        ["analyze", "nowhere.pomdp"],
        ["analyze", "tmaze", "--time-limit", "-1"],
        ["analyze", "tmaze", "-m", "bit", "--freeze", "D", "--json"],
        ["analyze", "tmaze", "--discount", "nan"],
        ["analyze", "tmaze", "--frieze"],
        ["certify", "tmaze", "--max-nodes", "0"],
    ],
)
def test_a_mistake_ends_with_status_two_and_a_message(run, arguments):
    status, out, err = run(*arguments)
    assert (status, out) == (2, "")
    assert "Error" in err


def test_a_fault_in_a_users_memory_names_its_line(run, tmp_path):
    file = tmp_path / "mine.py"
    file.write_text("import statediag as sd\nbad = sd.Memory(actions=lambda held, seen: held.x)")
    status, _, err = run("analyze", "tmaze", "-m", f"{file}:bad")
    assert status == 2
    assert "mine.py, line 2: AttributeError" in err


@pytest.mark.parametrize(
    ("arguments", "unused"),
    [
        (["--help"], HEAVY | {"numpy", "pydantic"}),
        (["list"], HEAVY),
        (["analyze", "tmaze", "-m", "gated"], HEAVY),
    ],
)
def test_commands_load_only_what_they_use(arguments, unused):
    command = [sys.executable, "-X", "importtime", "-m", "statediag", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {
        line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()
    }
    assert "typer" in loaded
    assert not loaded & unused
