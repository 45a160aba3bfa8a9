"""The words on an edge."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from statediag.drawing.view import Phrase
from statediag.drawing.viewing.subject import Subject, members
from statediag.drawing.viewing.transitions import Transitions
from statediag.drawing.wording import action_list, probability, signed
from statediag.support.results import counted
from statediag.tasks.task import END

_MOST_PHRASES = 3
_MEMORY = 1
_DISCS = "❶❷❸❹❺❻❼❽❾❿"


def phrases(subject: Subject, table: Transitions, states: int, offered: int) -> Iterator[Phrase]:
    """A line for each set of an edge's actions that read alike, those of the overlay first.

    The edge's source holds `states` states, which have `offered` actions of the edge's kind.
    """
    alike: dict[tuple[bool, str, str], list[str]] = defaultdict(list)
    for part in members(table.action):
        some = table.only(part)
        after = _chance(some, states) + _numbers(subject, some)
        reading = bool(some.traffic.any()), after, _reward(subject, some)
        alike[reading].append(subject.graph.actions[some.action[0]].name)
    lines = sorted(alike.items(), key=lambda line: (not line[0][0], not line[0][2]))
    shown = lines if len(lines) <= _MOST_PHRASES else lines[: _MOST_PHRASES - 1]
    for (marked, after, reward), names in shown:
        every = len(names) == offered > 2 and not table.kind.any()
        yield Phrase(("any action" if every else action_list(names)) + after, marked, reward)
    if others := lines[len(shown) :]:
        count = sum(len(names) for _, names in others)
        yield Phrase(counted(count, "other action"), others[0][0][0])


def _chance(table: Transitions, states: int) -> str:
    """One action's probability of going this way, if it is not 1 and all the states agree."""
    chances = np.bincount(np.unique(table.state, return_inverse=True)[1], table.probability)
    agreed = len(chances) == states and np.ptp(chances) < 1e-9 and chances[0] < 1 - 1e-9
    return f" ({probability(chances[0])})" if agreed else ""


def _numbers(subject: Subject, table: Transitions) -> str:
    """The numbers of the remarks that point at an action, if there are several to tell apart."""
    remarks, width = subject.overlay.remarks, np.int64(subject.graph.choices.max())
    if len(remarks) < 2:
        return ""
    taken = table.state * width + table.choice
    discs = zip(_DISCS, remarks, strict=False)
    found = "".join(d for d, remark in discs if np.isin(remark.pairs @ [width, 1], taken).any())
    return f" {found}".rstrip()


def _reward(subject: Subject, table: Transitions) -> str:
    low, high = table.reward.min(), table.reward.max()
    usual = low == high == subject.usual_reward
    unsaid = usual or table.target[0] == END or table.kind[0] == _MEMORY
    return "" if unsaid else signed(low, high)
