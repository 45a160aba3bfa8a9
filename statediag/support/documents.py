"""Reading a TOML or JSON file."""

import json
import tomllib
from pathlib import Path
from typing import Any

from statediag.support.errors import InputError
from statediag.support.files import PathLike, read_text


def read_document(path: PathLike) -> Any:
    """The contents of a `.toml` or `.json` file. A key given twice is an error in both."""
    kind = Path(path).suffix.lower()
    text = read_text(path)
    if kind not in (".toml", ".json"):
        raise InputError(f"{path} is not named .toml or .json. Rename it by what it holds.")
    try:
        return tomllib.loads(text) if kind == ".toml" else json.loads(text, object_pairs_hook=_once)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid {kind[1:].upper()}: {error}. Correct it.") from None


def _once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"the key {key!r} appears twice")
        table[key] = value
    return table
