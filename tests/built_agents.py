"""Agents written by hand, as `percept: action` rules, for the classifier's tests."""

import pandas as pd

import simulate
import statediag as sd

# The base T-maze with gated memory.
STORES = "A|_:gate, B|_:gate, A|A:up, B|B:up, C|A:left, C|B:right"
OMITS = "A|_:gate, B|_:up, A|A:up, C|A:left, C|_:right"
REGATES = "A|_:gate, B|_:gate, A|A:up, B|B:up, C|A:left, C|B:gate, C|C:right"
SPINS = "A|_:gate, B|_:gate, A|A:gate, B|B:up, C|B:right"
REVERSES = "A|_:gate, B|_:gate, A|A:up, B|B:up, C|A:right, C|B:left"
IGNORES = "A|_:gate, B|_:gate, A|A:up, B|B:up, C|A:left, C|B:left"

# The same with one bit.
CODES = "A|0:up, A|1:toggle, B|0:toggle, B|1:up, C|0:left, C|1:right"
RECODES = "A|1:up, A|0:toggle, B|1:toggle, B|0:up, C|1:left, C|0:right"
HALF_CODES = "A|0:up, A|1:toggle, B|0:up, B|1:up, C|0:left, C|1:right"
LEFT = "A|0:up, A|1:up, B|0:up, B|1:up, C|0:left, C|1:toggle"
RIGHT = "A|0:up, A|1:up, B|0:up, B|1:up, C|0:right, C|1:toggle"
EARLY_LEFT = "A|0:up, A|1:toggle, B|0:up, B|1:toggle, C|0:left"


def rules(text):
    return dict(rule.strip().split(":") for rule in text.split(","))


def table(*lives):
    """A row for each rule of each agent. A life is one policy, or a list of them in time."""
    rows = [
        (agent, checkpoint, percept, action)
        for agent, life in enumerate(lives)
        for checkpoint, policy in enumerate([life] if isinstance(life, str) else life)
        for percept, action in rules(policy).items()
    ]
    return pd.DataFrame(rows, columns=["agent", "checkpoint", "percept", "action"])


def classified(task, memory, *lives, **options):
    return simulate.classify(task, memory, policies=table(*lives), **options)


def played(graph, choose, episodes, *, seed=0):
    """A log of `choose(episode, percept's name, first observation)`, which names an action."""
    env, names = sd.to_gymnasium(graph, record=True), [action.name for action in graph.actions]
    env.reset(seed=seed)
    for episode in range(episodes):
        percept, info = env.reset()
        cue, over = info["observation"], False
        while not over:
            action = choose(episode, graph.percept_name(percept).replace(" | ", "|"), cue)
            percept, _, ended, cut, _ = env.step(names.index(action))
            over = ended or cut
    return env.traces()
