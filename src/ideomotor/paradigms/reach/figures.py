"""The report of `measure reach`, and the plots that a fit's report shares with it."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ideomotor import plotting
from ideomotor.model import included
from ideomotor.paradigms.reach import geometry
from ideomotor.paradigms.reach.design import cell_names, has_dots
from ideomotor.paradigms.reach.measures import (
    Measures,
    by_person,
    group_means,
    over_people,
    standard_errors,
)
from ideomotor.paradigms.reach.movements import JITTER, Approach
from ideomotor.paradigms.reach.paths import POINTS
from ideomotor.report.common import listings
from ideomotor.sections import Listing, Panels, Plot, Section, count, listed, number
from ideomotor.series import plot_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_CONDITIONS = 16
"""More conditions than this are drawn as one."""
_MOST_LINES = 120
_PAPER = "Alonso-Diaz, Cantlon & Piantadosi (2015)"
BAND: dict[str, Any] = {"alpha": 0.2, "linewidth": 0}
BANDS = "Bands are ± one standard error over people, or over trials where there is one person."


def titled(draw: Callable[[Axes], None], title: str, name: str) -> Plot:
    """A small panel under a title."""

    def with_title(axes: Axes) -> None:
        draw(axes)
        axes.set_title(plotting.shorten(title))

    return plotting.panel(with_title, title, plotting.THIRD, name)


def spoken(cell: str) -> str:
    """A cell's name, such that a bare number cannot be taken for a result."""
    return cell if any(map(str.isalpha, cell)) else f"condition {cell}"


def curves(
    axes: Axes,
    means: pd.DataFrame,
    key: Mapping[str, str],
    label: str,
    errors: pd.DataFrame | None = None,
) -> None:
    """A line over normalised time for each row of `means`, in a band of ± its `errors`."""
    time = np.linspace(0, 100, means.shape[1])
    for name, row in means.iterrows():
        if errors is not None:
            error = errors.loc[name]
            axes.fill_between(time, row - error, row + error, color=key[name], **BAND)
        axes.plot(time, row, color=key[name], linewidth=1.3)
    axes.set(xlabel="Movement (%)", ylabel=label)


def by_condition(rates: pd.Series, predicted: Mapping[str, pd.Series]) -> Plot:
    """Each cell's mean of people's `rates` with its standard error, and a line for each colour."""
    means, errors = over_people(rates), over_people(rates, "sem")
    names, places = [plotting.shorten(name, 18) for name in means.index], range(len(means))
    label, many = str(rates.name), len(means) > 6

    def draw(axes: Axes) -> None:
        for colour, values in predicted.items():
            line = over_people(values).reindex(means.index)
            axes.plot(places, line, "o-", color=colour, markersize=3)
        plotting.observed(axes, places, means, errors)
        slant = 90 if many else 45 * (sum(map(len, names)) > 22)
        axes.set_xticks(places, names, rotation=slant, ha="right" if slant == 45 else "center")
        axes.set(xlabel="Condition", ylabel=label, xlim=(-0.5, len(means) - 0.5))

    return plotting.panel(draw, label, plotting.HALF if many else plotting.THIRD, plot_name(label))


def describe_measures(measures: Measures, tables: Mapping[str, pd.DataFrame]) -> list[Section]:
    """Paths, times, tests and shapes. The last two sections list people and exclusions."""
    trials = measures.trials
    brief = tables["subjects"].dropna(axis=1, how="all").iloc[:, :12]
    caption = "Means of correct trials, but for accuracy and changes of mind. Times are in seconds."
    closing = listings(trials, brief, caption)
    cells = cell_names(trials)
    if cells[measures.approach.counted].isna().all():
        return [Section("Paths", warnings=["No correct trial has a movement."]), *closing]
    if cells.nunique() > MOST_CONDITIONS:
        cells = pd.Series("all", cells.index)
    sections = [_paths(measures, cells), _decisions(measures, cells), _tests(trials, tables)]
    sections.append(_shapes(measures, tables["bimodality"]))
    return [*(section for section in sections if section.content), *closing]


def _paths(measures: Measures, cells: pd.Series) -> Section:
    kept, approach = measures.approach.counted, measures.approach
    people, named = measures.trials["subject"][kept], cells[kept]
    # Derivatives over every fourth point, since finer steps show only the interpolation.
    x, interval = approach.x[kept], 4 * np.maximum(approach.span[kept, None], 0.02) / (POINTS - 1)
    velocity = np.gradient(x[:, ::4], axis=1) / interval
    series = {
        "Position": x,
        "Velocity (per s)": velocity,
        "Acceleration (per s²)": np.gradient(velocity, axis=1) / interval,
    }
    plots = []
    for label, samples in series.items():
        groups = by_person(samples, people, named)
        means = over_people(groups.mean())
        key = plotting.colours(means.index)
        draw = partial(curves, means=means, key=key, label=label, errors=standard_errors(groups))
        plots.append(plotting.panel(draw, label, plotting.THIRD, plot_name(label)))
    caption = (
        "The lateral movement towards the chosen side, in the data's units, from initiation until "
        f"99% of the way: means of correct trials, as in figure 3 of {_PAPER}. {BANDS}"
    )
    content = [Panels(plots, caption, key)]
    name, words = "mean_x", "mean lateral position"
    if measures.outlines is not None:
        name, words = "mad", "maximum deviation"
        across, ahead = (a.reshape(-1, POINTS)[kept] for a in geometry.plane(measures.normal))
        plane = partial(_plane, *_plane_means(across + 1j * ahead, people, named), key)
        plots = [
            plotting.panel(plane, "Mean paths", name="mean-paths"),
            plotting.panel(partial(_heat_map, across, ahead), "Heat map", name="heat-map"),
        ]
        caption = (
            "Correct trials, mirrored to end on the left: mean paths in normalised time, and "
            "where all paths passed (darker is more often, on a logarithmic scale). Bands lie "
            "across the paths, and are standard errors as below."
        )
        content.insert(0, Panels(plots, caption, key))
    means = group_means(measures.trials[name].to_numpy()[kept], people, named)[0]
    if many := len(means) > 6:
        means = means[[means.idxmin(), means.idxmax()]]
    values = [f"{number(value)} ({spoken(cell)})" for cell, value in means.items()]
    summary = f"between {listed(values)}" if many else listed(values)
    warnings = []
    if blank := (kept & cells.isna()).sum():
        warnings.append(
            f"The figures and tests leave out {count(blank, 'trial')} without a condition."
        )
    if approach.jitters:
        warnings.append(
            f"The sensor jitters, so a movement starts beyond {JITTER:.1%} of its length. "
            "The option rest sets that distance, and smoothing steadies flips and velocities."
        )
    return Section("Paths", content, [f"On correct trials the {words} is {summary}."], warnings)


def _plane_means(
    paths: np.ndarray, people: pd.Series, cells: pd.Series
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each cell's mean path, and its standard error as a step at right angles to that path.

    Points are complex numbers, lateral + i·ahead.
    """
    means = group_means(paths.real, people, cells) + 1j * group_means(paths.imag, people, cells)
    # The heading is taken over a tenth of the trial, so that it is defined where paths rest.
    padded = np.pad(means.to_numpy(), ((0, 0), (5, 5)), "edge")
    normals = pd.DataFrame(
        1j * np.exp(1j * np.angle(padded[:, 10:] - padded[:, :-10])), means.index
    )
    sideways = (paths * normals.reindex(cells).to_numpy().conj()).real
    return means, normals * standard_errors(by_person(sideways, people, cells))


def _plane(means: pd.DataFrame, errors: pd.DataFrame, key: Mapping[str, str], axes: Axes) -> None:
    for name, path, error in zip(means.index, means.to_numpy(), errors.to_numpy(), strict=True):
        band = np.r_[path + error, (path - error)[::-1]]
        axes.fill(band.real, band.imag, color=key[name], **BAND)
        axes.plot(path.real, path.imag, color=key[name], linewidth=1.3)
    axes.set(xlabel="Lateral", ylabel="Ahead")


def _heat_map(across: np.ndarray, ahead: np.ndarray, axes: Axes) -> None:
    """Each path adds its length to the bins that it crosses, so that pauses do not dominate."""
    rows = slice(None, None, len(across) // 4000 + 1)
    position = np.array([across[rows], ahead[rows]])
    steps = np.diff(position)[..., None]
    points = (position[..., :-1, None] + steps * np.arange(8) / 8).reshape(2, -1)
    weights = np.repeat(np.hypot(*steps).ravel(), 8)
    width = np.quantile(np.abs(position[0]), 0.999) * 1.1 + 1e-9
    low, high = np.quantile(position[1], [0.001, 0.999])
    limits = [(-width, width), (low - 0.05 * (high - low), high + 0.05 * (high - low) + 1e-9)]
    density = np.histogram2d(points[0], points[1], (120, 80), limits, weights=weights)[0]
    shade = np.log1p(density / max(density.mean(), 1e-300) * 3)
    axes.imshow(shade.T, "Blues", origin="lower", extent=(*limits[0], *limits[1]), aspect="auto")
    axes.set(xlabel="Lateral", ylabel="Ahead")
    axes.grid(False)


def decision_rates(approach: Approach, people: pd.Series, cells: pd.Series) -> pd.DataFrame:
    """What the paper's figure 5 shows, by cell and person. Trials without a cell are left out."""
    times = np.where(approach.counted, 1000 * approach.initiation, np.nan)
    values = {
        "Correct (%)": 100 * approach.correct,
        "Changes of mind (%)": 100.0 * approach.changes,
        "Mean initiation (ms)": times,
    }
    groups = by_person(values, people, cells)
    rates = groups.mean()
    rates["SD of initiation (ms)"] = groups["Mean initiation (ms)"].std()
    return rates.dropna(axis=1, how="all")


def _decisions(measures: Measures, cells: pd.Series) -> Section:
    trials, approach = measures.trials, measures.approach
    rates = decision_rates(approach, trials["subject"], cells.where(included(trials)))
    plots = [by_condition(rates[label], {}) for label in rates]
    changed = np.flatnonzero(approach.changes & included(trials))
    if len(changed):
        by_depth = changed[np.argsort(approach.x[changed].min(axis=1))]
        picks = {"shallow": by_depth[len(changed) * 3 // 4], "deep": by_depth[len(changed) // 10]}
        examples = pd.DataFrame(approach.x[list(picks.values())], list(picks))
        shades = {"shallow": plotting.GREY, "deep": plotting.INK}
        draw = partial(curves, means=examples, key=shades, label="Position")
        plots.append(titled(draw, "Two changes of mind", "two-changes-of-mind"))
    by = "ratio" if has_dots(trials) else "condition"
    caption = (
        f"Accuracy, changes of mind and initiation times by {by}, as in figure 5 of {_PAPER}. Bars "
        "are standard errors over people."
    )
    return Section("Decisions", [Panels(plots, caption)])


def _tests(trials: pd.DataFrame, tables: Mapping[str, pd.DataFrame]) -> Section:
    content: list[str | Listing] = []
    findings, warnings = [], []
    trials = trials[included(trials)]
    people = trials["subject"].nunique()
    if "tests" in tables:
        caption = (
            "Repeated-measures analyses of each person's means on correct trials. The corrected p "
            "is Greenhouse and Geisser's, and eta squared is the generalised one."
        )
        content.append(Listing(tables["tests"], caption, "tests.csv", printed=True))
        tested = (tables["tests"]["df_error"] // tables["tests"]["df"]).min() + 1
        if tested < people:
            warnings.append(
                f"The tests leave out {people - tested:,} of the {people:,} people, for lack of a "
                "correct trial in some condition. The command groups can use everyone."
            )
    elif people > 1 and cell_names(trials).nunique() > 1:
        content.append(
            "Too few people have correct trials in every condition for a repeated-measures test. "
            "The command groups compares conditions that differ between people."
        )
    if "weber" in tables:
        caption = f"Weber fractions from error rates, by equation 1 of {_PAPER}."
        content.append(Listing(tables["weber"], caption, "weber.csv", folded=True))
        _, weber, explained = tables["weber"].iloc[-1]
        if np.isfinite(weber):
            findings.append(f"The Weber fraction is {number(weber)} (R² = {explained:.2f}).")
    return Section("Tests", content, findings, warnings)


def _shapes(measures: Measures, bimodality: pd.DataFrame) -> Section:
    caption = (
        "Bimodality coefficients of correct trials, standardised within each person. A value over "
        f"{geometry.BIMODAL:.3f} suggests two kinds of path, though strong skew also raises it."
    )
    content: list[Listing | Panels] = [Listing(bimodality, caption, "bimodality.csv")]
    if measures.outlines is None:
        return Section("Kinds of path", content)
    trials = measures.trials[included(measures.trials)]
    plots = []
    for cluster, members in trials.groupby("cluster"):
        draw = partial(_cluster, outlines=measures.outlines[members.index])
        title = f"Cluster {cluster}: {count(len(members), 'trial')}"
        plots.append(titled(draw, title, f"cluster-{cluster}"))
    if plots:
        content.append(Panels(plots, "Clusters of all paths, scaled to one end, with their means."))
    shares = pd.crosstab(cell_names(trials).rename("condition"), trials["path_type"], normalize=0)
    table = (100 * shares).rename(columns=str).reset_index()
    content.append(Listing(table, "The percentage of all paths nearest to each typical shape."))
    return Section("Kinds of path", content)


def _cluster(axes: Axes, outlines: np.ndarray) -> None:
    shown = outlines[:: len(outlines) // _MOST_LINES + 1]
    axes.plot(shown[:, 0].T, shown[:, 1].T, color=plotting.PALETTE[0], alpha=0.15, linewidth=0.7)
    axes.plot(*outlines.clip(-3, 3).mean(axis=0), color=plotting.INK)
    axes.set(xlim=(-1.4, 1.4), ylim=(-0.2, 1.4), xticks=[-1, 0, 1], yticks=[0, 1])
