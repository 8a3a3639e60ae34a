"""The population of a hierarchical fit: its effects in plain words, and whether they hold."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ideomotor import plotting
from ideomotor.report.fit.parameters import MOST_PANELS, MOSTLY_PRIOR, span, unit_of
from ideomotor.report.fit.study import Study
from ideomotor.sections import Items, Listing, Panels, Section, listed, number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_FINDINGS = 8
MOST_SENTENCES = 60
SOURCE = "population.csv"


@dataclass(frozen=True)
class Population:
    """`table` is `population.csv` with more columns: `_steps`, a phrase and a noun for each
    variable that a row changes; `_given`, what it holds at a level; and `_in_cell`, whether that
    includes the `--vary` or `--by` columns.

    `curves` gives the median at `_x` along each `_predictor`. `predictors` has a row per fit, with
    its value of each predictor in the column `_of NAME`.
    """

    table: pd.DataFrame
    curves: pd.DataFrame
    predictors: pd.DataFrame


def describe(study: Study, population: Population) -> Section:
    """The population's section."""
    table = population.table
    rows = table[table["status"] != "failed"]
    if rows.empty:
        return Section("Population", warnings=_warnings(study, table, rows))
    # Each parameter is told once, from the model with the most evidence that has it.
    rank = rows["model"].map(study.ranked.index)
    shown = rows[rank == rank.groupby(rows["parameter"]).transform("min")]
    effects = shown[shown["_steps"].map(len) > 0]
    whole = effects[~effects["_in_cell"].astype(bool)]
    asked = whole["parameter"].isin(list(study.settings.get("effects", {})))
    whole = pd.concat([whole[asked], whole[~asked]])
    findings = [_sentence(study, row) for _, row in whole.head(MOST_FINDINGS).iterrows()]
    if len(whole) > MOST_FINDINGS:
        findings.append(f"{len(whole) - MOST_FINDINGS:,} more effects are in {SOURCE}.")

    content: list[Any] = [
        "Each parameter is normal across people on its unconstrained scale, so its median is that "
        "of a typical person. Each person's estimates are drawn toward the population, the more so "
        "the less their own data say. Test effects here, not on those shrunken estimates, which "
        "are not independent. The sections that set data beside predictions use each person's "
        "own fit, without shrinkage."
    ]
    if len(effects):
        sentences = [_sentence(study, row) for _, row in effects.head(MOST_SENTENCES).iterrows()]
        content.append(Items(sentences))
    content += _figure(study, shown, population)
    content.append(_medians(study, shown))
    content.append(
        f"Four chains gave at least {rows['ess'].min():,.0f} effective draws of every quantity "
        f"(400 are needed), with R-hat at most {rows['r_hat'].max():.3f} (1.01 is allowed). The "
        f"true likelihoods put the largest bias at {rows['bias'].max():.2f} posterior SD (0.2 is "
        "allowed)."
    )
    columns = [*study.by, "model", "parameter", "level", "term", "change", "estimate", "lower"]
    columns += ["upper", "scale", "ess", "r_hat", "status"]
    every = rows[columns].assign(ess=rows["ess"].round(), r_hat=rows["r_hat"].map("{:.3f}".format))
    caption = "Every population quantity. SDs and effects are on the scale named."
    content.append(Listing(every.loc[:, (every != "").any()], caption, SOURCE, folded=True))
    return Section("Population", content, findings, _warnings(study, table, shown))


def _sentence(study: Study, row: pd.Series) -> str:
    name, steps = row["parameter"], row["_steps"]
    unit = unit_of(study, row["model"], name)
    value, lower, upper = row[["natural", "natural_lower", "natural_upper"]]
    size = f"{number(abs(value))} {unit}".strip()
    change = f"{size} {'higher' if value > 0 else 'lower'} {steps[-1][0]}"
    if len(steps) == 1:
        claim = f"{name} is {change}"
    elif len(steps) == 2:
        claim = f"in {name}, {steps[0][1]} is {change}"
    else:
        claim = f"in {name}, {row['term']} ({row['change']}) is {number(value)} {unit}"
    claim = claim.rstrip() + (f", at {row['_given']}" if row["_given"] else "")
    aside = f"95% interval of the change {span(lower, upper)}"
    aside += f"; {row['model']}" * (len(study.models) > 1)
    clear = row["lower"] > 0 or row["upper"] < 0
    kind = "effect" if len(steps) == 1 else "interaction"
    verdict = f"A clear {kind}" if clear else f"No clear {kind}"
    # An interaction can exist on one scale and not on another.
    if len(steps) > 1 and row["scale"] != "natural":
        verdict += f" on the {row['scale'].partition('(')[0]} scale"
    if row["status"] != "ok":
        verdict = "Not to be relied on"
    elif row["prior_share"] > MOSTLY_PRIOR:
        verdict = "Mostly prior"
    return f"{verdict}: {claim} ({aside})."


def _name(study: Study, row: pd.Series) -> str:
    at = [f"{column} {row[column]}" for column in study.by if row[column]] + [row["level"]]
    place = ", ".join(filter(None, at))
    return f"{row['parameter']} [{place}]" if place else row["parameter"]


def _medians(study: Study, shown: pd.DataFrame) -> Listing:
    sds = shown[shown["term"] == "sd"].set_index("parameter")
    lines = []
    for _, row in shown[shown["term"] == "mean"].iterrows():
        name = _name(study, row)
        line = {"Parameter": name, "Unit": unit_of(study, row["model"], row["parameter"])}
        line |= {"Model": row["model"]} if len(study.models) > 1 else {}
        line |= {
            "Median": number(row["estimate"]),
            "95% interval": span(row["lower"], row["upper"]),
        }
        if name == row["parameter"]:
            value, lower, upper = sds.loc[name, ["natural", "natural_lower", "natural_upper"]]
            line["Spread"] = f"{number(value)} ({span(lower, upper)})"
        lines.append(line)
    table = pd.DataFrame(lines).fillna("")
    caption = (
        "The population, in natural units. Spread is half the range of the middle 68% of people"
        + (", once the effects are allowed for." if study.settings.get("effects") else ".")
    )
    return Listing(table.loc[:, (table != "").any()], caption, SOURCE, printed=True)


def _figure(study: Study, shown: pd.DataFrame, population: Population) -> list[Panels]:
    if population.curves.empty:
        return []
    curves = population.curves.merge(shown[["model", "parameter"]].drop_duplicates())
    estimates = study.estimates.merge(population.predictors, on=study.person)

    def series(rows: pd.DataFrame) -> pd.Series:
        parts = [f"{column} " + rows[column] for column in study.by] + [rows["level"]]
        return pd.concat(parts, axis=1).agg(lambda own: ", ".join(filter(None, own)), axis=1)

    curves, estimates = (each.assign(_series=series(each)) for each in (curves, estimates))
    names = [name for name in curves["_series"].unique() if name]
    key = plotting.colours(names) if len(names) <= len(plotting.PALETTE) else {}
    plots = []
    for (label, name, predictor), own in curves.groupby(
        ["model", "parameter", "_predictor"], sort=False
    ):
        points = estimates[(estimates["model"] == label) & (estimates["parameter"] == name)]
        unit = unit_of(study, label, name)
        title = f"{name} ({unit})" if unit else name
        draw = partial(
            _along, own, points.assign(_x=points[f"_of {predictor}"]), key, title, predictor
        )
        plots.append(plotting.panel(draw, f"{name} against {predictor}, under {label}."))
    caption = (
        "The population's median along each predictor, with its 95% interval and any other "
        "predictors at their average. Dots are people's shrunken estimates."
    )
    return [Panels(plots[:MOST_PANELS], caption, key)] if plots else []


def _along(
    curves: pd.DataFrame,
    points: pd.DataFrame,
    key: dict[str, str],
    title: str,
    name: str,
    axes: Axes,
) -> None:
    places = pd.Index(curves["_x"].unique())
    grouped = len(places) == 2 or isinstance(places[0], str)
    groups = curves.groupby("_series", sort=False)
    rng = np.random.default_rng(0)
    for index, (series, curve) in enumerate(groups):
        tint = key.get(series, plotting.GREY if key else plotting.PALETTE[0])
        own = points[points["_series"] == series]
        middle, lower, upper = (curve[n].to_numpy(float) for n in ("estimate", "lower", "upper"))
        if grouped:
            width = 0.8 / groups.ngroups
            offset = (index + 0.5) * width - 0.4
            x = places.get_indexer(own["_x"]) + offset + width * rng.uniform(-0.35, 0.05, len(own))
            at = np.arange(len(places)) + offset + 0.22 * width
            axes.vlines(at, lower, upper, color=tint, linewidth=2)
            axes.plot(at, middle, "D", color=tint, markersize=5)
        else:
            x, at = own["_x"].to_numpy(float), curve["_x"].to_numpy(float)
            axes.fill_between(at, lower, upper, color=tint, alpha=0.18, linewidth=0)
            axes.plot(at, middle, color=tint)
        axes.plot(x, own["estimate"], "o", color=tint, alpha=0.5, markersize=3, markeredgewidth=0)
    if grouped:
        labels = [each if isinstance(each, str) else f"{each:g}" for each in places]
        axes.set_xticks(
            range(len(places)), [plotting.shorten(e, 48 // len(places)) for e in labels]
        )
        axes.set_xlim(-0.6, len(places) - 0.4)
    axes.set_xlabel(plotting.shorten(name, 40))
    axes.set_ylabel(plotting.shorten(title, 32))


def _warnings(study: Study, table: pd.DataFrame, shown: pd.DataFrame) -> list[str]:
    def named(rows: pd.DataFrame) -> str:
        return listed(
            dict.fromkeys(f"{r['term']} of {_name(study, r)}" for _, r in rows.iterrows())
        )

    found = []
    for label, rows in table.groupby("model", sort=False):
        fits = study.fits[(study.fits["model"] == label) & (study.fits["status"] == "failed")]
        if (rows["status"] == "failed").all():
            found.append(f"{label} has no population: fewer than two people could be fitted.")
        elif len(fits):
            found.append(
                f"The population of {label} leaves out the failed fits of {study.who(fits)}."
            )
        if len(bad := rows[rows["status"] == "unreliable"]):
            found.append(
                f"The population of {label} did not pass its numerical checks, so do not rely on "
                f"it ({named(bad)}: {bad['ess'].min():,.0f} effective draws, R-hat "
                f"{bad['r_hat'].max():.3f}, bias {bad['bias'].max():.2f} SD). Hold a weak "
                "parameter with --set, or narrow it with --prior."
            )
    if len(vague := shown[shown["prior_share"] > MOSTLY_PRIOR]):
        found.append(
            f"These population quantities are mostly prior, with a 95% interval that still covers "
            f"over {MOSTLY_PRIOR:.0%} of it: {named(vague)}."
        )
    return found
