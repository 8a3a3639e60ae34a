"""The report of `measure reach`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ideomotor import plotting
from ideomotor.model import included
from ideomotor.paradigms.reach import geometry, shapes
from ideomotor.paradigms.reach.approach import JITTER, group_means
from ideomotor.paradigms.reach.measures import Measures
from ideomotor.paradigms.reach.movements import cell_names
from ideomotor.paradigms.reach.paths import POINTS
from ideomotor.paradigms.reach.reading import has_dots
from ideomotor.sections import Listing, Panels, Plot, Section, count, listed, number
from ideomotor.tables import EXCLUDED

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_CONDITIONS = 16
"""More conditions than this are drawn as one."""
_MOST_LINES = 120


def titled(draw: Callable[[Axes], None], title: str) -> Plot:
    """A small panel under a title."""

    def with_title(axes: Axes) -> None:
        draw(axes)
        axes.set_title(plotting.shorten(title))

    return plotting.panel(with_title, title, plotting.THIRD)


def curves(axes: Axes, means: pd.DataFrame, key: Mapping[str, str], label: str) -> None:
    """A line over normalised time for each row of `means`."""
    for name, row in means.iterrows():
        axes.plot(np.linspace(0, 100, len(row)), row, color=key[name], linewidth=1.3)
    axes.set(xlabel="Movement (%)", ylabel=label)


def by_condition(axes: Axes, values: pd.Series, label: str, **style: Any) -> None:
    """A point for each condition."""
    style.setdefault("color", plotting.INK)
    axes.plot(range(len(values)), values, marker="o", **style)
    names = [plotting.shorten(name, 14) for name in values.index]
    slanted = sum(map(len, names)) > 22
    axes.set_xticks(
        range(len(values)), names, rotation=45 * slanted, ha=["center", "right"][slanted]
    )
    axes.set(xlabel="Condition", ylabel=label, xlim=(-0.5, len(values) - 0.5))


def describe_measures(measures: Measures, tables: Mapping[str, pd.DataFrame]) -> list[Section]:
    """Paths, times, tests and shapes. The last two sections list people and exclusions."""
    trials = measures.trials
    reasons = trials.loc[~included(trials), EXCLUDED].value_counts()
    left = Listing(reasons.rename_axis("Reason").reset_index(name="Trials"), "Trials left out.")
    brief = tables["subjects"].dropna(axis=1, how="all").iloc[:, :12]
    caption = "Means of correct trials, but for accuracy and changes of mind. Times are in seconds."
    closing = [
        Section("Each person", [Listing(brief, caption, "subjects.csv")]),
        Section("Exclusions", [left if len(reasons) else "Every trial that was read counts."]),
    ]
    if not measures.counted.any():
        return [Section("Paths", warnings=["No correct trial has a movement."]), *closing]
    cells = cell_names(trials)
    if cells.nunique() > MOST_CONDITIONS:
        cells = pd.Series("all", cells.index)
    sections = [_paths(measures, cells), _decisions(measures, cells), _tests(tables)]
    sections.append(_shapes(measures, tables["bimodality"]))
    return [*(each for each in sections if each.content), *closing]


def _paths(measures: Measures, cells: pd.Series) -> Section:
    kept, approach = measures.counted, measures.approach
    mean = partial(group_means, people=measures.trials["subject"][kept], cells=cells[kept])
    # Derivatives over every fourth point, since finer steps show only the interpolation.
    x, interval = approach.x[kept], 4 * np.maximum(approach.span[kept, None], 0.02) / (POINTS - 1)
    velocity = np.gradient(x[:, ::4], axis=1) / interval
    series = {
        "Position": mean(x),
        "Velocity (per s)": mean(velocity),
        "Acceleration (per s²)": mean(np.gradient(velocity, axis=1) / interval),
    }
    key = plotting.colours(series["Position"].index)
    plots = [
        plotting.panel(partial(curves, means=means, key=key, label=label), label, plotting.THIRD)
        for label, means in series.items()
    ]
    caption = (
        "The lateral movement towards the chosen side, in the data's units, from initiation until "
        "99% of the way: means of correct trials, as in the paper's figure 3."
    )
    content = [Panels(plots, caption, key)]
    name, words = "mean_x", "mean lateral position"
    if measures.outlines is not None:
        name, words = "mad", "maximum deviation"
        across, ahead = (a.reshape(-1, POINTS)[kept] for a in geometry.plane(measures.normal))
        draw = partial(_plane, across=mean(across), ahead=mean(ahead), key=key)
        heat = partial(_heat_map, across=across, ahead=ahead)
        plots = [plotting.panel(draw, "Mean paths"), plotting.panel(heat, "Heat map")]
        caption = (
            "Correct trials, mirrored to end on the left: mean paths in normalised time, and "
            "where all paths passed (darker is more often, on a logarithmic scale)."
        )
        content.insert(0, Panels(plots, caption, key))
    means = mean(measures.trials[name].to_numpy()[kept])[0]
    each = listed([f"{number(value)} ({cell})" for cell, value in means.items()], 8)
    warnings = []
    if approach.jitters:
        warnings.append(
            f"The sensor jitters, so a movement starts beyond {JITTER:.1%} of its length. "
            "The option rest sets that distance, and smoothing steadies flips and velocities."
        )
    return Section("Paths", content, [f"On correct trials the {words} is {each}."], warnings)


def _plane(axes: Axes, across: pd.DataFrame, ahead: pd.DataFrame, key: Mapping[str, str]) -> None:
    for name in across.index:
        axes.plot(across.loc[name], ahead.loc[name], color=key[name], linewidth=1.3)
    axes.set(xlabel="Lateral", ylabel="Ahead")


def _heat_map(axes: Axes, across: np.ndarray, ahead: np.ndarray) -> None:
    """Each path adds its length to the bins that it crosses, so that pauses do not dominate."""
    rows = slice(None, None, len(across) // 4000 + 1)
    position = np.array([across[rows], ahead[rows]])
    steps = np.diff(position)[..., None]
    points = (position[..., :-1, None] + steps * np.linspace(0, 1, 8, endpoint=False)).reshape(
        2, -1
    )
    weights = np.repeat(np.hypot(*steps).ravel(), 8)
    width = np.quantile(np.abs(position[0]), 0.999) * 1.1 + 1e-9
    low, high = np.quantile(position[1], [0.001, 0.999])
    limits = [(-width, width), (low - 0.05 * (high - low), high + 0.05 * (high - low) + 1e-9)]
    density = np.histogram2d(points[0], points[1], (120, 80), limits, weights=weights)[0]
    shade = np.log1p(density / max(density.mean(), 1e-300) * 3)
    axes.imshow(
        shade.T, origin="lower", extent=(*limits[0], *limits[1]), cmap="Blues", aspect="auto"
    )
    axes.set(xlabel="Lateral", ylabel="Ahead")
    axes.grid(False)


def decision_rates(
    trials: pd.DataFrame,
    cells: pd.Series,
    initiation: np.ndarray,
    changes: Any,
    correct: np.ndarray,
) -> pd.DataFrame:
    """Per condition, the mean over people of what the paper's figures 3 and 5 show."""
    kept, times = included(trials), np.where(correct != 0, 1000 * initiation, np.nan)
    values = pd.DataFrame({"correct": 100 * correct, "time": times, "changes": 100.0 * changes})
    people = values[kept].groupby([cells[kept], trials["subject"][kept]])
    own = people.mean().assign(spread=people["time"].std())
    means = group_means(own.to_numpy(), *(own.index.to_frame().iloc[:, n] for n in (1, 0)))
    labels = ["Correct (%)", "Mean initiation (ms)", "Changes of mind (%)", "SD of initiation (ms)"]
    return means.set_axis(labels, axis=1).iloc[:, [0, 1, 3, 2]].dropna(axis=1, how="all")


def _decisions(measures: Measures, cells: pd.Series) -> Section:
    trials, approach = measures.trials, measures.approach
    rates = decision_rates(trials, cells, approach.initiation, approach.changes, approach.correct)
    plots = [
        plotting.panel(partial(by_condition, values=values, label=label), label, plotting.THIRD)
        for label, values in rates.items()
    ]
    changed = np.flatnonzero(approach.changes & included(trials))
    if len(changed):
        by_depth = changed[np.argsort(approach.x[changed].min(axis=1))]
        picks = {"shallow": by_depth[len(changed) * 3 // 4], "deep": by_depth[len(changed) // 10]}
        examples = pd.DataFrame(approach.x[list(picks.values())], list(picks))
        shades = {"shallow": plotting.GREY, "deep": plotting.INK}
        draw = partial(curves, means=examples, key=shades, label="Position")
        plots.append(titled(draw, "Two changes of mind"))
    by = "ratio" if has_dots(trials) else "condition"
    caption = f"Accuracy, initiation times and changes of mind by {by}, as in the paper's figure 5."
    return Section("Decisions", [Panels(plots, caption)])


def _tests(tables: Mapping[str, pd.DataFrame]) -> Section:
    content, findings = [], []
    if "tests" in tables:
        caption = (
            "Repeated-measures analyses of each person's means on correct trials. The corrected p "
            "is Greenhouse and Geisser's, and eta squared is the generalised one."
        )
        content.append(Listing(tables["tests"], caption, "tests.csv", printed=True))
    if "weber" in tables:
        caption = "Weber fractions from error rates, by the paper's equation 1."
        content.append(Listing(tables["weber"], caption, "weber.csv", folded=True))
        _, weber, explained = tables["weber"].iloc[-1]
        if np.isfinite(weber):
            findings.append(f"The Weber fraction is {number(weber)} (R² = {explained:.2f}).")
    return Section("Tests", content, findings)


def _shapes(measures: Measures, bimodality: pd.DataFrame) -> Section:
    caption = (
        "Bimodality coefficients of correct trials, standardised within each person. A value over "
        f"{shapes.BIMODAL:.3f} suggests two kinds of path, though strong skew also raises it."
    )
    content: list[Listing | Panels] = [Listing(bimodality, caption, "bimodality.csv")]
    if measures.outlines is None:
        return Section("Kinds of path", content)
    trials = measures.trials[included(measures.trials)]
    plots = [
        titled(
            partial(_cluster, outlines=measures.outlines[own.index]),
            f"Cluster {name}: {count(len(own), 'trial')}",
        )
        for name, own in trials.groupby("cluster")
    ]
    if plots:
        content.append(Panels(plots, "Clusters of paths scaled to one end, each with its mean."))
    shares = pd.crosstab(cell_names(trials).rename("condition"), trials["path_type"], normalize=0)
    table = (100 * shares).rename(columns=str).reset_index()
    content.append(Listing(table, "The percentage of paths nearest to each typical shape."))
    return Section("Kinds of path", content)


def _cluster(axes: Axes, outlines: np.ndarray) -> None:
    shown = outlines[:: len(outlines) // _MOST_LINES + 1]
    axes.plot(shown[:, 0].T, shown[:, 1].T, color=plotting.PALETTE[0], alpha=0.15, linewidth=0.7)
    axes.plot(*outlines.clip(-3, 3).mean(axis=0), color=plotting.INK)
    axes.set(xlim=(-1.4, 1.4), ylim=(-0.2, 1.4), xticks=[-1, 0, 1], yticks=[0, 1])
