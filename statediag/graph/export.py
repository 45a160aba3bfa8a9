"""Handing tasks and state graphs to other tools."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from statediag.graph.build import state_graph
from statediag.graph.graph import StateGraph
from statediag.memories.memory import Memory
from statediag.specs import load_task
from statediag.support.errors import InputError, require_extra, unknown
from statediag.support.files import PathLike, replacing, write_file
from statediag.support.naming import Numbering
from statediag.support.results import Result
from statediag.tasks.cassandra.write import needs_lead_in, pomdp_text
from statediag.tasks.task import END, Task

if TYPE_CHECKING:
    import networkx as nx

    from statediag.graph.environment import GraphEnvironment

MOST_EDGES = 2_000_000  # networkx takes about a gigabyte for this many

_FORMATS = (".toml", ".json", ".pomdp", ".graphml")
_NOT_IN_XML = dict.fromkeys([*range(9), 11, 12, *range(14, 32), 0xFFFE, 0xFFFF], "\ufffd")


@dataclass(frozen=True, repr=False)
class Export(Result):
    """A file that `export` wrote, with whatever its reader should know."""

    path: Path
    subject: str
    notes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {"path": str(self.path), "subject": self.subject, "notes": list(self.notes)}

    def report(self) -> str:
        return "\n".join([f"Wrote {self.subject} to {self.path}.", *self.notes])


def export(
    task: PathLike | Task | StateGraph,
    memory: str | Memory | None = None,
    *,
    path: PathLike,
    lead_in: bool = True,
) -> Export:
    """Write a task as `.toml`, `.json` or `.pomdp`, or its state graph as `.graphml`.

    Parameters
    ----------
    task, memory
        Only GraphML holds a memory.
    path
        Its ending chooses the format.
    lead_in
        A `.pomdp` file shows nothing before the first action. Where the task does, a first step
        is added that only shows the start. Without it, read the file with `observe_start`.
    """
    kind = Path(path).suffix.lower()
    if kind not in _FORMATS:
        raise unknown("format", kind, _FORMATS, os.fspath(path))
    if kind == ".graphml":
        graph = state_graph(task, memory)
        _write_graphml(graph, path)
        return Export(Path(path), graph.title)
    if isinstance(task, StateGraph):
        plain = task.memory_name == "none" and not task.restriction_names
        task, memory = task.task, memory if plain else task.title
    if memory not in (None, "none"):
        raise InputError(
            f"{path}: this format holds a task alone. Leave out the memory and restrictions, or "
            "write the state graph as .graphml."
        )
    task = load_task(task)
    if kind == ".pomdp":
        return _write_pomdp(task, path, lead_in)
    return Export(write_file(path, _task_text(task, kind)), task.name)


def _task_text(task: Task, kind: str) -> str:
    import tomli_w

    from statediag.tasks.taskfile import task_document

    if kind == ".toml":
        return tomli_w.dumps(task_document(task))
    return json.dumps(task_document(task), indent=1, ensure_ascii=False) + "\n"


def _write_pomdp(task: Task, path: PathLike, lead_in: bool) -> Export:
    needed = needs_lead_in(task)
    note = (
        "The format shows nothing before the first action, so a first step was added that only "
        "shows the start."
        if lead_in
        else "Read it with --observe-start: other solvers will not show the first observation."
    )
    written = write_file(path, pomdp_text(task, lead_in=needed and lead_in))
    return Export(written, task.name, (note,) * needed)


def _write_graphml(graph: StateGraph, path: PathLike) -> None:
    import networkx as nx

    lines = nx.generate_graphml(to_networkx(graph), encoding="utf-8", named_key_ids=True)
    with replacing(path) as stream:
        stream.writelines(f"{line.translate(_NOT_IN_XML)}\n".encode() for line in lines)


def to_networkx(graph: StateGraph) -> nx.MultiDiGraph[str]:
    """A node for each state and one for the end, if any, and an edge for each transition."""
    if graph.transitions > MOST_EDGES:
        raise InputError(
            f"{graph.title} has {graph.transitions:,} transitions, and networkx is given at most "
            f"{MOST_EDGES:,}. Use a smaller task or memory, or the arrays in graph.arrays."
        )
    import networkx as nx

    arrays, task = graph.arrays, graph.task
    numbering = Numbering("state", lambda state: "end" if state == END else graph.state_name(state))
    for state in (*range(graph.states), END):
        numbering[state]
    names = numbering.names  # END indexes the last
    start = np.bincount(arrays.start_state, arrays.start_probability, graph.states)
    network: nx.MultiDiGraph[str] = nx.MultiDiGraph(name=graph.title, discount=task.discount)
    for state, percept in enumerate(arrays.percept.tolist()):
        network.add_node(
            names[state],
            task_state=task.state_names[graph.task_state[state]],
            observation=str(task.observations[graph.percept_observation[percept]]),
            memory=graph.contents_names[graph.contents[state]],
            percept=graph.percept_name(percept),
            aliased=bool(graph.aliased[state]),
            start=float(start[state]),
            end=False,
        )
    states, choices = graph.pairs(np.arange(graph.states))
    pair, row, outcome, following = graph.edges(states, choices)
    if (following == END).any():
        network.add_node(names[END], end=True)
    columns = {
        "action": np.array([action.name for action in graph.actions], object)[
            arrays.row_action[row]
        ],
        "writes_memory": arrays.row_writes[row],
        "probability": arrays.probability[outcome],
        "reward": arrays.reward[outcome] - arrays.row_cost[row],
        "discount": arrays.row_discount[row],
        "outcome": np.array([*task.label_names, ""], object)[arrays.label[outcome]],
    }
    rows = zip(
        *(part.tolist() for part in (states[pair], following, *columns.values())), strict=True
    )
    for source, target, *values in rows:
        network.add_edge(names[source], names[target], **dict(zip(columns, values, strict=True)))
    return network


def to_gymnasium(
    task: PathLike | Task | StateGraph,
    memory: str | Memory | None = None,
    *,
    max_steps: int | None = None,
    record: bool = False,
    render_mode: Literal["ansi"] | None = None,
) -> GraphEnvironment:
    """A Gymnasium environment whose observations are percepts and whose actions include memory's.

    Parameters
    ----------
    task, memory
        For restrictions or composed actions, pass a `state_graph`.
    max_steps
        Truncate an episode here: by default 1,000, or ten steps per task state if that is more.
    record
        Keep every step, for the environment's `traces()`.
    render_mode
        With "ansi", `render()` names the hidden state.
    """
    require_extra("gymnasium", "gymnasium")
    from statediag.graph.environment import GraphEnvironment

    if max_steps is not None and max_steps < 1:
        raise InputError(f"max_steps is {max_steps}. Give 1 or more.")
    graph = state_graph(task, memory)
    steps = max_steps or max(1000, 10 * graph.task.states)
    return GraphEnvironment(graph, steps, record, render_mode)
