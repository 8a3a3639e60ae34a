"""A user's own LQG model, through the public functions."""

from pathlib import Path

import numpy as np

import ideomotor

MODEL = f"{Path(__file__).parents[2] / 'docs/examples/point_to_point.py'}:PointToPoint"


def test_the_manual_s_reach_is_recovered_despite_gaps_and_short_trials():
    study = ideomotor.simulate(MODEL, 1, 30)
    study.loc[5::23, "x"] = np.nan
    study = study[(study["trial"] > 5) | (study["time"] < 0.4)].drop(index=[300, 301])
    result = ideomotor.fit(study, MODEL)
    assert result.fits["status"].tolist() == ["ok"]
    assert "2 dropped frames" in result.fits["note"].iloc[0]
    for row in result.estimates.itertuples():
        assert abs(row.estimate - study[f"true_{row.parameter}"].iloc[0]) < 4 * row.sd
    assert result.estimates.set_index("parameter").loc["goal", "sd"] < 0.3
