"""Plausible people, and their behaviour on a table of trials."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.inference.loading import own_code
from ideomotor.inference.people import divide
from ideomotor.inference.person.fit import generator
from ideomotor.inference.request import Request
from ideomotor.inference.space import Coefficients, Space
from ideomotor.model.priors import Prior
from ideomotor.tables import EXCLUDED

_SCATTER = 0.15
"""How far people stray from a default, as a share of the prior's SD on its unconstrained scale."""


def design(
    space: Space, subject: str, trials: int | None, rng: np.random.Generator
) -> pd.DataFrame:
    """One simulated person's trials, before they respond."""
    table = space.model.design(rng, trials)
    table.insert(0, "subject", subject)
    return table if EXCLUDED in table else table.assign(**{EXCLUDED: ""})


def spaces_on_design(request: Request, trials: int | None, seed: int) -> list[Space]:
    """The requested spaces, with any levels and slopes taken from the first model's design."""
    spaces = request.spaces()
    example = design(spaces[0], "1", trials, generator(seed))
    if request.columns or any(space.model.varies(example) for space in spaces):
        return request.spaces(example, divide(example))
    return spaces


def draw_values(
    space: Space, rng: np.random.Generator, from_prior: Collection[str] = ()
) -> dict[str, Any]:
    """A plausible person, as `Space.values` would give them. Those named in `from_prior` come from
    their priors."""
    values = space.model.draw_person(rng)
    for coordinate, centre, spread in zip(
        space.coordinates, space.point({}), space.spread, strict=True
    ):
        name, prior = coordinate.parameter, coordinate.prior
        if name in from_prior and not coordinate.slope:
            values[name] = float(prior.constrain(prior.draw(rng, 1))[0])
        elif name not in values:
            values[name] = float(prior.constrain(rng.normal(centre, _SCATTER * spread)))
    for name, value in values.items():
        by_level = value if isinstance(value, Mapping) else {"": value}
        values[name] = usual = sum(by_level.values()) / len(by_level)
        if name in space.varied:
            values[name] = {lv: by_level.get(lv, usual) for lv in space.varied[name].levels}
    return {name: values[name] for name in space.priors} | dict(space.held)


def draw_coefficients(
    space: Space, rng: np.random.Generator, distributions: Mapping[str, Prior]
) -> Coefficients:
    """A plausible person, with an independent value at each level, and slopes about zero.

    A parameter in `distributions` is drawn from that, even if `space` holds it.
    """
    given = {n: d for n, d in distributions.items() if n in space.priors or n in space.held}
    held = {name: value for name, value in space.held.items() if name not in given}
    plain = Space(space.model, space.label, {**space.priors, **given}, held)
    coefficients = dict(plain.coefficients(draw_values(plain, rng, given)))
    for coordinate, spread in zip(space.coordinates, space.spread, strict=True):
        if coordinate.slope:
            coefficients[coordinate.key] = rng.normal(0, _SCATTER * spread)
        elif coordinate.level:
            coefficients[coordinate.key] = draw_values(plain, rng, given)[coordinate.parameter]
    return coefficients


def trial_values(space: Space, coefficients: Coefficients, table: pd.DataFrame) -> dict[str, Any]:
    """Each parameter's value: one for each row of `table` where it changes between them."""
    natural = np.array([coefficients[coordinate.key] for coordinate in space.coordinates])
    codes = space.codes(table)
    values: dict[str, Any] = {name: coefficients[name, ""] for name in space.held}
    for predictor in space.predictors:
        name = predictor.parameter
        changes = name in codes
        values[name] = predictor(natural, codes[name]) if changes else coefficients[name, ""]
    return values


def simulate_person(
    space: Space,
    coefficients: Coefficients,
    table: pd.DataFrame,
    rng: np.random.Generator,
    arrays: Collection[str] = (),
    bands: int | None = None,
) -> pd.DataFrame:
    """The model's behaviour on `table`.

    The whole table is simulated at each combination of values, so that learning sees every trial,
    and each row is taken from its own. A `per_term` parameter with slopes is passed as an array,
    as are those named in `arrays`. With `bands`, other parameters with slopes are rounded, so that
    they make about so many combinations.
    """
    values = trial_values(space, coefficients, table)
    by_row = not any(role.series for role in space.model.paradigm.roles)
    per_term = {p.name for p in space.model.parameters if p.per_term and by_row}
    arrays = {*arrays, *per_term.intersection(space.regressed)}
    if not (
        changing := [name for name in {**space.varied, **space.regressed} if name not in arrays]
    ):
        return simulate_values(space, values, table, rng)
    rounded = [name for name in changing if name in space.regressed and bands]
    steps = {n: _steps(values[n], math.ceil((bands or 1) ** (1 / len(rounded)))) for n in rounded}

    def nearest(exact: dict[str, Any]) -> dict[str, Any]:
        return exact | {
            name: step[np.searchsorted((step[1:] + step[:-1]) / 2, exact[name])]
            for name, step in steps.items()
        }

    values, parts = nearest(values), []
    for cell in np.unique(np.column_stack([values[name] for name in changing]), axis=0):
        in_cell = dict(zip(changing, cell.tolist(), strict=True))
        simulated = simulate_values(space, values | in_cell, table, rng)
        # A simulation may have other rows than its design, as when a trial becomes samples.
        same_rows = by_row and len(simulated) == len(table)
        after = values if same_rows else nearest(trial_values(space, coefficients, simulated))
        parts.append(simulated[np.all([after[n] == v for n, v in in_cell.items()], axis=0)])
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)


def _steps(values: np.ndarray, most: int) -> np.ndarray:
    """The distinct `values`, or if they are too many the means of `most` equally full bands."""
    if len(distinct := np.unique(values)) <= most:
        return distinct
    return np.array([band.mean() for band in np.array_split(np.sort(values), most)])


def simulate_values(
    space: Space, values: Mapping[str, Any], table: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    """One call of the model's `simulate`."""
    with own_code(f"Simulating {space.label}", type(space.model).__module__):
        # A copy, since a user's model may well write its responses into the table.
        simulated = space.model.simulate(values, table.copy(deep=False), rng)
    if not isinstance(simulated, pd.DataFrame):
        raise InputError(f"The simulate method of {space.label} must return the table.")
    return simulated
