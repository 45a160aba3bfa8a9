"""`statediag sweep`."""

from pathlib import Path
from typing import Annotated

import typer

import simulate as sim
from statediag.cli.options import option
from statediag.support.results import Result


def sweep(
    experiment: Annotated[
        Path, typer.Argument(metavar="EXPERIMENT", help="A TOML file of settings to cross.")
    ],
    output: Annotated[
        Path, option("The folder for runs, tables and figures. It resumes.", "-o", "--output")
    ],
    scheduler: Annotated[
        str | None, option("Run on this dask scheduler's cluster.", metavar="ADDRESS")
    ] = None,
    threads: Annotated[
        int | None, option("For each condition: all cores, or on a cluster 1.")
    ] = None,
    agents: Annotated[int | None, option("Replace the file's number of agents.")] = None,
    predict: Annotated[bool | None, option("Predict each condition too.")] = None,
    figures: Annotated[bool, option("Draw curves, heat maps and scaling laws.")] = True,
) -> Result:
    """Simulate and predict every condition of an experiment."""
    changes = {"agents": agents, "predict": predict}
    return sim.sweep(
        experiment,
        out=output,
        scheduler=scheduler,
        threads=threads,
        figures=figures,
        **{name: value for name, value in changes.items() if value is not None},  # type: ignore[arg-type]
    )
