"""How large a state graph may grow before it is refused."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from statediag.support.errors import InputError

MAX_STATES = 5_000_000

# A context variable, so that a task which a user's function defines obeys the caller's limit.
_state_limit: ContextVar[int] = ContextVar("state_limit", default=MAX_STATES)

# Each limit as a multiple of the state limit, by what one item costs in time and memory.
_ALLOWED = {
    "states": 1.0,
    "task states": 0.2,
    "task outcomes": 4.0,
    "memory contents": 0.02,
    "memory table entries": 0.4,
    "stored outcomes": 10.0,
    "links between states": 50.0,
}


@contextmanager
def limited_to(max_states: int | None) -> Iterator[None]:
    """Put a state limit in force, or with None keep the one that is."""
    if max_states is not None and not 1 <= max_states < 2**31:
        raise InputError(f"The state limit is {max_states}. Give one from 1 to 2,000,000,000.")
    token = _state_limit.set(int(max_states or _state_limit.get()))
    try:
        yield
    finally:
        _state_limit.reset(token)


def allowed(what: str) -> int:
    """The most of `what` that the state limit in force permits."""
    limit = _state_limit.get()
    # Lowering the limit caps the states alone; raising it lifts every count in proportion.
    most = int(max(limit, MAX_STATES) * _ALLOWED[what])
    return min(most, limit) if what in ("states", "task states") else most


def too_large(name: str, count: int, what: str) -> InputError:
    """The refusal of something that has passed `allowed(what)`."""
    return InputError(
        f"{name} reached {count:,} {what}, past the limit of {allowed(what):,}. If it is "
        f"infinite, bound it; if not, raise --max-states (max_states=), now {_state_limit.get():,}."
    )


def refuse_past(name: str, count: int, what: str) -> None:
    """Refuse at once what is known to need more of `what` than the state limit allows."""
    if count > allowed(what):
        raise too_large(name, count, what)
