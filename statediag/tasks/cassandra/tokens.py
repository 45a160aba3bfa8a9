"""The words of a `.pomdp` file, which remember their lines only when something is wrong."""

import math
import re

import numpy as np

from statediag.support.arrays import Floats
from statediag.support.errors import InputError

_COMMENT = re.compile(r"#[^\n]*")
_NUMBER = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_LOOKAHEAD = 4


def is_number(word: str) -> bool:
    """Whether a word is a finite decimal number."""
    return _NUMBER.fullmatch(word) is not None and math.isfinite(float(word))


class Tokens:
    """A cursor over words and colons. Past the last one it reads empty words."""

    def __init__(self, text: str, source: str) -> None:
        self.source = source
        self._text = _COMMENT.sub("", text).replace(":", " : ")
        self.words = self._text.split() + [""] * _LOOKAHEAD
        self.position = 0

    def peek(self, ahead: int = 0) -> str:
        """A word that is yet to be taken."""
        return self.words[self.position + ahead]

    def take(self) -> str:
        """The next word."""
        word = self.words[self.position]
        self.position += bool(word)
        return word

    def skip_colon(self) -> bool:
        """Pass a colon if one is next, and say whether one was."""
        found = self.words[self.position] == ":"
        self.position += found
        return found

    def at_heading(self) -> bool:
        """Whether the next words begin a section, or the file is over."""
        if self.peek().lower() == "start" and self.peek(1).lower() in ("include", "exclude"):
            return self.peek(2) == ":"
        return not self.peek() or self.peek(1) == ":"

    def until_heading(self) -> list[str]:
        """The rest of the section."""
        first = self.position
        while not self.at_heading():
            self.position += 1
        return self.words[first : self.position]

    def number(self, what: str) -> float:
        """The next word as a number."""
        if not is_number(self.peek()):
            raise self.error(f"{what} needs a number, but {self._found()}. Write one, as in 0.5.")
        return float(self.take())

    def numbers(self, count: int, what: str) -> Floats:
        """The next `count` words as numbers."""
        words = self.words[self.position : self.position + count]
        for index, word in enumerate(words):
            if not is_number(word):
                self.position += index
                raise self.error(
                    f"{what} needs {count:,} numbers, but after {index:,} {self._found()}. "
                    "Complete it, with a point in decimals and spaces between the numbers."
                )
        self.position += count
        return np.array(words, np.float64)

    def place(self, position: int) -> str:
        """The file and line of a word."""
        seen, last = 0, 1
        for number, line in enumerate(self._text.split("\n"), 1):
            if words := len(line.split()):
                seen, last = seen + words, number
            if seen > position:
                break
        return f"{self.source}, line {last}"

    def error(self, problem: str, position: int | None = None) -> InputError:
        """An error at a word: by default, the next."""
        return InputError(
            f"{self.place(self.position if position is None else position)}: {problem}"
        )

    def _found(self) -> str:
        return f"comes {self.peek()[:40]!r}" if self.peek() else "the file ends"
