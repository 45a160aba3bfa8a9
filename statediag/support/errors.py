"""The one error that bad input raises, and help with wording it."""

import difflib
import importlib.util
from collections.abc import Iterable

_NAMES_SHOWN = 12
_NAMES_COMPARED = 5000


class InputError(ValueError):
    """A mistake in what the user gave. The message names the place and the remedy."""


def listed(names: Iterable[object], most: int = _NAMES_SHOWN) -> str:
    """Join names with commas, counting those past `most` instead of showing them."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def unknown(kind: str, name: object, known: Iterable[str], place: str = "") -> InputError:
    """The error for a name that is not among `known`, suggesting the nearest one."""
    names = list(known)
    folded = {other.casefold(): other for other in names[:_NAMES_COMPARED]}
    close = difflib.get_close_matches(str(name).casefold()[:200], folded, n=1)
    if close:
        remedy = f"Did you mean {folded[close[0]]!r}?"
    else:
        remedy = f"Choose from: {listed(names)}." if names else f"There is no {kind} here."
    return InputError(f"{place + ': ' if place else ''}unknown {kind} {str(name)!r}. {remedy}")


def require_extra(module: str, extra: str) -> None:
    """Say what to install unless the optional `module` is there."""
    if importlib.util.find_spec(module) is None:
        raise InputError(
            f"This needs {module}, which is not installed. Run: pip install {module}, "
            f'or in the statediag folder: pip install ".[{extra}]"'
        )
