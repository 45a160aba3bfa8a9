"""Reading a compiled task by name, and where the example files are."""

from pathlib import Path

from statediag.tasks.task import END

EXAMPLES = Path(__file__).parent.parent / "examples"


def outcomes(task, state, action):
    """One action's outcomes, as a dict from (next state or None, reward) to probability."""
    index = task.state_names.index(state)
    row = task.first_row[index] + task.actions_at(task.observation[index]).index(action)
    found = {}
    for outcome in range(task.first_outcome[row], task.first_outcome[row + 1]):
        to = task.next_state[outcome]
        key = (None if to == END else task.state_names[to], task.reward[outcome])
        found[key] = found.get(key, 0) + task.probability[outcome]
    return found


def by_name(task):
    """All that a task says, in a form that does not depend on how things are numbered."""
    return {
        state: (
            dict(task.observations[seen].features),
            round(start, 12),
            {
                action: {key: round(p, 12) for key, p in outcomes(task, state, action).items()}
                for action in task.actions_at(seen)
            },
        )
        for state, seen, start in zip(task.state_names, task.observation, task.start, strict=True)
    }
