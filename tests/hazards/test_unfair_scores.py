"""Capped times, and ways of holding out trials that would flatter a model."""

from pathlib import Path

import numpy as np
import pytest

import ideomotor
from ideomotor import InputError, Prepared
from tests.hazards.walkers import people
from tests.inference.toys import Mean
from tests.population.exact import study

LOGISTIC = f"{Path(__file__).parents[2] / 'docs/examples/logistic.py'}:Logistic"


def test_times_capped_at_a_limit_do_not_pass_for_a_lower_drift():
    whole = people(4, 240, seed=4)
    limit = whole.groupby("subject")["rt"].transform("quantile", 0.92)
    capped = whole.assign(rt=np.minimum(whole["rt"], limit))
    before, after = (
        ideomotor.fit(data, "ddm", workers=1).estimates.groupby("parameter")["estimate"].mean()
        for data in (whole, capped)
    )
    assert after["drift"] == pytest.approx(before["drift"], abs=0.1)
    assert after["boundary"] == pytest.approx(before["boundary"], abs=0.075)


@pytest.mark.parametrize(
    "options", [{"holdout": "answer == 1"}, {"holdout": "yes", "derive": {"yes": "answer == 1"}}]
)
def test_trials_cannot_be_held_out_by_their_response(options):
    with pytest.raises(InputError, match="explains 'answer'"):
        ideomotor.fit(ideomotor.simulate(LOGISTIC, 1, 40), LOGISTIC, **options)


def test_trials_that_were_fitted_get_no_held_out_score():
    class Careless(Mean):
        def prepare(self, table):
            return Prepared(table.assign(excluded=""), {"value": table["value"].to_numpy()})

    result = ideomotor.fit(study([0.0], 20).assign(trial=range(20)), Careless, holdout="trial > 9")
    assert "held_out_log_likelihood" not in result.fits
    assert "did not keep the reasons" in result.fits["note"].item()
