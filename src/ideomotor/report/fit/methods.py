"""A methods paragraph to adapt for a paper, with its citations."""

import re
from collections.abc import Mapping
from itertools import groupby
from typing import Any

from ideomotor import __version__
from ideomotor.report.fit.misfit import CHANCE
from ideomotor.report.fit.tables import FitTables, people
from ideomotor.sections import Items, Section, listed

_GELMAN = (
    "Gelman, A., Meng, X.-L., & Stern, H. (1996). Posterior predictive assessment of model fitness "
    "via realized discrepancies. Statistica Sinica, 6, 733–760."
)
_VEHTARI = (
    "Vehtari, A., Gelman, A., & Gabry, J. (2017). Practical Bayesian model evaluation using "
    "leave-one-out cross-validation and WAIC. Statistics and Computing, 27, 1413–1432."
)


def describe(study: FitTables, run: Mapping[str, Any]) -> list[Section]:
    """The methods, and the works that they cite."""
    version = run.get("versions", {}).get("ideomotor", __version__)
    pooled = f"all {study.trial_word}s pooled"
    whom = pooled if study.settings.get("pool") else people(study.n_people)
    apart = f", separately for each {listed(study.by)}" if study.by else ""
    seed = "" if run.get("seed") is None else f" (seed {run['seed']})"
    opening = (
        f"We fitted {listed(study.models, len(study.models))} to the data of {whom}{apart}, with "
        f"ideomotor {version}{seed}."
    )
    if where := study.settings.get("where"):
        opening += f" Rows were kept where {' and '.join(f'({each})' for each in where)}."
    paragraphs = [opening, *_models(study), _choices(study), _text(study.settings.get("method"))]
    checked, works = _checks(study)
    paragraphs.append(checked)
    cited = [each for model in study.models.values() for each in model.references]
    cited = sorted({*cited, *works, *study.settings.get("references", ())})
    return [
        Section("Methods", [each for each in paragraphs if each]),
        Section("References", [Items(cited)] if cited else []),
    ]


def _checks(study: FitTables) -> tuple[str, list[str]]:
    """The checks and out-of-sample scores that were made, and their sources."""
    sentences, works = [], []
    if not study.checks.empty:
        sentences.append(
            "Each fit was checked by simulating the person's own trials from it (Gelman et al., "
            "1996), and was said to misfit if it missed a statistic of the data by a set margin, "
            f"at p < {CHANCE:g} after Bonferroni correction."
        )
        works.append(_GELMAN)
    if "elpd_loo" in study.fits and study.fits["elpd_loo"].notna().any():
        sentences.append(
            "Predictive accuracy (elpd) was estimated by leaving out one trial at a time, with "
            "Pareto-smoothed importance sampling (Vehtari et al., 2017)."
        )
        works.append(_VEHTARI)
    if holdout := study.settings.get("holdout"):
        sentences.append(
            f"Trials where ({holdout}) were held out of the fit, and scored by their log posterior "
            "predictive density."
        )
    return " ".join(sentences), works


def _text(sentences: str | list[str] | None) -> str:
    return sentences if isinstance(sentences, str) else " ".join(sentences or ())


def _models(study: FitTables) -> list[str]:
    """Each model's sentences, those that several share given once."""
    users: dict[str, list[str]] = {}
    for label, model in study.models.items():
        for sentence in filter(None, re.split(r"(?<=[a-z)]\.) (?=[A-Z])", model.methods)):
            users.setdefault(sentence, []).append(label)
    paragraphs = []
    for labels, run in groupby(users, users.__getitem__):
        lead = "" if len(labels) == len(study.models) else f"In {listed(labels, len(labels))}: "
        paragraphs.append(lead + " ".join(run))
    return paragraphs


def _choices(study: FitTables) -> str:
    """Priors, held values and varied parameters, naming models only where they differ."""
    wording = {
        "priors": ("The priors were {}.", "{} ~ {}"),
        "held": ("We held {}.", "{} at {}"),
        "vary": ("We let {}.", "{} vary with {}"),
        "formulas": ("Each person had slopes, on the link's scale, for {}.", "{1}"),
    }
    sentences = []
    for kind, (sentence, phrase) in wording.items():
        users: dict[tuple[str, str], list[str]] = {}
        for label, model in study.models.items():
            if kind != "priors" or not model.bare:
                for name, value in study.choices(label, kind).items():
                    users.setdefault((name, str(value)), []).append(label)
        phrases = []
        for (name, value), labels in users.items():
            having = [m for m in study.models.values() if name in {p.name for p in m.parameters}]
            some = f" (in {listed(labels, len(labels))})" if len(labels) < len(having) else ""
            phrases.append(phrase.format(name, value) + some)
        if phrases:
            sentences.append(sentence.format(listed(phrases, len(phrases))))
    if inherited := study.settings.get("from"):
        names = listed({name: None for names in inherited["parameters"].values() for name in names})
        sentences.append(
            f"Each person's {names} came from an earlier fit: its posterior was mixed 49 to 1 with "
            "the usual prior, or its estimate was held where either fit was a recipe."
        )
    if effects := study.settings.get("effects"):
        sentences.append(
            f"The population's regressions were {listed(effects.values(), len(effects))}."
        )
    return " ".join(sentences)
