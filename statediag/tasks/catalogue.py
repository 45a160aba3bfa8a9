"""The built-in tasks, by the names that specs give them."""

from collections.abc import Callable

from statediag.support.options import spelled
from statediag.tasks.puzzles import hidden_turn, lure, recall, short_corridor
from statediag.tasks.ring import ring
from statediag.tasks.task import Task
from statediag.tasks.tmaze import tmaze

_MAKERS: list[Callable[..., Task]] = [tmaze, hidden_turn, lure, short_corridor, ring, recall]

TASKS: dict[str, Callable[..., Task]] = {spelled(make.__name__): make for make in _MAKERS}
