"""The `statediag` program."""

import sys
from collections.abc import Callable

import typer

from statediag.cli.analyze import analyze, certify
from statediag.cli.classify import classify
from statediag.cli.diagram import diagram
from statediag.cli.evaluate import evaluate
from statediag.cli.explore import explore
from statediag.cli.export import export
from statediag.cli.listing import list_builtins
from statediag.cli.options import printing
from statediag.cli.predict import advise, predict, trend
from statediag.cli.reproduce import reproduce
from statediag.cli.simulate import simulate
from statediag.cli.sweep import sweep
from statediag.support.errors import InputError
from statediag.support.results import Result

COMMANDS: dict[str, Callable[..., Result]] = {
    "analyze": analyze,
    "certify": certify,
    "predict": predict,
    "advise": advise,
    "trend": trend,
    "diagram": diagram,
    "classify": classify,
    "sweep": sweep,
    "evaluate": evaluate,
    "explore": explore,
    "export": export,
    "list": list_builtins,
    "reproduce": reproduce,
    "simulate": simulate,
}

app = typer.Typer(
    help="State diagrams, exact analysis and simulation for agents that learn to use memory.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for name, command in COMMANDS.items():
    app.command(name)(printing(command))


def main() -> None:
    """Run a command. A mistake in the input ends with status 2 and a message."""
    try:
        app(prog_name="statediag")
    except Exception as error:
        from statediag.specs import users_error

        mistake = error if isinstance(error, InputError) else users_error(error)
        if mistake is None:
            raise
        print(f"Error: {mistake}", file=sys.stderr)
        sys.exit(2)
