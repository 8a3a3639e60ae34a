"""`simulate`: a study of simulated people, in the columns that `fit` reads."""

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.inference.person.fit import generator
from ideomotor.inference.simulation import design, draw_values, simulate_person
from ideomotor.inference.specify import ModelName, specify, with_levels
from ideomotor.model import level_names
from ideomotor.model.priors import Prior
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
    held: Mapping[str, float | str] | None = None,
    priors: Mapping[str, Prior | str] | None = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Simulate `subjects` people on the model's usual design, or on `trials` trials of it.

    People differ as real ones plausibly do, but a parameter in `held` is the same for all and one
    in `priors` is drawn from that distribution. The columns `true_PARAMETER` give each person's
    values. With `out`, the table is also written to that CSV or TSV file.
    """
    (space,) = specify([model], held, priors)
    if out is not None and Path(out).suffix.lower() not in (".csv", ".tsv"):
        raise InputError(f"--out must be a .csv or .tsv file, not {os.fspath(out)}.")
    require_count("subjects", subjects, MOST_SUBJECTS)
    if trials is not None:
        require_count("trials", trials, MOST_TRIALS)
    if space.model.varies(example := design(space, "1", trials, generator(seed))):
        (space,) = with_levels([space], {}, example, review=False)
    tables = []
    for number in range(1, subjects + 1):
        subject = str(number)
        values = draw_values(space, generator(seed, subject, "values"), list(priors or ()))
        rng = generator(seed, subject, "trials")
        table = simulate_person(space, values, design(space, subject, trials, rng), rng)
        if len(table) * subjects > MOST_ROWS:
            raise InputError(f"That is over {MOST_ROWS:,} rows. Ask for fewer subjects or trials.")
        truth = {f"true_{each.name}": values[each.name] for each in space.model.parameters}
        for name, each in space.varied.items():
            truth[f"true_{name}"] = [values[name][lv] for lv in level_names(table[each.column])]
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
