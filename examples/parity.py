"""A task and a memory of your own.

statediag analyze examples/parity.py:parity:length=4 -m examples/parity.py:counter
"""

from statediag import Memory, Outcome, Task, define_task


def parity(length: int = 3) -> Task:
    """Watch a lamp for `length` steps, then say whether it was lit an odd number of times."""

    def actions(state):
        step, lamp, odd = state
        if step == length:
            return {
                "odd": Outcome(reward=1 if odd else -1),
                "even": Outcome(reward=-1 if odd else 1),
            }
        lamps = ["lit", "dark"] if step + 1 < length else ["question"]
        odd = odd != (lamp == "lit")
        return {"watch": [Outcome((step + 1, shown, odd), p=1 / len(lamps)) for shown in lamps]}

    return define_task(
        start={(0, "lit", False): 0.5, (0, "dark", False): 0.5},
        observe=lambda state: state[1],
        actions=actions,
        describe=lambda state: f"{state[0]}: {state[1]}, {'odd' if state[2] else 'even'} so far",
    )


def counter(modulus: int = 2) -> Memory:
    """Counts the steps on which `lit` was seen, for free, and wraps round."""
    return Memory(
        initial=0,
        update=lambda count, seen, action, reward, following: (count + (seen == "lit")) % modulus,
    )
