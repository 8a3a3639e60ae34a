"""The dissertation's own participant, and a smooth driver from another simulator."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ideomotor
from tests.support import shared

OWN_PLANT = f"{Path(__file__).parents[2] / 'docs/examples/leaky_car.py'}:LeakyCar"
TRIAL = ["block", "trial"]


@pytest.fixture(scope="module")
def recording():
    return pd.read_csv(shared("driving/huang2016/speed_and_stop.csv.gz"))


@pytest.fixture(scope="module")
def whole(recording):
    return ideomotor.fit(recording, "speed-and-stop")


def estimates(result):
    assert (result.fits["status"] == "ok").all()
    return result.estimates.set_index("parameter")


def runaway(table):
    return table.groupby(TRIAL)["position"].transform("max") > 5


def path_error(observed, predicted, average):
    """The root-mean-square distance between two average paths, in cm."""
    ours, theirs = (
        table["position"].groupby((20 * table["time"]).round()).agg(average)
        for table in (predicted, observed)
    )
    return np.sqrt(((ours - theirs) ** 2).mean())


def test_the_car_is_the_leaky_one_and_the_model_fits(whole):
    car = whole.fits.iloc[0][["car_order", "car_gain", "car_leak", "car_rest"]]
    assert car.tolist() == [1, 1.402, 0.35, -3.4167]
    assert whole.trials["start_time"].max() < 1  # Even in the runaway trial.
    assert not whole.fits["misfit"].any()
    assert estimates(whole).loc["goal", "estimate"] == pytest.approx(-0.312, abs=0.02)


def test_each_block_s_goal_is_its_stop_and_its_path_is_reproduced(recording):
    result = ideomotor.fit(recording, "speed-and-stop", by="block")
    stops = recording.groupby(TRIAL)["position"].last().groupby("block").median()
    np.testing.assert_allclose(estimates(result).loc["goal", "estimate"], stops, atol=0.05)
    for block, predicted in result.predict(draws=60).groupby("block"):
        observed = recording[recording["block"] == int(block)]
        assert path_error(observed, predicted, "median") < 0.15
        assert path_error(observed[~runaway(observed)], predicted, "mean") < 0.15


def test_odd_and_even_trials_agree(recording):
    halves = ideomotor.fit(recording.assign(odd=recording["trial"] % 2), "speed-and-stop", by="odd")
    for name in ("goal", "motivation"):
        rows = estimates(halves).loc[name]
        assert np.ptp(rows["estimate"]) < 1.96 * np.hypot(*rows["sd"])


@pytest.mark.parametrize("change", ["motor speed held", "other pairing", "no runaway"])
def test_what_should_not_matter_does_not(recording, whole, change):
    later = recording.groupby(TRIAL)["position"].shift(-1)
    table = {
        "other pairing": recording.assign(position=later).dropna(),
        "no runaway": recording[~runaway(recording)],
    }.get(change, recording)
    held = {"motor_speed": 19.8} if change == "motor speed held" else None
    usual = estimates(whole)["estimate"]
    changed = estimates(ideomotor.fit(table, "speed-and-stop", held=held))["estimate"]
    assert changed["goal"] == pytest.approx(usual["goal"], abs=0.005)
    assert changed["motivation"] == pytest.approx(usual["motivation"], rel=0.1)


@pytest.mark.parametrize("model", ["pd-driver", OWN_PLANT], ids=["pd-driver", "own plant"])
def test_other_models_agree(recording, whole, model):
    usual, other = estimates(whole), estimates(ideomotor.fit(recording, model))
    assert other.loc["goal", "estimate"] == pytest.approx(usual.loc["goal", "estimate"], abs=0.02)
    if "motivation" in other.index:
        ours, theirs = usual.loc["motivation"], other.loc["motivation"]
        assert abs(ours["estimate"] - theirs["estimate"]) < 1.96 * np.hypot(
            ours["sd"], theirs["sd"]
        )


def test_a_smooth_driver_s_goal_is_found():
    result = ideomotor.fit(shared("awkward/smooth_driver.csv"), "speed-and-stop")
    assert estimates(result).loc["goal", "estimate"] == pytest.approx(-0.30, abs=0.02)
