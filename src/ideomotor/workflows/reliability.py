"""`reliability`: would the same people get the same estimates again?"""

import itertools
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.inference.inherit import Source
from ideomotor.inference.loading import ModelNames
from ideomotor.inference.people import instructions, levels
from ideomotor.inference.person.fit import generator
from ideomotor.inference.request import Held, Priors, Request, Vary
from ideomotor.inference.specification import Specification
from ideomotor.model import included
from ideomotor.report.reading import describe_reading
from ideomotor.report.trust import describe_reliability
from ideomotor.results import Folder, Result, provenance
from ideomotor.runner import Runner
from ideomotor.sections import listed
from ideomotor.stats.agreement import correlation, intraclass
from ideomotor.status import Status
from ideomotor.tables import TRIAL, Data, set_aside

HALVES = "halves"


def reliability(
    data: Data,
    models: ModelNames,
    *,
    between: str | None = None,
    columns: Mapping[str, str] | None = None,
    where: str | Sequence[str] = (),
    derive: Mapping[str, str] | None = None,
    held: Held | None = None,
    vary: Vary | None = None,
    priors: Priors | None = None,
    from_result: Source | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: Any = None,
    progress: bool = True,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> Result:
    """Fit each person on each occasion, and say how well each parameter agrees.

    Args:
        data: As in `fit`, like every argument that is not described here.
        between: The column whose levels are the occasions, or "halves" for two random halves of
            each person's trials. By default it is sessions if people have several, or else halves.

    Returns:
        The tables `reliability`, `estimates` and `fits`.

    Example:
        >>> study = ideomotor.simulate("ddm", subjects=10)
        >>> ideomotor.reliability(study, "ddm").reliability
    """
    runner = Runner(workers, scheduler, progress)
    request = Request(models, held, priors, vary)
    reading = instructions(columns, where, derive)
    table = request.paradigm.read(data, reading)
    frame = table.frame
    if between is None:
        repeated = "session" in frame and (frame.groupby("subject")["session"].nunique() > 1).any()
        between = "session" if repeated else HALVES
    column = between
    if between == HALVES:
        column = set_aside("half", list(frame)) if "half" in frame else "half"
        frame = frame.assign(**{column: _halves(frame, seed)})
    study = Specification(request, frame, by=[column], from_result=from_result)
    keys = pd.DataFrame([person.key for person in study.people])
    occasions = _occasions(keys, levels(frame, column))
    if not any(space.size for space in study.spaces):
        raise InputError("Every parameter is held, so there are no estimates to compare.")

    settings = study.settings() | {"between": between} | vars(reading)
    run = provenance("reliability", settings, table, seed)
    folder = None if out is None else Folder(out, run, overwrite)
    fits = study.fit(seed, runner, folder)
    tables = {"estimates": fits.estimates(), "fits": fits.fits()}
    passed = tables["fits"].loc[tables["fits"]["status"] == Status.OK, ["subject", column, "model"]]
    sound = tables["estimates"].merge(passed)
    scores = {
        key: part.pivot(index="subject", columns=column, values="estimate")
        .reindex(columns=occasions)
        .dropna()
        for key, part in sound.groupby(["model", "parameter", "level"], sort=False)
    }
    scores = {key: wide for key, wide in scores.items() if len(wide) > 2}
    tables = {"reliability": _agreement(scores, between == HALVES), **tables}
    sections = [*describe_reliability(tables, scores, between), *describe_reading(run)]
    result = Result("reliability", tables, run, sections, title="Reliability of the estimates")
    return folder.finish(result) if folder else result


def _halves(frame: pd.DataFrame, seed: int) -> np.ndarray:
    """1 or 2 per row. Each pair of successive scored trials is split at random, so that the halves
    share any drift over time, and a design that alternates cannot line up with them.
    """
    halves = np.ones(len(frame), dtype=int)
    trials = frame[TRIAL].to_numpy() if TRIAL in frame else np.arange(len(frame))
    scored = included(frame)
    for subject, rows in frame.groupby("subject", sort=False).indices.items():
        rows = rows[scored[rows]]
        order = pd.factorize(trials[rows])[0]
        flips = generator(seed, subject, HALVES).integers(2, size=len(rows))
        halves[rows] = 1 + (order + flips[order // 2]) % 2
    return halves


def _occasions(keys: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """The levels that most people have, since the correlation needs everyone on every occasion."""
    present = pd.crosstab(keys["subject"], keys.iloc[:, 1]).reindex(columns=list(names)) > 0
    counts = present.sum()
    usual = [level for level in names if counts[level] >= 0.8 * counts.nlargest(2).min()]
    if len(usual) < 2 or present[usual].all(axis=1).sum() < 3:
        raise InputError(
            f"Reliability needs three or more people with the same two or more levels of "
            f"{keys.columns[1]!r}; these data have {len(present)} people, and levels "
            f"{listed(names)}. Name another column with --between, or use --between halves."
        )
    return usual


def _agreement(scores: Mapping[Any, pd.DataFrame], halves: bool) -> pd.DataFrame:
    rows = []
    for (model, parameter, level), wide in scores.items():
        values = wide.to_numpy()
        row = {"model": model, "parameter": parameter, "level": level, **intraclass(values)}
        row["correlation"] = np.mean(
            [correlation(*two) for two in itertools.combinations(values.T, 2)]
        )
        if halves:
            # Spearman and Brown: what twice the trials, the whole task, would reach.
            for name, source in [("", "icc"), ("_lower", "lower"), ("_upper", "upper")]:
                row[f"full_length{name}"] = 2 * max(row[source], 0) / (1 + max(row[source], 0))
        rows.append(row | {"n": len(values), "occasions": values.shape[1]})
    names = ["model", "parameter", "level", "icc", "lower", "upper"]
    return pd.DataFrame(rows, columns=None if rows else names)
