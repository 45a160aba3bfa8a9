"""The diagrams that the browser tests open, as saved pages and as cells of one notebook."""

import functools

import simulate as sim
import statediag as sd

HOSTILE = [
    "</script><script>window.hacked = 1</script>",
    '<img src=x onerror="window.hacked = 1">',
    "]]> &amp; $title ${x} `\\ <!--",
]


@functools.cache
def gated():
    return sd.diagram("tmaze", "gated")


@functools.cache
def pair():
    return sd.diagram("tmaze", ["gated", "bit"])


@functools.cache
def corridor():
    return sd.diagram("tmaze:delay=14", "none", view="folded", max_nodes=8)


@functools.cache
def run():
    learner = sd.Learner(episodes=300)
    return sim.simulate("tmaze", "bit", learner=learner, agents=30, sample=6, threads=1)


@functools.cache
def trained():
    return sim.explore(run(), agent=0)


@functools.cache
def hostile():
    state, observation, action = HOSTILE
    task = sd.define_task(
        start=state,
        observe=lambda _: observation,
        actions=lambda _: {action: sd.Outcome(reward=1, label=observation)},
        name=f"</title>{state}",
    )
    return sd.diagram(task, "gated")


EXAMPLES = {example.__name__: example for example in (gated, pair, corridor, trained, hostile)}
