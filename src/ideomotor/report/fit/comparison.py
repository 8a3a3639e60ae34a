"""Which model the data favour, and how surely."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ideomotor import plotting
from ideomotor.report.fit.tables import FitTables, people
from ideomotor.sections import Listing, Panels, Section, count, listed
from ideomotor.status import Status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TITLE = "Model comparison"
POSITIVE, STRONG, VERY_STRONG = np.log([3, 20, 150])
"""Kass and Raftery's (1995) thresholds, as log Bayes factors."""
CLEAR = 0.95
"""The protected exceedance probability above which a model is called the most common."""
NAMED_LEVELS = 3


def describe(study: FitTables) -> Section:
    """The comparison's section; without content where there is one model."""
    if len(study.models) < 2:
        return Section(TITLE)
    table = study.comparison
    bare = [label for label, model in study.models.items() if model.bare]
    warnings = [f"No evidence is computed for {listed(bare)}, so no comparison includes it."]
    warnings = warnings if bare else []
    if table.empty:
        if (study.fits["status"] != Status.OK).any():
            warnings.append("The models were not compared: nobody has usable evidence in all.")
        return Section(TITLE, warnings=warnings)
    compared = [label for label in study.ranked if label in set(table["model"])]
    best, rivals = compared[0], compared[1:]
    factors = {rival: _factors(study, best, rival) for rival in rivals}
    factors = {rival: values for rival, values in factors.items() if len(values)}

    findings = _findings(study)
    if not study.by and study.n_people > 1:
        findings += [_tally(study, best, rival, factors[rival]) for rival in list(factors)[:2]]
    content: list[Any] = [
        "A model's evidence is the probability that it gives to the data, averaged over its "
        "priors, so parameters that do not help count against it. A Bayes factor is the ratio "
        "of two evidences. It depends on the priors, and it ranks only the models tried: the "
        "best of them may still describe the data poorly.",
        _overall(study),
    ]
    if len(study.fits) > len(study.models) and factors:
        content += [_figure(study, best, factors), _strengths(study, best, factors)]
    if "bayes_factors" in study.tables:
        caption = "Every Bayes factor (natural logarithms; above 0 favours the first model)"
        pairs = study.tables["bayes_factors"]
        content.append(Listing(pairs, caption, "bayes_factors.csv", folded=True))
    return Section(TITLE, content, findings, warnings + _warnings(study, compared))


def _factors(study: FitTables, model: str, against: str) -> np.ndarray:
    """Each fit's log Bayes factor for `model`, in rising order."""
    table = study.tables.get("bayes_factors")
    if table is None or table.empty:
        return np.empty(0)
    forward = (table["model"] == model) & (table["against"] == against)
    backward = (table["model"] == against) & (table["against"] == model)
    values = table["log_bayes_factor"].to_numpy(float)
    factors = np.concatenate([values[forward], -values[backward]])
    return np.sort(factors[np.isfinite(factors)])


def _findings(study: FitTables) -> list[str]:
    levels = list(study.levels(study.comparison))
    if len(levels) <= NAMED_LEVELS:
        return [f"In {words}: " * bool(words) + _verdict(study, part) for words, part in levels]
    winners = pd.Series([p["model"].iloc[p["log_evidence"].argmax()] for _, p in levels])
    tally = listed(f"{label} in {n}" for label, n in winners.value_counts().items())
    return [
        f"Of the {len(levels)} levels of {listed(study.by)}, the model with the most summed "
        f"evidence is {tally}{_misfits(study, winners.unique())}."
    ]


def _misfits(study: FitTables, labels: Iterable[str]) -> str:
    faults = [f"{label} {words}" for label in labels if (words := study.misfit(label))]
    return f", although {listed(faults, len(faults))}" if faults else ""


def _verdict(study: FitTables, table: pd.DataFrame) -> str:
    table = table.sort_values("log_evidence", ascending=False, kind="stable")
    first, second = table.iloc[0], table.iloc[min(1, len(table) - 1)]
    margin, n = first["log_evidence"] - second["log_evidence"], first["n_people"]
    although = study.although(first["model"], table)
    if margin <= POSITIVE:
        verdict = (
            f"The {'summed ' if n > 1 else ''}evidence does not tell {first['model']} from "
            f"{second['model']} (a Bayes factor of {np.exp(margin):.1f})."
        )
    elif n == 1:
        word = (
            "very strong" if margin > VERY_STRONG else "strong" if margin > STRONG else "positive"
        )
        verdict = (
            f"The data favour {first['model']} over the next model, {second['model']}: a log "
            f"Bayes factor of {margin:,.1f}, which is {word} evidence{although}."
        )
    else:
        verdict = (
            f"Summed over {people(n)}, the evidence favours {first['model']}, by {margin:,.1f} "
            f"log units over the next model, {second['model']}{although}."
        )
    if n == 1 or table["protected_exceedance"].isna().all():
        return verdict
    common = table.iloc[table["protected_exceedance"].argmax()]
    chance = f"protected exceedance probability {_probability(common['protected_exceedance'])}"
    if common["protected_exceedance"] < CLEAR:
        chance += f" for {common['model']}"
        return f"{verdict} If people differ, no model is clearly the most common ({chance})."
    chance = f"({chance}){study.although(common['model'], table)}"
    if common["model"] == first["model"]:
        return f"{verdict} If people differ, {common['model']} is the most common {chance}."
    return (
        f"{verdict} A minority drives that sum: if people differ, {common['model']} is the most "
        f"common model {chance}."
    )


def _probability(value: float) -> str:
    return "" if np.isnan(value) else "> 0.99" if value > 0.99 else f"{value:.2f}"


def _tally(study: FitTables, best: str, rival: str, values: np.ndarray) -> str:
    won, lost = int((values > POSITIVE).sum()), int((values < -POSITIVE).sum())
    return (
        f"Between {best} and {rival}, a Bayes factor above 3 favours {best} in {won:,} of "
        f"{people(len(values))}, {rival} in {lost:,}, and neither in {len(values) - won - lost:,}"
        f"{_misfits(study, [best] * bool(won) + [rival] * bool(lost))}."
    )


def _overall(study: FitTables) -> Listing:
    parts = [
        part.sort_values("log_evidence", ascending=False, kind="stable").assign(
            behind=part["log_evidence"].max() - part["log_evidence"]
        )
        for _, part in study.levels(study.comparison)
    ]
    table = pd.concat(parts)
    robust = any(study.models[label].robust for label in table["model"].unique())
    evidence = "Approximate log evidence" if robust else "Log evidence"
    shown = table[study.by].assign(
        **{
            "Model": table["model"],
            evidence: table["log_evidence"].map("{:,.1f}".format),
            "Behind by": table["behind"].map("{:,.1f}".format),
        }
    )
    if study.n_people == 1:
        return Listing(shown, "Each model's evidence.", "comparison.csv", printed=True)
    if study.by:
        shown["People"] = table["n_people"]
    shown["Best for"] = table["n_best"]
    shown["Frequency"] = table["frequency"].map("{:.2f}".format)
    shown["Protected exceedance"] = table["protected_exceedance"].map(_probability)
    caption = (
        "Evidence summed over people, how many each model is best for, its estimated share of "
        "the population, and the probability that it is the most common."
    )
    return Listing(shown, caption, "comparison.csv", printed=True)


def _strengths(study: FitTables, best: str, factors: dict[str, np.ndarray]) -> Listing:
    names = ["Very strong", "Strong", "Positive"]
    columns = [*(f"{n} against" for n in names), "Neither", *(f"{n} for" for n in names[::-1])]
    rows = {}
    for rival, values in factors.items():
        grade = np.sign(values) * np.searchsorted([POSITIVE, STRONG, VERY_STRONG], np.abs(values))
        rows[rival] = np.bincount(grade.astype(int) + 3, minlength=7)
    table = pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("Compared with")
    caption = (
        f"How many {'fits' if study.by else 'people'} give each strength of evidence for or "
        f"against {best}. A Bayes factor above 3 is positive, above 20 strong, and above 150 "
        "very strong (Kass & Raftery, 1995)."
    )
    return Listing(table.reset_index(), caption)


def _figure(study: FitTables, best: str, factors: dict[str, np.ndarray]) -> Panels:
    colours = plotting.colours(study.models)

    def draw(rival: str, axes: Axes) -> None:
        values = factors[rival]
        # A few hundred quantiles draw the same outline as thousands of people.
        n = min(len(values), 300)
        shown = values[np.linspace(0, len(values) - 1, n).round().astype(int)]
        edges = np.linspace(0, len(values), n + 1)
        axes.axhspan(-POSITIVE, POSITIVE, color=plotting.FAINT, linewidth=0, zorder=0)
        tints = np.where(shown > 0, colours[best], colours[rival]).tolist()
        if n <= 60:
            width = min(8.0, 150 / n) * (1 if len(factors) < 3 else 0.6)
            axes.vlines(edges[1:], 0, shown, colors=tints, linewidth=width)
            axes.set_xlim(0.3, n + 0.7)
        else:
            axes.stairs(shown.clip(min=0), edges, fill=True, color=colours[best])
            axes.stairs(shown.clip(max=0), edges, fill=True, color=colours[rival])
        axes.axhline(0, color=plotting.GREY, linewidth=0.7)
        whose = count(len(values), "fit") if study.by else people(len(values))
        axes.set(xticks=[], xlabel=f"{whose}, in order", ylabel="Log Bayes factor")
        axes.set_title(f"Against {plotting.shorten(rival, 22 if len(factors) > 2 else 36)}")

    size = plotting.THIRD if len(factors) > 2 else (plotting.HALF[0], 2.5)
    plots = [
        plotting.panel(
            partial(draw, rival), f"{best} against {rival}.", size, f"bayes-factors-{rival}"
        )
        for rival in list(factors)[:6]
    ]
    caption = (
        f"Each {'fit' if study.by else 'person'}'s log Bayes factor for {best} against each "
        "other model. Bars above zero favour it. Inside the grey band the factor is below 3, "
        "and the data favour neither."
    )
    return Panels(plots, caption, {label: colours[label] for label in [best, *factors]})


def _warnings(study: FitTables, compared: list[str]) -> list[str]:
    warnings = []
    used = sum(part["n_people"].max() for _, part in study.levels(study.comparison))
    if left := len(study.fits[study.person].drop_duplicates()) - used:
        who = f"{left:,} of the fits by {listed(study.by)}" if study.by else people(left)
        warnings.append(f"The summed comparison leaves out {who}, for want of usable evidence.")
    if robust := [label for label in compared if study.models[label].robust]:
        warnings.append(
            f"The evidence for {listed(robust)} is approximate, since the likelihood was rescaled "
            "for correlated residuals. Do not lean on small differences."
        )
    return warnings
