"""How large a state graph may grow before it is refused."""

from contextvars import ContextVar

from statediag.support.errors import InputError

MAX_STATES = 5_000_000

# Set while a state graph is built, so that tasks defined on the way obey the same limit.
state_limit: ContextVar[int] = ContextVar("state_limit", default=MAX_STATES)

# Each limit as a multiple of the state limit, by what one item costs in time and memory.
_ALLOWED = {
    "states": 1.0,
    "task states": 0.2,
    "task outcomes": 4.0,
    "memory table entries": 0.1,
    "stored outcomes": 10.0,
    "links between states": 50.0,
}


def allowed(what: str) -> int:
    """The most of `what` that the state limit in force permits."""
    limit = state_limit.get()
    # A small limit is meant for states: the other counts then keep a floor.
    floor = limit if what.endswith("states") else MAX_STATES // 10
    return max(int(limit * _ALLOWED[what]), min(floor, MAX_STATES // 10))


def too_large(name: str, count: int, what: str) -> InputError:
    """The refusal of something that has passed `allowed(what)`."""
    return InputError(
        f"{name} reached {count:,} {what}, past the limit of {allowed(what):,}. If it is "
        f"infinite, bound it; if not, raise --max-states (max_states=), now {state_limit.get():,}."
    )
