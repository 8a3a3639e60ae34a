"""Whether the fits can be trusted, and which trials they left out."""

import re
from typing import Any

import pandas as pd

from ideomotor.report.fit.tables import FitTables, people
from ideomotor.sections import Listing, Section, count, listed
from ideomotor.status import Status, Topic
from ideomotor.tables import Reason

STATUSES = tuple(Status)
NAMED_NOTES = 3
MANY_EXCLUDED = 0.2


def diagnostics(study: FitTables) -> Section:
    """What was fitted, and how each fit's checks came out."""
    fits = study.fits.assign(note=study.fits["note"].fillna("").astype("str"))
    content: list[Any] = []
    if "ess" in fits and fits["ess"].notna().any():
        content.append(
            "Each posterior is checked. The more effective draws, the less its summaries depend "
            "on the seed; a Pareto k above 0.7 means that a few draws carry too much weight; the "
            "evidence error is the Monte Carlo standard error of the log evidence. These checks "
            "concern the computation, not whether the model is right."
        )
    content.append(_by_model(study, fits))
    noted = fits[(fits["status"] != Status.OK) | (fits["note"] != "")]
    if len(noted):
        noted = noted.sort_values("status", key=lambda s: -s.map(STATUSES.index), kind="stable")
        shown = noted[[*study.person, "model", "status", "note"]]
        content.append(Listing(shown, "Fits that have a note.", "fits.csv", folded=len(noted) > 12))
    content.append(Listing(fits.drop(columns="note"), "Every fit", "fits.csv", folded=True))
    return Section("Diagnostics", content, [_overview(study)], _warnings(study, fits))


def _overview(study: FitTables) -> str:
    fits = study.fits
    trials = fits.groupby("model")["n_trials"].sum().max()
    whom = "everyone pooled as one" if study.settings.get("pool") else people(study.n_people)
    scored = f" ({count(trials, f'scored {study.trial_word}')})" if trials > 0 else ""
    apart = f", separately for each {listed(study.by)}" if study.by else ""
    done = f"Fitted {listed(study.models, 8)} to {whom}{scored}{apart}."
    if study.estimates.empty and (fits["status"] == Status.OK).any():
        return (
            f"Scored {listed(study.models, 8)} on {whom}{scored}{apart}, with nothing to estimate."
        )
    if (fits["status"] == Status.FAILED).all():
        return f"No fit of {listed(study.models, 8)} to {whom} succeeded."
    if any(model.bare for model in study.models.values()):
        return done
    if (passed := (fits["status"] == Status.OK).sum()) < len(fits):
        return f"{done} Only {passed:,} of {count(len(fits), 'fit')} passed the numerical checks."
    return f"{done} {'The fit' if len(fits) == 1 else 'Every fit'} passed its numerical checks."


def _by_model(study: FitTables, fits: pd.DataFrame) -> Listing:
    groups = fits.groupby("model", sort=False)
    table = pd.crosstab(fits["model"], fits["status"])
    table = table.reindex(index=list(study.models), columns=STATUSES, fill_value=0)
    table.columns = ["Passed", "Unreliable", "Failed"]
    worst = {
        "Fewest effective draws": ("ess", "min", 0),
        "Largest Pareto k": ("pareto_k", "max", 2),
        "Largest evidence error": ("evidence_error", "max", 4),
    }
    for name, (column, how, digits) in worst.items():
        if column in fits and fits[column].notna().any():
            table[name] = groups[column].agg(how).astype(float).round(digits)
    return Listing(table.rename_axis("Model").reset_index(), "Each model's fits.")


def _warnings(study: FitTables, fits: pd.DataFrame) -> list[str]:
    warnings = []
    sequels = {
        Status.FAILED: "failed, leaving no estimates",
        Status.UNRELIABLE: "did not pass the numerical checks, so do not rely on those estimates",
    }
    for status, sequel in sequels.items():
        rows = fits[fits["status"] == status]
        if len(rows):
            which = f"{study.who(rows)}; {listed(rows['model'].unique())}"
            notes = rows["note"][rows["note"] != ""]
            reason = f" {_quote(notes)}" if len(notes) else ""
            warnings.append(
                f"{len(rows):,} of {count(len(fits), 'fit')} {sequel} ({which}).{reason}"
            )
    passed = fits.loc[fits["status"] == Status.OK, [*study.person, "model"]]
    noted = study.tables["notes"].merge(passed) if "notes" in study.tables else fits[:0]
    if "topic" in noted:
        noted = noted[noted["topic"] != Topic.MISFIT]  # These are among the findings.
    # Notes that differ only in their numbers say the same thing.
    kinds = list(noted.groupby(noted["note"].map(lambda note: re.sub(r"[\d.,]+", "", note))))
    kinds.sort(key=lambda kind: -len(kind[1]))
    for _, rows in kinds[:NAMED_NOTES]:
        which = f"{study.who(rows)}; {listed(rows['model'].unique())}"
        warnings.append(
            f"{count(len(rows), 'fit has', 'fits have')} a note ({which}). {_quote(rows['note'])}"
        )
    if len(kinds) > NAMED_NOTES:
        warnings.append("More fits have notes of other kinds: see fits.csv.")
    return warnings


def _quote(notes: pd.Series) -> str:
    lead = "It says" if notes.nunique() == 1 else "The first says"
    return f"{lead}: {notes.iloc[0].rstrip('.')}."


def exclusions(study: FitTables) -> Section:
    """How many trials were not scored, and why."""
    trials, word = study.tables.get("trials"), study.trial_word
    if trials is None or "excluded" not in trials or trials.empty:
        return Section("Exclusions")
    out = (trials["excluded"].notna() & (trials["excluded"] != "")).to_numpy()
    if not out.any():
        return Section("Exclusions", [f"Every {word} that was read was scored."])
    held = (trials["excluded"] == Reason.HELD_OUT).to_numpy()
    left = trials.loc[out, ["subject", "model", "excluded"]]
    table = left.groupby(["excluded", "model"], sort=False, observed=True)["subject"].agg(
        Trials="size", People="nunique"
    )
    table = table.reset_index().rename(columns={"excluded": "Reason", "model": "Model"})
    totals = trials["model"].value_counts()
    share = table["Trials"] / totals[table["Model"]].to_numpy()
    table.insert(3, "Share", share.map("{:.1%}".format))
    alike = table.drop(columns="Model").drop_duplicates()
    if len(alike) * len(totals) == len(table) and alike["Reason"].is_unique:
        table = alike
    title = f"{word.capitalize()}s"
    content: list[Any] = [
        f"These {word}s were not scored. They are in trials.csv, with the reason in its "
        "excluded column.",
        Listing(table.rename(columns={"Trials": title}), f"{title} that were not scored."),
    ]
    shares = (
        pd.Series(out & ~held).groupby([trials[k].to_numpy() for k in ("subject", "model")]).mean()
    )
    heavy = shares[shares > MANY_EXCLUDED].rename_axis(["subject", "model"]).reset_index()
    warning = (
        f"More than {MANY_EXCLUDED:.0%} of the {word}s of {study.who(heavy)} were not scored: "
        "the report's exclusions say why."
    )
    return Section("Exclusions", content, warnings=[warning] if len(heavy) else [])
