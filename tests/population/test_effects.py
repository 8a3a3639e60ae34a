"""`--participants`, `--hierarchical` and `--effect`, as a user meets them."""

import numpy as np
import pandas as pd
import pytest

import ideomotor
from ideomotor import InputError, Normal, Parameter
from tests.inference.toys import Mean, Recipe, normal
from tests.population.exact import study
from tests.support import command

RNG = np.random.default_rng(5)
PEOPLE = pd.DataFrame(
    {
        "subject": [f"p{n}" for n in range(16)],
        "group": ["patient", "control"] * 8,
        "site": ["north"] * 6 + ["south"] * 6 + ["west"] * 4,
        "age": RNG.integers(20, 70, 16),
    }
)
PATIENT = PEOPLE["group"] == "patient"
MEANS = 1 + PATIENT + 0.03 * (PEOPLE["age"] - 45) + RNG.normal(0, 0.15, 16)
DATA = study(MEANS, 24).assign(
    kind=["post", "pre"] * 192, session=np.tile(np.repeat([1, 2], 12), 16)
)


class Positive(Mean):
    name = "positive"
    parameters = (Parameter("mean", "The mean", 1.0, unit="cm"),)


class Fragile(Mean):
    name = "fragile"

    def prepare(self, table):
        if table["subject"].iloc[0] in ("p3", "p4"):
            raise InputError("no good")
        return super().prepare(table)


class Offset(Mean):
    name = "offset"
    parameters = (*Mean.parameters, Parameter("offset", "Added to the mean", 0.0, Normal(0, 1)))

    def log_likelihood(self, values, data):
        return normal(data["value"], values["mean"] + values["offset"])


class Idle(Offset):
    name = "idle"
    log_likelihood = Mean.log_likelihood


def fit(models=Mean, data=DATA, participants=PEOPLE, **options):
    return ideomotor.fit(data, models, participants=participants, **options)


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return fit(effects=["mean ~ group + age"], out=tmp_path_factory.mktemp("fit"))


def test_the_table_and_its_sentences(result):
    table = ideomotor.load(result.path).population
    leading = "model parameter level term estimate sd lower upper ess r_hat"
    assert list(table)[:10] == leading.split()
    rows = table.set_index("term")
    assert list(rows.index) == ["mean", "sd", "group", "age"]
    assert rows.loc["group", "change"] == "patient - control"
    for term, truth in {"group": 1, "age": 0.03}.items():
        assert 0 < rows.loc[term, "lower"] < truth < rows.loc[term, "upper"]
    assert (rows["ess"] >= 400).all() and (rows["r_hat"] <= 1.01).all()
    said = " ".join(result.findings)
    assert (
        f"mean is {rows.loc['group', 'natural']:#.3g} higher for group patient than for control"
        in said
    )
    assert "higher per unit of age" in said
    assert "mean ~ group + age" in result.report
    assert set(result.trials["group"]) == {"patient", "control"}


def test_estimates_are_shrunken_but_best_values_and_evidence_are_not(result):
    alone = fit()
    assert "population" not in alone.tables
    pooled = ["elpd_loo", "n_loo_doubtful"]  # Those are scores of the shrunken estimates.
    pd.testing.assert_frame_equal(result.fits.drop(columns=pooled), alone.fits.drop(columns=pooled))
    pd.testing.assert_series_equal(result.estimates["best"], alone.estimates["best"])
    errors = [
        (each.estimates.query("parameter == 'mean'")["estimate"].to_numpy() - MEANS).std()
        for each in (result, alone)
    ]
    assert errors[0] < errors[1]
    estimates = result.estimates.pivot(index="subject", columns="parameter", values="estimate")
    np.testing.assert_allclose(estimates["double"], 2 * estimates["mean"])


def test_arviz_opens_the_chains(result):
    arviz = pytest.importorskip("arviz")
    draws = arviz.from_netcdf(result.path / "posterior.nc").posterior
    assert dict(draws["mean"].sizes) == {"chain": 4, "draw": 500, "subject": 16}
    row = result.population.set_index("term").loc["group"]
    assert float(draws["mean.group"].mean()) == pytest.approx(row["estimate"])
    assert float(arviz.rhat(draws["mean.group"].to_numpy())) == pytest.approx(
        row["r_hat"], abs=1e-3
    )


def test_the_seed_fixes_the_result_whatever_the_workers(result):
    again = fit(effects="mean ~ group + age", workers=1)
    pd.testing.assert_frame_equal(again.population, result.population)
    pd.testing.assert_frame_equal(again.estimates, result.estimates)


def test_means_are_natural_and_effects_say_their_scale():
    data = study(np.where(PATIENT, 6, 2), 24)
    rows = fit(Positive, data, effects="mean ~ group").population.set_index("term")
    assert list(rows["scale"]) == ["natural", "log", "log"]
    assert rows.loc["mean", "estimate"] == pytest.approx(12**0.5, abs=0.2)
    assert rows.loc["group", "estimate"] == pytest.approx(np.log(3), abs=0.1)
    assert rows.loc["group", "natural"] == pytest.approx(4, abs=0.3)


def test_interactions_match_least_squares_with_scores_at_their_mean():
    formula = "mean ~ factor(group, 'patient') * age + site + (1 | subject)"
    rows = fit(effects=formula).population.set_index("term")
    age, control = PEOPLE["age"] - PEOPLE["age"].mean(), ~PATIENT
    columns = {"group": control, "age": age, "group:age": control * age}
    columns |= {f"site[{name}]": PEOPLE["site"] == name for name in ("south", "west")}
    seen = DATA.groupby("subject", sort=False)["value"].mean()
    fitted = np.linalg.lstsq(np.column_stack([np.ones(16), *columns.values()]), seen)[0]
    rows = rows.loc[list(columns)]
    assert ((rows["estimate"] - fitted[1:]).abs() < 0.15 * rows["sd"]).all()
    assert rows.loc["group", "change"] == "control - patient"


def test_a_slope_within_each_group():
    result = fit(effects="mean ~ group / age")
    rows = result.population.set_index("term")
    seen = DATA.groupby("subject", sort=False)["value"].mean().to_numpy()
    for name, own in {"patient": PATIENT, "control": ~PATIENT}.items():
        row = rows.loc[f"group[{name}]:age"]
        slope = np.polyfit(PEOPLE["age"][own], seen[own], 1)[0]
        assert row["estimate"] == pytest.approx(slope, abs=0.15 * row["sd"])
    assert any("per unit of age, at group patient" in each for each in result.findings)


def test_a_varied_column_is_crossed_whether_or_not_it_is_named():
    data = DATA.assign(
        value=DATA["value"] + (DATA["kind"] == "post") * np.repeat(PATIENT, 24).values
    )
    plain, named = (
        fit(data=data, vary={"mean": "kind"}, effects=f"mean ~ {terms}").population
        for terms in ("group", "group * kind + (kind | subject)")
    )
    pd.testing.assert_frame_equal(plain, named)
    row = plain.set_index("term").loc["kind:group"]
    assert row["level"] == "post - pre"
    assert 0 < row["lower"] < 1 < row["upper"]


def test_by_a_column_that_divides_people_compares_them():
    rows = fit(by="group", hierarchical=True).population
    assert list(rows["term"]) == ["mean", "mean", "mean", "sd", "group"]
    assert list(rows["group"]) == ["", "control", "patient", "", "patient - control"]


def test_a_score_may_change_between_sessions():
    visits = PEOPLE.merge(pd.DataFrame({"session": [1, 2]}), how="cross")
    visits["mood"] = np.random.default_rng(0).normal(size=32)
    data = DATA.assign(value=DATA["value"] + np.repeat(visits["mood"].to_numpy(), 12))
    rows = fit(data=data, participants=visits, effects="mean ~ mood").population.set_index("term")
    assert 0.5 < rows.loc["mood", "lower"] < 1 < rows.loc["mood", "upper"]
    rows = fit(data=data, participants=visits, by="session", effects="mean ~ mood").population
    (row,) = rows.query("term == 'mood' and session == ''").itertuples()
    assert 0.5 < row.lower < 1 < row.upper


def test_failed_people_are_left_out_and_named():
    result = fit([Mean, Fragile], effects="mean ~ group")
    assert not result.ok
    assert result.population.groupby("model")["n_people"].max().to_dict() == {
        "fragile": 14,
        "mean": 16,
    }
    assert any(
        "fragile leaves out the failed fits of people p3 and p4" in w for w in result.warnings
    )
    assert result.posterior["posterior"]["mean.group"].sizes["model"] == 2


def test_a_group_whose_fits_all_failed_leaves_no_population():
    people = PEOPLE.assign(site=["x"] * 3 + ["y"] * 2 + ["z"] * 11)
    result = fit(Fragile, participants=people, effects="mean ~ site")
    assert list(result.population["status"]) == ["failed"]


def test_too_few_people_left_is_a_failure_that_keeps_their_fits():
    result = fit(Fragile, where="subject == 'p2' or subject == 'p3'", hierarchical=True)
    assert list(result.population["status"]) == ["failed"]
    assert set(result.estimates["subject"]) == {"p2"}
    assert any("has no population" in each for each in result.warnings)


def test_from_carries_each_persons_posterior_into_the_population():
    earlier = fit()
    later = DATA.assign(value=DATA["value"] + 0.1 + 0.3 * np.repeat(PATIENT, 24).to_numpy())
    rows = fit(Offset, later, from_result=earlier, effects="offset ~ group").population
    rows = rows.set_index(["parameter", "term"])
    assert rows.loc[("offset", "group"), "estimate"] == pytest.approx(0.3, abs=0.05)
    # Two estimates, each of SD 1/√24, in two groups of eight.
    assert rows.loc[("offset", "group"), "sd"] > 0.8 * (2 / 24 * 2 / 8) ** 0.5


def test_what_the_data_cannot_tell_keeps_its_prior_and_is_flagged():
    result = fit(Idle, effects="offset ~ group")
    rows = result.population.query("parameter == 'offset'").set_index("term")
    assert result.ok
    np.testing.assert_allclose(rows["prior_share"], 0.95, atol=0.03)
    assert any("mostly prior" in each and "group of offset" in each for each in result.warnings)
    assert not any("clear" in each for each in result.findings)


def test_where_may_use_the_participants_columns():
    result = fit(where=["group == 'patient'", "kind == 'pre'"])
    assert list(result.fits["subject"]) == list(PEOPLE["subject"][PATIENT])
    assert set(result.fits["n_trials"]) == {12}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"effects": "mean ~ gruop"}, "Unknown column 'gruop'. Did you mean 'group'"),
        ({"effects": "maen ~ group"}, "Unknown parameter 'maen'"),
        ({"effects": "mean ~ __import__('os')"}, "not among the functions"),
        ({"effects": ["mean ~ age", "mean ~ site"]}, "Two effects are on mean"),
        ({"effects": "mean ~ age + I(2 * age)"}, r"rank-deficient: 'I\(2 \* age\)'"),
        ({"effects": "mean ~ age + (1 | site)"}, "random term"),
        ({"effects": "mean ~ group", "by": "group", "models": Recipe}, "recipe"),
        ({"effects": "mean ~ site", "by": "group", "where": "subject != 'p15'"}, "group of one"),
        ({"effects": "offset ~ age", "models": Offset, "held": {"offset": 0}}, "offset is held"),
        ({"hierarchical": True, "held": {"mean": 0}}, "none to pool"),
        ({"hierarchical": True, "pool": True}, "at least two people"),
        ({"hierarchical": True, "by": "who", "derive": {"who": "subject"}}, "group of one"),
        ({"hierarchical": True, "by": "term", "derive": {"term": "kind"}}, "own column 'term'"),
        ({"participants": PEOPLE.replace({"p3": "P03"})}, "no row for 'p3'.*lists 'P03'"),
        ({"where": "age > 100"}, "keeps nobody"),
        ({"effects": "mean ~ value", "participants": PEOPLE.assign(value=1)}, "Rename it"),
        (
            {"effects": "mean ~ age", "participants": PEOPLE.assign(age=PEOPLE["age"][1:])},
            "age is missing for 'p0'",
        ),
        (
            {"effects": "mean ~ site", "participants": PEOPLE.assign(site=["x"] + ["y"] * 15)},
            "site has a group of one: 'x' holds only 'p0'",
        ),
        (
            {"effects": "mean ~ age", "participants": PEOPLE.assign(age=["2o", *range(15)])},
            "row .*'2o'",
        ),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        fit(**options, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_command_line(tmp_path):
    ideomotor.simulate("ddm:plain=yes", 4, 48, out=tmp_path / "study.csv")
    (tmp_path / "people.tsv").write_text("participant_id\tarm\n1\t<b>\n2\t<b>\n3\t$x$\n4\t$x$\n")
    options = ["--participants", "people.tsv", "--effect", "drift ~ arm", "--out", "fitted"]
    done = command("fit", "study.csv", "--model", "ddm:plain=yes", *options, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "for arm <b> than for $x$" in " ".join(done.stdout.split())
    assert "<b> than" not in (tmp_path / "fitted" / "report.html").read_text("utf-8")
