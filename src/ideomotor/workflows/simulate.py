"""`simulate`: a study of simulated people, in the columns that `fit` reads."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.inference.person import generator
from ideomotor.inference.space import Space
from ideomotor.model import level_names
from ideomotor.priors import Prior
from ideomotor.results import write_table
from ideomotor.tables import EXCLUDED, public
from ideomotor.workflows.specify import ModelName, own_code, specify, with_levels

MOST_SUBJECTS = 100_000
MOST_TRIALS = 100_000
MOST_ROWS = 20_000_000
_SCATTER = 0.15
"""How far people stray from a default, as a share of the prior's SD on its unconstrained scale."""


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


def design(
    space: Space, subject: str, trials: int | None, rng: np.random.Generator
) -> pd.DataFrame:
    """One simulated person's trials, before they respond."""
    table = space.model.design(rng, trials)
    table.insert(0, "subject", subject)
    return table if EXCLUDED in table else table.assign(**{EXCLUDED: ""})


def draw_values(space: Space, rng: np.random.Generator, from_prior: Any = ()) -> dict[str, Any]:
    """A plausible person's parameters; those named in `from_prior` come from their priors."""
    values = space.model.draw_person(rng)
    centre = dict(zip(space.coordinates, space.point({}), strict=True))
    for each, spread in zip(space.coordinates, space.spread, strict=True):
        if each.parameter in from_prior:
            values[each.parameter] = float(each.prior.constrain(each.prior.draw(rng, 1))[0])
        elif each.parameter not in values:
            free = rng.normal(centre[each], _SCATTER * spread)
            values[each.parameter] = float(each.prior.constrain(free))
    for name, value in values.items():
        by_level = value if isinstance(value, Mapping) else {"": value}
        values[name] = usual = sum(by_level.values()) / len(by_level)
        if name in space.varied:
            values[name] = {lv: by_level.get(lv, usual) for lv in space.varied[name].levels}
    return {name: values[name] for name in space.priors} | dict(space.held)


def simulate_person(
    space: Space, values: Mapping[str, Any], table: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    """The model's behaviour on `table`. A varied parameter's value maps level to value.

    The whole table is simulated at each combination of levels, so that learning sees every trial,
    and each row is taken from its own.
    """
    if not space.varied:
        return _simulated(space, values, table, rng)

    def cells(frame: pd.DataFrame) -> np.ndarray:
        codes = [
            pd.Index(each.levels).get_indexer(level_names(frame[each.column]))
            for each in space.varied.values()
        ]
        return np.maximum(np.stack(codes, axis=1), 0)

    parts = []
    for cell in np.unique(cells(table), axis=0):
        pairs = zip(space.varied.items(), cell, strict=True)
        own = {name: values[name][each.levels[code]] for (name, each), code in pairs}
        simulated = _simulated(space, {**values, **own}, table, rng)
        parts.append(simulated[(cells(simulated) == cell).all(axis=1)])
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)


def _simulated(
    space: Space, values: Mapping[str, Any], table: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    with own_code(f"Simulating {space.label}", type(space.model).__module__):
        # A copy, since a user's model may well write its responses into the table.
        simulated = space.model.simulate(values, table.copy(deep=False), rng)
    if not isinstance(simulated, pd.DataFrame):
        raise InputError(f"The simulate method of {space.label} must return the table.")
    return simulated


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
