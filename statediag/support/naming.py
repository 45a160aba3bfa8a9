"""Numbering of users' hashable values, and the names that they are shown by."""

from collections.abc import Callable, Hashable
from typing import Any

from statediag.support.errors import InputError

LONGEST_NAME = 2000


def describe_state(state: Hashable) -> str:
    """A state as reports show it by default: a tuple's parts side by side, and `_` for None."""
    if not isinstance(state, tuple) or type(state).__str__ is not object.__str__:
        return "_" if state is None else str(state)
    parts = (f"({describe_state(p)})" if isinstance(p, tuple) else describe_state(p) for p in state)
    return " ".join(parts) or "()"


class Numbering(dict[Hashable, int]):
    """Gives each new value the next number, and a name that no other value has."""

    def __init__(self, kind: str, describe: Callable[[Any], object] = str) -> None:
        super().__init__()
        self.values_in_order: list[Any] = []
        self._kind = kind
        self._describe = describe
        self._names: list[str] = []
        self._taken: set[str] = set()

    def __missing__(self, value: Hashable) -> int:
        name = str(self._describe(value))
        index = len(self)
        # Values that grow without end would fill the machine long before any count is reached.
        if len(name) > LONGEST_NAME:
            raise InputError(
                f"after {index:,} others, the {self._kind} {name[:40]!r}... has a name of over "
                f"{LONGEST_NAME:,} characters. If it grows at every step, bound it; if not, "
                "shorten it with describe=."
            )
        while name in self._taken:
            name = f"{name} #{index}"
        self._names.append(name)
        self._taken.add(name)
        self.values_in_order.append(value)
        self[value] = index
        return index

    def name(self, number: int) -> str:
        """The name of the value with this number."""
        return self._names[number]

    @property
    def names(self) -> tuple[str, ...]:
        """The values' names, in the order of their numbers."""
        return tuple(self._names)
