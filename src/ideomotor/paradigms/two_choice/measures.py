"""Model-free measures of sequential effects."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ideomotor.model import included
from ideomotor.paradigms.two_choice.plausibility import responses_alone
from ideomotor.paradigms.two_choice.reading import SIDE
from ideomotor.tables import EXCLUDED, FILE, ROW, Reason, make_room, previous, public

DEPTH = 4
PATTERNS = tuple("".join("RA"[code >> i & 1] for i in range(DEPTH)) for code in range(2**DEPTH))
"""Repetitions and alternations, earliest first, in the order of Huang's (2014) figure 3.1.

The first eight end in a repetition, and the middle two break a run: RRRR ... AAAR, RRRA ... AAAA.
"""
SOURCE = [FILE, ROW]
"""What a trial and its simulations have in common."""


def history(frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each trial's repetition (1, 0 or NaN), and its index in `PATTERNS` (-1 for none).

    Neither reaches across people, a block's start, a gap or an unknown stimulus. Excluded trials
    were seen, so they are part of the history.
    """
    side = frame[SIDE].to_numpy(float)
    if "stimulus" not in frame and (side == 1).all():
        side = np.full(len(side), np.nan)
    alternation = np.r_[np.full(DEPTH - 1, np.nan), np.abs(side - previous(side, frame))]
    code = sum(2**i * alternation[i : i + len(frame)] for i in range(DEPTH))
    return 1 - alternation[DEPTH - 1 :], np.nan_to_num(code, nan=-1).astype(int)


def answered(frame: pd.DataFrame) -> np.ndarray:
    """Whether each trial counts: it has a response, and no reason to be excluded."""
    return included(frame) & frame["rt"].notna().to_numpy() & frame["correct"].notna().to_numpy()


def scored_trials(frame: pd.DataFrame) -> pd.DataFrame:
    """The answered trials, with `history`'s repetition and pattern."""
    repetition, pattern = history(frame)
    trials = frame[["subject", "rt", "correct", *frame.columns.intersection(SOURCE)]]
    return trials.assign(repetition=repetition, pattern=pattern, _replicate=0)[answered(frame)]


def paired(
    trials: pd.DataFrame, predicted: Mapping[str, pd.DataFrame]
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """Those of the `scored_trials` that every model simulated, and each model's version of them.

    Data and predictions must describe the same trials, or their difference means nothing. The
    history is the data's, since a fit of one `--by` level simulates only that level's trials.
    """
    responses = ["rt", "correct", "_replicate"]
    simulated = {
        label: frame.loc[answered(frame), [*SOURCE, *responses]]
        for label, frame in predicted.items()
    }
    for frame in simulated.values():
        trials = trials.merge(frame[SOURCE].drop_duplicates(), on=SOURCE)
    stimuli = trials.drop(columns=responses)
    return trials, {label: stimuli.merge(frame, on=SOURCE) for label, frame in simulated.items()}


def performance(trials: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Per group of answered trials: their number, median rt (errors included) and error rate."""
    groups = trials.groupby(list(by), sort=False, dropna=False, observed=True)
    table = groups.agg(n=("rt", "size"), median_rt=("rt", "median"), error_rate=("correct", "mean"))
    return table.assign(error_rate=1 - table["error_rate"])


def pattern_curves(trials: pd.DataFrame) -> pd.DataFrame:
    """Per pattern, the mean over people of `median_rt` and `error_rate`, each with its `_se`.

    `trials` are `scored_trials`. A simulation's replicates are summarised one by one and then
    averaged, so that their medians have the same small-sample bias as the data's. For one person
    the standard errors are across trials: binomial, and from the order statistics about the median.
    """
    trials = trials[trials["pattern"] >= 0]
    cells = performance(trials, ["subject", "pattern", "_replicate"])
    people = cells.groupby(["subject", "pattern"], sort=False).mean().groupby("pattern")
    curves, errors = people.mean(), people.sem()
    if trials["subject"].nunique() == 1:
        rate = curves["error_rate"]
        errors["error_rate"] = np.sqrt(rate * (1 - rate) / curves["n"])
        errors["median_rt"] = trials.groupby("pattern")["rt"].agg(_median_error)
    return curves.join(errors.add_suffix("_se")).reindex(range(len(PATTERNS)))


def _median_error(times: pd.Series) -> float:
    lower, upper = times.quantile(0.5 + np.array([-0.5, 0.5]) / np.sqrt(len(times)))
    return (upper - lower) / 2 if len(times) > 1 else np.nan


def measure(frame: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The tables `measures` (per trial), `subjects` and `patterns` (per person and pattern).

    `subjects` has a row per person and condition. Its benefits are the median rt, or error rate,
    on alternations less that on repetitions.
    """
    repetition, code = history(frame)
    trials = make_room(public(frame), ["repetition", "pattern"])
    trials["repetition"] = repetition
    trials["pattern"] = pd.Categorical.from_codes(code, PATTERNS, ordered=True)
    trials[EXCLUDED] = trials.pop(EXCLUDED)
    counted = answered(trials)
    trials.loc[included(trials) & ~counted, EXCLUDED] = Reason.NO_RESPONSE
    kept = trials[counted]

    by = [name for name in ("subject", "condition") if name in trials]
    subjects = trials.groupby(by, sort=False, dropna=False).size().to_frame("n_excluded")
    subjects = subjects.join(performance(kept, by))
    subjects.insert(0, "n_trials", subjects.pop("n").fillna(0).astype(int))
    subjects["n_excluded"] -= subjects["n_trials"]
    for name, value in (("repetition", 1), ("alternation", 0)):
        part = performance(kept[kept["repetition"] == value], by)
        subjects = subjects.join(part.drop(columns="n").add_suffix(f"_{name}"))
    for name, column in (("rt", "median_rt"), ("error", "error_rate")):
        benefit = subjects[f"{column}_alternation"] - subjects[f"{column}_repetition"]
        subjects[f"repetition_benefit_{name}"] = benefit

    if responses_alone(frame):
        subjects.insert(3, "second_response_rate", 1 - subjects["error_rate"])
        subjects = subjects.loc[:, ~subjects.columns.str.contains("error")]

    patterns = performance(kept[kept["pattern"].notna()], ["subject", "pattern"]).reset_index()
    place = pd.Index(trials["subject"].unique()).get_indexer(patterns["subject"])
    patterns = patterns.iloc[np.lexsort([patterns["pattern"].cat.codes, place])]
    return {
        "measures": trials.reset_index(drop=True),
        "subjects": subjects.reset_index(),
        "patterns": patterns.rename(columns={"n": "n_trials"}).reset_index(drop=True),
    }
