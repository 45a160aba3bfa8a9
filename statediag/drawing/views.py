"""The views on offer, and the choice of the most detailed one that stays readable."""

import numpy as np

from statediag.drawing.agent import agent_views
from statediag.drawing.alike import alike_states
from statediag.drawing.assemble import assemble
from statediag.drawing.folds import foldings
from statediag.drawing.subject import Selection, Subject, first_seen
from statediag.drawing.view import View
from statediag.drawing.walks import (
    count_lines,
    distinct,
    look_alikes,
    neighbourhood,
    successors,
    trajectories,
)
from statediag.support.arrays import Ints
from statediag.support.errors import InputError
from statediag.support.results import counted

VIEWS = ("auto", "states", "folded", "merged", "agent", "trajectories")

READABLE_NODES = 30  # when the view is chosen for the user
DRAWABLE_NODES = 200  # when it is asked for by name
_LINES_PER_NODE = 2.5
_FOLDED_SHARE = 0.7
_MOST_LOAD = 5_000_000


def make_view(subject: Subject, name: str, max_nodes: int | None) -> View:
    """The named view, cut down to `max_nodes` if need be."""
    if name == "auto":
        return _automatic(subject, max_nodes or READABLE_NODES)
    most = max_nodes or DRAWABLE_NODES
    if name == "states":
        selection = _every_state(subject)
    elif name == "folded":
        selection = _folded(subject, max_nodes or READABLE_NODES)
    elif name == "merged":
        selection = _merged(subject)
    elif name == "agent":
        selection = next(agent_views(subject))
    else:
        most = max_nodes or READABLE_NODES
        selection = _trajectories(subject, _every_state(subject), most)
    return _finished(subject, selection, most)


def view_around(subject: Subject, centre: Ints, radius: int, max_nodes: int | None) -> View:
    """Some states, those within `radius` steps, and those that look like any of them."""
    graph, most = subject.graph, max_nodes or READABLE_NODES
    near = neighbourhood(graph, centre, radius, most)
    states = distinct(centre, look_alikes(graph, centre)[: most // 4], near)
    where = graph.state_name(centre[0]) if len(centre) == 1 else counted(len(centre), "state")
    note = f"Neighbourhood of {where}, to {counted(radius, 'step')}."
    return _finished(subject, Selection("neighbourhood", states, states, (note,)), most)


def _automatic(subject: Subject, most: int) -> View:
    """The first of these that fits: all states, folds, trajectories, the agent's view."""
    whole = _every_state(subject)
    if _clear(subject, whole, most):
        return _finished(subject, whole, most)
    folded = _folded(subject, most)
    marked = folded.only(subject.marked[folded.states])
    if _clear(subject, folded, most):
        selection = folded
    elif marked.nodes > 0 and _fits(subject, marked, most):
        selection = _trajectories(subject, folded, most)
    else:
        clear = (each for each in agent_views(subject) if _clear(subject, each, most))
        selection = next(clear, None) or _trajectories(subject, folded, most)
    return _finished(subject, selection, most)


def _fits(subject: Subject, selection: Selection, most: int) -> bool:
    affordable = subject.load[selection.states].sum() <= _MOST_LOAD
    return bool(affordable and selection.nodes <= most)


def _clear(subject: Subject, selection: Selection, most: int) -> bool:
    """Whether it fits, with few enough lines to follow."""
    if not _fits(subject, selection, most):
        return False
    return count_lines(subject.graph, selection) <= _most_lines(selection, most)


def _most_lines(selection: Selection, most: int) -> int:
    return int(_LINES_PER_NODE * max(selection.nodes, most / 3))


def _folded(subject: Subject, most: int) -> Selection:
    """The first folding that fits with room to spare, since stacks take more reading."""
    selection = _every_state(subject)
    for selection in foldings(subject):
        if selection.nodes <= _FOLDED_SHARE * most:
            break
    return selection


def _finished(subject: Subject, selection: Selection, most: int) -> View:
    selection = selection.only(first_seen(selection.keys) < most)
    affordable = np.searchsorted(np.cumsum(subject.load[selection.states]), _MOST_LOAD)
    selection = selection.only(slice(affordable + 1))
    return assemble(subject, selection, _most_lines(selection, most))


def _every_state(subject: Subject) -> Selection:
    states = np.arange(subject.graph.states)
    return Selection("states", states, states)


def _merged(subject: Subject) -> Selection:
    classes = alike_states(subject)
    if classes is None:
        raise InputError(
            f"{subject.graph.title} is too large to compare all its states. "
            "Choose the view folded, agent or trajectories."
        )
    note = "Merged view. A stack holds states whose actions pay the same and lead to the same."
    return Selection("merged", np.arange(subject.graph.states), classes, (note,))


def _trajectories(subject: Subject, base: Selection, most: int) -> Selection:
    """The marked part of `base`, then what lies a step off it or looks like it."""
    graph = subject.graph
    if not subject.marked.any():
        return base._replace(notes=(*base.notes, "The states nearest the start."))
    key = np.full(graph.states, -1)
    key[base.states] = base.keys
    path = trajectories(subject, key >= 0, 10 * most)
    near = distinct(path, successors(graph, path), look_alikes(graph, path))
    wanted = distinct(key[near[key[near] >= 0]])
    rank = np.full(key.max() + 1, len(wanted))
    rank[wanted] = np.arange(len(wanted))
    order = np.argsort(rank[base.keys], kind="stable")
    chosen = base.only(order[rank[base.keys[order]] < min(most, len(wanted))])
    note = "Trajectory view: what is shadowed, and its neighbours."
    return chosen._replace(name="trajectories", notes=(note, *base.notes[1:]))
