"""What a diagram shows, as plain data that knows nothing of positions or colours.

Ids never hold users' text. They derive from state numbers, so equal input gives equal ids.
"""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from statediag.drawing.overlay import Overlay
from statediag.graph.graph import StateGraph
from statediag.support.arrays import Ints

ActionKind = Literal["task", "memory", "both"]
EndKind = Literal["rewarded", "punished", "neutral", "scattered"]

RESTART_TEXT = "restart"  # on the scattered end of an action that draws a start afresh


class Phrase(NamedTuple):
    """A line of an edge's label: some actions, with any probability that is not 1."""

    text: str
    marked: bool
    reward: str = ""  # if unusual, and not shown by an end


@dataclass(frozen=True, eq=False)
class Node:
    """One card, which stands for one or more states. Its id is `n` and its first state."""

    id: str
    states: Ints
    hidden: str
    observation: str
    memory: str | None  # None where there is no memory to show
    start: float  # the probability of starting here
    marked: bool  # whether the overlay visits it
    partial: bool  # whether some of its transitions are not drawn
    flags: tuple[int, ...]  # the numbers of the remarks that point at it


@dataclass(frozen=True, eq=False)
class End:
    """Where an edge stops short of a node: the episode ends, or goes on at too many to draw."""

    id: str
    kind: EndKind
    text: str
    rewards: tuple[float, float] = (0, 0)  # the lowest and highest that it stands for


@dataclass(frozen=True, eq=False)
class Edge:
    """All the transitions of one kind from a node to a node (perhaps itself) or to an end."""

    id: str
    source: str
    target: str
    kind: ActionKind
    phrases: tuple[Phrase, ...]
    states: Ints  # with `choices`, the (state, choice) pairs that can lead this way
    choices: Ints

    @property
    def marked(self) -> bool:
        """Whether the overlay takes it."""
        return any(phrase.marked for phrase in self.phrases)


@dataclass(frozen=True, eq=False)
class Group:
    """A dashed box around nodes whose states the agent cannot tell apart."""

    id: str
    nodes: tuple[str, ...]
    percepts: Ints
    grade: str  # the worst among the percepts: harmless, value or conflict
    text: str


@dataclass(frozen=True, eq=False)
class View:
    """One panel of a diagram."""

    graph: StateGraph
    overlay: Overlay
    name: str  # as the `view` option spells it
    title: str
    nodes: tuple[Node, ...]
    ends: tuple[End, ...]
    edges: tuple[Edge, ...]
    groups: tuple[Group, ...]
    thinned: bool  # whether edges between nodes are left out
    shadow: str | None  # what the marked nodes and edges are
    notes: tuple[str, ...]  # sentences on the view, and on what it leaves out
    remarks: tuple[str, ...]  # numbered from 1

    @property
    def states(self) -> int:
        """The number of states that the nodes stand for."""
        return sum(len(node.states) for node in self.nodes)

    def to_dict(self) -> dict[str, Any]:
        """What is drawn, in counts and words."""
        return self.graph.to_dict() | {
            "view": self.name,
            "nodes": len(self.nodes),
            "edges": len(self.edges),
            "groups": len(self.groups),
            "states_drawn": self.states,
            "shadow": self.shadow,
            "notes": list(self.notes),
            "remarks": list(self.remarks),
        }
