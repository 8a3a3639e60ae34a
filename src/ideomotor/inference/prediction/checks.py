"""Posterior predictive checks: one person's statistics, beside simulations of their own trials."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from ideomotor.errors import InputError
from ideomotor.inference.prediction import usual
from ideomotor.inference.prediction.splits import Splits, parts
from ideomotor.inference.prediction.summaries import Summary, summarise
from ideomotor.model import Model, Prepared, Statistic, included
from ideomotor.report.fit.misfit import CHANCE, missed
from ideomotor.tables import TRIAL
from ideomotor.tables.sequence import changes

type Checks = Mapping[str, Any]
"""Columns with an entry per check: `LABELS`, `NUMBERS` and `misfit`."""

LABELS = ("family", "point", "unit", "level")
NUMBERS = ("observed", "predicted", "lower", "upper", "matters", "p", "place")
"""A `place` is that of the point among its statistic's, by which a figure orders them."""


def check(
    model: Model,
    table: pd.DataFrame,
    seen: Sequence[Statistic],
    prepared: Prepared,
    runs: Iterable[pd.DataFrame],
    splits: Splits,
) -> Checks:
    """Compare the statistics `seen` in `table` with its simulated `runs`, in the scored trials."""
    runs = iter(runs)
    statistics: usual.Statistics = model.statistics
    if not seen:
        # A few runs, since by chance one may repeat an accurate person's every answer.
        first = list(islice(runs, 3))
        names = usual.responses(model.paradigm, table, first)
        splits = [entry for entry in splits if not {split.column for split in entry} & {*names}]
        statistics, runs = usual.usual_statistics(model.paradigm, table, names), chain(first, runs)
        seen = statistics(table)
    trials = table if (begins := changes(table[TRIAL].to_numpy())).all() else table[begins]
    numbers = trials[TRIAL].to_numpy()
    scored = prepared.trials if TRIAL in prepared.trials else table
    counted = np.isin(numbers, scored[TRIAL].to_numpy()[included(scored)])
    levels = {words: rows & counted for words, rows in parts(splits, trials).items()}
    # Each run is reduced to its trials' values at once, since a run of samples may be large.
    simulated = [(statistics(run), _trial_numbers(run, table)) for run in runs]
    rows: list[Any] = []
    for index, statistic in enumerate(seen):
        versions = [(statistic, numbers), *((listed[index], ids) for listed, ids in simulated)]
        members = {"": counted} | (levels if statistic.split else {})
        rows += _compared(versions, members)
    if not rows:
        return {}
    labels, figures = zip(*rows, strict=True)
    checks = dict(zip(LABELS, map(list, zip(*labels, strict=True)), strict=True))
    columns = dict(zip(NUMBERS, np.array(figures).T, strict=True))
    large = np.abs(columns["observed"] - columns["predicted"]) > columns["matters"]
    return checks | columns | {"misfit": large & (columns["p"] * len(rows) < CHANCE)}


def _trial_numbers(run: pd.DataFrame, table: pd.DataFrame) -> np.ndarray:
    if TRIAL not in run and len(run) != len(table):
        raise InputError(f"simulate must keep the rows that it is given, or their column {TRIAL}")
    numbers = (run if TRIAL in run else table)[TRIAL].to_numpy()
    return numbers[changes(numbers)]


def _compared(
    versions: Sequence[tuple[Statistic, np.ndarray]], members: Mapping[str, np.ndarray]
) -> Iterator[tuple[tuple[str, ...], np.ndarray]]:
    """A row for each level and point. `versions` are the data's, then each run's, with the number
    of each of its trials."""
    statistic, numbers = versions[0]
    owners = [
        np.asarray(ids if version.trials is None else version.trials) for version, ids in versions
    ]
    # A trial that is not the data's, or only pads a run, gets the place -1.
    places = pd.Index(numbers).get_indexer(_stacked(owners, -1).ravel()).reshape(len(owners), -1)
    sides = [[version.values for version, _ in versions]]
    if statistic.minus is not None:
        sides.append([version.minus for version, _ in versions])
    values = [
        _stacked([np.atleast_2d(np.asarray(v, float).T) for v in side], np.nan) for side in sides
    ]
    if values[0].shape[-1] != places.shape[-1]:
        raise InputError(f"the statistic {statistic.name!r} needs a value for each trial")
    finite = values[0][np.isfinite(values[0])]
    bounds = (
        (0, np.inf)
        if statistic.spread
        else (finite.min(initial=np.inf), finite.max(initial=-np.inf))
    )
    if statistic.minus is not None:
        bounds = (-np.inf, np.inf)
    for level, member in members.items():
        inside = np.r_[member, False][places]
        if not (used := inside.any(axis=0)).any():
            continue
        first, *others = (
            summarise(statistic, np.where(inside[:, None, used], side[..., used], np.nan))
            for side in values
        )
        figures = _figures(first.minus(others[0]) if others else first, statistic, bounds)
        for point, row in zip(statistic.points, figures, strict=True):
            if np.isfinite(row).all():
                yield (statistic.name, point, statistic.unit, level), row


def _stacked(arrays: Sequence[np.ndarray], fill: float) -> np.ndarray:
    """One array from several, each filled out on its last axis to the longest."""
    stack = np.full((len(arrays), *arrays[0].shape[:-1], max(a.shape[-1] for a in arrays)), fill)
    for row, array in zip(stack, arrays, strict=True):
        row[..., : array.shape[-1]] = array
    return stack


def _figures(summary: Summary, statistic: Statistic, bounds: tuple[float, float]) -> np.ndarray:
    """(points, `NUMBERS`). A point that most runs cannot give has NaN.

    A few runs fix the predictive mean well, but not its tails. So its SD is taken as the larger of
    the runs' scatter and their standard error, and the miss is tested as Student's t. There the
    data's own standard error also counts if it is larger, as it is after a few wild trials.
    """
    observed, runs = summary.value[0], summary.value[1:]
    known = ~np.isnan(runs)
    count = known.sum(axis=0)
    with np.errstate(all="ignore"):
        predicted = np.where(known, runs, 0).sum(axis=0) / count
        scatter = (np.where(known, runs - predicted, 0) ** 2).sum(axis=0) / (count - 1)
        noise = (np.where(known, summary.error[1:], 0) ** 2).sum(axis=0) / count
        widening, freedom = np.sqrt(1 + 1 / count), summary.count[0] + count - 2
        sd = np.sqrt(np.fmax(scatter, noise))
        t = np.abs(observed - predicted) / (widening * np.maximum(sd, summary.error[0]) + 1e-300)
        half = stdtrit(freedom, 0.975) * widening * sd
    predicted[2 * count < len(runs)] = np.nan
    lower, upper = np.clip([predicted - half, predicted + half], *bounds)
    matters = np.broadcast_to(statistic.matters, observed.shape)
    p, places = 2 * stdtr(freedom, -t), np.arange(len(observed))
    return np.column_stack([observed, predicted, lower, upper, matters, p, places])


def misfit_words(checks: Checks) -> str:
    """What was missed and by how much, the worst first; empty if nothing was."""
    if not np.any(checks.get("misfit", False)):
        return ""
    flagged = pd.DataFrame(checks)[checks["misfit"]]
    return f"misfit: the model misses {missed(flagged)}"
