"""Pursuit, on people whose answers are known and on a real one."""

import numpy as np
import pandas as pd
import pytest

import ideomotor
from ideomotor.paradigms.eye import measures
from ideomotor.theory.minimum_jerk import minimum_jerk
from tests.eye import pursuer
from tests.support import shared

PEOPLE = {
    "keen": {"latency": 0.12, "gain": 0.95},
    "slow, and catching up": {"latency": 0.2, "gain": 0.7},
    "slow target": {"latency": 0.15, "gain": 0.9, "speed": 5},
    "no step": {"latency": 0.13, "gain": 0.85, "back": 0},
    "noisy tracker": {"latency": 0.15, "gain": 0.8, "rate": 250, "noise": 0.08},
    "blinks": {"latency": 0.15, "gain": 0.8, "blink": True},
    "sluggish start": {"latency": 0.15, "gain": 0.8, "lag": 0.1},
}


def tables(frame):
    """Without the report, which would solve the model."""
    return measures.measure_person(ideomotor.check("eye", frame).table.frame, 5).tables


@pytest.mark.parametrize("person", PEOPLE)
def test_latency_gain_and_catch_ups_are_recovered(person):
    frame, truth = pursuer.session(np.random.default_rng(1), **PEOPLE[person])
    measured = tables(frame)["pursuit"]
    errors = measured[list(truth)] - truth
    print(person, errors.agg(["count", "median", "std"]).round(3), truth.sum(), sep="\n")
    assert errors["latency"].count() >= 12 and errors["gain"].count() >= 18
    assert errors["latency"].median() == pytest.approx(0, abs=0.015)
    assert errors["gain"].median() == pytest.approx(0, abs=0.025)
    assert errors["n_catch_up"].abs().sum() <= 0.1 * truth["n_catch_up"].sum()
    assert measured["onset"].tolist() == pytest.approx([0.5] * 20, abs=0.005)


def test_a_start_under_a_saccade_gives_no_wrong_latency():
    frame, truth = pursuer.session(np.random.default_rng(1), 0.26, 0.5, speed=25)
    errors = tables(frame)["pursuit"][list(truth)] - truth
    assert not (errors["latency"].abs() > 0.04).any()
    assert errors["gain"].abs().max() < 0.05


def test_saccades_alone_are_no_pursuit():
    frame, _ = pursuer.trial(np.random.default_rng(0), 0.15, 0.0, 10)
    row = tables(frame)["pursuit"].iloc[0]
    assert np.isnan(row["latency"]) and row["n_catch_up"] > 3
    assert row["gain"] == pytest.approx(0, abs=0.03)


def test_a_sparse_recording_gives_gain_but_no_shapes():
    frame, truth = pursuer.session(np.random.default_rng(1), 0.15, 0.7, rate=60, noise=0.1)
    measured = tables(frame)
    assert (measured["pursuit"]["gain"] - truth["gain"]).median() == pytest.approx(0, abs=0.03)
    assert measured["pursuit"]["n_catch_up"].isna().all()
    assert len(measured["measures"]) and measured["measures"]["peak_velocity"].isna().all()


@pytest.mark.parametrize("wave", [np.sin, lambda phase: np.arcsin(np.sin(phase))])
def test_a_target_that_goes_to_and_fro(wave):
    time = np.arange(4000) / 500
    target = 8 * wave(2 * np.pi * 0.3 * time)
    (row,) = tables(pd.DataFrame({"time": time, "x": 0.85 * target, "target": target}))[
        "pursuit"
    ].itertuples()
    assert row.gain == pytest.approx(0.85, abs=0.01)
    assert np.isnan(row.latency)


def test_a_target_that_stands_and_then_moves_gives_both_kinds_of_measure():
    time = np.arange(1500) / 500
    target = -10 * (time >= 0.2) + 12 * np.clip(time - 1.2, 0, 1.2)
    x = -9.5 * minimum_jerk((time - 0.4) / 0.05) + 0.9 * 12 * np.clip(time - 1.35, 0, 1.2)
    jitter = np.random.default_rng(0).normal(0, 0.005, len(time))
    measured = tables(pd.DataFrame({"time": time, "x": x, "target": target + jitter}))
    assert measured["targets"]["undershoot"].tolist() == pytest.approx([0.5], abs=0.02)
    (row,) = measured["pursuit"].itertuples()
    assert (row.onset, row.duration, row.latency, row.gain) == pytest.approx(
        (1.2, 1.2, 0.15, 0.9), abs=0.006
    )


def test_nothing_is_said_of_still_targets_or_of_sizes_that_were_not_seen():
    time, trials = np.arange(1500) / 1000, []
    for number in range(12):
        side, size = (-1) ** number, 1.1 + 0.07 * number
        x = size * (minimum_jerk((time - 0.2) / 0.022) - np.clip((time - 0.3) / 0.3, 0, 1))
        x += side * 8.8 * np.maximum(time - 0.9, 0)
        target = side * 11 * (time - 0.9) * (time >= 0.7)
        trials.append(pd.DataFrame({"trial": number, "time": time, "x": x, "target": target}))
    result = ideomotor.measure("eye", pd.concat(trials))
    person = result.subjects.iloc[0]
    assert person["pursuit_gain"] == pytest.approx(0.8, abs=0.005)
    assert person["pursuit_latency"] == pytest.approx(0.2, abs=0.005)
    assert np.isnan(person["peak_at_10"]) and "targets" not in result.tables
    findings = " ".join(result.findings)
    assert "1.3° behind" in findings and "10°" not in findings and "short" not in findings


def test_an_untidy_study():
    frame, _ = pursuer.session(np.random.default_rng(2), 0.15, 0.9, trials=6, rate=250)
    trial, time = frame["trial"], frame["time"]
    frame.loc[trial == 2, ["x", "y"]] = np.nan
    frame.loc[(trial == 3) & (time < 0.5), "target"] = np.nan
    frame.loc[(trial == 4) & time.between(1.0, 1.3), "target"] = np.nan
    frame = frame.assign(subject="ann", condition=np.where(trial < 4, "a", "b"))
    fixating = frame[trial == 1].assign(subject="bob", x=0.0, target=0.0)
    result = ideomotor.measure("eye", pd.concat([frame, fixating]), where="trial != 5")
    assert result.pursuit["trial"].tolist() == [1, 3, 4, 4, 6]
    assert result.pursuit["latency"].notna().tolist() == [True, True, True, False, True]
    assert result.subjects["n_pursuits"].fillna(0).tolist() == [2, 3, 0]
    assert "Pursuit beside the infomax model" in result.report


def test_real_step_ramps():
    path = shared("eye/goettker-pursuit/pursuit.csv.gz")
    result = ideomotor.measure("eye:pixels_per_degree=40.69,resolution=1920x1080", path)
    print(result.summary(), result.pursuit[["latency", "gain"]].describe(), sep="\n")
    logged = pd.read_csv(path).query("t_motion == 0")
    measured = result.pursuit
    np.testing.assert_allclose(measured["onset"], logged["time"] / 1000, atol=0.0011)
    velocity = measured["speed"] * measured["direction"]
    np.testing.assert_allclose(velocity, logged["target_speed"], rtol=0.001)
    assert measured["latency"].between(0.08, 0.2).sum() >= 90
    assert measured["gain"].between(0.8, 1.1).all()
    # The tracker's own parser saw each of them too.
    assert result.measures.query("catch_up == 1")["tracker_saccade"].tolist() == [1] * 7
    ramp = result.pursuit_ramp
    moving = ramp[ramp["time"] >= 0]
    paths = pd.DataFrame({"infomax": moving["infomax_x"], "baseline": moving["target"].clip(0)})
    print(misses := np.sqrt((paths.sub(moving["x"], axis=0) ** 2).mean()))
    assert misses["infomax"] < 0.3
    assert len(result.figures["pursuit-velocity"].axes[0].lines) == 3
