"""Whether each model reproduces the data: the findings and figures of the predictive checks."""

import re
from functools import partial
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ideomotor import plotting
from ideomotor.report.common import data_key
from ideomotor.report.fit.misfit import CHANCE, commonest, missed
from ideomotor.report.fit.tables import FitTables
from ideomotor.sections import Block, Listing, Panels, Plot, Section, listed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TITLE = "Checks against the data"
_NAMED_MODELS = 3
_LEVELS_ACROSS = 6
_MOST_PLOTS = 16
_NEEDLESS = "^in the | quantile$| of their range$"
_CELL = ["family", "unit", "level", "point"]


def describe(study: FitTables) -> Section:
    """The section, whose findings say what each model misses."""
    if (checks := study.checks).empty:
        return Section(TITLE)
    content: list[Block] = [
        "Each person's own trials were simulated again from their posterior, and summarised just "
        "as their data were. A fit misfits if it misses some statistic by enough to matter, and "
        f"by more than chance would (p < {CHANCE:g}, allowing for the number of statistics). Its "
        "estimates may then be biased, however well the computation went."
        + " The checks use each person's own posterior, before pooling."
        * study.hierarchical,
        _figures(study),
    ]
    if len(flagged := checks[checks["misfit"]]):
        columns = [*study.person, "model", "statistic", "level", "observed", "predicted", "matters"]
        content.append(Listing(flagged[columns], "Every miss", "checks.csv", folded=True))
    return Section(TITLE, content, _findings(study))


def _findings(study: FitTables) -> list[str]:
    checked = [label for label in study.ranked if label in set(study.checks["model"])]
    faulty = [label for label in checked if study.misfit(label)]
    findings = [sentence for label in faulty[:_NAMED_MODELS] for sentence in _faults(study, label)]
    if rest := [f"{label} {study.misfit(label)}" for label in faulty[_NAMED_MODELS:]]:
        findings.append(f"Also, {listed(rest, len(rest))}.")
    if sound := [label for label in checked if label not in faulty]:
        findings.append(f"Checks against the data found no misfit of {listed(sound, 8)}.")
    return findings


def _faults(study: FitTables, label: str) -> list[str]:
    checks, sentences = study.checks[study.checks["model"] == label], []
    if len(flagged := checks[checks["misfit"]]):
        alone = len(flagged[study.person].drop_duplicates()) == 1
        who = f" ({study.who(flagged)})" if study.n_people > 1 else ""
        what = f"It misses {missed(flagged)}" if alone else commonest(flagged)
        sentences.append(f"{label} {study.misfit(label)}{who}. {what}.")
    if len(shared := study.shared_misses[study.shared_misses["model"] == label]):
        sentences.append(f"On average over all people, {label} misses {missed(shared, 3)}.")
    return sentences


def _figures(study: FitTables) -> Panels:
    """Means over the fits that every model has, with the band that such a mean has by chance."""
    checks = study.checks
    labels = [label for label in study.models if label in set(checks["model"])]
    models = checks.groupby([*study.person, *_CELL], sort=False)["model"].transform("size")
    checks = checks[models == models.groupby([checks[name] for name in _CELL]).transform("max")]
    below, above = ((checks[end] - checks["predicted"]) ** 2 for end in ("lower", "upper"))
    groups = checks.assign(below=below, above=above).groupby([*_CELL, "model"], sort=False)
    means = groups[["observed", "predicted", "below", "above", "place"]].mean()
    reach = np.sqrt(means[["below", "above"]].div(groups.size(), axis=0))
    means = means.assign(
        lower=means["predicted"] - reach["below"], upper=means["predicted"] + reach["above"]
    ).reset_index()

    # Statistics that are one number each share a plot with others of their unit.
    single = means.groupby(["family", "model"])["level"].transform("size") == 1
    single &= single.groupby([means["unit"], means["model"]]).transform("sum") > 1
    means["slot"] = means["level"].replace("", "all trials").mask(single, means["family"])
    means["title"] = means["family"].mask(single, "other statistics")
    colours = {m: c for m, c in plotting.colours(study.models).items() if m in labels}
    plots = []
    for (title, unit), rows in means.groupby(["title", "unit"], sort=False):
        slots = list(rows["slot"].unique())
        for part in np.array_split(slots, -(-len(slots) // _LEVELS_ACROSS)):
            plots.append(_plot(str(title), str(unit), rows[rows["slot"].isin(part)], colours))
    caption = (
        f"Points are the data{', averaged over people' * (study.n_people > 1)}. Each model's band "
        "is where it expects them 95 times in 100. A point far outside is something that the "
        "model misses. checks.csv has each person's numbers."
    )
    # A statistic's first plot holds all trials, so later ones give way first.
    first = {plot.caption: plot for plot in reversed(plots)}.values()
    spare = [plot for plot in plots if plot not in first][max(_MOST_PLOTS - len(first), 0) :]
    return Panels([plot for plot in plots if plot not in spare], caption, data_key(colours))


def _plot(title: str, unit: str, rows: pd.DataFrame, colours: dict[str, str]) -> Plot:
    slots = rows["slot"].nunique()
    size = plotting.HALF if slots <= 3 else (2 * plotting.HALF[0], plotting.HALF[1])
    words = f"{title[0].upper()}{title[1:]}"
    draw = partial(_draw, words, unit, rows, colours)
    later = "" if rows["level"].iloc[0] == "" else f" {rows['level'].iloc[0]}"
    return plotting.panel(draw, f"{words}: data and predictions.", size, f"check {title}{later}")


def _draw(title: str, unit: str, rows: pd.DataFrame, colours: dict[str, str], axes: Axes) -> None:
    """A slot per level, within which a statistic's points run from left to right."""
    slots = pd.Index(rows["slot"].unique())
    points = pd.Index(rows.sort_values("place")["point"].unique())
    within = 0.75 * ((points.get_indexer(rows["point"]) + 0.5) / len(points) - 0.5)
    rows = rows.assign(x=slots.get_indexer(rows["slot"]) + within).sort_values("x")
    for index, (label, colour) in enumerate(colours.items()):
        for _, part in rows[rows["model"] == label].groupby("slot"):
            x, lower, upper, mean = part[["x", "lower", "upper", "predicted"]].to_numpy().T
            if len(x) == 1:
                width = 0.6 / len(points) / len(colours)
                x = x + width * (index - len(colours) / 2 + np.array([0.05, 0.95]))
            axes.fill_between(x, lower, upper, color=colour, alpha=0.25, linewidth=0)
            axes.plot(x, np.broadcast_to(mean, len(x)), color=colour, linewidth=1.2)
    seen = rows.drop_duplicates("x")
    plotting.observed(axes, seen["x"], seen["observed"])
    if len(slots) == 1 and len(points) > 1:
        names = [
            fill(plotting.shorten(re.sub(_NEEDLESS, "", point)), 10) for point in seen["point"]
        ]
        axes.set_xticks(seen["x"], names)
        axes.set_xlabel("Quantile" * points[0].endswith("quantile"))
    else:
        axes.set_xticks(range(len(slots)), [fill(plotting.shorten(s, 48), 13) for s in slots])
        axes.set_xlim(-0.5, len(slots) - 0.5)
        if len(points) > 1:
            axes.set_xlabel(f"In each: {points[0]} … {points[-1]}")
    axes.set(title=fill(plotting.shorten(title, 70), 40), ylabel=unit)
