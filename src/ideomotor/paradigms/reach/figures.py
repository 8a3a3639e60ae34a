"""The reports: of `measure reach`, and of a fit, with whether each model misfits."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ideomotor import plotting
from ideomotor.model import Fitted, included
from ideomotor.paradigms.reach import geometry
from ideomotor.paradigms.reach.design import cell_names, has_dots
from ideomotor.paradigms.reach.measures import (
    Measures,
    by_person,
    group_means,
    over_people,
    standard_errors,
)
from ideomotor.paradigms.reach.movements import JITTER, WRONG_SIDE, Approach, Movements
from ideomotor.paradigms.reach.paths import POINTS, STEPS
from ideomotor.report.common import data_key, listings
from ideomotor.sections import Listing, Panels, Plot, Section, count, listed, number
from ideomotor.series import plot_name
from ideomotor.tables import TRIAL

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CONDITIONS = 16
"""More conditions than this are drawn as one."""
_MOST_LINES = 120
_PAPER = "Alonso-Diaz, Cantlon & Piantadosi (2015)"
MISFIT_LEVEL = 0.01
_POSITION = "Mean position"
_BAND = {"alpha": 0.2, "linewidth": 0}
_BANDS = "Bands are ± one standard error over people, or over trials where there is one person."


def titled(draw: Callable[[Axes], None], title: str, name: str) -> Plot:
    """A small panel under a title."""

    def with_title(axes: Axes) -> None:
        draw(axes)
        axes.set_title(plotting.shorten(title))

    return plotting.panel(with_title, title, plotting.THIRD, name)


def _spoken(cell: str) -> str:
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
            axes.fill_between(time, row - error, row + error, color=key[name], **_BAND)
        axes.plot(time, row, color=key[name], linewidth=1.3)
    axes.set(xlabel="Movement (%)", ylabel=label)


def _by_condition(rates: pd.Series, predicted: Mapping[str, pd.Series]) -> Plot:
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
    if cells.nunique() > _MOST_CONDITIONS:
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
        f"99% of the way: means of correct trials, as in figure 3 of {_PAPER}. {_BANDS}"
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
    values = [f"{number(value)} ({_spoken(cell)})" for cell, value in means.items()]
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
        axes.fill(band.real, band.imag, color=key[name], **_BAND)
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


def _decision_rates(approach: Approach, people: pd.Series, cells: pd.Series) -> pd.DataFrame:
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
    rates = _decision_rates(approach, trials["subject"], cells.where(included(trials)))
    plots = [_by_condition(rates[label], {}) for label in rates]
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


@dataclass(frozen=True)
class _Profile:
    """By cell and person: the mean `paths`, their sampling `variance` over time, and `rates`.

    `errors` are the standard errors of each cell's mean path.
    """

    paths: pd.DataFrame
    variance: pd.Series
    rates: pd.DataFrame
    errors: pd.DataFrame

    @classmethod
    def of(cls, movements: Movements, people: pd.Series, cells: pd.Series) -> _Profile:
        """`people` and `cells` are indexed by the number in the study of each trial that counts."""
        trials = movements.trials
        people, cells = trials[TRIAL].map(people), trials[TRIAL].map(cells).where(included(trials))
        values = {
            _POSITION: movements.x.mean(axis=1),
            "Strays (%)": 100.0 * movements.strays,
            "Errors (%)": 100.0 * movements.errs,
        }
        rates = by_person(values, people, cells).mean()
        if has_dots(trials):
            times = _decision_rates(Approach.of(movements.paths), people, cells)
            rates = rates.join(times.drop(columns="Correct (%)", errors="ignore"))
        paths = by_person(movements.x, people, cells)
        variance = paths.var().mean(axis=1) / paths.size()
        return cls(paths.mean(), variance, rates, standard_errors(paths))

    def gap(self, data: _Profile) -> tuple[float, float]:
        """The root mean square difference from the data's mean paths, and that due to chance."""
        chance = (self.variance + data.variance).dropna()
        squares = ((self.paths - data.paths) ** 2).mean(axis=1)
        return squares.reindex(chance.index).mean() ** 0.5, chance.mean() ** 0.5


def describe_fit(fitted: Fitted) -> list[Section]:
    """The data beside each model's predictions for the same trials."""
    movements = Movements.of(fitted.observed)
    trials = movements.trials.set_axis(movements.trials[TRIAL].to_numpy())
    kept = included(trials)
    for frame in fitted.predicted.values():
        kept = kept & trials[TRIAL].isin(frame[TRIAL].unique()).to_numpy()
    tests, misfits = _misfit_tests(fitted.fits), misfit(fitted.fits)
    warnings = {
        label: f"{label} misfits: the paths differ from its predictions beyond chance"
        + (f" in {rejected:,} of {count(fits, 'fit')}." if fits > 1 else ".")
        for label, fits, rejected, _ in misfits[misfits["misfits"]].itertuples()
    }
    if not fitted.predicted or not kept.any():
        texts = list(warnings.values())
        return [Section("Paths", texts, warnings=texts)] if texts else []
    # A pooled fit predicts everyone's paths together, and nobody's own.
    people = trials["subject"].where(trials["subject"].isin(fitted.fits["subject"]), "")
    summary = partial(_Profile.of, people=people, cells=cell_names(trials)[kept])
    data = summary(movements)
    models = {label: summary(Movements.of(frame)) for label, frame in fitted.predicted.items()}
    for label in warnings.keys() & models.keys():
        warnings[label] += _size(models[label], data)
    texts = list(warnings.values())
    if texts and not any("conflict" in label for label in fitted.models):
        texts[-1] += " If people start moving on a guess, try reach-conflict."

    rejected = {row.Index: f"{row.rejected} of {row.fits}" for row in misfits.itertuples()}
    rows = [(label, rejected.get(label, ""), *model.gap(data)) for label, model in models.items()]
    rates = {name: over_people(model.rates) for name, model in ({"data": data} | models).items()}
    content: list[str | Panels | Listing] = [
        *_predicted_panels(data, models, plotting.colours(fitted.models)),
        Listing(
            pd.DataFrame(rows, columns=["Model", "Fits rejected", "Path error", "By chance"]),
            "A fit is rejected if its summaries differ from the model's at "
            f"p < {MISFIT_LEVEL:g}. The path error is the root mean square difference between "
            "each person's observed and predicted mean paths in each condition, where a target "
            "is at 1. The last column is what sampling noise alone would give.",
            printed=True,
        ),
        Listing(
            pd.concat(rates, names=["Source", "Condition"]).reset_index(),
            "The observed and predicted values in each condition",
            folded=True,
        ),
    ]
    if len(tests):
        worst = tests.sort_values("p")[[*fitted.person, "model", "χ²", "df", "p"]]
        content.append(Listing(worst, "Each fit's test of misfit, the worst first", folded=True))
    return [Section("Observed and predicted paths", content, warnings=texts)]


def _misfit_tests(fits: pd.DataFrame) -> pd.DataFrame:
    """The fits that can be tested, with their chi-squared statistic, `df` and `p`."""
    from scipy.special import chdtrc

    scores = fits.reindex(columns=["log_likelihood", "log_likelihood_ceiling", "misfit_df"])
    reached, ceiling, df = scores.to_numpy(float).T
    statistic = np.maximum(2 * (ceiling - reached), 0)
    tests = fits.assign(**{"χ²": statistic, "df": df, "p": chdtrc(df, statistic)})
    return tests.dropna(subset="p").astype({"df": int})


def misfit(fits: pd.DataFrame) -> pd.DataFrame:
    """For each model: its `fits`, how many are `rejected`, and whether that is beyond chance."""
    from scipy.special import bdtrc

    tests = _misfit_tests(fits)
    rejected = (tests["p"] < MISFIT_LEVEL).groupby(tests["model"], sort=False)
    table = rejected.agg(fits="size", rejected="sum")
    chance = bdtrc(table["rejected"].astype(int) - 1, table["fits"], MISFIT_LEVEL)
    return table.assign(misfits=chance < 0.05)


def _size(model: _Profile, data: _Profile) -> str:
    """How far off a model is, since with enough trials the test rejects any model."""
    error, chance = model.gap(data)
    text = (
        f" Its mean paths are off by {error:.1%} of the way to a target, where chance alone would "
        f"give {chance:.1%}."
    )
    observed, predicted = (over_people(summary.rates[_POSITION]) for summary in (data, model))
    if len(observed) == len(predicted) == 2:
        low, high = observed.sort_values().index
        text += (
            f" The mean position is {number(observed[high] - observed[low])} higher in condition "
            f"{high} than in {low}; the model predicts "
            f"{number(predicted[high] - predicted[low])}."
        )
    return text


def _against_data(
    axes: Axes,
    mean: pd.Series,
    error: pd.Series,
    predicted: Mapping[str, pd.Series],
    key: Mapping[str, str],
    label: str,
) -> None:
    """An observed curve in its band, and each model's."""
    time = 100 * STEPS
    axes.fill_between(time, mean - error, mean + error, color=plotting.GREY, **_BAND)
    plotting.observed(axes, time[::5], mean[::5], markersize=2.5)
    curves(axes, pd.DataFrame(predicted).T, key, label)


def _difference(data: _Profile, lines: Mapping[str, pd.DataFrame], key: Mapping[str, str]) -> Plot:
    """The effect of condition. Its error is paired where several people have both conditions."""
    means = over_people(data.paths)
    low, *_, high = means.mean(axis=1).sort_values().index
    paired = (data.paths.loc[high] - data.paths.loc[low]).sem()
    error = paired.fillna(np.hypot(data.errors.loc[high], data.errors.loc[low]))
    predicted = {label: paths.loc[high] - paths.loc[low] for label, paths in lines.items()}

    def draw(axes: Axes) -> None:
        _against_data(axes, means.loc[high] - means.loc[low], error, predicted, key, "Difference")

    names = (plotting.shorten(_spoken(cell), 12) for cell in (high, low))
    return titled(draw, " − ".join(names), "paths-difference")


def _predicted_panels(
    data: _Profile, models: Mapping[str, _Profile], colours: Mapping[str, str]
) -> list[Panels]:
    key = data_key({label: colours[label] for label in models})
    means = over_people(data.paths)
    lines = {
        label: over_people(model.paths).reindex(means.index) for label, model in models.items()
    }

    def draw(axes: Axes, cell: str) -> None:
        predicted = {label: paths.loc[cell] for label, paths in lines.items()}
        _against_data(axes, means.loc[cell], data.errors.loc[cell], predicted, key, "Position")
        axes.set_ylim(min((means - data.errors.fillna(0)).min(axis=None), 0) - 0.08, 1.08)

    paths = [
        titled(partial(draw, cell=cell), _spoken(cell), f"paths-{place}")
        for place, cell in enumerate(means.index[:_MOST_CONDITIONS], start=1)
    ]
    if len(means) > 1:
        paths.append(_difference(data, lines, key))
    rates = [
        _by_condition(values, {key[label]: models[label].rates[name] for label in models})
        for name, values in data.rates.items()
        if all(name in model.rates for model in models.values())
    ]
    return [
        Panels(
            paths,
            "Mean paths towards the correct side, errors included, scaled to end at ±1. Each model "
            "is simulated on the same trials from each person's posterior. "
            + "The last panel is the difference between the two conditions that differ most. "
            * (len(means) > 1)
            + _BANDS,
            key,
        ),
        Panels(
            rates,
            "The mean position is over the whole movement. "
            f"A path strays if it goes over {WRONG_SIDE:g} of the way to the wrong target and ends "
            "at the right one." + " Initiation times were not fitted." * (len(rates) > 3),
            key,
        ),
    ]
