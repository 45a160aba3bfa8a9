"""One step that an agent can take."""

from typing import NamedTuple


class Action(NamedTuple):
    """A task action, a memory action, or (when actions are composed) one of each."""

    name: str
    task_action: str | None
    memory_action: str | None
