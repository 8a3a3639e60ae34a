"""A person's own trials, simulated again at each of several posterior draws."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.inference.simulation import simulate_person, simulate_values, trial_values
from ideomotor.inference.space import Space
from ideomotor.model import included

_BANDS = 12
"""About how many values stand for a formula's many, in a model that takes one at a time."""


def simulate_draws(
    space: Space, naturals: np.ndarray, table: pd.DataFrame, rng: np.random.Generator
) -> Iterator[pd.DataFrame]:
    """One simulation of `table` for each point of `naturals`, in as few calls as will do."""
    arrays = _taken_as_arrays(space, naturals[0], table)
    for natural in naturals:
        yield simulate_person(space, space.named(natural), table, rng, arrays, _BANDS)


def _taken_as_arrays(space: Space, natural: np.ndarray, table: pd.DataFrame) -> set[str]:
    """The changing parameters for which `simulate` can be given a value per row.

    One that does not say so is tried with two values in alternate rows. With the same random
    numbers, each row must then come out as it does when its value serves the whole table.
    """
    changing = {*space.varied, *space.regressed}
    if not changing or any(role.series for role in space.model.paradigm.roles):
        return set()
    if space.built_in:
        return changing & {p.name for p in space.model.parameters if p.per_term}
    by_row = trial_values(space, space.named(natural), table)
    usual = {
        n: float(np.median(v[included(table)])) if n in changing else v for n, v in by_row.items()
    }
    odd = np.arange(len(table)) % 2 == 1

    def run(name: str, value: float | np.ndarray) -> pd.DataFrame:
        return simulate_values(space, usual | {name: value}, table, np.random.default_rng(0))

    def takes(name: str) -> bool:
        prior = space.priors[name]
        low, high = np.quantile(
            prior.constrain(prior.draw(np.random.default_rng(0), 99)), [0.2, 0.8]
        )
        try:
            mixed, lows, highs = (run(name, v) for v in (np.where(odd, high, low), low, high))
        except InputError:
            return False
        if not len(mixed) == len(lows) == len(highs) == len(table) or lows.equals(highs):
            return False
        return mixed[odd].equals(highs[odd]) and mixed[~odd].equals(lows[~odd])

    return set(filter(takes, changing))
