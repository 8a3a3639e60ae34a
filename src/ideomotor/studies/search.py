"""Chapter 2: first fixations of 11 people in six 1:3:9 blocks of 90 trials."""

import pandas as pd

from ideomotor.paradigms.search import measures
from ideomotor.paradigms.search.paradigm import Search
from ideomotor.studies.claims import Reproduction, drawn, planted, predicted, untested
from ideomotor.tables import Reading
from ideomotor.workflows.fit import fit
from ideomotor.workflows.measure import measure
from ideomotor.workflows.simulate import simulate

TITLE = "Chapter 2: maximising masquerading as matching"

_PEOPLE = {"stability": 0.87, "exponent": 3.27, "lapse": 0.0}
_SCORES = {"dbm-max": 0.81, "fbm-max": 0.78, "dbm-match": 0.59, "fbm-match": 0.58}


def run(seed: int, workers: int | None) -> Reproduction:
    """The people are `dbm-softmax` learners at the published means."""
    study = simulate("dbm-softmax", 11, 540, held=_PEOPLE, seed=seed)
    models = ["dbm-softmax", *_SCORES, "melioration"]
    result = fit(study, models, seed=seed, workers=workers)
    people = measure("search", study).subjects.mean(numeric_only=True)
    held = {"stability": 0.87, "memory": 1, "lapse": 0.05}
    scored = fit(study, models[1:], held=held, workers=workers)
    scores = scored.fits.groupby("model")["predictive_accuracy"].mean()
    maximising = result.fits[result.fits["model"] == "dbm-max"]
    loss = (maximising["predictive_accuracy"] - maximising["cv_accuracy"]).mean()
    fitted = (
        result.estimates.query("model == 'dbm-softmax'").groupby("parameter")["estimate"].mean()
    )
    ranks = scored.trials.query("model == 'dbm-max'")["choice_belief_rank"].value_counts(
        normalize=True
    )
    shares = [people[f"share_rank_{rank}"] for rank in (1, 2, 3)]

    def history(model: str, values: dict[str, float]) -> pd.DataFrame:
        data = simulate(model, 11, 540, held=values, seed=seed)
        return measures.after_target(measures.annotate(Search().read(data, Reading()).frame), 3)

    data = history("dbm-softmax", _PEOPLE)
    dynamic = measures.divergence(data, history("dbm-max", {"stability": 0.87, "lapse": 0.0}))
    fixed = measures.divergence(data, history("fbm-match", {"lapse": 0.0}))
    claims = [
        predicted(
            "Near-maximising on a dynamic belief looks like matching, within 10 points",
            "about 69%, 23%, 8%",
            ", ".join(f"{share:.0%}" for share in shares),
            all(abs(s - odds / 13) < 0.1 for s, odds in zip(shares, (9, 3, 1), strict=True)),
        ),
        predicted(
            "After a miss at the 9 location, the 3 location is preferred",
            "p = 0.005",
            f"{people['second_share_rank_2']:.0%} of second choices",
            people["second_share_rank_2"] > 0.5,
        ),
        predicted(
            "The 9 location is chosen more at the end of a block than at its start",
            "figure 2.3c",
            f"{100 * people['change_rank_1']:.0f} points more",
            people["change_rank_1"] > 0,
        ),
        planted(
            "Choices given the last target are nearer dbm-max than fbm-match",
            "figure 2.4",
            f"divergence {dynamic:.3f} against {fixed:.3f}",
            dynamic < fixed,
        ),
        *(
            predicted(
                f"Predictive accuracy of {name}, within 0.05",
                f"{published:.2f}",
                f"{scores[model]:.2f}",
                abs(scores[model] - published) < 0.05,
            )
            for name, model, published in [
                *((model, model, score) for model, score in _SCORES.items()),
                ("take-the-last", "melioration", 0.54),
            ]
        ),
        predicted(
            "Cross-validation barely lowers the accuracy of dbm-max",
            "by 0.01",
            f"by {loss:.3f}",
            loss < 0.02,
        ),
        predicted(
            "The second most probable location is chosen more than the third",
            "12.2% and 6.7%",
            f"{ranks[2]:.1%} and {ranks[3]:.1%}",
            ranks[2] > ranks[3],
        ),
        predicted(
            "Melioration's best memory",
            "3 trials",
            f"{people['best_memory']:.1f} on average",
            round(people["best_memory"]) == 3,
        ),
        *(
            planted(
                f"Mean {name}, within 15%",
                f"{_PEOPLE[name]}",
                f"{fitted[name]:.2f}",
                abs(fitted[name] / _PEOPLE[name] - 1) < 0.15,
            )
            for name in ("stability", "exponent")
        ),
        untested(
            "Search is faster and more accurate under 1:3:9 than under 1:1:1",
            "p < 0.001 and p < 0.01",
        ),
    ]
    return Reproduction(claims, drawn(result, "Chapter 2", "Data and predictions", "Beliefs"))
