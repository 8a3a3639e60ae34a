"""The population of a hierarchical fit: its effects in plain words, and whether they hold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from ideomotor import plotting
from ideomotor.report.fit.parameters import MOST_PANELS, MOSTLY_PRIOR, span, unit_of
from ideomotor.report.fit.tables import FitTables
from ideomotor.sections import Items, Listing, Panels, Section, listed, number
from ideomotor.status import Status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_FINDINGS = 8
MOST_SENTENCES = 60
SOURCE = "population.csv"


@dataclass(frozen=True)
class Step:
    """A change in one variable: its `label` in the table, and as a `phrase` and a `noun`."""

    label: str
    phrase: str
    noun: str

    @classmethod
    def between(cls, name: str, high: str, low: str) -> Self:
        """From one level to another."""
        noun = f"{name} {high} minus {low}"
        return cls(f"{high} - {low}", f"for {name} {high} than for {low}", noun)


@dataclass(frozen=True)
class Wording:
    """What a row of `population.csv` changes, what it holds at a level (`given`), and whether
    that includes the `--vary` or `--by` columns. An effect that was not `asked` for is there only
    so that it cannot leak into another parameter."""

    steps: Sequence[Step] = ()
    given: Sequence[str] = ()
    in_cell: bool = False
    asked: bool = True


@dataclass(frozen=True)
class Curve:
    """The median at `places` along a predictor, at one `level` and with the columns `at` held."""

    model: str
    parameter: str
    predictor: str
    at: Mapping[str, str]
    level: str
    places: np.ndarray
    median: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    @property
    def series(self) -> str:
        """Its name in a key."""
        return ", ".join(filter(None, [*(f"{k} {v}" for k, v in self.at.items()), self.level]))


@dataclass(frozen=True)
class PopulationReport:
    """`population.csv`, with the wording of each row. `scores` gives each predictor's value in
    each of the fits that `keys` names."""

    table: pd.DataFrame
    wordings: Sequence[Wording]
    curves: Sequence[Curve]
    keys: pd.DataFrame
    scores: Mapping[str, pd.Series]


def describe(study: FitTables, population: PopulationReport) -> Section:
    """The population's section."""
    table = population.table
    rows = table[table["status"] != Status.FAILED]
    if rows.empty:
        return Section("Population", warnings=_warnings(study, table, rows))
    # Each parameter is told once, from the model with the most evidence that has it.
    rank = rows["model"].map(study.ranked.index)
    shown = rows[rank == rank.groupby(rows["parameter"]).transform("min")]
    wordings = population.wordings
    of_interest = shown.loc[
        [
            at
            for at, label, name in shown[["model", "parameter"]].itertuples()
            if wordings[at].asked and not study.is_nuisance(label, name)
        ]
    ]

    def sentences(rows: pd.DataFrame) -> list[str]:
        return [_sentence(study, row, wordings[at]) for at, row in rows.iterrows()]

    effects = shown[shown["change"] != ""]
    unasked = effects.loc[[at for at in effects.index if not wordings[at].asked]]
    effects = effects.drop(unasked.index)
    whole = effects.loc[[at for at in effects.index if not wordings[at].in_cell]]
    named = whole["parameter"].isin(list(study.settings.get("effects", {})))
    whole = pd.concat([whole[named], whole[~named & whole.index.isin(of_interest.index)]])
    findings = [*sentences(whole.head(MOST_FINDINGS)), *_typical(study, of_interest)]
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
        content.append(Items(sentences(effects.head(MOST_SENTENCES))))
    if len(unasked := unasked.loc[[at for at in unasked.index if not wordings[at].in_cell]]):
        content += [
            "Each predictor was also allowed for in the other parameters, so that a difference in "
            "one of those cannot pass for the effects above. By chance alone, about one in twenty "
            "of these will look clear.",
            Items(sentences(unasked.head(MOST_SENTENCES))),
        ]
    content += _figure(study, shown, population)
    content += [_medians(study, shown), *_covariance(study, shown["model"].iloc[0])]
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
    return Section("Population", content, findings, _warnings(study, table, of_interest))


def _typical(study: FitTables, shown: pd.DataFrame) -> list[str]:
    """The population's medians."""
    overall = (shown["term"] == "mean") & (shown[["level", *study.by]] == "").all(axis=1)
    parts = [
        f"{row.parameter} {number(row.estimate)} {unit_of(study, row.model, row.parameter)}".strip()
        + f" ({span(row.lower, row.upper)})"
        for row in shown[overall & (shown["status"] == Status.OK)].itertuples()
    ]
    return [f"The population's medians, with 95% intervals, are {listed(parts, 8)}."] * bool(parts)


def _covariance(study: FitTables, label: str) -> list[Listing]:
    """How the parameters of one model correlate across people, and their spreads by group."""
    captions = {
        "correlations": f"How the parameters of {label} correlate across people, on their links' "
        "scales, once the effects and each estimate's noise are allowed for",
        "spreads": f"The SD across people of each parameter of {label}, in each group",
    }
    listings = []
    for name, caption in captions.items():
        if (table := study.tables.get(name)) is not None and (table["model"] == label).any():
            rows = table[table["model"] == label].drop(columns=["model", "sd", "r_hat"])
            rows = rows.assign(ess=rows["ess"].round())
            listings.append(Listing(rows, caption, f"{name}.csv", folded=len(rows) > 6))
    return listings


def _sentence(study: FitTables, row: pd.Series, wording: Wording) -> str:
    name, steps = row["parameter"], wording.steps
    unit = unit_of(study, row["model"], name)
    value, lower, upper = row[["natural", "natural_lower", "natural_upper"]]
    size = f"{number(abs(value))} {unit}".strip()
    change = f"{size} {'higher' if value > 0 else 'lower'} {steps[-1].phrase}"
    if len(steps) == 1:
        claim = f"{name} is {change}"
    elif len(steps) == 2:
        claim = f"in {name}, {steps[0].noun} is {change}"
    else:
        claim = f"in {name}, {row['term']} ({row['change']}) is {number(value)} {unit}"
    claim = claim.rstrip() + (f", at {' and '.join(wording.given)}" if wording.given else "")
    aside = f"95% interval of the change {span(lower, upper)}"
    aside += f"; {row['model']}" * (len(study.models) > 1)
    clear = row["lower"] > 0 or row["upper"] < 0
    kind = "effect" if len(steps) == 1 else "interaction"
    verdict = f"A clear {kind}" if clear else f"No clear {kind}"
    # An interaction can exist on one scale and not on another.
    if len(steps) > 1 and row["scale"] != "natural":
        verdict += f" on the {row['scale'].partition('(')[0]} scale"
    if row["status"] != Status.OK:
        verdict = "Not to be relied on"
    elif row["prior_share"] > MOSTLY_PRIOR:
        verdict = "Mostly prior"
    return f"{verdict}: {claim} ({aside})."


def _name(study: FitTables, row: pd.Series) -> str:
    at = [f"{column} {row[column]}" for column in study.by if row[column]] + [row["level"]]
    place = ", ".join(filter(None, at))
    return f"{row['parameter']} [{place}]" if place else row["parameter"]


def _medians(study: FitTables, shown: pd.DataFrame) -> Listing:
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


def _figure(study: FitTables, shown: pd.DataFrame, population: PopulationReport) -> list[Panels]:
    told = set(zip(shown["model"], shown["parameter"], strict=True))
    panels: dict[tuple[str, str, str], list[Curve]] = {}
    for curve in population.curves:
        if (curve.model, curve.parameter) in told:
            panels.setdefault((curve.model, curve.parameter, curve.predictor), []).append(curve)
    names = dict.fromkeys(c.series for curves in panels.values() for c in curves if c.series)
    key = plotting.colours(names) if len(names) <= len(plotting.PALETTE) else {}
    plots = []
    for (label, name, predictor), curves in panels.items():
        rows = study.estimates
        rows = rows[(rows["model"] == label) & (rows["parameter"] == name)]
        # A predictor that changes within people has no one place for each of them.
        places = population.keys.assign(place=population.scores.get(predictor, np.nan)).dropna()
        unit = unit_of(study, label, name)
        title = f"{name} ({unit})" if unit else name
        draw = partial(_along, curves, rows.merge(places), key, title)
        caption = f"{name} against {predictor}, under {label}."
        plots.append(plotting.panel(draw, caption, name=f"population-{name}-{predictor}"))
    caption = (
        "The population's median along each predictor, with its 95% interval and any other "
        "predictors at their average."
    )
    caption += " Dots are people's shrunken estimates." * bool(population.scores)
    return [Panels(plots[:MOST_PANELS], caption, key)] if plots else []


def _along(
    curves: Sequence[Curve], people: pd.DataFrame, key: dict[str, str], title: str, axes: Axes
) -> None:
    places = pd.Index(curves[0].places)
    grouped = len(places) == 2 or isinstance(places[0], str)
    rng = np.random.default_rng(0)
    for index, curve in enumerate(curves):
        tint = key.get(curve.series, plotting.GREY if key else plotting.PALETTE[0])
        dots = people[people["level"] == curve.level]
        for column in curve.at.keys() & set(dots):
            dots = dots[dots[column] == curve.at[column]]
        if grouped:
            width = 0.8 / len(curves)
            offset = (index + 0.5) * width - 0.4
            x = places.get_indexer(dots["place"], "nearest" if places.dtype == float else None)
            x = x + offset + width * rng.uniform(-0.35, 0.05, len(dots))
            at = np.arange(len(places)) + offset + 0.22 * width * bool(len(dots))
            axes.vlines(at, curve.lower, curve.upper, color=tint, linewidth=2)
            axes.plot(at, curve.median, "D", color=tint, markersize=5)
        else:
            x = dots["place"].to_numpy(float)
            axes.fill_between(places, curve.lower, curve.upper, color=tint, alpha=0.18, linewidth=0)
            axes.plot(places, curve.median, color=tint)
        axes.plot(x, dots["estimate"], "o", color=tint, alpha=0.5, markersize=3, markeredgewidth=0)
    if grouped:
        labels = [at if isinstance(at, str) else f"{at:g}" for at in places]
        axes.set_xticks(
            range(len(places)), [plotting.shorten(e, 48 // len(places)) for e in labels]
        )
        axes.set_xlim(-0.6, len(places) - 0.4)
    axes.set_xlabel(plotting.shorten(curves[0].predictor, 40))
    axes.set_ylabel(plotting.shorten(title, 32))


def _warnings(study: FitTables, table: pd.DataFrame, shown: pd.DataFrame) -> list[str]:
    def named(rows: pd.DataFrame) -> str:
        return listed(
            dict.fromkeys(f"{r['term']} of {_name(study, r)}" for _, r in rows.iterrows())
        )

    warnings = []
    for label, rows in table.groupby("model", sort=False):
        fits = study.fits[(study.fits["model"] == label) & (study.fits["status"] == Status.FAILED)]
        if (rows["status"] == Status.FAILED).all():
            warnings.append(
                f"{label} has no population: too few could be fitted, in all or in a group."
            )
        elif len(fits):
            warnings.append(
                f"The population of {label} leaves out the failed fits of {study.who(fits)}."
            )
        if len(bad := rows[rows["status"] == Status.UNRELIABLE]):
            warnings.append(
                f"The population of {label} did not pass its numerical checks, so do not rely on "
                f"it ({named(bad)}: {bad['ess'].min():,.0f} effective draws, R-hat "
                f"{bad['r_hat'].max():.3f}, bias {bad['bias'].max():.2f} SD). Hold a weak "
                "parameter with --set, or narrow it with --prior."
            )
    if len(vague := shown[shown["prior_share"] > MOSTLY_PRIOR]):
        warnings.append(
            f"These population quantities are mostly prior, with a 95% interval that still covers "
            f"over {MOSTLY_PRIOR:.0%} of it: {named(vague)}."
        )
    return warnings
