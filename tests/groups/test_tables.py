"""What `groups` makes of tables, result folders and participants."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import ideomotor
from ideomotor import InputError, Result
from tests.groups.studies import crossed
from tests.support import command

IDS = [f"{each:03}" for each in range(1, 13)]
PEOPLE = pd.DataFrame({"subject": IDS, "group": ["control", "patient"] * 6, "bdi": range(0, 36, 3)})


def fitted(models=("ddm",), by=None, levels=("",), seed=0, bad=(), ids=IDS, terms=None):
    """A fit's result with made-up estimates, in which drift may vary by `task`."""
    keys = {"subject": ids, **(by or {}), "model": models}
    fits = pd.MultiIndex.from_product(keys.values(), names=list(keys)).to_frame(index=False)
    names = pd.DataFrame(
        {"parameter": ["boundary"] + ["drift"] * len(levels), "level": ["", *levels]}
    )
    estimates = fits.merge(names, how="cross")
    estimates["estimate"] = np.random.default_rng(seed).normal(size=len(estimates))
    trials = fits.merge(pd.DataFrame({"trial": range(4)}), how="cross")
    trials = trials.assign(sex=np.where(trials["subject"] < "007", "f", "m"), excluded="")
    tables = {"estimates": estimates, "trials": trials}
    tables["fits"] = fits.assign(status=np.where(fits["subject"].isin(bad), "unreliable", "ok"))
    if terms:
        tables["population"] = pd.DataFrame({"model": models[0], "term": terms})
    settings = {"models": {model: {"vary": {"drift": "task"}} for model in models}}
    return Result("fit", tables, {"command": "fit", "settings": settings})


def estimates(result, parameter, model="ddm"):
    table = result.estimates
    return list(table["estimate"][(table["parameter"] == parameter) & (table["model"] == model)])


def test_folders_are_joined_by_person_whatever_their_order(tmp_path):
    first, second = fitted(), fitted(("dbm-ddm",), seed=1, ids=IDS[::-1])
    first.save(tmp_path / "a"), second.save(tmp_path / "b")
    data = ideomotor.groups(
        [tmp_path / "a", tmp_path / "b"], "a.drift ~ dbm_ddm.boundary + group", participants=PEOPLE
    ).data
    assert list(data["subject"]) == IDS
    assert list(data["a.drift"]) == estimates(first, "drift")
    assert list(data["dbm_ddm.boundary"]) == estimates(second, "boundary", "dbm-ddm")[::-1]


def test_estimates_may_be_given_as_a_file_or_a_frame(tmp_path):
    result = fitted().save(tmp_path)
    for source in (tmp_path / "estimates.csv", result.estimates):
        data = ideomotor.groups(source, "drift ~ bdi", participants=PEOPLE).data
        assert list(data["drift"]) == estimates(result, "drift")


def test_one_of_several_models_must_be_chosen():
    result = fitted(("ddm", "dbm-ddm"))
    with pytest.raises(InputError, match="more than one model: ddm and dbm-ddm"):
        ideomotor.groups(result, "drift ~ boundary + (1 | subject)")
    with pytest.raises(InputError, match=r"Write ddm\.boundary or dbm_ddm\.boundary"):
        ideomotor.groups([PEOPLE, result], "bdi ~ boundary")
    for tables, text in ((result, "drift ~ boundary"), ([PEOPLE, result], "bdi ~ boundary")):
        data = ideomotor.groups(tables, text, where="model == 'dbm-ddm'").data
        assert list(data["boundary"]) == estimates(result, "boundary", "dbm-ddm")
    assert len(ideomotor.groups(result, "drift ~ model + (1 | subject)").data) == 24


def test_vary_levels_and_by_columns_are_columns():
    result = fitted(by={"session": ["1", "2"]}, levels=("easy", "hard"))
    doses = PEOPLE.merge(pd.DataFrame({"session": [2, 1]}), how="cross").assign(dose=range(24))
    text = "drift ~ task + boundary + dose + (1 | subject)"
    data = ideomotor.groups(result, text, participants=doses).data
    assert list(data["drift"]) == estimates(result, "drift")
    assert list(data["task"][:2]) == ["easy", "hard"]
    assert list(data["boundary"][::2]) == estimates(result, "boundary")
    assert list(data["dose"][:4]) == [1, 1, 0, 0]
    with pytest.raises(InputError, match=r"drift has several values for '001'.*by task"):
        ideomotor.groups(result, "boundary ~ drift + (1 | subject)")
    data = ideomotor.groups(result, "boundary ~ drift + (1 | subject)", where="task == 'hard'").data
    assert list(data["drift"]) == estimates(result, "drift")[1::2]


def test_a_column_of_the_trials_that_describes_people_needs_no_participants():
    assert list(ideomotor.groups(fitted(), "drift ~ sex").data["sex"]) == [*"ffffffmmmmmm"]


def test_unreliable_fits_are_left_out_by_name():
    result = ideomotor.groups(fitted(bad=["004"]), "drift ~ group", participants=PEOPLE)
    assert set(IDS) - set(result.data["subject"]) == {"004"}
    assert any("unreliable: '004'" in each for each in result.warnings)


def test_shrunken_estimates_are_refused_where_a_test_would_be_circular():
    for result in (
        fitted(terms=["mean", "sd", "grouppatient"]),
        fitted(terms=["mean", "sd"], levels=("easy", "hard")),
    ):
        with pytest.raises(InputError, match="`effects`"):
            ideomotor.groups(result, "drift ~ group", participants=PEOPLE)
    result = ideomotor.groups(fitted(terms=["mean", "sd"]), "drift ~ group", participants=PEOPLE)
    assert any("hierarchical" in each for each in result.warnings)


def test_tables_with_the_same_outcome_are_stacked_only_if_that_is_safe():
    halves = [fitted(ids=IDS[:6]), fitted(ids=IDS[6:], seed=1)]
    assert list(ideomotor.groups(halves, "drift ~ boundary").data["subject"]) == IDS
    twice = [fitted(), fitted(seed=1)]
    with pytest.raises(InputError, match="'001' is in table1 and table2"):
        ideomotor.groups(twice, "drift ~ 1 + (1 | subject)")
    data = ideomotor.groups(twice, "drift ~ table + boundary + (1 | subject)").data
    assert list(data["boundary"]) == [x for each in twice for x in estimates(each, "boundary")]


def test_measures_are_per_person_or_per_trial_as_the_formula_needs():
    trials = crossed().assign(excluded=lambda d: np.where(d["item"] == 0, "too fast", ""))
    people = trials.groupby(["subject", "group"], as_index=False)["y"].mean()
    result = Result("measure", {"measures": trials, "subjects": people}, {})
    assert len(ideomotor.groups(result, "y ~ group").data) == 12
    for text in ("y ~ group + (1 | subject)", "y ~ task + (1 | subject)"):
        assert len(ideomotor.groups(result, text).data) == 12 * 7


def test_a_side_table_does_not_stand_in_for_the_people():
    trials = crossed()
    people = trials.groupby(["subject", "group"], as_index=False)["y"].mean()
    result = Result("measure", {"subjects": people, "patterns": trials}, {})
    with pytest.raises(InputError, match="Each level of subject has one row"):
        ideomotor.groups(result, "y ~ group + (1 | subject)")
    assert len(ideomotor.groups(result, "y ~ task + (1 | subject)").data) == len(trials)


def test_frames_are_not_the_unit_where_a_result_has_their_trials():
    trials = crossed()
    result = Result("measure", {"measures": pd.concat([trials] * 3), "trials": trials}, {})
    assert len(ideomotor.groups(result, "y ~ task + (1 | subject)").data) == len(trials)


def test_trials_that_were_both_fitted_and_measured_count_once():
    trials = crossed()
    fit = Result("fit", {"trials": trials.drop(columns="x").assign(model="ddm")}, {})
    measured = Result("measure", {"measures": trials}, {})
    assert len(ideomotor.groups([fit, measured], "y ~ x + (1 | subject)").data) == len(trials)


def test_plain_tables_join_on_their_own_labels_too():
    trials = crossed()
    ratings = trials[["subject", "item", "x"]][::-1].rename(columns={"subject": "Participant"})
    data = ideomotor.groups([trials.drop(columns="x"), ratings], "y ~ x + (1 | subject)").data
    assert list(data["x"]) == list(trials["x"])


def test_files_without_ids_are_people(tmp_path):
    for name, rows in crossed().groupby("subject"):
        rows.drop(columns="subject").to_csv(tmp_path / f"{name}.csv", index=False)
    for tables in (tmp_path, sorted(tmp_path.iterdir())):
        data = ideomotor.groups(tables, "y ~ task + (1 | subject)").data
        assert list(data["subject"]) == list(crossed()["subject"])


def test_an_id_in_two_files_needs_something_to_tell_them_apart(tmp_path):
    for task, rows in crossed().groupby("task"):
        rows.to_csv(tmp_path / f"{task}.csv", index=False)
    with pytest.raises(InputError, match=r"'s00' is in .*easy.csv and .*hard.csv"):
        ideomotor.groups(tmp_path, "y ~ x + (1 | subject)")
    assert len(ideomotor.groups(tmp_path, "y ~ task + (1 | subject)").data) == 96


def test_ids_that_do_not_match():
    numbers = PEOPLE.assign(subject=range(1, 13))
    with pytest.raises(InputError, match="If '001' is '1'"):
        ideomotor.groups([fitted(), numbers], "drift ~ bdi")
    with pytest.raises(InputError, match="no row for '001'"):
        ideomotor.groups(fitted(), "drift ~ bdi", participants=PEOPLE[1:], where="bdi < 30")
    ideomotor.groups(fitted(), "drift ~ bdi", participants=PEOPLE[1:], where="subject != '001'")
    result = ideomotor.groups([fitted(), PEOPLE[1:]], "drift ~ bdi")
    assert any("nothing for '001'" in each for each in result.warnings)


def test_a_test_that_rests_on_few_people_says_so():
    result = ideomotor.groups(crossed(4), "y ~ task + (1 | subject)")
    assert "test of task has under 4 degrees of freedom" in " ".join(result.warnings)


def test_ids_of_any_name_are_clusters_too():
    named = ideomotor.groups(crossed(), "y ~ task + (1 | subject)")
    other = ideomotor.groups(crossed().rename(columns={"subject": "who"}), "y ~ task + (1 | who)")
    pd.testing.assert_frame_equal(other.tests, named.tests)


@pytest.mark.parametrize("terms", ["group:task", "group / task"])
def test_a_main_effect_is_not_reported_as_an_interaction(terms):
    frame = crossed().assign(y=lambda d: d["y"] + 3 * (d["task"] == "hard"))
    found = ideomotor.groups(frame, f"y ~ {terms} + (1 | subject)").findings[-1]
    assert found.startswith("There is evidence that group:task helps to predict y")
    assert "write group * task" in found


def test_a_planted_effect_is_reported_in_words():
    frame = crossed(40).assign(y=lambda d: d["y"] + 3 * (d["group"] == "anxious"))
    found = ideomotor.groups(frame, "y ~ group + (1 | subject)").findings[0]
    assert found.startswith("There is evidence that y differs by group")
    assert "higher for 'anxious' than 'control'" in found


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "terms",
    ["y ~ 1", "y ~ status * task * x", "y ~ x + I(x^2)", "y ~ x * item", "hit ~ cut(x, 0) * task"],
)
def test_reports_draw_and_keep_text_as_text(terms):
    frame = crossed().assign(status=lambda d: d["group"].replace("anxious", "<b>$x^$"))
    result = ideomotor.groups(frame, f"{terms} + (1 | subject)")
    assert result.ok
    assert "<b>$" not in result.report
    assert "data:image/svg" in result.report


def test_the_command(tmp_path):
    fitted().save(tmp_path / "fit")
    PEOPLE.to_csv(tmp_path / "people.csv", index=False)
    line = ["groups", "fit", "--participants", "people.csv", "--out", "out", "--formula"]
    done = command(*line, "drift ~ cut(bdi, 5, 19)", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    saved = ideomotor.load(tmp_path / "out")
    assert list(saved.tests)[:4] == ["term", "chisq", "df", "p"]
    assert list(saved.coefficients) == ["term", "estimate", "se", "t"]
    assert len(saved.contrasts) == 3
    refused = command(*line, "drift ~ bid", cwd=tmp_path)
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)


def test_other_data_never_replace_a_result_unasked(tmp_path):
    ideomotor.groups(fitted(), "drift ~ bdi", participants=PEOPLE, out=tmp_path)
    with pytest.raises(InputError, match="not the same data"):
        ideomotor.groups(
            fitted(), "drift ~ bdi", participants=PEOPLE.assign(bdi=range(12)), out=tmp_path
        )


def test_jax_is_not_imported():
    code = "import sys, ideomotor; ideomotor.groups; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
