"""How well each model predicts trials that its fit did not see."""

import pandas as pd

from ideomotor.report.fit.tables import FitTables
from ideomotor.sections import Block, Listing, Section, count, listed
from ideomotor.status import Status

TITLE = "Prediction of unseen trials"
_LOO, _HELD_OUT = "elpd_loo", "held_out_log_likelihood"
_DIFFERENCES = {_LOO: "elpd_difference", _HELD_OUT: "held_out_difference"}
_HEADINGS = {_LOO: "Left out in turn", _HELD_OUT: "Held out"}
_CLEAR = 2.0
"""Standard errors by which one model must lead."""
_MANY_DOUBTFUL = 0.01


def describe(study: FitTables) -> Section:
    """Leave-one-out and held-out scores; without content where no model has either."""
    fits = study.fits[study.fits["status"] != Status.FAILED]
    if not (kinds := [name for name in _DIFFERENCES if name in fits and fits[name].notna().any()]):
        return Section(TITLE)
    content: list[Block] = [_explanation(study, kinds)]
    compared = [name for name in kinds if name in study.comparison]
    findings = []
    if compared:
        content.append(_table(study, compared))
        for words, table in study.levels(study.comparison):
            verdicts = filter(None, (_verdict(study, table, name) for name in compared))
            findings += [f"In {words}: {verdict}" if words else verdict for verdict in verdicts]
    else:
        totals = fits.groupby("model", sort=False)[kinds].sum(min_count=1)
        shown = totals.map("{:,.1f}".format, na_action="ignore").rename(columns=_HEADINGS)
        alike = len({study.models[label].observations for label in totals.index}) == 1
        caption = "Sums over people." + " They are not comparable between models." * (not alike)
        content.append(Listing(shown.reset_index(names="Model"), caption, "fits.csv"))
        if _HELD_OUT in kinds and alike:
            trials = fits.groupby("model")["n_held_out"].sum()
            findings = [
                f"{label} gives its {count(trials[label], f'held-out {study.trial_word}')} a log "
                f"predictive density of {total:,.1f}."
                for label, total in totals[_HELD_OUT].dropna().items()
            ]
    return Section(TITLE, content, findings[:4], _doubts(study, fits) * (_LOO in compared))


def _explanation(study: FitTables, kinds: list[str]) -> str:
    text = (
        "A score is the summed log density that a model gives to trials which its fit has not "
        "seen; more is better. Unlike the evidence, it depends little on the priors."
    )
    if _LOO in kinds:
        text += " Each trial is left out in turn (elpd), by reweighting the posterior's draws."
    if _HELD_OUT in kinds:
        text += f" Trials were held out where {study.settings['holdout']}."
    if study.hierarchical:
        text += " The scores are of the pooled posteriors, and concern new trials of these people."
    return text


def _table(study: FitTables, kinds: list[str]) -> Listing:
    table = study.comparison
    shown = table[study.by].assign(Model=table["model"])
    for name in kinds:
        gaps = table[[_DIFFERENCES[name], f"{_DIFFERENCES[name]}_se"]].to_numpy()
        shown[_HEADINGS[name]] = table[name].map("{:,.1f}".format, na_action="ignore")
        shown["Behind by" if name == _LOO else "Behind there by"] = [
            f"{-gap:,.1f} ± {error:,.1f}" if gap < 0 else "" for gap, error in gaps
        ]
    caption = "Log predictive density of unseen trials, and each gap with its standard error."
    return Listing(shown, caption, "comparison.csv", printed=True)


def _verdict(study: FitTables, table: pd.DataFrame, name: str) -> str:
    """Leaving out in turn is mentioned only where it does not simply repeat the evidence."""
    ranked = table.dropna(subset=name).sort_values(name, ascending=False, kind="stable")
    if len(ranked) < 2:
        return ""
    first, second = ranked.iloc[0], ranked.iloc[1]
    gap, error = -second[_DIFFERENCES[name]], second[f"{_DIFFERENCES[name]}_se"]
    clear, size = not gap <= _CLEAR * error, f"{gap:,.1f} ± {error:,.1f} log units"
    trials = f"{study.trial_word}s {'left out in turn' if name == _LOO else 'held out'}"
    if not clear:
        return (
            f"Predicting {trials} does not tell {first['model']} from {second['model']} ({size})."
        )
    if name == _LOO and first["log_evidence"] == table["log_evidence"].max():
        return ""
    return (
        f"{first['model']} predicts {trials} best, by {size} over {second['model']}"
        f"{study.although(first['model'], table)}."
    )


def _doubts(study: FitTables, fits: pd.DataFrame) -> list[str]:
    if "n_loo_doubtful" not in fits:
        return []
    sums = fits.groupby("model", sort=False)[["n_loo_doubtful", "n_trials"]].sum()
    shares = sums["n_loo_doubtful"] / sums["n_trials"]
    if not (models := [f"{s:.0%} under {m}" for m, s in shares[shares > _MANY_DOUBTFUL].items()]):
        return []
    return [
        f"Some {study.trial_word}s sway their fit too much to be left out by reweighting "
        f"({listed(models)}; a high Pareto k), so elpd_loo may be too good. Use --holdout."
    ]
