import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ideomotor
from ideomotor.errors import InputError
from ideomotor.paradigms.reach import geometry
from ideomotor.paradigms.reach.geometry import sample_entropy
from ideomotor.paradigms.reach.measures import by_person, fit_weber, standard_errors
from ideomotor.stats.classical import repeated_measures
from tests.support import shared

# Rests, bends 20 towards the other side, and ends at (100, 100).
TRIAL = pd.DataFrame(
    {"time": [0, 10, 20, 30, 40, 50], "x": [0, 0, -20, 0, 100, 100], "y": [0, 0, 40, 100, 100, 100]}
).assign(subject="a", trial=1)
PLAIN = ["mad", "ad", "auc", "x_flips", "initiation_time", "rt", "change_of_mind"]


def measured(data, options="", **keywords):
    return ideomotor.measure(f"reach:{options}", data, **keywords).measures


def test_one_path_by_hand():
    row = measured(TRIAL).iloc[0]
    expected = [100 / 2**0.5, 160 / 2**0.5 / 6, 6000, 1, 0.01, 0.05, 1]
    assert row[PLAIN].tolist() == pytest.approx(expected)
    assert row[["movement_time", "idle_time", "x_max", "x_min"]].tolist() == [0.04, 0.02, 20, -100]
    assert row[["side", "velocity_max", "mad_time"]].tolist() == ["right", pytest.approx(1e4), 0.03]
    assert measured(TRIAL, "depth=25")["change_of_mind"][0] == 0


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.assign(x=640 - t["x"], y=900 - t["y"], time=t["time"] + 96581),
        lambda t: t.assign(y=0.6 * t["y"], z=-0.8 * t["y"]),
        lambda t: pd.concat([t.iloc[:3], t.iloc[[3]].assign(x=999), t.iloc[3:]]),
        lambda t: pd.concat([t.iloc[:3], t.iloc[[3]].assign(x=np.nan, time=25), t.iloc[3:]]),
        lambda t: pd.DataFrame({f"mouse.{n}": [t[n].tolist()] for n in ("time", "x", "y")}),
    ],
    ids=["mirrored", "tilted in 3-D", "duplicate stamp", "missing sample", "psychopy"],
)
def test_the_same_path_in_other_forms(change):
    np.testing.assert_allclose(measured(change(TRIAL))[PLAIN], measured(TRIAL)[PLAIN])


def test_one_axis_has_no_curvature():
    row = measured(TRIAL.drop(columns="y")).iloc[0]
    assert np.isnan(row["mad"])
    assert row["x_flips"] == 1
    assert row["mean_x"] == pytest.approx(10, abs=0.5)


def test_rows_keep_their_order_and_columns():
    still = TRIAL.assign(trial=2, x=0, y=0)
    parts = [TRIAL.assign(trial=3), TRIAL.assign(subject="b"), still, TRIAL]
    table = pd.concat(
        [part.assign(word=word, RT=7) for part, word in zip(parts, "wxyz", strict=True)]
    )
    result = ideomotor.measure("reach", table)
    assert result.measures["word"].tolist() == list("wxyz")
    assert result.measures["excluded"].tolist() == ["", "", "no movement", ""]
    assert (result.measures["RT_in_file"] == 7).all()
    assert result.paths["trial"][::101].tolist() == [3, 1, 2, 1]
    assert result.subjects[["n_trials", "n_excluded"]].to_numpy().tolist() == [[2, 1], [1, 0]]
    assert "Heat map" in result.report


def study(conditions, people=4):
    """`TRIAL` with a random bend, once in each of the `conditions` for each person."""
    rng = np.random.default_rng(0)
    return pd.concat(
        TRIAL.assign(subject=person, trial=number, condition=condition, correct=1.0).assign(
            x=[0, 0, -rng.uniform(10, 40), 0, 100, 100]
        )
        for person in range(people)
        for number, condition in enumerate(conditions)
    ).reset_index(drop=True)


def test_trials_without_a_condition_are_not_a_condition():
    table = study(["a", "b", None])
    result = ideomotor.measure("reach", table)
    expected = ideomotor.measure("reach", table.dropna())
    pd.testing.assert_frame_equal(result.tests, expected.tests)
    assert result.bimodality["condition"].tolist() == ["a", "b"]
    assert "leave out 4 trials without a condition" in result.report
    assert "Heat map" in ideomotor.measure("reach", table.assign(condition=np.nan)).report


def test_a_timeout_is_not_a_correct_trial():
    table = study(["a", "a", "neutral"])
    table.loc[table["trial"] > 0, "correct"] = np.nan
    result = ideomotor.measure("reach", table)
    expected = result.measures.loc[result.measures["trial"] != 1, "mad"]
    assert result.subjects["mad"].tolist() == pytest.approx(expected.tolist())


def test_the_report_says_whom_the_tests_leave_out():
    table = study(["a", "b"])
    table.loc[(table["subject"] == 0) & (table["trial"] == 0), "correct"] = 0
    assert "leave out 1 of the 4 people" in ideomotor.measure("reach", table).report
    between = table.assign(condition=table["subject"] % 2)
    assert "differ between people" in ideomotor.measure("reach", between).report


def test_targets_along_another_axis_are_refused():
    table = study(["a", "b", "c", "d"])
    table["x"] *= np.where(table["trial"] % 2, 1, -1)
    turned = table.rename(columns={"x": "ypos", "y": "xpos"})
    with pytest.raises(InputError, match=r'columns={"x": "ypos", "y": "xpos"}'):
        measured(turned)
    found = measured(turned, columns={"x": "ypos", "y": "xpos"})
    np.testing.assert_allclose(found[PLAIN], measured(table)[PLAIN])


@pytest.mark.parametrize("interval", [0.005, 0.001])
def test_smoothing_steadies_a_jittery_path(interval):
    time = np.arange(0, 1, interval)
    noise = np.random.default_rng(0).normal(0, 0.5, len(time))
    table = pd.DataFrame({"time": time, "x": 100 * time + noise, "y": 100 * time})
    assert measured(table)["x_flips"][0] > 30
    assert measured(table, "smoothing=0.02")["x_flips"][0] == 0


def test_sample_entropy_by_counting():
    x = np.random.default_rng(0).integers(3, size=(2, 101)).cumsum(axis=1).astype(float)
    steps, found = np.diff(x), sample_entropy(x, np.ones(2, bool))
    pairs = [(i, j) for i in range(97) for j in range(i)]
    for row, value in zip(steps, found, strict=True):
        b, a = (sum((row[i : i + m] == row[j : j + m]).all() for i, j in pairs) for m in (3, 4))
        assert value == pytest.approx(-np.log(a / b))


def test_typical_shapes_are_named_and_clustered():
    parts = [
        pd.DataFrame(np.array(corners) * (300, 400), columns=["x", "y"]).assign(
            time=lambda t: 10 * t.index, trial=number
        )
        for number, corners in enumerate(2 * list(geometry.TYPES.values()))
    ]
    found = measured(pd.concat(parts))
    assert found["path_type"].tolist() == 2 * list(geometry.TYPES)
    assert found.groupby("path_type")["cluster"].nunique().max() == 1
    assert found["cluster"].nunique() == 5


def test_bimodality():
    rng = np.random.default_rng(0)
    assert geometry.bimodality(pd.Series(rng.random(20_000))) == pytest.approx(5 / 9, abs=0.01)
    assert geometry.bimodality(pd.Series(rng.normal(size=20_000))) == pytest.approx(1 / 3, abs=0.01)


def test_weber_fit():
    ratio = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
    errors = stats.norm.sf((1 - ratio) / (0.21 * np.hypot(1, ratio)))
    assert fit_weber(ratio, errors) == pytest.approx((0.21, 1), abs=1e-6)
    published = 1 - np.array([0.99, 0.99, 0.98, 0.88, 0.65])
    assert fit_weber(ratio, published) == pytest.approx((0.17, 0.99), abs=0.01)
    assert np.isnan(fit_weber(ratio, 0 * ratio)[0])


def test_repeated_measures_by_sums_of_squares():
    y = np.random.default_rng(0).normal(size=(7, 2, 3)) + np.arange(3)
    index = pd.MultiIndex.from_product(map(range, y.shape), names=["subject", "side", "ratio"])
    table = pd.DataFrame({"y": y.ravel()}, index).reset_index()
    found = repeated_measures(table, "y", ["side", "ratio"]).set_index("effect")
    assert found.loc["side", "p"] == pytest.approx(stats.ttest_rel(*y.mean(axis=2).T).pvalue)
    means = y.mean(axis=1)
    effect = 14 * ((means.mean(axis=0) - y.mean()) ** 2).sum()
    error = 2 * ((means - means.mean(axis=0) - means.mean(axis=1)[:, None] + y.mean()) ** 2).sum()
    assert found.loc["ratio", "F"] == pytest.approx(effect / 2 / (error / 12))
    within = ((y - y.mean(axis=0)) ** 2).sum()
    assert found.loc["ratio", "eta_squared"] == pytest.approx(effect / (effect + within))


@pytest.mark.parametrize("suffix", ["json", "csv"])
def test_jspsych_events(suffix, tmp_path):
    path = [(300, 500, 800), (310, 520, 760), (320, 500, 700), (400, 400, 700)]
    events = [{"x": x, "y": y, "t": t, "event": "mousemove"} for t, x, y in path]
    rows = [
        {"trial_index": 0, "rt": 900, "stimulus": "Welcome"},
        {"trial_index": 1, "rt": 450, "stimulus": "cat", "mouse_tracking_data": events},
        {"trial_index": 2, "rt": None, "stimulus": "+", "mouse_tracking_data": []},
    ]
    file = tmp_path / f"person.{suffix}"
    if suffix == "json":
        file.write_text(json.dumps(rows))
    else:
        texts = ["", json.dumps(events), "[]"]
        pd.DataFrame(rows).assign(mouse_tracking_data=texts).to_csv(file, index=False)
    found = measured(file)
    assert found["stimulus"].tolist() == ["cat"]
    row = found.iloc[0][["initiation_time", "rt", "idle_time", "auc", "x_flips"]]
    assert row.tolist() == pytest.approx([0.3, 0.45, 0.42, 6000, 1])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.concat([TRIAL, TRIAL]), "row 7, column 'time': time runs backwards"),
        (TRIAL.assign(trial=range(6)), "single position"),
        (TRIAL.assign(n_left=3), '"n_right": "NAME"'),
        (TRIAL.assign(n_left=-1, n_right=2), "cannot be negative"),
        (pd.concat(TRIAL.assign(trial=n, n_left=9, n_right=2) for n in range(12)), '"x": "-x"'),
        (pd.DataFrame({"mouse_tracking_data": ['[{"x": 1, "y"']}), "not a whole list"),
    ],
)
def test_bad_input_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        measured(table)


def test_a_cut_mousetracker_file_is_refused(tmp_path):
    (file := tmp_path / "a.mt").write_text("1,2\n\nRAW TRACKS (X coordinates)\nid,timestamps,\n")
    with pytest.raises(InputError, match="RAW TRACKS"):
        measured(file)


def test_mousetraps_table():
    result = ideomotor.measure("reach", shared("reach/kh2017/KH2017_raw.csv"))
    expected = pd.read_csv(shared("reach/kh2017/mousetrap_measures.csv"))
    for theirs in expected.columns[6:]:
        ours = theirs.lower().replace("pos", "")
        scale = 1000 if ours == "rt" or ours.endswith("time") else 1
        np.testing.assert_allclose(
            result.measures[ours], expected[theirs] / scale, atol=1e-6, rtol=0
        )
    means = result.subjects.groupby("condition")["mad"].mean()
    assert means.round(2).to_dict() == {"Atypical": 343.80, "Typical": 172.21}
    assert result.tests.set_index("measure").loc["mad", "F"] ** 0.5 == pytest.approx(
        6.731, abs=1e-3
    )


def test_mousetracker_files_equal_their_export():
    folder = shared("reach/faulkenberry2016")
    files = sorted(folder.glob("*.mt"))
    found = measured(files)
    export = pd.read_csv(folder / "exp2_raw_tracks.csv.gz", nrows=len(found))
    expected = measured(export, columns={"subject": "file"})
    assert found["subject"].unique().tolist() == ["001", "002", "003"]
    assert len(found) == 3 * 384
    np.testing.assert_allclose(found[[*PLAIN, "correct"]], expected[[*PLAIN, "correct"]])
    # One of these trials spans a reset of the computer's clock.
    assert found["rt"].min() > 0.3


def test_bands_are_over_people_or_else_a_lone_persons_trials():
    values = np.array([[1.0], [3.0], [8.0], [1.0], [5.0]])
    people, cells = pd.Series(list("aabaa")), pd.Series(["both"] * 3 + ["one"] * 2)
    errors = standard_errors(by_person(values, people, cells))[0]
    assert errors.to_dict() == pytest.approx({"both": 3, "one": 2})
