"""The statistics of a paradigm that names none, from the columns that its model simulates."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from ideomotor.inference.people import ordered_levels
from ideomotor.model import Model, Paradigm, Statistic, included, level_names
from ideomotor.model.checks import along_trials, path_statistics, shape_statistic
from ideomotor.tables import EXCLUDED, TRIAL, cells, public

type Statistics = Callable[[pd.DataFrame], Sequence[Statistic]]

_SHARES = (0.1, 0.25, 0.5, 0.75, 1.0)
_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
_MOST_ANSWERS = 10
_SHARE_MATTERS, _SDS_MATTER = 0.05, 0.2


def responses(paradigm: Paradigm, table: pd.DataFrame, runs: Sequence[pd.DataFrame]) -> list[str]:
    """The columns that the paradigm calls responses, or else those that some simulation changes."""
    shared = [name for name in public(table) if name in runs[0] and name != EXCLUDED]
    if paradigm.responses:
        return [name for name in paradigm.responses if name in shared]
    if len(runs[0]) != len(table):
        return [r.name for r in paradigm.roles if r.series and r.name in set(shared) - {"time"}]

    def changed(name: str) -> bool:
        seen = table[name].to_numpy()
        known = table[name].notna().to_numpy()
        differ = (run[name] for run in runs if not run[name].equals(table[name]))
        return any((column.to_numpy()[known] != seen[known]).any() for column in differ)

    return [name for name in shared if changed(name)]


def usual_statistics(paradigm: Paradigm, table: pd.DataFrame, names: Sequence[str]) -> Statistics:
    """For each of the columns `names`: a series' path, each answer's share, or else quantiles.

    A miss matters at five points of a share, or a fifth of the column's SD in `table`.
    """
    roles, makers = {role.name: role for role in paradigm.roles}, []
    for name in names:
        seen, role = table[name][included(table)].dropna(), roles.get(name)
        unit, numeric = role.unit if role else "", pd.api.types.is_numeric_dtype(seen)
        if role and role.series and numeric:
            makers.append(partial(_path, name, _SDS_MATTER * seen.std(), unit))
        elif seen.nunique() <= _MOST_ANSWERS:
            answers = ordered_levels(seen)
            makers.append(partial(_answers, name, answers[len(answers) == 2 :]))
        elif numeric:
            makers.append(partial(_quantiles, name, _SDS_MATTER * seen.std(), unit))
    return lambda trials: [statistic for make in makers for statistic in make(trials)]


def _path(name: str, matters: float, unit: str, table: pd.DataFrame) -> list[Statistic]:
    return path_statistics(name, along_trials(table, name, _SHARES), _SHARES, matters, unit)


def _answers(name: str, answers: Sequence[str], table: pd.DataFrame) -> list[Statistic]:
    column = table[name]
    # A simulation may well give True where the file has 1.
    given = level_names(column.astype(float) if column.dtype == bool else column)[:, None]
    chosen = np.where(given == "", np.nan, given == np.array(answers, dtype=object))
    if len(answers) == 1:
        return [Statistic(f"share with {name} {answers[0]}", chosen[:, 0], _SHARE_MATTERS)]
    return [Statistic(f"share with {name}", chosen, _SHARE_MATTERS, at=answers)]


def _quantiles(name: str, matters: float, unit: str, table: pd.DataFrame) -> list[Statistic]:
    shape = shape_statistic(f"values of {name}", table[name], included(table))
    return [Statistic(name, table[name], matters, unit, quantiles=_QUANTILES), shape]


def observables(
    paradigm: Paradigm,
    table: pd.DataFrame,
    named: Sequence[Statistic],
    runs: Sequence[pd.DataFrame],
) -> list[str]:
    """What ArviZ is given of each trial: its responses, or a time series' `named` statistics."""
    if named and any(role.series for role in paradigm.roles):
        return [s.name for s in named if not s.spread and s.minus is None]
    return responses(paradigm, table, runs)


def per_trial(
    model: Model, study: pd.DataFrame, names: Sequence[str]
) -> Callable[[pd.DataFrame], pd.DataFrame]:
    """A function from a table to a number per trial for each of the `observables` in `names`.

    A label becomes its place among the study's levels, from 0. A series or path becomes its mean.
    """
    series = any(role.series for role in model.paradigm.roles)
    labels = [name for name in names if name in study and not cells.is_numeric(study[name])]
    levels = {name: pd.Index(ordered_levels(study[name].dropna())) for name in labels}

    def column(table: pd.DataFrame, name: str) -> pd.Series:
        if name not in levels:
            return table[name].astype(float)
        places = pd.Series(levels[name].get_indexer(level_names(table[name])), table.index)
        return places.where(places >= 0)

    def values(table: pd.DataFrame) -> pd.DataFrame:
        if not (series and (named := model.statistics(table))):
            return pd.DataFrame({n: column(table, n) for n in names}).groupby(table[TRIAL]).mean()
        means = {}
        for statistic in (s for s in named if s.name in names):
            owners = table[TRIAL].unique() if statistic.trials is None else statistic.trials
            entries = pd.DataFrame(np.asarray(statistic.values, float)).mean(axis=1)
            means[statistic.name] = entries.groupby(np.asarray(owners)).mean()
        return pd.DataFrame(means)

    return values
