"""The built-in tasks, by the names that specs give them."""

from collections.abc import Callable

from statediag.tasks.classic import load_unload, tiger
from statediag.tasks.grid import cheese, heaven_hell
from statediag.tasks.laboratory import delayed_alternation, delayed_saccade, n_back, twelve_ax
from statediag.tasks.puzzles import hidden_turn, lure, recall, short_corridor
from statediag.tasks.ring import ring
from statediag.tasks.task import Task
from statediag.tasks.tmaze import tmaze
from statediag.tasks.wells import well_world

TASKS: dict[str, Callable[..., Task]] = {
    "tmaze": tmaze,
    "hidden-turn": hidden_turn,
    "lure": lure,
    "short-corridor": short_corridor,
    "ring": ring,
    "well-world": well_world,
    "load-unload": load_unload,
    "cheese": cheese,
    "tiger": tiger,
    "heaven-hell": heaven_hell,
    "recall": recall,
    "12-ax": twelve_ax,
    "n-back": n_back,
    "delayed-alternation": delayed_alternation,
    "delayed-saccade": delayed_saccade,
}
