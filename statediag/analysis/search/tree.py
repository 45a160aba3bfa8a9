"""Best-first branch and bound over the choices at percepts."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from statediag.analysis.search.incumbent import Incumbent
from statediag.analysis.search.relaxation import Relaxation
from statediag.analysis.search.rounding import rounded
from statediag.graph.graph import StateGraph
from statediag.support.arrays import Bools, Ints

_MOST_OPEN = 1_000_000  # about 400 MB
_DIVING = 0.25


class _Node(NamedTuple):
    """The policies of its parent that make one more choice, less those met under other names."""

    parent: _Node | None
    percept: int
    choice: int
    depth: int
    mirrored: tuple[int, ...]  # entries that an earlier sibling covers, up to a swap of contents


_Open = tuple[int, int, int, float, _Node]  # its rank in three parts, its bound and the node


class Tree:
    """Splits the policies until none can beat the incumbent.

    `banned` are entries that no policy needs, and `swaps` (swaps, entries) change no return.
    """

    def __init__(
        self, relaxation: Relaxation, incumbent: Incumbent, banned: Bools, swaps: Ints
    ) -> None:
        self._relaxation, self._incumbent = relaxation, incumbent
        self._banned, self._swaps = banned, swaps
        self._first_entry = relaxation.arrays.first_entry
        self._fixed = only_choices(relaxation.graph, banned)
        self._open: list[_Open] = []
        self._arrival, self._grain = count(), 0.0
        self._unsplit = math.inf  # the bound of the node in hand

    @property
    def bound(self) -> float:
        """No policy that is still in question earns more than this."""
        return max(self._unsplit, self._open[0][3] if self._open else -math.inf)

    def _domain(self, node: _Node | None) -> tuple[Ints, Bools]:
        """The fixed choices and the banned entries of a node; None is the root."""
        fixed, banned = self._fixed.copy(), self._banned.copy()
        while node is not None:
            fixed[node.percept] = node.choice
            for entry in node.mirrored:
                banned[entry] = True
            node = node.parent
        return fixed, banned

    def steps(self) -> Iterator[None]:
        """Split one node at each step, and stop when none is left or they fill their room.

        Now and then it follows the best children down to the end, where policies are found.
        """
        node, splits, dived, diving = None, 0, 0, True
        while (children := self._split(node)) is not None:
            splits, dived = splits + 1, dived + diving
            diving = bool(children) and (diving or dived < _DIVING * splits)
            following = children.pop(children.index(min(children))) if diving else None
            for child in children:
                heapq.heappush(self._open, child)
            if following is None and self._open:
                following = heapq.heappop(self._open)
            self._unsplit, node = following[3:] if following else (-math.inf, None)
            yield
            if not self._incumbent.could_be_beaten(self.bound) or len(self._open) > _MOST_OPEN:
                return

    def _split(self, node: _Node | None) -> list[_Open] | None:
        """Those of a node's children that matter, or None if the budget runs out."""
        relaxation, incumbent = self._relaxation, self._incumbent
        fixed, banned = self._domain(node)
        bound = relaxation.bound(fixed, banned)
        if bound is None:
            return None
        self._unsplit = bound = min(bound, self._unsplit)
        percept = percept_to_settle(relaxation, incumbent, bound)[0]
        if percept < 0:
            return []
        entries = slice(self._first_entry[percept], self._first_entry[percept + 1])
        choices = np.flatnonzero(~banned[entries])
        bounds = relaxation.bounds_with(percept, choices)
        if bounds is None:
            return None
        self._grain = self._grain or incumbent.tie(bound)
        depth = node.depth + 1 if node else 1
        mirror = _Mirror(self._swaps_keeping(node), self._first_entry[percept : percept + 2])
        kept, children = bounds > incumbent.cutoff, []
        # Children that fall at once come first, so that the others are spared their images.
        mirror.cover_all(choices[~kept].tolist())
        for negated, choice in sorted(
            zip((-bounds[kept]).tolist(), choices[kept].tolist(), strict=True)
        ):
            if (mirrored := mirror.cover(choice)) is not None:
                child, below = _Node(node, percept, choice, depth, mirrored), min(-negated, bound)
                # Among equal bounds the deepest goes first, which leads to a policy soonest.
                rank = -round(below / self._grain)
                children.append((rank, -depth, next(self._arrival), below, child))
        return children

    def _swaps_keeping(self, node: _Node | None) -> Ints:
        """The swaps that turn the node's choices into themselves."""
        if not len(self._swaps):
            return self._swaps
        made = []
        while node is not None:
            made.append(int(self._first_entry[node.percept]) + node.choice)
            node = node.parent
        images, wanted = self._swaps[:, made].tolist(), set(made)
        return self._swaps[[set(image) == wanted for image in images]]


class _Mirror:
    """The entries that one percept's children cover as they are made, up to the given swaps."""

    def __init__(self, swaps: Ints, entries: Ints) -> None:
        self._swaps, self._entries = swaps, range(*entries)
        self._covered: set[int] = set()

    def cover(self, choice: int) -> tuple[int, ...] | None:
        """What other percepts need not try beside this choice; None if it is covered itself."""
        if self._entries[choice] in self._covered:
            return None
        earlier = tuple(entry for entry in self._covered if entry not in self._entries)
        self.cover_all([choice])
        return earlier

    def cover_all(self, choices: list[int]) -> None:
        """Note that these choices, and so all their images, are taken care of."""
        fresh = {self._entries[choice] for choice in choices} if len(self._swaps) else set()
        while fresh:
            self._covered |= fresh
            fresh = set(self._swaps[:, list(fresh)].ravel().tolist()) - self._covered


def only_choices(graph: StateGraph, banned: Bools) -> Ints:
    """0 at the percepts that have only their first choice left, and -1 elsewhere."""
    left = np.add.reduceat(~banned, graph.arrays.first_entry[:-1], dtype=np.int64)
    return np.where(left == 1, 0, -1).astype(np.int32)


def percept_to_settle(
    relaxation: Relaxation, incumbent: Incumbent, bound: float
) -> tuple[int, int]:
    """Offer the policy nearest the current relaxation; then a free percept and its choice there.

    The percept is -1 if the current policies hold nothing better than the incumbent.
    """
    if not incumbent.could_be_beaten(bound):
        return -1, -1
    choice, percept = rounded(relaxation)
    _, met = incumbent.offer(choice)
    if percept < 0:
        # With no free percept on its way, the policy just offered is the only one there is.
        free = met[relaxation.relaxed.fixed[met] < 0]
        percept = int(free[0]) if len(free) else -1
    if percept < 0 or not incumbent.could_be_beaten(bound):
        return -1, -1
    return percept, int(choice[percept])
