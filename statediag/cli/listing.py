"""`statediag list`."""

from typing import Annotated

import typer

import statediag as sd
from statediag.support.results import Result


def list_builtins(
    name: Annotated[str | None, typer.Argument(help="Explain this one in full.")] = None,
) -> Result:
    """List the built-in tasks and memories, with their options."""
    return sd.list_builtins(name)
