"""Reading gaze and finding saccades, on traces whose answers are known."""

import gzip

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from scipy.signal import savgol_filter

import ideomotor
from ideomotor import InputError
from ideomotor.inference.request import Request
from ideomotor.paradigms.eye import saccades
from ideomotor.theory.minimum_jerk import minimum_jerk

MOVES = ((0.3, 10.0, 0.05), (0.8, -5.0, 0.036))


def gaze(rate=500, noise=0.01):
    time = np.arange(round(1.3 * rate)) / rate
    x = sum(size * minimum_jerk((time - onset) / length) for onset, size, length in MOVES)
    errors = np.random.default_rng(0).normal(0, noise, (2, len(time)))
    return pd.DataFrame({"time": time, "x": x + errors[0], "y": errors[1]})


def measured(data, options=""):
    return ideomotor.measure(f"eye:{options}", data).tables["measures"]


def assert_both_found(found, tolerance=0.02):
    assert found["amplitude"].tolist() == pytest.approx([10, 5], rel=tolerance)
    assert np.cos(np.radians(found["angle"])).tolist() == pytest.approx([1, -1], abs=0.01)


@pytest.mark.parametrize("rate", [250, 500, 1000, 2000])
def test_measures_of_known_saccades(rate):
    found = measured(gaze(rate, noise=0.003))
    assert_both_found(found)
    blur = 0.15 if rate == 250 else 0.04
    assert found["peak_velocity"].tolist() == pytest.approx([375, 260.4], rel=blur)
    assert found["duration"].tolist() == pytest.approx([0.0438, 0.0306], rel=1.5 * blur)
    assert found["skew"].tolist() == pytest.approx([0.5, 0.5], abs=0.04)


def test_velocity_is_savitzky_golay():
    (trace,) = saccades.traces(ideomotor.check("eye", gaze()).table.frame)
    expected = savgol_filter(trace.gaze, 7, 2, deriv=1, delta=0.002, axis=0)
    np.testing.assert_allclose(saccades.velocity(trace, 7)[3:-3], expected[3:-3], atol=1e-8)


def blink(frame, code=np.nan):
    lid = 8 * (
        minimum_jerk((frame["time"] - 0.5) / 0.03) - minimum_jerk((frame["time"] - 0.6) / 0.05)
    )
    frame = frame.assign(y=frame["y"] - lid)
    frame.loc[frame["time"].between(0.525, 0.61), ["x", "y"]] = code
    return frame


TROUBLES = {
    "blink": blink,
    "blink as a code": lambda f: blink(f, -32768),
    "blink as absent rows": lambda f: blink(f).dropna(),
    "missing sample": lambda f: f.assign(x=f["x"].mask(f.index == 160)),
    "dropped row": lambda f: f.drop(index=160),
    "doubled row": lambda f: f.iloc[np.sort(np.r_[f.index, 160])],
    "every row doubled": lambda f: f.iloc[np.repeat(f.index, 2)],
    "spike": lambda f: f.assign(x=f["x"] + 2 * (f.index == 50)),
    "jitter": lambda f: f.assign(time=f["time"] + 0.0002 * np.sin(f.index)),
    "wobble": lambda f: f.assign(y=f["y"] + 0.6 * np.exp(-(((f["time"] - 0.365) / 0.005) ** 2))),
    "coarse clock": lambda _: gaze(2000, 0.003).assign(time=np.arange(2600) // 2),
    "no y": lambda f: f.drop(columns="y"),
}


@pytest.mark.parametrize("trouble", TROUBLES)
def test_troubles_add_and_hide_nothing(trouble):
    found = measured(TROUBLES[trouble](gaze()))
    assert_both_found(found)
    assert found["peak_velocity"].tolist() == pytest.approx([375, 260.4], rel=0.06)


def test_pursuit_and_noise_are_no_saccades():
    frame = gaze(noise=0.03)
    assert_both_found(measured(frame.assign(x=frame["x"] + 3 * frame["time"])), 0.04)
    result = ideomotor.measure("eye", frame.assign(x=frame["y"] + 35 * frame["time"]))
    assert result.tables["measures"].empty
    assert result.tables["subjects"]["n_saccades"].tolist() == [0]


def pixels(frame):
    distance = 67 * 1024 / 38
    x, y = (distance * np.tan(np.radians(frame[name])) for name in "xy")
    return frame.assign(x=512 + x, y=384 - y)


def test_pixels_need_the_screen_and_then_give_degrees():
    screen = "screen_width=38,distance=67,resolution=1024x768"
    frame = pixels(blink(gaze()).assign(y=lambda f: f["y"] + 3)).fillna(0)
    with pytest.raises(InputError, match=r"seem to be pixels.*screen_width"):
        measured(frame)
    found = measured(frame, screen)
    assert_both_found(found)
    assert found["start_y"].tolist() == pytest.approx([3, 3], abs=0.05)
    assert_both_found(measured(frame, "pixels_per_degree=31.8"))
    model = ideomotor.find_model(f"infomax:{screen}")
    assert model.paradigm == ideomotor.find_paradigm(f"eye:{screen}")
    with pytest.raises(InputError, match="read the files differently"):
        ideomotor.fit(
            frame, [model, "min-variance:distance=50,screen_width=38,resolution=1024x768"]
        )


@pytest.mark.parametrize(
    ("models", "paradigm"),
    [
        (["infomax", "min-variance:variant=van-beers"], "eye:{}"),
        (["infomax:{}", "min-variance:variant=van-beers"], None),
        (["infomax:{}", "min-variance:{},variant=van-beers"], None),
    ],
)
def test_the_screen_is_given_once_and_stays_out_of_names(models, paradigm):
    screen = "screen_width=38,distance=67,resolution=1024x768"
    named = [name.format(screen) for name in models]
    request = Request(named, paradigm=paradigm and paradigm.format(screen))
    assert list(request.models) == ["infomax", "min-variance:variant=van-beers"]
    assert request.paradigm == ideomotor.find_paradigm(f"eye:{screen}")
    with pytest.raises(InputError, match="not faces"):
        Request(named, paradigm="faces")


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda f: pixels(f) / [1, 1024, 768], "", "shares of the screen"),
        (lambda f: pd.concat([f, f]), "", "row 651.*goes backward"),
        (lambda f: f, "distance=60", "together"),
        (lambda f: f, "screen_width=380,distance=0.67,resolution=1024x768", "same unit"),
        (lambda f: f, "window=4", "odd"),
    ],
)
def test_refusals(change, options, message):
    with pytest.raises(InputError, match=message):
        measured(change(gaze()), options)


def test_where_marks_saccades_and_leaves_them_out_of_summaries():
    result = ideomotor.measure("eye", gaze(), where="time < 0.32 or time > 0.4")
    assert result.tables["measures"]["excluded"].tolist() == ["dropped by --where", ""]
    assert result.tables["subjects"]["n_saccades"].tolist() == [1]


@pytest.mark.parametrize(("rate", "length"), [(1000, 0.09), (60, 0.09), (60, 0.7)])
@pytest.mark.parametrize("shown", [0.0, np.nan, None])
def test_undershoot_by_condition(rate, length, shown):
    """Before it appears the target is at the centre, absent, or already written down."""
    time, trials = np.arange(1.5 * rate) / rate, []
    for trial, (condition, short, side) in enumerate(
        [
            ("eye-hand", 2.5, 1),
            ("eye-hand", 2.0, -1),
            ("eyes-only", 0.1, 1),
            ("eyes-only", -0.3, -1),
        ]
    ):
        target = np.where((time < 0.2) & (shown is not None), shown or 0.0, 25.0 * side)
        columns = {"x": side * (25 - short) * minimum_jerk((time - 0.4) / length), "y": 0.0}
        columns |= {"target": target, "hand": 24 * side * minimum_jerk((time - 0.5) / 0.4)}
        trials.append(
            pd.DataFrame({"trial": trial, "time": time, **columns, "condition": condition})
        )
    people = ideomotor.measure("eye", pd.concat(trials)).tables["subjects"].set_index("condition")
    assert people["undershoot"].to_dict() == pytest.approx({"eye-hand": 2.25, "eyes-only": -0.1})
    assert people["hand_undershoot"].tolist() == pytest.approx([1, 1])


def test_a_constant_target_appeared_at_time_zero():
    time = np.arange(-150, 300) / 500
    frame = pd.DataFrame({"time": time, "x": 10 * minimum_jerk((time - 0.2) / 0.05), "target": 10})
    latency = ideomotor.measure("eye", frame).targets["latency"]
    assert latency.tolist() == pytest.approx([0.2], abs=0.01)


def test_undershoot_ignores_the_return_to_the_centre():
    time = np.arange(600) / 500
    x = 18 * (minimum_jerk((time - 0.2) / 0.07) - minimum_jerk((time - 0.9) / 0.07))
    x += 1.5 * (minimum_jerk((time - 0.5) / 0.025) - minimum_jerk((time - 0.9) / 0.07))
    row = ideomotor.measure("eye", pd.DataFrame({"time": time, "x": x, "target": 20})).targets.iloc[
        0
    ]
    assert (row["primary_undershoot"], row["undershoot"]) == pytest.approx((2, 0.5), abs=0.01)
    assert row["latency"] == pytest.approx(0.2, abs=0.01)


def eyelink_text():
    frame = pixels(blink(gaze()))
    lines = ["** CONVERTED FROM somebody.edf", "MSG\t990 TRIALID 7", "MSG\t998 RECCFG CR 500 2 1 L"]
    lines += [
        "MSG\t998 GAZE_COORDS 0.00 0.00 1023.00 767.00",
        "START\t1000 \tLEFT\tSAMPLES\tEVENTS",
    ]
    lines.append("SAMPLES\tGAZE\tLEFT\tHTARGET\tRATE\t 500.00\tTRACKING\tCR\tFILTER\t2")
    for time, x, y in frame.to_numpy():
        lines.append(
            f"{1000 + 1000 * time:.0f}\t{x:7.1f}\t{y:7.1f}\t 900.0\t...".replace("nan", ".")
        )
    lines += [
        "END\t2300 \tSAMPLES\tEVENTS\tRES\t  31.9\t  31.7",
        "MSG\t2310 !V TRIAL_VAR condition gap",
    ]
    return "\r\n".join(lines) + "\r\n"


def test_eyelink_file(tmp_path):
    (tmp_path / "ann.asc.gz").write_bytes(gzip.compress(eyelink_text().encode()))
    found = measured(tmp_path)
    assert_both_found(found)
    assert found[["subject", "condition"]].iloc[0].tolist() == ["ann", "gap"]
    with pytest.raises(InputError, match="did not record the right eye"):
        measured(tmp_path, "eye=right")


def test_eyelink_file_without_samples(tmp_path):
    (tmp_path / "ann.asc").write_text("MSG\t1 TRIALID 1\nSTART\t2 \tLEFT\tEVENTS\n")
    with pytest.raises(InputError, match="no EyeLink gaze samples"):
        measured(tmp_path)


@pytest.mark.parametrize(("rate", "stamped"), [(200, True), (500, False)])
def test_lund_file_trusts_its_stamps_over_its_stated_rate(rate, stamped, tmp_path):
    time, x, y = pixels(gaze(rate)).to_numpy().T
    columns = [1e6 * time if stamped else np.nan * time, 20 + 0 * x, 20 + 0 * x, x, y, 1 + 0 * x]
    screen = {"viewDist": 0.67, "screenDim": [0.38, 0.285], "screenRes": [1024, 768]}
    savemat(
        tmp_path / "a.mat", {"ETdata": {"pos": np.transpose(columns), "sampFreq": 500, **screen}}
    )
    found = measured(tmp_path)
    assert_both_found(found)
    assert found["onset"].tolist() == pytest.approx([0.3, 0.8], abs=0.006)
    savemat(tmp_path / "a.mat", {"ETdata": {"other": 1}})
    with pytest.raises(InputError, match="Lund format"):
        measured(tmp_path)
