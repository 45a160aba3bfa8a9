"""The `statediag` program."""

import sys

import typer

from statediag.cli.diagram import diagram
from statediag.cli.evaluate import evaluate
from statediag.cli.export import export
from statediag.cli.listing import list_builtins
from statediag.cli.options import printing
from statediag.cli.simulate import simulate
from statediag.support.errors import InputError

COMMANDS = {
    "diagram": diagram,
    "evaluate": evaluate,
    "export": export,
    "list": list_builtins,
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
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
