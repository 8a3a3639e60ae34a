"""What two-choice data and fits say, in words."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ideomotor.model import Fitted
from ideomotor.paradigms.two_choice.measures import PATTERNS
from ideomotor.sections import count, listed
from ideomotor.stats.classical import mean_interval
from ideomotor.status import Status

EFFECTS = {
    "rt": "Median response time (ms)",
    "correct_rt": "Median time when correct (ms)",
    "error_rt": "Median time of errors (ms)",
    "errors": "Errors (%)",
    "benefit": "Repetition benefit, A - R (ms)",
    "broken_repetitions": "Broken repetitions, RRRA - RRRR (ms)",
    "broken_alternations": "Broken alternations, AAAR - AAAA (ms)",
}
EFFECT_CAPTION = (
    "Each measure is taken per person, then averaged. Differences are of median response times, "
    "by the repetitions (R) and alternations (A) that led to the trial."
)


def effects(trials: pd.DataFrame) -> pd.DataFrame:
    """A row per person and a column per name in `EFFECTS`, from `scored_trials`."""
    keys = ["subject", "_replicate"]
    groups = trials.groupby(keys, sort=False)

    def median(column: str, value: int) -> pd.Series:
        return (
            1000 * trials.loc[trials[column] == value, [*keys, "rt"]].groupby(keys)["rt"].median()
        )

    def after(pattern: str) -> pd.Series:
        return median("pattern", PATTERNS.index(pattern))

    table = pd.DataFrame(
        {
            "rt": 1000 * groups["rt"].median(),
            "correct_rt": median("correct", 1),
            "error_rt": median("correct", 0),
            "errors": 100 * (1 - groups["correct"].mean()),
            "benefit": median("repetition", 0) - median("repetition", 1),
            "broken_repetitions": after("RRRA") - after("RRRR"),
            "broken_alternations": after("AAAR") - after("AAAA"),
        }
    )
    return table.groupby("subject").mean()


def _show(value: float, name: str = "") -> str:
    return "" if np.isnan(value) else f"{value:z,.{1 if name == 'errors' else 0}f}"


def effect_table(seen: pd.DataFrame, expected: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The data's `effects`, beside those that each model predicts."""
    rows = []
    for name, words in EFFECTS.items():
        bounds = np.clip(mean_interval(seen[name]), 0 if name == "errors" else -np.inf, None)
        lower, upper = (_show(bound, name) for bound in bounds)
        row = {"Measure": words, "Data": _show(seen[name].mean(), name)}
        row["95% CI"] = lower and f"{lower} to {upper}"
        for label, predicted in expected.items():
            row[label] = _show(predicted[name].reindex(seen[name].dropna().index).mean(), name)
        rows.append(row)
    table = pd.DataFrame(rows)
    return table.loc[table["Data"] != "", (table != "").any()]


def _with_interval(values: pd.Series, form: str = "{:+z,.0f}") -> str:
    """A mean in milliseconds, such as "+12 ms (95% CI +3 to +21)"."""
    mean, lower, upper = map(form.format, [values.mean(), *mean_interval(values)])
    return f"{mean} ms" + (f" (95% CI {lower} to {upper})" if values.count() > 2 else "")


def _benefit(values: pd.Series) -> str:
    lower, upper = mean_interval(values)
    if np.isnan(lower):
        return f"The benefit of a repetition was {_with_interval(values)} (too few people to test)."
    if lower <= 0 <= upper:
        return f"The benefit of a repetition was not clear: {_with_interval(values)}."
    faster, slower = ("Repetitions", "alternations")
    if values.mean() < 0:
        faster, slower, values = "Alternations", "repetitions", -values
    return f"{faster} were faster than {slower} by {_with_interval(values, '{:,.0f}')}."


def behaviour(seen: pd.DataFrame, errors: str = "errors") -> list[str]:
    """The model-free findings. `errors` names the responses that count as such."""
    first = (
        f"{'On average the' if len(seen) > 1 else 'The'} median response took "
        f"{seen['rt'].mean():,.0f} ms, and {seen['errors'].mean():.1f}% of responses were {errors}."
    )
    if seen["benefit"].notna().any():
        first += f" {_benefit(seen['benefit'])}"
    runs = [
        f"after {kind} by {_with_interval(seen[f'broken_{kind}'])}"
        for kind in ("repetitions", "alternations")
        if seen[f"broken_{kind}"].count() > 2
    ]
    lead = "Breaking a run, rather than continuing it, changed response times"
    return [first, f"{lead} {listed(runs)}."] if runs else [first]


def missing_baseline(fitted: Fitted) -> list[str]:
    """A warning where the dynamic belief meets the fixed one, with no model that lacks a belief."""
    names = {model.name for model in fitted.models.values()}
    if not {"dbm-ddm", "fbm-ddm"} <= names or "ddm" in names:
        return []
    plain = all(getattr(model, "plain", "no") == "yes" for model in fitted.models.values())
    return [
        "Beating fbm-ddm does not show that people track the sequence: at a stability of 0, "
        "dbm-ddm stops learning, which fbm-ddm cannot. "
        f"Add --model {'ddm:plain=yes' if plain else 'ddm'}, which has no belief."
    ]


def _evidence(fitted: Fitted) -> pd.Series:
    """Log evidence by model, summed over the people who have it in every model that has any."""
    usable = fitted.fits[fitted.fits["status"] == Status.OK].dropna(subset="log_evidence")
    wide = usable.pivot(index=list(fitted.person), columns="model", values="log_evidence")
    return wide.dropna().sum(min_count=1).reindex(list(fitted.models))


def believers(fitted: Fitted) -> list[str]:
    """The models that have a belief and some fit, those with the most evidence first."""
    fitted_labels = set(fitted.fits.loc[fitted.fits["status"] != Status.FAILED, "model"])
    return [
        label
        for label in _evidence(fitted).sort_values(ascending=False, kind="stable").index
        if label in fitted_labels
        and "prior_mean" in {parameter.name for parameter in fitted.models[label].parameters}
    ]


def beliefs(fitted: Fitted, labels: list[str]) -> list[str]:
    """What the belief's parameters say, under the first of `labels`."""
    if not labels:
        return []
    label, model = labels[0], fitted.models[labels[0]]
    good = fitted.fits[(fitted.fits["model"] == label) & (fitted.fits["status"] == Status.OK)]
    rows = fitted.estimates.merge(good[[*fitted.person, "model"]]).dropna(subset="lower")
    estimates = dict(list(rows.groupby("parameter")))
    # A population is stated elsewhere. A median of its people's own estimates would contradict it.
    medians = "population" not in fitted.tables
    sentences = [_stability(estimates["stability"])] if "stability" in estimates and medians else []
    # With other options, prior_mean is about something else, or a gain may reverse its effect.
    plain = (getattr(model, "tracks", "repetition"), getattr(model, "bias", "start"))
    if "prior_mean" in estimates and plain == ("repetition", "start"):
        sentences.append(_expectation(estimates["prior_mean"], medians))
    if not sentences:
        return []
    sentences[0] = f"Under {label}, {sentences[0][0].lower()}{sentences[0][1:]}"
    evidence = _evidence(fitted)
    plain_ddm = [
        name
        for name, other in fitted.models.items()
        if other.name == "ddm" and other.observations == model.observations
    ]
    if (evidence[plain_ddm] > evidence[label]).any():
        sentences[-1] += " Read this with care: the model without a belief has more evidence."
    return sentences


def _one(rows: pd.DataFrame) -> str:
    return "{estimate:.2f} (95% interval {lower:.2f} to {upper:.2f})".format_map(rows.iloc[0])


def _stability(rows: pd.DataFrame) -> str:
    meaning = "Stability, the believed chance that nothing changes between trials,"
    if len(rows) == 1:
        return f"{meaning} is {_one(rows)}."
    return (
        f"{meaning} has a median of {rows['estimate'].median():.2f} (0 is no memory of past "
        "trials, 1 no forgetting)."
    )


def _expectation(rows: pd.DataFrame, median: bool) -> str:
    below, above = int((rows["upper"] < 0.5).sum()), int((rows["lower"] > 0.5).sum())
    if len(rows) == 1:
        lean = f"a bias toward {'alternation' if below else 'repetition'}"
        lean = lean if below or above else "no clear bias"
        return f"The expected rate of repetition is {_one(rows)}: {lean}."
    nouns = ("person", "people") if rows["subject"].is_unique else ("estimate",)
    leans = (
        f"{below:,} of {count(len(rows), *nouns)} lean toward alternation, {above:,} toward "
        f"repetition, and {len(rows) - below - above:,} neither way."
    )
    if not median:
        return f"By their 95% intervals for the expected rate of repetition (prior_mean), {leans}"
    return (
        f"The expected rate of repetition (prior_mean) has a median of "
        f"{rows['estimate'].median():.2f}. By their 95% intervals, {leans}"
    )
