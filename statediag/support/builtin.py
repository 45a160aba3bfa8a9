"""What the built-in tasks and memories have in common."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, ClassVar, ParamSpec, Protocol, TypeVar

from pydantic import Field

from statediag.support.options import checked, spec_name


class _NamedDataclass(Protocol):
    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def name(self) -> str: ...


# A spec reads a name such as 2 as a number.
Text = Annotated[str, Field(coerce_numbers_to_str=True)]

P = ParamSpec("P")
Named = TypeVar("Named", bound=_NamedDataclass)


def builtin(function: Callable[P, Named]) -> Callable[P, Named]:
    """Decorator: check the options, and add those given to the name, as in `ring:size=6`."""

    @functools.wraps(function)
    def named(*args: P.args, **options: P.kwargs) -> Named:
        made = function(*args, **options)
        _, colon, given = spec_name(function, options).partition(":")
        return replace(made, name=made.name + colon + given)

    return checked(named)
