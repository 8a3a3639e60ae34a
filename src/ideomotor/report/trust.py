"""The reports of `recover`, `power` and `reliability`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import bdtr

from ideomotor import plotting
from ideomotor.sections import Block, Items, Listing, Panels, Plot, Section, count, listed, number
from ideomotor.status import Status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Tables = Mapping[str, pd.DataFrame]

_WILSON = (
    "Wilson, R. C., & Collins, A. G. E. (2019). Ten simple rules for the computational modeling of "
    "behavioral data. eLife, 8, e49547."
)
_MCGRAW = (
    "McGraw, K. O., & Wong, S. P. (1996). Forming inferences about some intraclass correlation "
    "coefficients. Psychological Methods, 1, 30–46."
)
_MOST_PANELS = 24


def _name(parameter: str, level: str) -> str:
    return f"{parameter} [{level}]" if level else parameter


def _readable(table: pd.DataFrame, **names: str) -> pd.DataFrame:
    """A result table with headings for people, and each level beside its parameter."""
    if "level" in table:
        named = list(map(_name, table["parameter"], table["level"], strict=False))
        table = table.assign(parameter=named).drop(columns="level")
    return table.rename(columns=lambda name: names.get(name, name.replace("_", " ").capitalize()))


def _unsound(fits: pd.DataFrame, consequence: str) -> list[str]:
    bad = fits[fits["status"] != Status.OK]
    if bad.empty:
        return []
    return [
        f"{len(bad):,} of {count(len(fits), 'fit')} failed or were unreliable, most often with the "
        f"note: {bad['note'].mode().iloc[0]}. {consequence}"
    ]


def _agreement(pairs: pd.DataFrame, title: str, caption: str, name: str) -> Plot:
    """The second column against the first, about the line of equality."""
    x, y = pairs.iloc[:, 0], pairs.iloc[:, 1]

    def draw(axes: Axes) -> None:
        axes.scatter(x, y, s=12 if len(x) < 200 else 4, color=plotting.PALETTE[0], alpha=0.7, lw=0)
        axes.axline((x.mean(), x.mean()), slope=1, color=plotting.GREY, linewidth=0.8, zorder=0)
        axes.set(title=plotting.shorten(title), xlabel=x.name, ylabel=y.name)

    return plotting.panel(draw, caption, plotting.THIRD, f"{name}-{title}")


def describe_recovery(
    tables: Tables, estimates: pd.DataFrame, run: Mapping[str, Any]
) -> list[Section]:
    """`estimates` are those of the sound fits."""
    sections = []
    warnings = _unsound(tables["fits"], "They are left out.")
    for model, rows in tables["recovery"].groupby("model", sort=False):
        plots = []
        for row in rows.head(_MOST_PANELS).itertuples():
            chosen = (estimates[["model", "parameter", "level"]] == list(row[1:4])).all(axis=1)
            pairs = estimates.loc[chosen, ["true", "estimate"]].rename(columns=str.capitalize)
            title = _name(row.parameter, row.level)
            caption = f"Estimated against true {title}"
            plots.append(_agreement(pairs, title, caption, f"recovery-{model}"))
        tradeoffs = tables["tradeoffs"][tables["tradeoffs"]["model"] == model].drop(columns="model")
        caption = (
            f"Recovery of {model}. Bias and RMSE are in each parameter's units; coverage is the "
            "share of 95% intervals that held the true value."
        )
        content: list[Block] = [
            Panels(plots, "Each point is a simulated person, and the line is perfect recovery."),
            Listing(_readable(rows.drop(columns="model"), rmse="RMSE"), caption, printed=True),
        ]
        if len(tradeoffs):
            caption = "Trade-offs: how the errors in two parameters correlate across people."
            content.append(Listing(_readable(tradeoffs), caption, "tradeoffs.csv", folded=True))
        sections.append(
            Section(f"Parameters of {model}", content, *_verdicts(model, rows, tradeoffs))
        )
    if "confusion" in tables:
        sections.append(_confusion(tables["confusion"]))
    settings = run["settings"]
    source = (
        "on the study's own trials, at its people's estimates"
        if run["inputs"]
        else "with plausible parameters, on the model's design"
        + (f" of {count(settings['trials'], 'trial')}" if settings["trials"] else "")
    )
    method = (
        f"From each model, {count(settings['subjects'], 'person was', 'people were')} simulated "
        f"{source}, and fitted again as real people would be (Wilson & Collins, 2019). "
        + "".join(
            f"{name} was drawn from {prior}. " for name, prior in settings["population"].items()
        )
        + "A correlation depends on how widely the true values are spread, and recovery assumes "
        "that the model is right."
    )
    return [*sections, Section("Methods", [method, Items([_WILSON])], warnings=warnings)]


def _verdicts(
    model: str, rows: pd.DataFrame, tradeoffs: pd.DataFrame
) -> tuple[list[str], list[str]]:
    names = pd.Series(map(_name, rows["parameter"], rows["level"], strict=False), rows.index)
    bands = pd.cut(rows["correlation"], [-1.1, 0.7, 0.9, 1.1], labels=["poorly", "fairly", "well"])
    scored = names + rows["correlation"].map(" ({:.2f})".format)
    parts = [
        f"{word}: {listed(scored[bands == word])}"
        for word in ("well", "fairly", "poorly")
        if (bands == word).any()
    ]
    findings = (
        [f"By correlation with the truth, {model} recovers {'; '.join(parts)}."] if parts else []
    )
    known = rows.dropna(subset="coverage")
    if len(known):
        covered = np.average(known["coverage"], weights=known["n"])
        findings.append(
            f"The 95% intervals of {model} held the true value {covered:.0%} of the time."
        )
    warnings = []
    low = known.index[bdtr((known["coverage"] * known["n"]).round(), known["n"], 0.95) < 0.005]
    if len(low):
        warnings.append(
            f"The intervals of {listed(names[low])} in {model} miss the truth too often."
        )
    tied = tradeoffs[tradeoffs["correlation"].abs() > 0.7]
    if len(tied) and rows["n"].min() >= 15:
        pairs = (f"{r.parameter} with {r.other} ({r.correlation:.2f})" for r in tied.itertuples())
        warnings.append(f"In {model}, errors go together, so an effect can leak: {listed(pairs)}.")
    return findings, warnings


def _confusion(confusion: pd.DataFrame) -> Section:
    labels = list(confusion["simulated"].unique())
    shares = confusion["share"].to_numpy().reshape(len(labels), -1)

    def draw(axes: Axes) -> None:
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for (row, column), share in np.ndenumerate(shares):
            colour = "white" if share > 0.6 else plotting.INK
            axes.text(column, row, f"{share:.0%}", ha="center", va="center", color=colour)
        names = [plotting.shorten(label, 22) for label in labels]
        axes.set_xticks(range(len(labels)), names, rotation=30, ha="right")
        axes.set_yticks(range(len(labels)), names)
        axes.set(xlabel="Most evidence", ylabel="Simulated from")

    side = 2.2 + 0.45 * len(labels)
    caption = "Of the people simulated from each model, the share for whom each had most evidence."
    plot = plotting.panel(draw, caption, (side + 0.4, side), "confusion")
    right = (f"{label} {share:.0%}" for label, share in zip(labels, shares.diagonal(), strict=True))
    caption = "Inverse is the share of a model's wins that were simulated from each model."
    listing = Listing(_readable(confusion), caption, "confusion.csv", folded=True)
    finding = f"The true model has the most evidence in this share of people: {listed(right, 12)}."
    return Section("Telling the models apart", [plot, listing], [finding])


def describe_power(tables: Tables, run: Mapping[str, Any]) -> list[Section]:
    """The curves, and the smallest study tried that reaches 80%."""
    table, settings = tables["power"], run["settings"]
    parameter, grouped = settings["parameter"], settings["correlation"] is None
    unit = "people per group" if grouped else "people"
    effect = f"a correlation of {settings['correlation']} between a score and {parameter}"
    if grouped:
        size = settings["difference"] / settings["sd"]
        effect = f"a difference of {number(settings['difference'])} in {parameter} ({size:.2f} SD)"
    findings = [
        f"The effect is {effect}. True values have mean {number(settings['mean'])} and SD "
        f"{number(settings['sd'])}{' in the first group' if grouped else ''}."
    ]
    for trials, rows in table.groupby("trials"):
        enough = rows[rows["power"] >= 0.8]
        row = enough.iloc[0] if len(enough) else rows.iloc[-1]
        verdict = (
            "the smallest study tried that reaches 80%"
            if len(enough)
            else "no study tried reaches 80%"
        )
        findings.append(
            f"With {count(trials, 'trial')}, {row['subjects']:.0f} {unit} give a power of "
            f"{row['power']:.0%} ± {100 * row['mc_error']:.0f} points: {verdict}."
        )
    key = plotting.colours(count(trials, "trial") for trials in table["trials"].unique())

    def draw(axes: Axes) -> None:
        for (_, rows), colour in zip(table.groupby("trials"), key.values(), strict=True):
            axes.errorbar(
                rows["subjects"], rows["power"], rows["mc_error"], fmt="o-", color=colour, ms=4
            )
        ceiling = table.groupby("subjects")["ceiling"].mean()
        axes.plot(ceiling.index, ceiling, "--", color=plotting.GREY)
        axes.axhline(0.8, color=plotting.FAINT, zorder=0)
        axes.set(xscale="log", xlabel=unit.capitalize(), ylabel="Power", ylim=(0, 1.02))
        axes.set_xticks(ceiling.index, [f"{size:,}" for size in ceiling.index])
        axes.minorticks_off()

    curves = Panels(
        [plotting.panel(draw, "Power against the number of people", name="power")],
        "Power, with its Monte Carlo error. More trials cannot lift it above the dashed line.",
        key | {"true values known": plotting.GREY},
    )
    caption = (
        "The ceiling is the power with true values; recovery is their correlation with estimates."
    )
    shown = _readable(table.drop(columns="n_simulated"), mc_error="Monte Carlo error")
    method = (
        f"At each number of trials, {settings['simulations']} {unit} were simulated from "
        f"{listed(settings['models'])} and fitted. Then 10,000 studies of each size were "
        f"drawn from them with replacement, and their estimates put to a two-sided "
        f"{'Welch' if grouped else 'robust slope'} test at α = {settings['alpha']:g}. The Monte "
        "Carlo error includes that of the simulated people, by the bootstrap. The answer is only "
        "as good as the assumed spread between people, which --population sets."
    )
    warnings = _unsound(tables["fits"], "Those that failed are left out.")
    content: list[Block] = [curves, Listing(shown, caption, "power.csv", printed=True)]
    return [Section("Power", content, findings, warnings), Section("Methods", [method])]


def describe_reliability(
    tables: Tables, scores: Mapping[tuple[str, str, str], pd.DataFrame], between: str
) -> list[Section]:
    """`scores` maps model, parameter and level to a table of people by occasions."""
    halves = between == "halves"
    how = "between random halves of the trials" if halves else f"between levels of {between}"
    sections = []
    for model, rows in tables["reliability"].groupby("model", sort=False):
        plots, parts = [], []
        for row in rows.itertuples():
            pairs = scores[row[1:4]].add_prefix(f"{'Half' if halves else between} ")
            title = _name(row.parameter, row.level)
            plots.append(_agreement(pairs, title, f"{title} on two occasions", f"retest-{model}"))
            parts.append(f"{title} {row.icc:.2f} ({row.lower:.2f} to {row.upper:.2f})")
        caption = "The intraclass correlation of one occasion, with its 95% interval."
        if halves:
            caption += " Full length is Spearman and Brown's estimate for the whole task."
        shown = rows.drop(
            columns=["model", "full_length_lower", "full_length_upper"], errors="ignore"
        )
        content: list[Block] = [
            Panels(plots[:_MOST_PANELS], "Each person's estimates on the first two occasions."),
            Listing(_readable(shown, icc="ICC"), caption, "reliability.csv", printed=True),
        ]
        finding = f"Agreement of {model} {how} (ICC, 95% interval): {listed(parts, 8)}."
        sections.append(Section(f"Parameters of {model}", content, [finding]))
    fits = tables["fits"]
    warnings = _unsound(fits, "Those people are left out.")
    if not scores:
        warnings.append("Fewer than three people have sound estimates on every occasion.")
    else:
        used = max(scores.values(), key=len)
        if lacking := [name for name in fits["subject"].unique() if name not in used.index]:
            warnings.append(
                f"Left out, for want of a sound fit on every occasion: {listed(lacking)}."
            )
        if rare := [level for level in fits.iloc[:, 1].unique() if level not in used.columns]:
            warnings.append(f"Left out, since many people lack it: {between} {listed(rare)}.")
    method = (
        "Each person was fitted separately on each occasion. Agreement is the two-way intraclass "
        "correlation for absolute agreement of single measurements, ICC(A,1), of the posterior "
        "means (McGraw & Wong, 1996); consistency, ICC(C,1), ignores shifts between occasions."
    )
    if halves:
        method += (
            " Each pair of successive trials was split at random. A learning model still saw every "
            "trial. Halves share a day and a mood, so they agree better than sessions would."
        )
    return [*sections, Section("Methods", [method, Items([_MCGRAW])], warnings=warnings)]
