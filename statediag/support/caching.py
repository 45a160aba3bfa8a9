"""Remembering a result on the task or graph that it describes."""

import functools
from collections.abc import Callable
from typing import TypeVar, cast

Subject = TypeVar("Subject")
R = TypeVar("R")


def remembered(function: Callable[[Subject], R]) -> Callable[[Subject], R]:
    """Decorator: compute once for each argument, and keep the result only as long as it lives."""
    key = f"{function.__module__}.{function.__name__}"

    @functools.wraps(function)
    def call(subject: Subject) -> R:
        known = vars(subject)
        if key not in known:
            known[key] = function(subject)
        return cast("R", known[key])

    return call
