"""Each person's parameters, and how they are spread and related across people."""

from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ideomotor import plotting
from ideomotor.model.priors import parse_prior
from ideomotor.report.fit.tables import FitTables, people
from ideomotor.sections import Listing, Panels, Section, count, listed, number
from ideomotor.status import Status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_PANELS = 12
MOST_INTERVALS = 100
FEWEST_TO_CORRELATE = 8
MOSTLY_PRIOR = 0.75
"""A 95% interval that covers more than this share of the prior has learned little from the data."""


def describe(study: FitTables) -> Section:
    """The parameters' section."""
    if study.estimates.empty:
        return Section("Parameters", [_meanings(study)])
    # Each parameter is shown once, from the model with the most evidence that has it.
    source: dict[str, str] = {}
    for label in study.ranked:
        for name in study.estimates.loc[study.estimates["model"] == label, "parameter"].unique():
            source.setdefault(name, label)
    shown = study.estimates[study.estimates["model"] == study.estimates["parameter"].map(source)]
    leader = next(iter(source.values()))
    leading = study.estimates["model"] == leader
    content: list[Any] = [
        _summary(study, study.estimates[leading], f"Parameters of {leader}", True)
    ]
    if study.hierarchical:
        # The population's own table is the one to print.
        content = [
            "These estimates are shrunken toward the population.",
            replace(content[0], printed=False),
        ]
    if len(shown) > len(source):
        content.append(_figure(study, shown))
    if not leading.all():
        content.append(_summary(study, study.estimates[~leading], "Parameters of the other models"))
    content += _correlations(study, study.estimates[leading], leader)
    content.append(_meanings(study))
    if study.n_people > 1:
        content.append(
            Listing(
                _each(study, leading),
                f"Each person's estimates under {leader}",
                "estimates.csv",
                folded=True,
            )
        )
    return Section("Parameters", content, _within_people(study, shown), _mostly_prior(study, shown))


def unit_of(study: FitTables, label: str, name: str) -> str:
    """A parameter's unit in a model."""
    model = study.models[label]
    return {**model.derived_units, **{p.name: p.unit for p in model.parameters}}.get(name, "")


def span(lower: float, upper: float) -> str:
    """An interval, for reading."""
    return "" if np.isnan(lower) else f"{number(lower)} to {number(upper)}"


def _summary(study: FitTables, rows: pd.DataFrame, title: str, printed: bool = False) -> Listing:
    rank = rows["model"].map(study.ranked.index).to_numpy()
    rows = rows.iloc[np.lexsort([pd.factorize(rows["name"])[0], rank])]
    lines = []
    keys = ["model", "name", *study.by]
    for (label, name, *levels), part in rows.groupby(keys, sort=False, dropna=False):
        line = {} if printed else {"Model": label}
        line |= {"Parameter": name, **dict(zip(study.by, levels, strict=True))}
        line["Unit"] = unit_of(study, label, part["parameter"].iloc[0])
        values = part["estimate"]
        if study.n_people == 1:
            line["Estimate"] = number(values.iloc[0])
            line["95% interval"] = span(*part[["lower", "upper"]].iloc[0])
        else:
            line["People"] = len(part)
            line["Median"] = number(values.median())
            line["Middle half"] = span(*values.quantile([0.25, 0.75]))
            line["Range"] = span(values.min(), values.max())
            line["Typical SD"] = number(part["sd"].median())
        lines.append(line)
    table = pd.DataFrame(lines)
    table = table.loc[:, (table != "").any()]
    if study.n_people == 1:
        return Listing(table, f"{title}.", "estimates.csv", printed)
    if (table["People"] == study.n_people).all():
        table = table.drop(columns="People")
    caption = f"{title}: the spread of people's estimates."
    if "Typical SD" in table:
        caption += " Typical SD is the median uncertainty of one person's estimate."
    if (rows["status"] != Status.OK).any():
        caption += " Unreliable fits are included."
    return Listing(table, caption, "estimates.csv", printed, folded=len(table) > 24 and not printed)


def _each(study: FitTables, leading: pd.Series) -> pd.DataFrame:
    rows = study.estimates[leading]
    text = [
        number(value) + ("" if np.isnan(lower) else f" ({span(lower, upper)})")
        for value, lower, upper in rows[["estimate", "lower", "upper"]].to_numpy(float)
    ]
    wide = rows.assign(text=text).pivot(index=study.person, columns="name", values="text")
    wide = wide[rows["name"].unique()].reset_index()
    return rows[study.person].drop_duplicates().merge(wide, on=study.person)


def _figure(study: FitTables, shown: pd.DataFrame) -> Panels:
    series = pd.Series("", index=shown.index)
    for words, part in study.levels(shown):
        series[part.index] = words
    series = (series + ", " + shown["level"]).str.strip(", ")
    names = [name for name in series.unique() if name]
    if len(names) > len(plotting.PALETTE):
        names, series = [], series.str.slice(0, 0)
    key = plotting.colours(names)
    by_model = plotting.colours(study.models)
    plots = []
    for (label, name), rows in shown.assign(series=series).groupby(
        ["model", "parameter"], sort=False
    ):
        unit = unit_of(study, label, name)
        tints = key | {"": plotting.GREY if key else by_model[label]}
        title = f"{name} ({unit})" if unit else name
        place = people(rows["subject"].nunique())
        if len(study.models) > 1:
            place += f" ({plotting.shorten(label, 20)})"
        alt = (
            f"Estimates of {name} under {label}, from {number(rows['estimate'].min())} to "
            f"{number(rows['estimate'].max())}."
        )
        draw = partial(_intervals, rows, tints, title, place)
        plots.append(
            (
                study.ranked.index(label),
                plotting.panel(draw, alt, plotting.THIRD, f"estimates-{name}"),
            )
        )
    plots.sort(key=lambda pair: pair[0])
    caption = "Each person's estimate, in rising order"
    if shown["lower"].notna().any():
        caption += ", with its 95% interval"
    caption += ", and at the right their distribution." if study.n_people >= 10 else "."
    if len(study.models) > 1:
        caption += " Each parameter is from the model named beneath it."
    if (shown["status"] != Status.OK).any():
        caption += " Crosses mark unreliable fits."
    if study.n_people > MOST_INTERVALS:
        caption += (
            f" Only {MOST_INTERVALS} evenly spaced ranks are drawn; the distribution has all."
        )
    if len(plots) > MOST_PANELS:
        caption += f" These are the first {MOST_PANELS} of {len(plots)} parameters."
    return Panels([plot for _, plot in plots[:MOST_PANELS]], caption, key)


def _intervals(
    rows: pd.DataFrame, tints: dict[str, str], title: str, place: str, axes: Axes
) -> None:
    """People by their mean estimate, so that one person's levels stand together."""
    rows = rows[np.isfinite(rows["estimate"])]
    order = rows.groupby("subject")["estimate"].mean().sort_values(kind="stable").index
    n = min(len(order), MOST_INTERVALS)
    drawn = order[np.linspace(0, len(order) - 1, n).round().astype(int)]
    groups = rows.groupby("series", sort=False)
    spread = n >= 10 and np.ptp(rows["estimate"]) > 1e-9 * rows["estimate"].abs().max()
    width, size = (1.3, 3.2) if n * groups.ngroups <= 50 else (0.8, 1.8)
    for index, (name, part) in enumerate(groups):
        tint, values = tints[name], part["estimate"].to_numpy(float)
        part = part[part["subject"].isin(drawn)]
        x = drawn.get_indexer(part["subject"]) + 0.6 * ((index + 0.5) / groups.ngroups - 0.5)
        axes.vlines(x, part["lower"], part["upper"], color=tint, alpha=0.4, linewidth=width)
        good, y = (part["status"] == Status.OK).to_numpy(), part["estimate"].to_numpy()
        axes.plot(x[good], y[good], "o", color=tint, markersize=size, markeredgewidth=0)
        axes.plot(x[~good], y[~good], "x", color=plotting.INK, markersize=4)
        if spread:
            edges = np.histogram_bin_edges(rows["estimate"], round(1.6 * np.sqrt(n)))
            heights = np.histogram(values, edges)[0]
            tips = n * (1.05 + 0.2 * heights / heights.max())
            style: dict[str, Any] = {"color": tint, "alpha": 0.35, "linewidth": 0, "fill": True}
            axes.stairs(tips, edges, orientation="horizontal", baseline=1.05 * n, **style)
    # Ranks on the axis would be read as ids.
    named = n <= 8 and n * drawn.str.len().max() <= 24
    axes.set_xticks(range(n) if named else [], drawn if named else [])
    axes.set_xlim(-0.6 - 0.02 * n, 1.27 * n if spread else n - 0.4)
    axes.locator_params(axis="y", nbins=5)
    axes.set_title(plotting.shorten(title, 32))
    axes.set_xlabel(place)


def _correlations(study: FitTables, rows: pd.DataFrame, label: str) -> list[Any]:
    declared = [p.name for p in study.models[label].parameters]
    rows = rows[rows["parameter"].isin(declared) & (rows["status"] == Status.OK)]
    if rows["subject"].nunique() < FEWEST_TO_CORRELATE:
        return []
    wide = rows.pivot_table("estimate", "subject", "name", sort=False)
    wide = wide.loc[:, wide.nunique() > 1].iloc[:, :MOST_PANELS]
    if wide.shape[1] < 2:
        return []
    rho = wide.corr("spearman", min_periods=FEWEST_TO_CORRELATE)
    names = list(rho)
    table = pd.DataFrame("", index=pd.Index(names[1:], name="Parameter"), columns=names[:-1])
    for column, row in combinations(names, 2):
        table.loc[row, column] = (
            "" if np.isnan(rho.loc[row, column]) else f"{rho.loc[row, column]:.2f}"
        )
    # Spearman's coefficient has variance 1/(n - 1) where there is no association.
    chance = 1.96 / np.sqrt(len(wide) - 1)
    averaged = f", averaged over {listed(study.by)}" if study.by else ""
    caption = (
        f"Rank correlations of the {label} estimates across {people(len(wide))}{averaged}. By "
        f"chance alone about one in twenty would lie beyond ±{chance:.2f}. Noise weakens them, "
        "and parameters that trade off within a fit can correlate though the traits do not."
    )
    return [Listing(table.reset_index(), caption)]


def _meanings(study: FitTables) -> Listing:
    lines: dict[tuple[str, ...], list[str]] = {}
    for label, model in study.models.items():
        held, priors, vary = (study.choices(label, kind) for kind in ("held", "priors", "vary"))
        for parameter in model.parameters:
            prior = "none" if model.bare else priors.get(parameter.name, "")
            prior = f"held at {held[parameter.name]}" if parameter.name in held else prior
            prior += f", per {vary[parameter.name]}" if parameter.name in vary else ""
            if formula := study.choices(label, "formulas").get(parameter.name):
                prior += f", with slopes for {formula}"
            line = (parameter.name, parameter.symbol, parameter.unit, parameter.meaning, prior)
            lines.setdefault(line, []).append(label)
    table = pd.DataFrame(list(lines), columns=["Parameter", "Symbol", "Unit", "Meaning", "Prior"])
    if table["Parameter"].duplicated().any():
        table["Models"] = [", ".join(labels) for labels in lines.values()]
    return Listing(table.loc[:, (table != "").any()], "What the parameters mean.")


def _within_people(study: FitTables, shown: pd.DataFrame) -> list[str]:
    """The medians of each slope and varied parameter, unless the population's effects say more."""
    if study.hierarchical or study.n_people < 2:
        return []
    sentences = []
    for (label, name), rows in shown[shown["slope"]].groupby(["model", "parameter"], sort=False):
        sentences.append(
            f"Under {label}, the slope {name} has a median of {number(rows['estimate'].median())}; "
            f"its 95% interval is above zero in {(rows['lower'] > 0).sum():,} of "
            f"{count(len(rows), 'fit')}, and below it in {(rows['upper'] < 0).sum():,}."
        )
    for (label, name), rows in shown.groupby(["model", "parameter"], sort=False):
        medians = rows.groupby("level", sort=False)["estimate"].median()
        if name in study.choices(label, "vary") and len(medians) > 1:
            values = [
                f"{number(value)} ({plotting.shorten(key)})" for key, value in medians.items()
            ]
            sentences.append(f"Under {label}, {name} has a median of {listed(values)}.")
    return (
        [" ".join([*sentences, "`ideomotor groups` tests such differences."])] if sentences else []
    )


def _mostly_prior(study: FitTables, shown: pd.DataFrame) -> list[str]:
    sentences = []
    groups = shown.dropna(subset="lower").groupby(["model", "parameter"], sort=False)
    for (label, name), rows in groups:
        if name not in study.choices(label, "priors") or study.is_nuisance(label, name):
            continue
        prior = parse_prior(study.choices(label, "priors")[name])
        draws = np.sort(prior.constrain(prior.draw(np.random.default_rng(0), 20_000)))
        inside = draws.searchsorted(rows["upper"], "right") - draws.searchsorted(rows["lower"])
        vague = inside / len(draws) > MOSTLY_PRIOR
        if vague.mean() >= 0.25:
            share = f"; {vague.sum():,} of {len(rows):,} estimates" if len(rows) > 1 else ""
            sentences.append(f"{name} ({label}{share})")
    if not sentences:
        return []
    return [
        f"The data say little about {listed(sentences)}: the 95% interval still covers over "
        f"{MOSTLY_PRIOR:.0%} of the prior, so do not lean on those estimates."
    ]
