from pathlib import Path
from typing import Annotated

import typer

import ideomotor
from ideomotor.cli.common import Held, Priors, Seed, Trials, pairs


def simulate(
    model: Annotated[str, typer.Option(metavar="NAME[:option=value,...]", help="The model.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV or TSV file to write.")],
    subjects: Annotated[int, typer.Option(metavar="N", help="How many people.")] = 1,
    trials: Trials = None,
    held: Held = None,
    priors: Priors = None,
    seed: Seed = 0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file.")] = False,
) -> None:
    """Simulate people, in the columns that fit reads.

    People differ plausibly. --set gives everyone one value, and --prior draws theirs from it.
    """
    study = ideomotor.simulate(
        model,
        subjects,
        trials,
        held=pairs("--set", held),
        priors=pairs("--prior", priors),
        seed=seed,
        out=out,
        overwrite=overwrite,
    )
    print(f"Wrote {len(study):,} rows to {out}. The true_ columns hold each person's parameters.")
