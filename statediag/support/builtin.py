"""What the built-in tasks and memories have in common."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, ParamSpec, TypeVar

from statediag.support.limits import allowed, too_large
from statediag.support.options import checked, spelled

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

P = ParamSpec("P")
Named = TypeVar("Named", bound="DataclassInstance")


def builtin(function: Callable[P, Named]) -> Callable[P, Named]:
    """Decorator: check the options, and name the result by its spec, such as `ring:size=6`."""
    parameters = inspect.signature(function).parameters

    @functools.wraps(function)
    def named(*args: P.args, **options: P.kwargs) -> Named:
        changed = [
            spelled(name) if options[name] is True else f"{spelled(name)}={_text(options[name])}"
            for name, parameter in parameters.items()
            if options.get(name, parameter.default) != parameter.default
        ]
        spec = spelled(function.__name__) + (f":{','.join(changed)}" if changed else "")
        return replace(function(*args, **options), name=spec)

    return checked(named)


def _text(value: object) -> str:
    return (
        "false" if value is False else f"{value:.12g}" if isinstance(value, float) else str(value)
    )


def refuse_past(name: str, count: int, what: str) -> None:
    """Refuse at once what is known to need more of `what` than the state limit allows."""
    if count > allowed(what):
        raise too_large(name, count, what)
