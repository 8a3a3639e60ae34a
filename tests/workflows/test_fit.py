import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ideomotor
from ideomotor import InputError
from tests.support import command
from tests.two_choice import reference

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "logistic.py"
HELD = {"stability": 0.8, "prior_mean": 0.4, "drift": 2.0, "boundary": 1.2, "nondecision": 0.2}


@pytest.fixture(scope="module")
def study():
    return ideomotor.simulate("dbm-ddm:plain=yes", subjects=3, seed=5)


@pytest.fixture(scope="module")
def result(study):
    return ideomotor.fit(study, ["dbm-ddm:plain=yes", "ddm:plain=yes"])


def one(study):
    return study[study["subject"] == "1"].copy()


def slow(table, model="dbm-ddm:plain=yes", **changes):
    table = table if "excluded" in table else table.assign(excluded="")
    values = {"lapse": 0.02} | HELD | changes
    return reference.log_likelihood(ideomotor.find_model(model), values, table)


def scored(table, model="dbm-ddm:plain=yes", **options):
    return ideomotor.fit(table, model, held=HELD, **options)


def test_the_tables_have_their_documented_columns(result):
    assert (
        " ".join(result.estimates) == "subject model parameter level estimate sd lower upper best"
    )
    assert " ".join(result.fits).startswith(
        "subject model n_trials n_excluded log_likelihood log_evidence bic status note"
    )
    assert " ".join(result.comparison).startswith(
        "model log_evidence n_best frequency protected_exceedance"
    )
    assert {"belief", "surprise", "lapse_probability", "excluded"} <= {*result.trials}
    evidence = result.fits.pivot(index="subject", columns="model", values="log_evidence")
    np.testing.assert_allclose(
        result.bayes_factors["log_bayes_factor"],
        evidence["dbm-ddm:plain=yes"] - evidence["ddm:plain=yes"],
    )


def test_draws_open_in_arviz_and_match_the_estimates(result, tmp_path):
    import arviz

    result.save(tmp_path)
    draws = arviz.from_netcdf(tmp_path / "posterior.nc").posterior["drift"]
    row = result.estimates.query(
        "subject == '2' and model == 'ddm:plain=yes' and parameter == 'drift'"
    )
    own = draws.sel(subject="2", model="ddm:plain=yes")
    assert float(own.mean()) == pytest.approx(row["estimate"].item(), abs=0.1 * row["sd"].item())


def test_a_fit_depends_on_neither_workers_nor_other_people_or_models(study, result):
    alone = ideomotor.fit(study[study["subject"] == "2"], "ddm:plain=yes", workers=1).estimates
    together = result.estimates.query("subject == '2' and model == 'ddm:plain=yes'").reset_index(
        drop=True
    )
    pd.testing.assert_frame_equal(alone, together, check_exact=True)


def test_holding_the_best_values_gives_the_best_likelihood(study, result):
    best = result.estimates.query("subject == '1' and model == 'dbm-ddm:plain=yes'")
    values = dict(zip(best["parameter"], best["best"], strict=True))
    assert result.fits["log_likelihood"][0] == pytest.approx(slow(one(study), **values))


@pytest.mark.parametrize("tracks", ["repetition", "stimulus", "transitions"])
def test_gaps_timeouts_and_dropped_trials_keep_the_history_right(study, tracks):
    table = one(study).drop(index=[10, 11, 12, 50, 130]).drop(columns="correct")
    table.loc[[20, 21, 90], "rt"] = [0, -1, np.nan]
    model = f"dbm-ddm:plain=yes,tracks={tracks}"
    fit = scored(table, model, where="trial != 70").fits
    table = table.assign(
        correct=table["stimulus"] == table["response"],
        rt=table["rt"].where(table["rt"] > 0),
        excluded=np.where(table["trial"] == 70, "dropped", ""),
    )
    assert fit["log_likelihood"].item() == pytest.approx(slow(table, model))
    assert (fit["n_trials"].item(), fit["n_excluded"].item()) == (230, 5)


def test_strength_scales_drift(study):
    table = one(study).assign(strength=np.resize([0.0, 0.1, 0.5], 240))
    assert scored(table).fits["log_likelihood"].item() == pytest.approx(slow(table))


def test_by_an_interleaved_column_still_learns_from_every_trial(study):
    table = one(study).assign(kind=np.resize(["a", "b", "b"], 240))
    result = scored(table, by="kind")
    for kind, found in zip(result.fits["kind"], result.fits["log_likelihood"], strict=True):
        assert found == pytest.approx(
            slow(table.assign(excluded=np.where(table.kind == kind, "", "x")))
        )
    assert result.fits["n_excluded"].tolist() == [0, 0]
    assert len(result.trials) == 240


def test_pooling_restarts_the_belief_with_each_person(study):
    table = study[study["block"] == 1]
    result = scored(table, pool=True)
    assert result.fits["subject"].tolist() == ["all"]
    assert set(result.trials["subject"]) == {"1", "2", "3"}
    expected = slow(table.assign(block=table["subject"]))
    assert result.fits["log_likelihood"].item() == pytest.approx(expected)


def test_vary_recovers_each_level():
    def block(level, stability, drift):
        held = HELD | {"stability": stability, "drift": drift}
        table = ideomotor.simulate("dbm-ddm:plain=yes", trials=960, held=held, seed=level)
        return table.assign(session=level, load=level)

    table = pd.concat([block(10, 0.2, 1.0), block(2, 0.9, 3.0)])
    result = ideomotor.fit(table, "dbm-ddm:plain=yes", vary={"drift": "load", "stability": "load"})
    varied = result.estimates.query("level != ''")
    assert varied["level"].tolist() == ["2", "10", "2", "10"]
    assert (np.abs(varied["estimate"] - [0.9, 0.2, 3.0, 1.0]) < 3.5 * varied["sd"]).all()
    assert result.posterior["posterior"]["drift"].sizes["drift_level"] == 2


def test_a_prior_replaces_the_default_and_frees_the_lapse(study):
    priors = {"drift": "Uniform(0.5, 0.6)", "lapse": ideomotor.Beta(1, 20)}
    result = ideomotor.fit(one(study), "ddm:plain=yes", priors=priors)
    estimates = result.estimates.set_index("parameter")["estimate"]
    assert 0.5 < estimates["drift"] < 0.6
    assert 0 < estimates["lapse"] < 0.3


def test_from_carries_each_persons_own_posterior(study, tmp_path):
    plain = ideomotor.fit(study, "ddm:plain=yes", out=tmp_path)
    few = study[study["trial"] <= 3].assign(rt=lambda rows: rows["rt"] + 0.001)
    result = ideomotor.fit(few, "dbm-ddm:plain=yes", from_result=tmp_path)
    assert {"stability", "prior_mean", "drift"} <= set(result.estimates["parameter"])
    both = plain.estimates.merge(result.estimates, on=["subject", "parameter"])
    both = both[both["parameter"].isin(["drift", "boundary"])]
    assert both["estimate_y"].between(both["lower_x"], both["upper_x"]).mean() > 0.8
    with pytest.raises(InputError, match="no fit of new"):
        ideomotor.fit(one(study).assign(subject="new"), "dbm-ddm:plain=yes", from_result=plain)


def test_from_also_takes_a_parameter_that_is_held_by_default(study):
    first = ideomotor.fit(one(study), "ddm:plain=yes", priors={"lapse": "Uniform(0.2, 0.3)"})
    carried = ideomotor.fit(one(study), "ddm:plain=yes", from_result=first)
    assert "lapse" in set(carried.estimates["parameter"])
    overridden = ideomotor.fit(one(study), "ddm:plain=yes", from_result=first, held={"lapse": 0.02})
    assert "lapse" not in set(overridden.estimates["parameter"])


def test_a_time_held_in_milliseconds_is_pointed_out(study):
    result = ideomotor.fit(one(study), "ddm:plain=yes", held={"nondecision": 250})
    assert "in seconds" in result.fits["note"][0]


def test_a_changed_dataframe_is_another_run(study, tmp_path):
    scored(study, out=tmp_path)
    scored(study.copy(), out=tmp_path)
    with pytest.raises(InputError, match="not the same data"):
        scored(study.assign(rt=2 * study["rt"]), out=tmp_path)


def test_files_that_change_folders_are_other_people(study, tmp_path):
    def write(names):
        for name, (_, rows) in zip(names, study.groupby("subject"), strict=True):
            (tmp_path / "data" / name).mkdir(parents=True, exist_ok=True)
            rows.drop(columns="subject").to_csv(tmp_path / "data" / name / "task.csv", index=False)

    write("abc")
    scored(tmp_path / "data", out=tmp_path / "out")
    write("cba")
    with pytest.raises(InputError, match="not the same data"):
        scored(tmp_path / "data", out=tmp_path / "out")


def test_a_by_column_never_hides_a_latent_value(study):
    assert "own column 'start'" in scored(study.assign(start=1), by="start").fits["note"][0]


def test_from_refuses_simulated_people(study):
    with pytest.raises(InputError, match="not of recover"):
        ideomotor.fit(study, "ddm:plain=yes", from_result=ideomotor.recover("ddm:plain=yes", 3))


def test_simulate_writes_tabs_to_a_tsv_file(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    study = ideomotor.simulate("ddm:plain=yes", trials=3, out="~/study.tsv")
    assert list(pd.read_csv(tmp_path / "study.tsv", sep="\t")) == list(study)


def test_awkward_people_are_fitted_and_a_hopeless_one_stops_nobody(study):
    base = one(study).drop(columns="correct")
    people = {
        "never errs": base.assign(response=base["stimulus"]),
        "one answer": base.assign(response="left"),
        "one trial": base.head(1),
        "anticipates": base.assign(rt=base["rt"].mask(base.index < 4, 0.024)),
        "absent": base.assign(rt=np.nan),
        "plain": base,
    }
    table = pd.concat([each.assign(subject=name) for name, each in people.items()])
    result = ideomotor.fit(table, ["dbm-ddm:plain=yes", "ddm:plain=yes"])
    assert result.fits.query("status != 'ok'")["subject"].tolist() == ["absent"] * 2
    assert not result.ok
    assert np.isfinite(result.estimates[["estimate", "sd", "best"]]).all(axis=None)
    times = result.estimates.query("parameter == 'nondecision' and model == 'ddm:plain=yes'")
    times = times.set_index("subject")["estimate"]
    assert times["anticipates"] == pytest.approx(times["plain"], abs=0.005)
    assert result.comparison["n_people"].tolist() == [5, 5]
    assert "absent" in result.report


def test_learning_models_refuse_rows_that_were_sorted_by_rt(study):
    table = one(study).sort_values("rt").drop(columns=["trial", "block"])
    with pytest.raises(InputError, match="sorted by response time"):
        ideomotor.fit(table, ["ddm:plain=yes", "dbm-ddm:plain=yes"])
    assert ideomotor.fit(table, "ddm:plain=yes").ok


@pytest.mark.parametrize(("column", "word"), [("response", "response"), ("correct", "accuracy")])
def test_learning_models_refuse_rows_that_were_sorted_by_the_answer(study, column, word):
    rows = study.drop(columns=["trial", "block"])
    assert scored(rows).ok
    with pytest.raises(InputError, match=f"sorted by {word}\\."):
        scored(rows.sort_values(["subject", column], kind="stable"))


def test_models_of_different_trials_are_not_compared(study):
    result = ideomotor.fit(one(study), ["ddm:plain=yes", "ddm:method=published"])
    assert "comparison" not in result.tables
    assert any("not comparable" in warning for warning in result.warnings)
    assert result.fits["n_trials"].tolist() == [240, 239]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "dbm-dm"}, "Did you mean 'dbm-ddm'"),
        ({"models": "ddm:bias=drift"}, "Unknown option 'bias'"),
        ({"models": "dbm-ddm:bias=up"}, r"start \| drift \| both"),
        ({"models": ["ddm", "ddm"]}, "twice"),
        ({"models": "nowhere.py:Mine"}, "no model file"),
        ({"held": {"stability": 0.5}}, "Unknown parameter 'stability'"),
        ({"held": {"boundary": -1}}, "cannot be held at -1"),
        ({"held": {"drift": "fast"}}, "held at a number"),
        ({"priors": {"boundary": "Normal(1, 1)"}}, "unlike Normal"),
        ({"held": {"drift": 1}, "vary": {"drift": "block"}}, "cannot vary"),
        ({"vary": {"drift": "trial"}}, "at most 30"),
        ({"vary": {"drift": "correct"}}, "explains 'correct'"),
        ({"by": "response"}, "explains 'response'"),
        ({"vary": {"drift": "blok"}}, "Did you mean 'block'"),
        ({"by": "subject"}, "own column"),
        ({"derive": {"strength": "block"}, "by": "strength"}, "own column 'strength'"),
        ({"derive": {"drift": "block"}, "by": "drift"}, "own column 'drift'"),
        ({"where": "correct == 1"}, "drops all .* errors"),
        ({"models": "dbm-ddm", "where": "correct and rt > 0.2"}, "drops all .* errors"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_requests_name_their_cause(study, options, message):
    with pytest.raises(InputError, match=message):
        ideomotor.fit(study, **{"models": "ddm"} | options)


def test_the_manuals_own_model_from_the_command_line(tmp_path):
    shutil.copy(EXAMPLE, tmp_path)
    model = ("--model", "logistic.py:Logistic")
    made = command(
        "simulate", *model, "--subjects", 3, "--set", "bias=1", "--out", "a.csv", cwd=tmp_path
    )
    assert made.returncode == 0, made.stderr
    fitted = command("fit", "a.csv", *model, "--out", "fit", cwd=tmp_path)
    assert fitted.returncode == 0, fitted.stderr
    bias = ideomotor.load(tmp_path / "fit").estimates.query("parameter == 'bias'")
    assert (np.abs(bias["estimate"] - 1) < 3 * bias["sd"]).all()


def test_exit_statuses(study, tmp_path):
    file = tmp_path / "study.csv"
    study.assign(rt=study["rt"].mask(study["subject"] == "2")).to_csv(file, index=False)
    assert command("fit", file, "--model", "ddm:plain=yes", "--out", tmp_path / "a").returncode == 3
    bad = command(
        "fit", file, "--model", "ddm:plain=yes", "--set", "drift", "--out", tmp_path / "b"
    )
    assert (bad.returncode, bad.stderr) == (2, "Error: --set takes NAME=VALUE, not 'drift'.\n")


def test_simulate_never_overwrites_other_data(tmp_path):
    file = tmp_path / "real.csv"
    file.write_text("precious")
    with pytest.raises(InputError, match="overwrite=True"):
        ideomotor.simulate("ddm", out=file)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [
        ("real.csv", "precious")
    ]


def test_models_are_listed_and_described():
    assert "dbm-ddm" in repr(ideomotor.models())
    described = ideomotor.models("dbm-ddm:bias=drift")
    assert "drift_gain" in described["parameters"]["parameter"].tolist()
    assert "Normal(0, 3)" in described._repr_html_()


def test_help_loads_no_heavy_library():
    code = "import sys, ideomotor.cli; print({'jax', 'numpy', 'pandas'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_demo(tmp_path):
    done = command("demo", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    assert ideomotor.load(tmp_path).comparison["model"][0] == "dbm-ddm"
