"""The built-in memories, by the names that specs give them."""

from collections.abc import Callable

from statediag.memories.bit import bit
from statediag.memories.blank import lesioned, none
from statediag.memories.episodic import episodic
from statediag.memories.gated import gated
from statediag.memories.history import action_bit, last, last_action, last_reward, queue
from statediag.memories.memory import Memory

MEMORIES: dict[str, Callable[..., Memory]] = {
    "none": none,
    "lesioned": lesioned,
    "bit": bit,
    "gated": gated,
    "last": last,
    "last-action": last_action,
    "last-reward": last_reward,
    "queue": queue,
    "episodic": episodic,
    "action-bit": action_bit,
}
