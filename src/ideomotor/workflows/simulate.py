"""`simulate`: a study of simulated people, in the columns that `fit` reads."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.inference.loading import ModelName
from ideomotor.inference.person.fit import generator
from ideomotor.inference.request import Held, Priors, Request
from ideomotor.inference.simulation import (
    design,
    draw_values,
    simulate_person,
    spaces_on_design,
    trial_values,
)
from ideomotor.results import write_table
from ideomotor.tables import EXCLUDED, public

MOST_SUBJECTS = 100_000
MOST_TRIALS = 100_000
MOST_ROWS = 20_000_000


def simulate(
    model: ModelName,
    subjects: int = 1,
    trials: int | None = None,
    *,
    held: Held | None = None,
    priors: Priors | None = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Simulate a study, in the columns that `fit` reads. People differ as real ones plausibly do.

    Args:
        model: As in `fit`.
        subjects: How many people.
        trials: How many trials of the model's design each does; by default its usual number.
        held: Parameters that have this value for everyone.
        priors: Parameters that are drawn from these distributions.
        seed: Fixes the result.
        out: A CSV or TSV file to write the table to.
        overwrite: Replace a different file there.

    Returns:
        A row per trial or sample. The columns `true_PARAMETER` give each person's values.

    Example:
        >>> ideomotor.simulate("ddm", subjects=2, trials=100, held={"drift": 2})
    """
    request = Request([model], held, priors)
    if out is not None and Path(out).suffix.lower() not in (".csv", ".tsv"):
        raise InputError(f"--out must be a .csv or .tsv file, not {os.fspath(out)}.")
    require_count("subjects", subjects, MOST_SUBJECTS)
    if trials is not None:
        require_count("trials", trials, MOST_TRIALS)
    (space,) = spaces_on_design(request, trials, seed)
    tables = []
    for number in range(1, subjects + 1):
        subject = str(number)
        values = draw_values(space, generator(seed, subject, "values"), list(priors or ()))
        rng = generator(seed, subject, "trials")
        coefficients = space.coefficients(values)
        table = simulate_person(space, coefficients, design(space, subject, trials, rng), rng)
        if len(table) * subjects > MOST_ROWS:
            raise InputError(f"That is over {MOST_ROWS:,} rows. Ask for fewer subjects or trials.")
        values = trial_values(space, coefficients, table)
        truth = {f"true_{p.name}": values[p.name] for p in space.model.parameters}
        tables.append(pd.concat([table, pd.DataFrame(truth, index=table.index)], axis=1))
    study = public(pd.concat(tables, ignore_index=True)).drop(columns=EXCLUDED, errors="ignore")
    if out is not None:
        _write(study, Path(out).expanduser(), overwrite)
    return study


def require_count(name: str, value: int, most: int, least: int = 1) -> None:
    """Refuse what is not a whole number from `least` to `most`."""
    if not isinstance(value, int | np.integer) or not least <= value <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")


def _write(study: pd.DataFrame, path: Path, overwrite: bool) -> None:
    """Write the file, but never over different contents unasked: they may be real data."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.getpid()}-{path.name}")
    try:
        write_table(study, scratch)
        if path.exists() and not overwrite and path.read_bytes() != scratch.read_bytes():
            raise InputError(f"{path} exists. Choose another name, or add --overwrite.")
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
