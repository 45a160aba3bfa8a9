"""Refusing, before any work, an output that cannot be written or would destroy an input."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from statediag.support.errors import InputError
from statediag.support.files import require_writable

# The commands' parameters, by name.
_OUTPUTS = ("output", "plot", "draw")
_INPUTS = ("task", "memory", "run", "policy", "policies", "traces")


def refuse_bad_outputs(given: Mapping[str, Any]) -> None:
    """Each output must be writable, and differ from the command's inputs and its other outputs."""
    taken = {os.path.realpath(file): "the input" for file in _inputs(given)}
    for name in filter(given.get, _OUTPUTS):
        path = os.path.realpath(given[name])
        if path in taken:
            raise InputError(
                f"--{name} {given[name]} would overwrite {taken[path]}. Give another name."
            )
        require_writable(given[name])
        taken[path] = f"--{name}"


def _inputs(given: Mapping[str, Any]) -> Iterator[str]:
    for value in filter(None, map(given.get, _INPUTS)):
        for spec in value if isinstance(value, list) else [str(value)]:
            # A spec may hold several parts, each perhaps a file with options after it.
            parts = (re.sub(r"(?<=\.py):.*", "", part) for part in (spec, *spec.split("+")))
            yield from filter(os.path.isfile, map(str.strip, parts))
