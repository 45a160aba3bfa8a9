"""The files in `web`, joined into one script and one style sheet."""

import re
from importlib.resources import files

from statediag.drawing import style

_WEB = files("statediag.drawing.explorer") / "web"

# What each colour of a picture becomes in the dark theme.
DARK = {
    style.PAPER: "#15191f",
    style.INK: "#e6edf3",
    style.LINE: "#a3adb8",
    style.QUIET: "#939eaa",
    style.RULE: "#414a55",
    style.MEMORY: "#62b8f0",
    style.MEMORY_TINT: "#16324a",
    style.REWARDED: "#3fc79a",
    style.PUNISHED: "#ff9557",
    style.GRADE_LINE["harmless"]: "#939eaa",
    style.GRADE_LINE["value"]: "#e394c2",
    style.GRADE_TINT["harmless"]: "#1f252d",
    style.GRADE_TINT["value"]: "#2c1f2a",
    style.GRADE_TINT["conflict"]: "#2f2118",
}


def web_file(name: str) -> str:
    """The text of one file."""
    return (_WEB / name).read_text(encoding="utf-8")


def script() -> str:
    """One module, which defines `mount`. The files share a scope, so their names must differ."""
    return re.sub(r"^import [^;]+;\n|^export (?!default)", "", _joined(".js"), flags=re.MULTILINE)


def style_sheet() -> str:
    """The page's rules, and those that give a picture's colours a dark twin."""
    twins = (
        f':where([{paint}="{light}"]) {{ {paint}: light-dark({light}, {dark}); }}\n'
        for light, dark in DARK.items()
        for paint in ("fill", "stroke")
    )
    return "".join(twins) + _joined(".css")


def _joined(ending: str) -> str:
    names = sorted(file.name for file in _WEB.iterdir() if file.name.endswith(ending))
    return "\n".join(map(web_file, names))
