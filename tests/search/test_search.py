import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit, logsumexp

import ideomotor
from ideomotor import InputError
from ideomotor_lab.designs import search as design
from tests.search import reference
from tests.support import shared

MODELS = [
    "dbm-softmax",
    "fbm-softmax",
    "dbm-max",
    "fbm-max",
    "fbm-match",
    "dbm-match",
    "melioration",
]
FEHER = {"columns": {"target": "x", "choice": "y"}}
HELD = {"stability": 0.87, "exponent": 3.27, "memory": 1, "lapse": 0.05}


def beliefs(targets, stability):
    table = pd.DataFrame({"target": targets, "choice": np.resize([0, 1, 2], len(targets))})
    trials = ideomotor.fit(table, "dbm-match", held={"stability": stability, "lapse": 0}).trials
    return trials[["belief_0", "belief_1", "belief_2"]].to_numpy()


@pytest.mark.parametrize(
    ("stability", "expected"),
    [
        (
            0.87,
            [
                [0.61775641, 0.191121795, 0.191121795],
                [0.383020936, 0.185664061, 0.431315003],
                [0.226179459, 0.618509328, 0.155311213],
            ],
        ),
        (
            1,
            [
                [0.66025641, 0.169871795, 0.169871795],
                [0.502176445, 0.15704126, 0.340782294],
                [0.368175706, 0.347447751, 0.284376544],
            ],
        ),
    ],
)
def test_check_values(stability, expected):
    found = beliefs([0, 0, 2, 0, 1, 0, 0, 1, 1, 1, 0], stability)
    np.testing.assert_allclose(found[[1, 3, 10]], expected, atol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("stability", [0.87, 1 - 1e-12, 1])
def test_a_block_of_ten_thousand(stability):
    """One location after another: equal rates are ruled out for long, and right in the end."""
    rates = np.repeat(np.eye(3) * 0.94 + 0.02, 3334, axis=0)[:10_000]
    targets = list(design.draw(rates, np.random.default_rng(0)))
    model = ideomotor.find_model("dbm-match")
    expected = reference.expectations(model, {"stability": stability}, targets, 3)
    np.testing.assert_allclose(beliefs(targets, stability), expected, atol=1e-6, rtol=0)


def test_the_chapters_scores_for_simulated_people():
    people = {"stability": 0.87, "exponent": 3.27, "lapse": 0}
    study = ideomotor.simulate("dbm-softmax", subjects=22, trials=540, held=people)
    expected = {
        "dbm-max": 0.84,
        "fbm-max": 0.75,
        "dbm-match": 0.57,
        "fbm-match": 0.57,
        "melioration": 0.81,
    }
    held = {"stability": 0.87, "memory": 1, "lapse": 0.05}
    scores = ideomotor.fit(study, list(expected), held=held).fits.groupby("model")
    assert scores["predictive_accuracy"].mean().to_dict() == pytest.approx(expected, abs=0.03)
    shares = ideomotor.measure("search", study).subjects.filter(regex="^share_rank").mean()
    assert shares.tolist() == pytest.approx([0.74, 0.18, 0.08], abs=0.03)


def test_cross_validation_leaves_out_each_block():
    study = ideomotor.simulate("dbm-softmax", trials=270, held={"exponent": 1.5})
    model = ideomotor.find_model("melioration")
    sums = np.array(
        [[b.sum() for b in reference.policies(model, {"memory": k}, study)] for k in range(1, 11)]
    )
    held_out = sum(sums[np.delete(sums, b, axis=1).sum(axis=1).argmax(), b] for b in range(3))
    fit = ideomotor.fit(study, model).fits.iloc[0]
    assert fit["predictive_accuracy"] == pytest.approx(sums.sum(axis=1).max() / 270)
    assert fit["cv_accuracy"] == pytest.approx(held_out / 270)


@pytest.mark.parametrize("people", [6, pytest.param(100, marks=pytest.mark.slow)])
def test_maximisers_and_matchers_are_told_apart(people):
    for truth, sign in [("dbm-max", 1), ("fbm-match", -1)]:
        result = ideomotor.fit(ideomotor.simulate(truth, people), ["dbm-max", "fbm-match"])
        assert (sign * result.bayes_factors["log_bayes_factor"] > 0).sum() >= 0.95 * people


def test_feher_da_silva_log_likelihood():
    held = {"stability": 0.9, "exponent": 3, "lapse": 0.05}
    fits = ideomotor.fit(
        shared("search/feherdasilva2017/bdata.csv"), "dbm-softmax", held=held, **FEHER
    ).fits
    assert fits["log_likelihood"].sum() == pytest.approx(-15559.852802, abs=1e-4)


def quadrature_evidence(file, stabilities, weights):
    """Each person's log evidence for the three dynamic models, on a plain grid."""
    rates, prior = np.polynomial.legendre.leggauss(64)
    rates, prior = (rates + 1) / 2, prior / 2
    lapses, lapse_weights = np.polynomial.legendre.leggauss(24)
    lapses = (lapses[:, None, None] + 1) / 2
    log_weights = np.log(np.outer(lapse_weights / 2, weights))
    spreads = np.linspace(-3, 4, 29)
    found = {}
    for person, trials in pd.read_csv(file).groupby("participant"):
        mass, chances = np.tile(prior, (len(stabilities), 1)), []
        for target, choice in zip(trials["x"], trials["y"], strict=True):
            chances.append(mass @ (rates if choice else 1 - rates))
            mass = mass * (rates if target else 1 - rates)
            mass *= stabilities[:, None] / mass.sum(axis=1, keepdims=True)
            mass += np.outer(1 - stabilities, prior)
        chances = np.array(chances).T

        def evidence(policy, every=1):
            mixed = (1 - lapses) * policy[every // 2 :: every] + lapses / 2
            total = np.log(mixed).sum(axis=-1) + log_weights[:, every // 2 :: every]
            return logsumexp(total) + np.log(every)

        every = max(len(stabilities) // 60, 1)
        powers = [evidence(expit(2 * np.exp(z) * logit(chances)), every) for z in spreads]
        found[str(person)] = {
            "dbm-match": evidence(chances, every),
            "dbm-max": evidence((1 + np.sign((chances - 0.5).round(12))) / 2),
            "dbm-softmax": logsumexp(powers + stats.norm.logpdf(spreads)) + np.log(0.25),
        }
    return pd.DataFrame(found).T


@pytest.mark.slow
def test_feher_da_silva_evidence():
    file = shared("search/feherdasilva2017/bdata.csv")
    result = ideomotor.fit(file, MODELS, **FEHER)
    assert result.ok
    found = result.fits.pivot(index="subject", columns="model", values="log_evidence")
    fixed = {"fbm-softmax": -14291, "fbm-max": -14427, "fbm-match": -14672}
    assert found[list(fixed)].sum().to_dict() == pytest.approx(fixed, abs=5)
    # The reference totals for the dynamic models are those of 50 even steps of stability, which
    # are too coarse where it lies near 1. The same quadrature on a fine grid is the test.
    coarse = quadrature_evidence(file, np.arange(0.01, 1, 0.02), np.full(50, 0.02)).sum()
    assert coarse.tolist() == pytest.approx([-14690, -14350, -13945], abs=0.5)
    log_odds = np.linspace(-9, 13, 3000)
    stabilities = expit(log_odds)
    expected = quadrature_evidence(file, stabilities, np.gradient(stabilities))
    errors = (found - expected).dropna(axis=1)
    assert errors.sum().abs().max() < 1.5
    assert errors.abs().max(axis=None) < 0.2


@pytest.mark.parametrize("name", ["dbm-softmax", "fbm-max", "melioration"])
def test_words_gaps_and_choices_that_are_no_location(name):
    table = ideomotor.simulate("dbm-softmax", trials=180).drop(index=[5, 6, 100])
    words = {"1": "left", "2": "top", "3": "right"}
    table = table[["block", "trial"]].join(table[["target", "choice"]].astype(str).replace(words))
    table.loc[[10, 11], "choice"] = ["centre", None]
    table.loc[30, "target"] = None
    model = ideomotor.find_model(name)
    held = {each.name: (HELD | {"memory": 3})[each.name] for each in model.parameters}
    result = ideomotor.fit(table.assign(choice=table["choice"].str.upper()), model, held=held)
    expected = reference.log_likelihood(model, held, table)
    assert result.fits["log_likelihood"].item() == pytest.approx(expected)
    assert set(result.trials["excluded"]) == {"", "no choice", "choice is no location"}
    assert "'CENTRE'" in " ".join(result.run["notes"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.assign(choice=t["choice"].astype(int) - 1), "same labels"),
        (lambda t: t.assign(target=t["target"].astype(str).mask(t.index == 7, "33")), "a slip"),
        (lambda t: t.sort_values(["block", "target"]).drop(columns="trial"), "sorted by target"),
        (lambda t: t.assign(target=t["trial"]), "2 to 20 locations"),
    ],
)
def test_implausible_locations_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        ideomotor.measure("search", change(ideomotor.simulate("fbm-match")))


def test_measures_of_a_block_worked_by_hand():
    targets = list("aaaaaaaaab" * 2 + "aaaaaaaabc")
    table = pd.DataFrame({"target": targets, "choice": ["c", *targets[:-1]], "correct": 0})
    result = ideomotor.measure("search", table)
    person = result.subjects.iloc[0]
    assert person[["share_rank_1", "share_rank_2", "share_rank_3"]].tolist() == [
        26 / 30,
        3 / 30,
        1 / 30,
    ]
    assert person["change_rank_2"] == pytest.approx(0.2)
    assert (person["chose_last_target"], person["best_memory"]) == (1, 1)
    assert person["flag"] == "accuracy under 50%"
    assert "could not be drawn" not in result.report


def test_a_person_who_keeps_to_one_place_is_flagged_and_kept():
    study = ideomotor.simulate("fbm-match", subjects=11)
    study.loc[study["subject"] == "4", "choice"] = "2"
    subjects = ideomotor.measure("search", study).subjects
    assert set(subjects.query("flag == 'spatial bias'")["subject"]) == {"4"}
    assert subjects["subject"].nunique() == 11


def predictions(policy, people=12, trials=300):
    """One block each, at odds of 7:3 for location 1, chosen with probability `policy`."""
    rng, size = np.random.default_rng(0), people * trials
    subject, trial = np.divmod(np.arange(size), trials)
    target, choice = (1 * (rng.random(size) < each) for each in (0.7, policy(subject, trial)))
    return pd.DataFrame({"subject": subject, "target": target, "choice": choice})


def test_to_maximise_where_the_rates_never_move_is_no_spatial_bias():
    study = predictions(lambda subject, _: np.where(subject == 4, 1.0, 0.7))
    result = ideomotor.measure("search", study)
    assert result.subjects["spatial_bias"].isna().all()
    assert set(result.subjects["flag"]) == {""}
    assert "could not be drawn" not in result.report


def test_an_outcome_that_may_be_a_reward_is_refused_until_explained():
    clean = predictions(lambda *_: 0.7, people=1)
    with pytest.raises(InputError, match="what the choice won"):
        ideomotor.check("search", named := clean.rename(columns={"target": "outcome"}))
    rewards = named.assign(outcome=1 * (clean["target"] == clean["choice"]))
    for checked in (
        ideomotor.check("search", named, columns={"target": "outcome"}),
        ideomotor.check(
            "search", rewards, derive={"target": "choice if outcome == 1 else 1 - choice"}
        ),
    ):
        assert list(checked.data["target"].astype(int)) == list(clean["target"])


def test_people_with_other_locations_are_not_analysed_as_one():
    study = predictions(lambda *_: 0.7, people=2)
    third = (study["subject"] == 1) & (study.index % 4 == 0)
    study.loc[third, ["target", "choice"]] = 2
    with pytest.raises(InputError, match="subject '0' never sees or chooses '2'"):
        ideomotor.check("search", study)
    assert ideomotor.check("search", study, where="subject == 0").data["target"].nunique() == 2


def test_a_fit_to_hits_alone_is_refused():
    with pytest.raises(InputError, match=r"drops all \d+ misses"):
        ideomotor.fit(predictions(lambda *_: 0.7, people=1), "dbm-max", where="choice == target")


def test_learning_that_no_model_reproduces_is_pointed_out():
    def report(policy):
        return ideomotor.fit(predictions(policy), "fbm-match", held={"lapse": 0.05}).report

    assert "misses the rise over a block" in report(lambda _, trial: 0.4 + trial / 500)
    assert "misses the rise over a block" not in report(lambda *_: 0.7)


def test_points():
    assert design.points(2.0, 1, True) == 100
    assert design.points(0.0, 0, False) == 50


@pytest.mark.parametrize("label", ["absent", "0"])
def test_catch_trials_add_no_location(label):
    study = ideomotor.simulate("fbm-match", subjects=2).astype({"target": str})
    catch = study["trial"] % 10 == 5
    marked = study.assign(target=study["target"].mask(catch, label))
    with pytest.raises(InputError, match=f"row 5: the target '{label}' .* never chosen"):
        ideomotor.check("search", marked)
    assert "never chosen" in ideomotor.check("search", marked[:90]).notes[-1]

    def beliefs(table, **options):
        return ideomotor.fit(table, "fbm-match", held={"lapse": 0.1}, **options).trials["belief_1"]

    blank = beliefs(study.assign(target=study["target"].mask(catch)))
    assert beliefs(marked, where=f"target != '{label}'").equals(blank)
    assert beliefs(marked.replace({"target": {label: "none"}})).equals(blank)


def test_a_location_that_is_chosen_stays_one():
    study = ideomotor.simulate("fbm-match:locations=2").astype({"target": str})
    study[["target", "choice"]] = study[["target", "choice"]].replace({"1": "hit", "2": "miss"})
    checked = ideomotor.check("search", study, where="target == 'hit'")
    assert list(checked.data["target"].cat.categories) == ["hit", "miss"]


def test_a_block_past_the_limit_is_refused():
    trials = np.random.default_rng(0).integers(3, size=(20_001, 2))
    with pytest.raises(InputError, match="20,000 trials in a block"):
        ideomotor.fit(pd.DataFrame(trials, columns=["target", "choice"]), "dbm-max")
