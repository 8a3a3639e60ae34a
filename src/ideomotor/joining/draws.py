"""What a fit knows of its estimates beyond their values: draws, and the priors behind them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ideomotor.errors import InputError
from ideomotor.model.priors import Prior, parse_prior
from ideomotor.results import Result
from ideomotor.tables import cells

if TYPE_CHECKING:
    from xarray import Dataset

DRAWS = 1000
_MOST_POOLED = 8
"""Coordinates that are reweighted together. With more, too few draws would keep any weight."""
_LEAST_CORRELATION = 0.1

type Key = tuple[str, str]
"""A parameter and its level or term, as `estimates.csv` names them."""


class Draws(NamedTuple):
    """One coordinate's draws in `natural` units and on its `free` scale, each (fits, draws).

    `log_prior` is on the free scale. Draws that are not `sampled` were made from a summary.
    """

    natural: np.ndarray
    free: np.ndarray
    log_prior: np.ndarray
    sampled: bool = True


@dataclass(eq=False)
class Estimates:
    """One model's rows of `estimates.csv`. `keys` tell its fits apart, and a bare table has no
    `result`."""

    table: pd.DataFrame
    keys: list[str]
    model: str
    result: Result | None

    def of(self, name: str) -> pd.DataFrame:
        """This model's rows of another of the result's tables."""
        table = self.result.tables.get(name) if self.result else None
        if table is None or "model" not in table:
            return pd.DataFrame(columns=self.keys)
        return table[table["model"] == self.model]

    def whose(self, rows: pd.DataFrame) -> pd.MultiIndex:
        """The fit that each row is about."""
        return pd.MultiIndex.from_arrays([cells.as_text(rows[k], keep=("NA",)) for k in self.keys])

    def key(self, row: int) -> Key:
        """What a row of the table estimates."""
        parameter, level = self.table.loc[row, ["parameter", "level"]]
        return parameter, "" if pd.isna(level) else str(level)

    def draws(self, wanted: Sequence[pd.DataFrame]) -> tuple[list[Draws], np.ndarray] | None:
        """Draws of each of `wanted`, and then of the coordinates that trade off most with them.

        Each is the table's rows of one coordinate, for the same fits in the same order. Their
        joint log prior comes second. None means that some estimate has no uncertainty.
        """
        fits, keys = wanted[0], [self.key(rows.index[0]) for rows in wanted]
        chosen: list[Draws] = []
        for key, rows in zip(keys, wanted, strict=True):
            if (draws := self._sampled(key, fits) or _from_summaries(rows, len(chosen))) is None:
                return None
            chosen.append(draws)
        firsts = self.table.drop_duplicates(["parameter", "level"]).index
        others = [self._sampled(key, fits) for key in map(self.key, firsts) if key not in keys]
        ranked = [(max(_tie(other, own) for own in chosen), other) for other in others if other]
        ranked.sort(key=lambda pair: -pair[0])
        room = max(_MOST_POOLED - len(chosen), 0)
        chosen += [other for tie, other in ranked[:room] if tie > _LEAST_CORRELATION]
        if len(self.of("population")) and (sampled := [d.free for d in chosen if d.sampled]):
            return chosen, _population_density(np.stack(sampled, axis=-1))
        return chosen, np.sum([draws.log_prior for draws in chosen], axis=0)

    def _sampled(self, key: Key, fits: pd.DataFrame) -> Draws | None:
        """The stored draws, if each of these fits has some."""
        if self.result is None or not self.result.posterior:
            return None
        posterior = cast("Dataset", self.result.posterior["posterior"])
        (parameter, level), prior = key, None
        # netCDF has no slash in a name.
        names = {str(name).replace("|", "/"): name for name in posterior.data_vars}
        if (slope := f"{parameter}[{level}]") in names:
            variable = posterior[names[slope]]
        elif parameter in names:
            variable, prior = posterior[names[parameter]], self._prior(parameter)
        else:
            return None
        labels = {"model": [self.model], f"{parameter}_level": [level]}
        labels |= {name: list(fits[name]) for name in self.keys}
        named = [str(name) for name in variable.dims if name not in ("chain", "draw")]
        if not labels.keys() >= set(named):
            return None
        places = [variable.get_index(name).get_indexer(labels[name]) for name in named]
        if any((place < 0).any() for place in places):
            return None
        values = variable.transpose(*named, "chain", "draw").to_numpy()[*places]
        values = values.reshape(len(fits), -1).astype(float)
        values = values[:, np.linspace(0, values.shape[1] - 1, DRAWS).astype(int)]
        if not (np.isfinite(values).all() and np.ptp(values) > 0):
            return None
        if prior is None or prior.discrete:
            return Draws(values, values, np.zeros(values.shape))
        return Draws(values, free := prior.unconstrain(values), prior.log_density(free))

    def _prior(self, parameter: str) -> Prior | None:
        """The prior that everyone had, if the run recorded one."""
        settings = self.result.run.get("settings", {}) if self.result else {}
        text = settings.get("models", {}).get(self.model, {}).get("priors", {}).get(parameter)
        inherited = (settings.get("from") or {}).get("parameters", {}).get(self.model, ())
        try:
            return parse_prior(text) if text and parameter not in inherited else None
        except InputError:  # A family of the user's own.
            return None


def _tie(first: Draws, second: Draws) -> float:
    """The root mean square of two coordinates' correlations within each posterior."""
    a, b = (draws.free - draws.free.mean(axis=1, keepdims=True) for draws in (first, second))
    squares = np.vecdot(a, b) ** 2 / (np.vecdot(a, a) * np.vecdot(b, b)).clip(1e-300)
    return float(np.sqrt(squares.mean()))


def _population_density(free: np.ndarray) -> np.ndarray:
    """A hierarchical fit's prior: its population, which has the moments of everyone's draws."""
    centred = free - free.mean(axis=(0, 1))
    covariance = (centred.mT @ centred).mean(axis=0) / free.shape[1]
    return -np.vecdot(centred @ np.linalg.pinv(covariance), centred) / 2


def _from_summaries(rows: pd.DataFrame, seed: int) -> Draws | None:
    """Normal draws with each row's mean and SD; log-normal if the intervals lean that way."""
    summaries = rows.reindex(columns=["estimate", "sd", "lower", "upper"])
    mean, sd, lower, upper = summaries.to_numpy(float).T[:, :, None]
    if not (np.isfinite(sd).all() and sd.any()):
        return None
    normal = np.random.default_rng(seed).permutation(ndtri((np.arange(DRAWS) + 0.5) / DRAWS))
    natural = free = mean + sd * normal
    if (lower > 0).all() and (upper + lower - 2 * mean).sum() > 0:
        variance = np.log1p((sd / mean) ** 2)
        free = np.log(mean) - variance / 2 + np.sqrt(variance) * normal
        natural = np.exp(free)
    return Draws(natural, free, np.zeros(free.shape), sampled=False)
