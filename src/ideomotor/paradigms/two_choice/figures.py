"""Report sections of the two-choice experiment."""

from collections.abc import Mapping
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ideomotor import plotting
from ideomotor.model import Fitted, level_names
from ideomotor.paradigms.two_choice import findings, measures
from ideomotor.paradigms.two_choice.plausibility import responses_alone
from ideomotor.report.common import data_key, listings
from ideomotor.sections import Listing, Panels, Section, count
from ideomotor.status import Status
from ideomotor.tables import RUN

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_PEOPLE = 300
"""Beyond this many, more people no longer change a figure of predictions."""
STRETCH = 30


def describe_measures(tables: Mapping[str, pd.DataFrame]) -> list[Section]:
    """The report of `measure`."""
    trials, subjects = tables["measures"], tables["subjects"]
    kept = trials[measures.answered(trials)]
    kept = kept.assign(pattern=kept["pattern"].cat.codes, _replicate=0)
    brief = subjects.loc[:, ~subjects.columns.str.endswith(("_repetition", "_alternation"))]
    caption = "Times are in seconds. Benefits are alternations less repetitions."
    closing = listings(trials, brief, caption)
    if kept.empty:
        return [Section("Responses", warnings=["No trial has a response to measure."]), *closing]
    effects = findings.effects(kept)
    table = Listing(findings.effect_table(effects, {}), findings.EFFECT_CAPTION, printed=True)
    sentences = findings.behaviour(effects, _errors(trials))
    return [
        Section("Sequential effects", [_patterns(kept, {}, {}), table], sentences),
        Section("Response times", [_distributions(kept, {}, {})]),
        *closing,
    ]


def describe_fit(fitted: Fitted) -> list[Section]:
    """The data beside each model's predictions, and one person's belief."""
    everyone = measures.scored_trials(fitted.observed)
    if everyone.empty:
        return []
    effects = findings.effects(everyone)
    subjects = everyone["subject"].unique()
    chosen = subjects[np.unique(np.linspace(0, len(subjects) - 1, MOST_PEOPLE).round().astype(int))]
    data, predicted = measures.paired(
        everyone[everyone["subject"].isin(chosen)],
        {label: frame[frame["subject"].isin(chosen)] for label, frame in fitted.predicted.items()},
    )
    if data.empty:
        data, predicted = everyone, {}
    colours = plotting.colours(fitted.models)
    key = {label: colours[label] for label in predicted}
    content: list[str | Panels | Listing] = []
    if predicted:
        shown = data["subject"].nunique()
        some = f" This section shows {shown:,} of the {len(subjects):,} people."
        content.append(
            "Each model was run again on the stimuli that each person saw, from that person's "
            "posterior, and its responses were summarised just as the data were. Where its line "
            "misses the data, the model misses something, whatever its evidence."
            + (some if shown < len(subjects) else "")
        )
    content += [_patterns(data, predicted, key), _distributions(data, predicted, key)]
    seen = effects if len(data) == len(everyone) else findings.effects(data)
    expected = {label: findings.effects(frame) for label, frame in predicted.items()}
    content.append(Listing(findings.effect_table(seen, expected), findings.EFFECT_CAPTION))
    behaviour = findings.behaviour(effects, _errors(fitted.observed))
    beliefs = findings.believers(fitted)
    warnings = findings.missing_baseline(fitted)
    return [
        Section("Data and predictions", content, behaviour, warnings),
        Section("Beliefs", _belief(fitted, beliefs, colours), findings.beliefs(fitted, beliefs)),
    ]


def _errors(trials: pd.DataFrame) -> str:
    if not responses_alone(trials):
        return "errors"
    return "the first in sorted order, which count as errors here since no answer is marked right"


def _patterns(
    data: pd.DataFrame, predicted: Mapping[str, pd.DataFrame], colours: Mapping[str, str]
) -> Panels | str:
    if (data["pattern"] < 0).all():
        return "No trial follows four known stimuli of its block, so there are no patterns to show."
    x = np.arange(len(measures.PATTERNS))
    halves = np.split(x, 2)

    @cache
    def curves(label: str | None) -> pd.DataFrame:
        return measures.pattern_curves(data if label is None else predicted[label])

    def draw(column: str, scale: float, name: str, axes: Axes) -> None:
        for label in predicted:
            for half in halves:
                y = scale * curves(label)[column].to_numpy()[half]
                axes.plot(half, y, color=colours[label])
        y, error = (scale * curves(None)[n].to_numpy() for n in (column, f"{column}_se"))
        style = {"fmt": "o" if predicted else "o-", "linewidth": 1, "ecolor": plotting.GREY}
        for half in halves:
            plotting.observed(axes, half, y[half], error[half], clip_on=False, **style)
        axes.axvline(7.5, color=plotting.FAINT, linewidth=0.8, zorder=0)
        for place, words in ((0.25, "Repetition"), (0.75, "Alternation")):
            axes.text(
                place, 1.02, words, transform=axes.transAxes, ha="center", color=plotting.GREY
            )
        axes.set_xticks(x, ["\n".join(pattern) for pattern in measures.PATTERNS], linespacing=1.1)
        axes.locator_params(axis="y", nbins=5)
        axes.set(xlim=(-0.7, 15.7), ylabel=name)
        if column == "error_rate":
            axes.set_ylim(bottom=0)

    beside = ", data beside each model" if predicted else ""
    plots = [
        plotting.panel(
            partial(draw, column, scale, label), f"{label} after each pattern{beside}.", name=name
        )
        for name, column, scale, label in [
            ("sequence-effects-rt", "median_rt", 1000, "Median response time (ms)"),
            ("sequence-effects-errors", "error_rate", 100, "Errors (%)"),
        ]
    ]
    n = data["subject"].nunique()
    points = (
        f"Points are means over {n:,} people, with their standard error across people, which "
        "includes differences in overall speed and accuracy."
        if n > 1
        else "Bars are standard errors across trials."
    )
    caption = (
        "Response time and errors after each pattern of repetitions (R) and alternations (A) of "
        "the stimulus. Patterns read downward and end with the current trial, so the middle two "
        f"break a run and the outer two continue one. {points}"
    )
    if predicted:
        caption += " Lines are simulated, so their small wiggles are noise."
    return Panels(plots, caption, data_key(colours))


def _distributions(
    data: pd.DataFrame, predicted: Mapping[str, pd.DataFrame], colours: Mapping[str, str]
) -> Panels:
    limit = 1.05 * data["rt"].quantile(0.99)

    def draw(correct: int, title: str, axes: Axes) -> None:
        n = int((data["correct"] == correct).sum())
        edges = np.linspace(0, limit, int(np.clip(1.5 * np.sqrt(n), 12, 50)) + 1)

        def density(trials: pd.DataFrame) -> np.ndarray:
            times = trials["rt"].to_numpy()[trials["correct"].to_numpy() == correct]
            return np.histogram(times, edges)[0] / (max(len(trials), 1) * edges[1])

        axes.stairs(density(data), edges, fill=True, color=plotting.FAINT)
        axes.stairs(density(data), edges, color=plotting.INK, linewidth=0.6)
        for label, trials in predicted.items():
            axes.plot(edges[1:] - edges[1] / 2, density(trials), color=colours[label])
        axes.locator_params(nbins=5)
        axes.set(
            xlim=(0, limit), ylim=(0, None), xlabel="Response time (s)", ylabel="Density (1/s)"
        )
        axes.set_title(f"{title} ({count(n, 'trial')})")

    size, about = (plotting.HALF[0], 2.5), "Distribution of response times"
    plots = [
        plotting.panel(partial(draw, correct, title), f"{about}: {title.lower()}.", size, name)
        for name, correct, title in [
            ("rt-correct", 1, "Correct responses"),
            ("rt-errors", 0, "Errors"),
        ]
    ]
    caption = (
        "Response times of all trials together. The area of each distribution is its share of "
        "the responses, so the two vertical scales differ."
    )
    if beyond := int((data["rt"] > limit).sum()):
        caption += f" Not shown: {count(beyond, 'response')} slower than {limit:.2f} s."
    return Panels(plots, caption, data_key(colours))


def _belief(fitted: Fitted, labels: list[str], colours: Mapping[str, str]) -> list[Panels]:
    """The predicted chance of a repetition over a stretch of a typical person's trials."""
    if not labels or "p_repeat" not in fitted.trials:
        return []
    person = list(fitted.person)
    fits = fitted.fits[fitted.fits["model"] == labels[0]]
    sound = fits["status"] == Status.OK
    fits = fits[sound if sound.any() else fits["status"] != Status.FAILED]
    stability = fitted.estimates.query("parameter == 'stability'")
    ranked = fits[[*person, "model"]].merge(stability).sort_values("best")
    who = (ranked.iloc[len(ranked) // 2] if len(ranked) else fits.iloc[0])[person].to_dict()
    if not (fitted.observed["subject"] == who["subject"]).any():
        who["subject"] = fitted.observed["subject"].iloc[0]  # Everyone was pooled.

    def at_level(frame: pd.DataFrame) -> np.ndarray:
        same = [level_names(frame[column]) == who[column] for column in person[1:]]
        return np.all([np.ones(len(frame), dtype=bool), *same], axis=0)

    seen, trials = (f[f["subject"] == who["subject"]] for f in (fitted.observed, fitted.trials))
    repetition = measures.history(seen)[0][at_level(seen)]
    seen, trials = seen[at_level(seen)], trials[at_level(trials)]
    lines = {label: trials.loc[trials["model"] == label, "p_repeat"].to_numpy() for label in labels}
    lines = {label: line for label, line in lines.items() if len(line) == len(seen)}
    lines = {label: line for label, line in lines.items() if np.isfinite(line).any()}
    if not lines or seen.empty:
        return []
    rows = np.flatnonzero(seen[RUN] == seen[RUN].mode().iloc[0])[1 : 2 * STRETCH + 1]
    if len(rows) < 5:
        return []

    def draw(start: int, axes: Axes) -> None:
        part = rows[start : start + STRETCH]
        x = start + 2 + np.arange(len(part))
        axes.axhline(0.5, color=plotting.FAINT, linewidth=0.8)
        for index, (label, line) in enumerate(lines.items()):
            axes.plot(x, line[part], color=colours[label], linewidth=1.0 if index else 2.0)
        axes.plot(x, 1.12 * repetition[part] - 0.06, "o", color=plotting.INK, markersize=3)
        axes.set_yticks([0, 0.5, 1])
        axes.spines["left"].set_bounds(0, 1)
        axes.locator_params(axis="x", integer=True, nbins=6)
        axes.set(ylim=(-0.13, 1.13), xlabel="Trial", ylabel="P(repetition)")

    size, alt = (plotting.HALF[0], 2.1), "The predicted chance of a repetition, trial by trial."
    plots = [
        plotting.panel(partial(draw, start), alt, size, f"belief-{start // STRETCH + 1}")
        for start in range(0, len(rows), STRETCH)
        if len(rows) - start >= 5
    ]
    name = ", ".join(f"{k} {plotting.shorten(v)}" for k, v in who.items())
    typical = ", who has the median stability," if len(ranked) > 2 else ""
    caption = (
        f"How likely a repetition seemed to {name}{typical} before each trial, at the best fit. "
        "Dots show what then came: a repetition (top) or an alternation (bottom). The belief is "
        "inferred, not observed; trials.csv has it for every trial."
    )
    return [Panels(plots, caption, {label: colours[label] for label in lines})]
