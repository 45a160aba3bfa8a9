"""The two baselines that remember nothing."""

from statediag.memories.memory import Memory
from statediag.support.options import checked


@checked
def none() -> Memory:
    """No memory and no memory action."""
    return Memory(name="none", reads_observations=False)


@checked
def lesioned() -> Memory:
    """One memory action that changes nothing (Gorski 2012, section 5.1)."""
    return Memory(
        name="lesioned", actions=lambda held, seen: {"no-op": held}, reads_observations=False
    )
