"""Time series, and a paradigm's own formats."""

import numpy as np
import pandas as pd
import pytest

from ideomotor import InputError
from ideomotor.tables import EXCLUDED, RUN, TRIAL, Reason, read_table
from tests.tables.studies import SERIES, read, samples


def as_lists(frame, join):
    lists = frame.groupby(["subject", "trial"])[["time", "x"]].agg(list).reset_index()
    return lists.assign(time=lists["time"].map(join), x=lists["x"].map(join))


@pytest.mark.parametrize(
    "join",
    [list, np.array, str, *(lambda each, s=s: s.join(map(str, each)) for s in (" ", ",", "; "))],
)
def test_lists_in_cells(join):
    clean = samples()
    frame = read(as_lists(clean, join), SERIES).frame
    pd.testing.assert_frame_equal(frame[list(clean)], clean)
    assert list(frame[TRIAL]) == list(np.repeat(range(6), 12))


def test_derive_works_on_lists():
    clean = samples()
    raw = as_lists(clean, str).rename(columns={"x": "axis"}).assign(gain=10)
    frame = read(raw, SERIES, derive={"x": "gain * axis"}).frame
    np.testing.assert_allclose(frame["x"], 10 * clean["x"])


def test_lists_of_unequal_length_are_refused():
    raw = as_lists(samples(), str)
    raw.loc[2, "x"] = "[1, 2]"
    with pytest.raises(InputError, match="row 3, column 'x': 2 samples"):
        read(raw, SERIES)


def test_rows_without_samples_are_left_out():
    raw = as_lists(samples(), str)
    raw.loc[0, ["time", "x"]] = ["[]", None]
    assert read(raw, SERIES).frame[TRIAL].nunique() == 5


@pytest.mark.parametrize("by", ["time", "x"])
def test_samples_sorted_by_something_else_are_put_back(by):
    clean = samples(people=["a"], count=12)
    frame = read(clean.sort_values(by), SERIES).frame
    pd.testing.assert_frame_equal(frame[list(clean)], clean)


def test_shuffled_rows_do_not_make_seconds_look_like_milliseconds():
    clean = samples(people=["a"], count=6, length=400)
    frame = read(clean.sample(frac=1, random_state=0), SERIES).frame
    pd.testing.assert_frame_equal(frame[list(clean)], clean)


def test_a_trial_number_that_comes_round_again_is_another_trial():
    frame = read(samples().drop(columns="subject"), SERIES).frame
    assert frame[TRIAL].nunique() == 6
    assert frame[RUN].nunique() == 2


def test_a_clock_in_microseconds_must_say_so():
    clean = samples()
    raw = clean.assign(time=clean["time"] * 1e6)
    with pytest.raises(InputError, match="@us"):
        read(raw, SERIES)
    np.testing.assert_allclose(
        read(raw, SERIES, columns={"time": "time@us"}).frame["time"], clean["time"]
    )


def test_where_trims_samples_and_marks_trials():
    frame = read(samples(["a"]), SERIES, where=["time >= 0.02 and trial != 2"]).frame
    assert list(frame.groupby("trial").size()) == [10, 12, 10]
    assert list(frame.groupby("trial")[EXCLUDED].first()) == ["", Reason.DROPPED, ""]


def test_a_paradigm_can_load_and_reshape_its_own_files(tmp_path):
    (tmp_path / "p1.track").write_text("3 4 5")

    def load(path):
        return pd.DataFrame({"position": path.read_text().split(), "time_ms": [0, 1000, 2000]})

    table = read_table(
        tmp_path,
        SERIES,
        formats={".track": load},
        reshape=lambda raw: raw.rename(columns={"position": "x"}),
    )
    assert table.frame[["subject", "time", "x"]].to_numpy().tolist() == [
        ["p1", 0, 3],
        ["p1", 1, 4],
        ["p1", 2, 5],
    ]
    assert list(table.inputs) == [str(tmp_path / "p1.track")]


def test_an_accounting_negative_is_not_taken_for_a_list():
    table = samples().assign(x=["1", "(0.46)"] * 36)
    with pytest.raises(InputError, match=r"\(0\.46\)"):
        read(table, SERIES)
