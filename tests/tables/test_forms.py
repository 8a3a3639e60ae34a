"""Every paradigm reads every messy form as it reads the clean one."""

from functools import cache

import numpy as np
import pytest

import ideomotor
from ideomotor.model import Paradigm
from ideomotor.paradigms import find_model, find_paradigm, model_names
from tests.tables.forms import FORMS, assert_reads_alike
from tests.tables.studies import SERIES, samples, trials

FIRST_MODEL = {find_model(name).paradigm.name: name for name in reversed(model_names())}


@cache
def simulated(paradigm):
    is_series = any(role.series for role in find_paradigm(paradigm).roles)
    return ideomotor.simulate(FIRST_MODEL[paradigm], subjects=2, trials=4 if is_series else 40)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("paradigm", FIRST_MODEL)
def test_simulated_study(paradigm, form, tmp_path):
    assert_reads_alike(find_paradigm(paradigm), simulated(paradigm), form, tmp_path)


@pytest.mark.parametrize("form", FORMS)
def test_study_with_timeouts_gaps_and_padded_ids(form, tmp_path):
    clean = trials(people=("007", "07", "Zoë")).drop(index=[5, 50, 51])
    clean.loc[[3, 47], ["response", "correct", "rt"]] = np.nan
    assert_reads_alike(find_paradigm("two-choice"), clean, form, tmp_path)


class Movement(Paradigm):
    name = "movement"
    roles = SERIES


@pytest.mark.parametrize("form", FORMS)
def test_time_series_with_a_missing_sample(form, tmp_path):
    clean = samples()
    clean.loc[7, "x"] = np.nan
    assert_reads_alike(Movement(), clean, form, tmp_path)
