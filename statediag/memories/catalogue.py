"""The built-in memories, by the names that specs give them."""

from collections.abc import Callable

from statediag.memories.bit import bit
from statediag.memories.blank import lesioned, none
from statediag.memories.gated import gated
from statediag.memories.memory import Memory
from statediag.support.options import spelled

_MAKERS: list[Callable[..., Memory]] = [none, lesioned, bit, gated]

MEMORIES: dict[str, Callable[..., Memory]] = {spelled(make.__name__): make for make in _MAKERS}
