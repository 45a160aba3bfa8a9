"""Reading users' text files, and writing so that a failure loses nothing."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from statediag.support.errors import InputError, unknown

PathLike = str | os.PathLike[str]


def existing(path: PathLike) -> Path:
    """The path of a file that is there, or an error that suggests its neighbours."""
    file = Path(path)
    try:
        if file.exists() and not file.is_dir():
            return file
        alike = [other.name for other in file.parent.glob("*") if other.is_file()]
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}. Check the path.") from error
    if not alike:
        raise InputError(f"There is no file {str(file)!r}. Check the path.")
    raise unknown("file", file.name, sorted(alike), f"Cannot find {file}")


def read_text(path: PathLike) -> str:
    """A UTF-8 file's text."""
    file = existing(path)
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{file} is not UTF-8 text. Save it again as UTF-8.") from error
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}. Check the path.") from error


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A stream whose bytes replace the file at `path` only once they are all on disk."""
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {path}: it is not a plain file. Give a file's name.")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Free some space or choose another folder."
        ) from error


def write_file(path: PathLike, contents: str | bytes) -> Path:
    """Write text (as UTF-8) or bytes atomically."""
    with replacing(path) as stream:
        stream.write(contents.encode() if isinstance(contents, str) else contents)
    return Path(path)
