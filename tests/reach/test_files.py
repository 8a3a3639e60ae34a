"""mousetrap's exports, and rests that a file does not show."""

import numpy as np
import pandas as pd
import pytest

import ideomotor

TIME = np.arange(60) / 50
SHARE = np.clip((TIME - 0.3) / 0.6, 0, 1) ** 2
CLEAN = pd.concat(
    pd.DataFrame({"trial": n, "time": TIME, "x": 5 + side * 300 * SHARE, "y": 2 + 400 * SHARE**0.8})
    for n, side in enumerate([1, -1, 1])
).reset_index(drop=True)
MEASURES = ["initiation_time", "rt", "idle_time", "mad"]


def assert_as_clean(data, clean=CLEAN):
    ours, expected = (ideomotor.measure("reach", d, workers=1).measures for d in (data, clean))
    assert list(expected["initiation_time"]) == pytest.approx([0.3] * 3)
    np.testing.assert_allclose(ours[MEASURES], expected[MEASURES], atol=1e-6)


def test_a_placeholder_for_the_first_sample():
    raw = CLEAN.copy()
    raw.loc[[0, 120], ["x", "y"]] = 0
    assert_as_clean(raw)


def test_a_log_of_movements_alone():
    assert_as_clean(CLEAN[~CLEAN["time"].between(0.01, 0.31)])


def test_samples_lost_in_full_flight_are_no_rest():
    lost = CLEAN[~CLEAN["time"].between(0.55, 0.69)]
    assert len(ideomotor.check("reach", lost).data) == len(lost)


@pytest.mark.parametrize("wide", [False, True])
def test_mousetraps_exports(wide):
    raw = pd.DataFrame({"mt_id": "id000" + CLEAN["trial"].astype(str), "mt_seq": CLEAN.index % 60})
    raw = raw.assign(timestamps=1000 * CLEAN["time"], xpos=CLEAN["x"], ypos=CLEAN["y"]).iloc[:-4]
    if wide:
        raw = raw.pivot(index="mt_id", columns="mt_seq")
        raw.columns = [f"{name}_{number + 1}" for name, number in raw.columns]
    assert_as_clean(raw, CLEAN.iloc[:-4])
