"""Options and printing that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ideomotor.errors import InputError

if TYPE_CHECKING:
    from ideomotor.results import Result


def repeated(flag: str, metavar: str, meaning: str) -> Any:
    """An option that may be given several times."""
    return typer.Option(flag, metavar=metavar, help=meaning, show_default=False)


Files = Annotated[list[Path], typer.Argument(metavar="DATA...", help="Files or folders.")]
ParadigmName = Annotated[
    str, typer.Argument(metavar="PARADIGM", help="The kind of experiment: NAME[:option=value,...].")
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace other results that --out holds.")
]
Models = Annotated[
    list[str], repeated("--model", "NAME[:option=value,...]", "A model, or FILE.py:NAME.")
]
Columns = Annotated[
    list[str] | None,
    repeated("--column", "ROLE=NAME", "Which column plays a role; subject=@file for file names."),
]
Where = Annotated[list[str] | None, repeated("--where", "EXPR", "Keep the rows where this holds.")]
Derive = Annotated[
    list[str] | None, repeated("--derive", "NAME=EXPR", "Compute or rescale a column.")
]
Held = Annotated[
    list[str] | None, repeated("--set", "PARAMETER=VALUE", "Hold a parameter at a value.")
]
Priors = Annotated[
    list[str] | None,
    repeated("--prior", "PARAMETER=DISTRIBUTION", "Replace a prior: 'lapse=Beta(1, 20)'."),
]
Vary = Annotated[
    list[str] | None, repeated("--vary", "PARAMETER=COLUMN", "One value per level of a column.")
]
From = Annotated[
    Path | None,
    repeated("--from", "RESULT", "Hold shared parameters at each person's earlier estimates."),
]
Population = Annotated[
    list[str] | None,
    repeated("--population", "PARAMETER=DISTRIBUTION", "Draw simulated people's values from this."),
]
Trials = Annotated[
    int | None, typer.Option(metavar="N", help="Trials each.  [default: the usual design]")
]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Fixes the result.")]
Workers = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Cores to use.  [default: all]")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this existing Dask cluster.")
]


def pairs(flag: str, texts: list[str] | None) -> dict[str, str]:
    """Repeated NAME=VALUE options as a dictionary."""
    found: dict[str, str] = {}
    for text in texts or ():
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals and value):
            raise InputError(f"{flag} takes NAME=VALUE, not {text!r}.")
        if found.setdefault(name, value) != value:
            raise InputError(f"{flag} gives {name!r} twice. Keep one.")
    return found


def reading(columns: list[str] | None, where: list[str] | None, derive: list[str] | None) -> Any:
    """The keyword arguments that tell a workflow how to read its data."""
    return {
        "columns": pairs("--column", columns),
        "where": where or (),
        "derive": pairs("--derive", derive),
    }


def modelling(held: list[str] | None, vary: list[str] | None, priors: list[str] | None) -> Any:
    """The keyword arguments that say how each parameter is treated."""
    return {
        "held": pairs("--set", held),
        "vary": pairs("--vary", vary),
        "priors": pairs("--prior", priors),
    }


def running(
    seed: int, workers: int | None, scheduler: str | None, out: Path, overwrite: bool
) -> Any:
    """The keyword arguments that say where a workflow runs and writes."""
    return {
        "seed": seed,
        "workers": workers,
        "scheduler": scheduler,
        "out": out,
        "overwrite": overwrite,
    }


def finish(result: Result) -> None:
    """Print the summary, and exit with 3 if some fit failed or is unreliable."""
    print(result.summary(shell=True))
    raise typer.Exit(0 if result.ok else 3)
