"""Several habits at once, in patients only, through a hierarchical fit of the default diffusion."""

import pandas as pd
import pytest

import ideomotor
from tests.hazards.walkers import people

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("difference", [0.0, -0.4])
def test_habits_of_one_group_are_not_taken_for_its_drift(difference):
    habits = {"start": 0.62, "lapses": 0.08, "guesses": 0.04, "spread": 0.15}
    patients = people(20, seed=2, drift=2 + difference, **habits)
    patients = patients.assign(subject=patients["subject"] + 100, group="patient")
    study = pd.concat([people(20, seed=1).assign(group="control"), patients])
    result = ideomotor.fit(study, "ddm", effects="drift ~ group")
    rows = result.population.query("term == 'group'").set_index("parameter")
    print(f"\n{rows[['natural', 'natural_lower', 'natural_upper']].round(3)}")
    assert result.ok
    truth = {"drift": difference, "boundary": 0, "nondecision": 0, "start_bias": 0.12}
    for name, value in truth.items():
        assert rows.loc[name, "natural_lower"] < value < rows.loc[name, "natural_upper"], name
    assert (rows.loc["drift", "natural_upper"] < 0) == (difference < 0)
