"""Roles, people, units and the user's other columns."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ideomotor import InputError
from ideomotor.tables import EXCLUDED, RUN, public, read_plain
from tests.tables.studies import read, trials


@pytest.mark.parametrize("name", ["RT", "Response Time", "RT (ms)", "rt_s", "key_resp.rt"])
def test_usual_names(name):
    assert read(trials().rename(columns={"rt": name})).columns["rt"] == name


def test_rival_columns_are_listed_unless_one_has_the_roles_name():
    frame = trials().assign(response_time=1.0, reaction_time=2.0)
    assert read(frame).columns["rt"] == "rt"
    with pytest.raises(InputError, match="'response_time' and 'reaction_time'"):
        read(frame.drop(columns="rt"))
    assert set(read(frame, columns={"rt": "reaction_time"}).frame["rt"]) == {2.0}


def test_two_columns_of_one_name_are_not_guessed_between(tmp_path):
    (tmp_path / "a.csv").write_text("stimulus,rt,rt\nleft,0.5,0.7\n")
    with pytest.raises(InputError, match="several columns"):
        read(tmp_path)


def test_opensesames_running_means_are_not_trial_values():
    frame = trials().drop(columns="correct").assign(acc=100, avg_rt=512)
    assert "correct" not in read(frame).frame


def test_unknown_roles_and_columns_get_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'stimulus'"):
        read(trials(), columns={"stimulis": "response"})
    with pytest.raises(InputError, match="Did you mean 'response'"):
        read(trials(), columns={"stimulus": "respons"})


@given(
    st.lists(st.text("0179bNA=<é.", min_size=1, max_size=4), min_size=1, max_size=4, unique=True)
)
def test_ids_stay_as_typed_and_in_order(tmp_path_factory, ids):
    ids = [each for each in ids if each not in ("NA", "NaN", "NAN") and ".0" not in each] or ["007"]
    path = tmp_path_factory.mktemp("ids") / "study.csv"
    trials(people=ids, length=2).to_csv(path, index=False)
    assert list(read(path).frame["subject"].unique()) == ids


def test_an_id_in_two_files_needs_telling_apart(tmp_path):
    for name, seed in (("10", 0), ("9", 1)):
        trials(people=["a"], seed=seed).to_csv(tmp_path / f"{name}.csv", index=False)
    with pytest.raises(InputError, match='"subject": "@file"'):
        read(tmp_path)
    frame = read(tmp_path, columns={"subject": "@file"}).frame
    assert list(frame["subject"].unique()) == ["9", "10"]
    assert set(frame["subject_in_file"]) == {"a"}
    assert read(tmp_path, columns={"session": "@file"}).frame[RUN].nunique() == 4


def test_files_of_one_name_are_known_by_their_folders(tmp_path):
    for seed, name in enumerate(["p1", "p2"]):
        (tmp_path / name).mkdir()
        trials(["a"], seed=seed).drop(columns="subject").to_csv(tmp_path / name / "data.csv")
    assert list(read(tmp_path).frame["subject"].unique()) == ["p1", "p2"]


def test_a_copied_file_is_not_a_second_person(tmp_path):
    for name in ("p1.csv", "p1 (copy).csv"):
        trials(["a"]).drop(columns="subject").to_csv(tmp_path / name)
    with pytest.raises(InputError, match="exact copy"):
        read(tmp_path)


def test_ids_that_differ_only_in_case_are_not_guessed_at():
    raw = trials(["p1", "P1"]).assign(block=np.repeat(range(4), 20))
    with pytest.raises(InputError, match="only in case"):
        read(raw)
    assert read(raw, derive={"subject": "lower(subject)"}).frame["subject"].nunique() == 1
    assert read(raw, columns={"subject": "subject"}).frame["subject"].nunique() == 2


def test_row_ids_are_not_people():
    with pytest.raises(InputError, match="every trial has another id"):
        read(trials(["a"]).drop(columns="subject").assign(id=range(40)))


def test_each_person_may_have_another_unit():
    clean = trials()
    mixed = clean.assign(rt=clean["rt"] * np.where(clean["subject"] == "a", 1000, 1))
    np.testing.assert_allclose(read(mixed).frame["rt"], clean["rt"])


def test_an_unclear_unit_is_refused_until_stated():
    frame = trials().assign(rt=40.0)
    with pytest.raises(InputError, match="unit of time is unclear"):
        read(frame)
    assert read(frame, columns={"rt": "rt@s"}).frame["rt"][0] == 40
    assert read(frame, derive={"rt": "rt/1000"}).frame["rt"][0] == 0.04
    assert read(frame.rename(columns={"rt": "rt_ms"})).frame["rt"][0] == 0.04


def test_rescaling_by_hand_is_not_done_twice():
    clean = trials()
    frame = read(clean.assign(rt=clean["rt"] * 1000), derive={"rt": "rt/1000"}).frame
    np.testing.assert_allclose(frame["rt"], clean["rt"])


def test_thousands_separators():
    frame = pd.DataFrame({"stimulus": "left", "rt": ["512", "1,204", "733"]})
    assert list(read(frame).frame["rt"]) == [0.512, 1.204, 0.733]
    with pytest.raises(InputError, match=r"row 2.*thousands"):
        read(frame.assign(rt=["512", "1.204", "733"]))


@pytest.mark.parametrize("delimiter", [";", "\t"])
def test_thousands_points_beside_decimal_commas(tmp_path, delimiter):
    rows = [f"left{delimiter}{rt}\n" for rt in ("778,5", "1.275", "1.300,5", "600")]
    (tmp_path / "a.csv").write_text(f"stimulus{delimiter}rt\n" + "".join(rows))
    np.testing.assert_allclose(read(tmp_path).frame["rt"], [0.7785, 1.275, 1.3005, 0.6])


def test_a_role_is_in_seconds_in_expressions_and_a_column_is_as_written():
    frame = pd.DataFrame({"stimulus": "left", "response_time": [500, 150, 600]})
    for where in ("rt > 0.2", "response_time > 200"):
        assert list(read(frame, where=[where]).frame[EXCLUDED] == "") == [True, False, True]
    assert list(read(frame, derive={"fast": "rt < 0.2"}).frame["fast"]) == [0, 1, 0]
    with pytest.raises(InputError, match=r"Write 0\.55"):
        read(frame, where=["rt < 550"])


def test_a_bad_cell_is_named_unless_its_row_is_dropped(tmp_path):
    (tmp_path / "a.csv").write_text("Title\n\nstimulus,RT,ok\nleft,0.5,1\n\nleft,0.5x,0\n")
    with pytest.raises(InputError, match=r"a\.csv, row 6, column 'RT': '0\.5x'"):
        read(tmp_path)
    assert len(read(tmp_path, where=["ok == 1"]).frame) == 1


def test_the_users_columns_are_neither_lost_nor_mistaken():
    frame = trials().assign(excluded="yes", _run=7, cue=["None", "valid"] * 40, code="01")
    kept = public(read(frame).frame)
    assert set(kept[EXCLUDED]) == {""}
    assert set(kept["excluded_in_file"]) == {"yes"}
    assert set(kept["run_in_file"]) == {7}
    assert set(kept["cue"]) == {"None", "valid"}
    assert set(kept["code"]) == {"01"}


def test_the_users_frame_is_left_alone():
    frame = trials()
    read(frame, derive={"rt": "rt * 2"})
    pd.testing.assert_frame_equal(frame, trials())


def test_a_plain_table_keeps_ids_and_finds_numbers(tmp_path):
    (tmp_path / "a.csv").write_text("Participant;bdi;group\n7;1,5;low\n12;NA;high\n")
    table = read_plain(tmp_path / "a.csv")
    assert table.columns == {"subject": "Participant"}
    assert list(table.frame["Participant"]) == ["7", "12"]
    np.testing.assert_array_equal(table.frame["bdi"], [1.5, np.nan])
