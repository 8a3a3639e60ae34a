"""Chapter 3: sequential effects in 42 people of two blocks of 120 trials."""

import math

import pandas as pd

from ideomotor.studies.claims import Reproduction, drawn, planted, predicted, untested
from ideomotor.workflows.fit import fit
from ideomotor.workflows.measure import measure
from ideomotor.workflows.simulate import simulate

TITLE = "Chapter 3: sequential effects in two-choice tasks"

_NAMES = ["dbm-ddm", "fbm-ddm", "ddm"]
_MODELS = [f"{name}:plain=yes" for name in _NAMES]
_BREAKS, _CONTINUES = ["RRRA", "AAAR"], ["RRRR", "AAAA"]


def run(seed: int, workers: int | None) -> Reproduction:
    """The people are `dbm-ddm` learners with a planted lean toward alternation."""
    # The chapter's model has no lapses.
    held, lean = {"lapse": 0.0}, {"prior_mean": "Uniform(0.25, 0.65)"}
    study = simulate(_MODELS[0], 42, 240, held=held, priors=lean, seed=seed)
    result = fit(study, _MODELS, seed=seed, workers=workers)
    recipe = fit(
        study, [f"{name}:method=published" for name in _NAMES[:2]], seed=seed, workers=workers
    )

    def cost(data: pd.DataFrame, column: str) -> float:
        means = measure("two-choice", data).patterns.groupby("pattern")[column].mean()
        return means[_BREAKS].mean() - means[_CONTINUES].mean()

    slower, wronger = cost(study, "median_rt"), cost(study, "error_rate")
    fixed = cost(simulate(_MODELS[1], 42, 240, held=held, seed=seed), "median_rt")
    truth = study.groupby("subject").first()
    estimates, published = (
        table[table["model"].str.startswith("dbm")].pivot(
            index="subject", columns="parameter", values="best"
        )
        for table in (result.estimates, recipe.estimates)
    )
    wins = int((recipe.bayes_factors["log_bayes_factor"] > math.log(3)).sum())
    mean, spread = estimates["prior_mean"].mean(), estimates["stability"]
    excess = (published["drift"] / truth["true_drift"]).median() - 1
    joint = (estimates["drift"] / truth["true_drift"]).median() - 1
    recovered = spread.corr(truth["true_stability"])
    claims = [
        predicted(
            "Breaking a run of repetitions or alternations is slower than extending it",
            "figure 3.1",
            f"{1000 * slower:.0f} ms slower",
            slower > 0,
        ),
        predicted(
            "Breaking a run gives more errors",
            "figure 3.1",
            f"{100 * wronger:.1f} points more",
            wronger > 0,
        ),
        predicted(
            "A fixed belief predicts a much smaller sequential effect than a dynamic one",
            "figure 3.6",
            f"{1000 * fixed:.0f} ms against {1000 * slower:.0f} ms",
            fixed < slower / 2,
        ),
        planted(
            "Most people have a Bayes factor above 3 for the dynamic over the fixed belief",
            "35 of 42",
            f"{wins} of 42, by the chapter's recipe",
            wins > 21,
        ),
        planted(
            "People lean toward alternation on average",
            "mean e below 0.5",
            f"{mean:.2f}, for a true {truth['true_prior_mean'].mean():.2f}",
            mean < 0.5,
        ),
        planted(
            "People differ widely in stability",
            "figure 3.5",
            f"SD {spread.std():.2f}; r = {recovered:.2f} with the true values",
            recovered > 0.5,
        ),
        predicted(
            "The chapter's recipe measures discriminability, to within 5%",
            "assumed",
            f"median error in drift {excess:+.0%}, against {joint:+.0%} for the joint fit",
            abs(excess) < 0.05,
        ),
        untested("No two parameters correlate across people", "none"),
    ]
    return Reproduction(
        claims,
        drawn(
            result, "Chapter 3", "Data and predictions", "Beliefs", "Model comparison", "Parameters"
        ),
    )
