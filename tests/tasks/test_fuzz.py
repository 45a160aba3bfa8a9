"""Whatever is read, the result is a sound task or an InputError."""

import os
import random
import re
import subprocess
import sys

import numpy as np
import pytest
from task_tables import EXAMPLES

import statediag as sd

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "300"))
NOISE = [
    *"0 1 -1 .5 1e308 1e-320 1e999 nan inf true null * : , = # ; \" ' [ ] { } [] {}".split(),  # noqa: SIM905
    *("---", "+", "/", "é", "٣", "²"),
    *("", " ", "\n", "\0", "9" * 30, "9" * 5000, "uniform", "identity", "reset", "start", "T:"),
    *('"1/0"', '"\\ud800"', "1979-05-27", "p", "to", "S", "G", "name", "shows"),
]


def mutated(text, chance):
    parts = re.findall(r'"[^"\n]*"|[\w.-]+|\s+|.', text)
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(parts))
        span = chance.choice([0, 1, 1, 1, 1, 3, 12, len(parts)])
        parts[at : at + span] = [chance.choice(chance.choice([NOISE, parts]))]
    return "".join(parts)


def check_sound(task):
    assert task.start.sum() == pytest.approx(1)
    assert np.allclose(np.bincount(task.outcome_row, task.probability), 1)
    assert (task.probability > 0).all()
    assert np.isfinite(task.reward).all()
    assert -1 <= task.next_state.min() <= task.next_state.max() < task.states
    assert len(set(task.state_names)) == task.states


def fuzz(texts, load):
    chance, refused = random.Random(0), 0
    for _ in range(ROUNDS):
        text = mutated(chance.choice(texts), chance)
        try:
            check_sound(load(text))
        except sd.InputError:
            refused += 1
        except Exception as error:
            error.add_note(f"The input was: {text[:3000]!r}")
            raise
    assert 0 < refused < ROUNDS


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "name", ["kettle.pomdp", "tmaze.toml", "match-to-sample.json", "signpost.maze"]
)
def test_damaged_files(tmp_path, name):
    def load(text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return sd.load_task(tmp_path / name)

    fuzz([(EXAMPLES / name).read_text()], load)


def test_damaged_task_specs():
    specs = [
        "tmaze:delay=3,identical",
        "ring:size=6,red=2",
        "tiger:accuracy=0.7,once",
        "lure:reward=1",
    ]
    specs += ["n-back:n=2,symbols=3", "12-ax:pairs=2", "recall:length=2", "well-world:thirst=0.5"]
    fuzz(specs, lambda spec: sd.load_task(spec, max_states=2000))


def test_damaged_memory_specs():
    specs = ["bit:values=3,actions=set,init=0", "gated:slots=2+last:k=2", "queue:k=1,actions"]
    specs += ["episodic:capacity=1,cues=A/B", "action-bit:on=up,forget=0.1", "bit:bias=0.2"]
    task = sd.load_task("tmaze")
    fuzz(specs, lambda spec: sd.state_graph(task, spec, max_states=2000).task)


CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
import statediag as sd
for spec in sys.argv[1:]:
    try:
        sd.load_task(spec)
    except sd.InputError:
        print("refused")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory with a Linux limit")
def test_huge_and_deep_input_is_refused_within_a_cap(tmp_path):
    counts = "discount: 0.9 states: {} actions: {} observations: {} "
    files = {
        "states.pomdp": counts.format(10**15, 2, 2),
        "pairs.pomdp": counts.format(10**5, 10**5, 2),
        "dense.pomdp": counts.format(10**5, 2, 2) + "T: * uniform",
        "joint.pomdp": counts.format(1000, 1, 1000) + "T: * uniform O: * uniform",
        "split.pomdp": counts.format(100, 1, 100) + "T: * uniform O: * uniform",
        "matrix.pomdp": counts.format(10**5, 1, 1) + "T: 0 0.5 0.5",
        "deep.json": '{"states":' * 10**5,
        "deep.toml": "states = " + "[" * 10**5,
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    huge = ["ring:size", "recall:length", "n-back:n", "12-ax:pairs", "load-unload:length"]
    huge += ["delayed-saccade:targets", "delayed-saccade:delay", "delayed-alternation:delay"]
    specs = [*files, *(f"{option}={10**12}" for option in huge)]
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, *specs],
        cwd=tmp_path,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.stdout.split() == ["refused"] * len(specs), done.stderr
