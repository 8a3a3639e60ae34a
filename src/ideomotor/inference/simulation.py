"""Plausible people, and their behaviour on a table of trials."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.inference.space import Space
from ideomotor.inference.specify import own_code
from ideomotor.model import level_names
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
