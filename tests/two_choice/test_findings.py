"""What the report says of a two-choice fit."""

import numpy as np
import pytest

import ideomotor

pytestmark = pytest.mark.filterwarnings("error:A figure could not be drawn")


@pytest.mark.parametrize("split", [{"by": "cue"}, {"pool": True}])
def test_the_report_of_people_who_expect_alternation(split):
    truth = {"stability": 0.5, "prior_mean": 0.15, "drift": 2, "boundary": 1.3, "nondecision": 0.3}
    data = ideomotor.simulate("dbm-ddm:plain=yes", subjects=3, held=truth, seed=0)
    data["cue"] = np.random.default_rng(0).choice(["high", "low"], len(data))
    held = {name: truth[name] for name in ("drift", "boundary", "nondecision")}
    result = ideomotor.fit(
        data, ["dbm-ddm:plain=yes", "fbm-ddm:plain=yes"], held=held, workers=1, **split
    )
    said = " ".join(result.findings)
    assert "Alternations were faster" in said
    lean = "6 of 6 estimates lean" if "by" in split else "a bias"
    assert f"{lean} toward alternation" in said
    assert any('Add models="ddm:plain=yes"' in each for each in result.warnings)
    for figure in ("after each pattern, data beside each model", "How likely a repetition seemed"):
        assert figure in result.report
