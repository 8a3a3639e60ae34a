"""Each remedy that a message of `groups` offers works, when it is copied from the message."""

import re

import numpy as np
import pandas as pd
import pytest

import ideomotor
from ideomotor import InputError
from tests.groups.studies import crossed, noisy_fit
from tests.groups.test_tables import PEOPLE, fitted
from tests.support import shared

DATA = crossed()
ONCE = DATA.drop_duplicates("subject")
ODD = DATA.assign(
    **{
        "my score": DATA["item"].mask(DATA.index == 3, 999),
        "group code": DATA["item"] % 3,
        "my key": np.take(["f", "j", "k"], DATA["item"] % 3),
        "my hit": DATA["hit"].mask(DATA.index == 3, 2),
        "dose": DATA["item"].astype(str).mask(DATA.index < 2, "high"),
    }
)
TWO = fitted(("ddm", "dbm-ddm"))
LEVELS = fitted(levels=("easy", "hard"))
PERSON = " + (1 | subject)"


def refusal(tables, formula):
    with pytest.raises(InputError) as caught:
        ideomotor.groups(tables, formula)
    return caught.value.args[0]


@pytest.mark.parametrize(
    ("tables", "formula", "offer", "mended"),
    [
        (DATA, "y ~ task", r"Add (.*) to it", "y ~ task {}"),
        (DATA, "y ~ task + (1 | item)", r"Add (.*) to it", "y ~ task + (1 | item) {}"),
        (DATA, "y ~ task + subject", r"Put (.*) in place of subject|as in (.*)\.", "y ~ task + {}"),
        (DATA, "y ~ group + (1 | group/subject)", r"need only (.*)\.", "y ~ group + {}"),
        (DATA, "y ~ (1 | subject) + (x | subject)", r"as in (.*)\.", "y ~ {}"),
        (DATA, "y ~ (factor(item) | subject)", r"as in (.*)\.", "y ~ {}"),
        (DATA, "cut(y, 0, 1) ~ x" + PERSON, r"as (I.*) has", "{} ~ x" + PERSON),
        (ODD, "`my key` ~ x" + PERSON, r"as (I.*) has", "{} ~ x" + PERSON),
        (ODD, "y ~ `my score`" + PERSON, r"write (I.*)\.", "y ~ {}" + PERSON),
        (ODD, "y ~ `group code`" + PERSON, r"write (factor.*);", "y ~ {}" + PERSON),
        (ODD, "y ~ `group code`" + PERSON, r"write (I.*)\.", "y ~ {}" + PERSON),
        (ODD, "y ~ dose" + PERSON, r"write (factor.*)\.", "y ~ {}" + PERSON),
        (TWO, "drift ~ boundary", r"or write (.*)\.", "{} ~ boundary"),
        ([PEOPLE, TWO], "bdi ~ boundary", r"Write (\S*) or", "bdi ~ {}"),
        ([fitted(), fitted(seed=1)], "drift ~ 1", r"writing (.*), or", "{} ~ 1"),
        ([fitted(), fitted(seed=1)], "drift ~ 1", r"adding (.*) to the", "drift ~ 1 {}"),
    ],
)
def test_formulas_that_are_offered(tables, formula, offer, mended):
    remedy = next(filter(None, re.search(offer, refusal(tables, formula)).groups()))
    assert ideomotor.groups(tables, mended.format(remedy)).ok


@pytest.mark.parametrize(
    ("tables", "formula"),
    [
        (ODD, "`my hit` ~ x" + PERSON),
        (DATA, "I(hit if x < 2 else 9) ~ task" + PERSON),
        (TWO, "drift ~ boundary"),
        (LEVELS, "boundary ~ drift"),
    ],
)
def test_filters_that_are_offered(tables, formula):
    where = re.search(r'--where "(.*)"', refusal(tables, formula))[1]
    assert ideomotor.groups(tables, formula, where=where).ok


@pytest.mark.parametrize(
    ("tables", "formula", "advice", "mended"),
    [
        (ONCE, "y ~ x + subject", "so drop it from the formula.$", "y ~ x"),
        (ONCE, "y ~ x" + PERSON, "Drop its random term", "y ~ x"),
        (DATA, "y ~ group + (group | subject)", "out of the random term", "y ~ group" + PERSON),
        (DATA, "y ~ (1 | subject) + (1 | subject:group)", "Keep one", "y ~ (1 | subject:group)"),
        (DATA, "y ~ x + I(2 * x)" + PERSON, r"Drop I\(2 \* x\)", "y ~ x" + PERSON),
        (
            DATA,
            "I(hit or task == 'hard') ~ task" + PERSON,
            "Drop",
            "I(hit or task == 'hard') ~ x" + PERSON,
        ),
    ],
)
def test_terms_that_are_to_be_dropped(tables, formula, advice, mended):
    assert re.search(advice, refusal(tables, formula))
    assert ideomotor.groups(tables, mended).ok


def test_columns_that_are_to_be_renamed():
    moving = DATA.assign(group=DATA["task"])
    assert "give that column another name" in refusal(moving, "y ~ group" + PERSON)
    assert ideomotor.groups(moving.rename(columns={"group": "arm"}), "y ~ arm" + PERSON).ok
    nameless = PEOPLE.rename(columns={"subject": "who"})
    assert "Name that column 'subject'" in refusal([fitted(), nameless], "drift ~ bdi")
    assert ideomotor.groups([fitted(), PEOPLE], "drift ~ bdi").ok


def test_the_folder_that_is_offered_for_a_bare_table():
    fit = noisy_fit(np.random.default_rng(0), np.ones((12, 2)), np.tile([0.1, 0.6], 6))
    people = PEOPLE.assign(subject=fit.fits["subject"])
    bare, whole = (ideomotor.groups([given, people], "a ~ group") for given in (fit.estimates, fit))
    assert "Give the fit's folder" in " ".join(bare.warnings)
    assert not whole.warnings


def test_two_peoples_measures_are_no_pair_of_outcomes():
    for values in ([1.31, 2.07], [300, 450]):
        result = ideomotor.groups(pd.DataFrame({"subject": [1, 2], "y": values}), "y ~ 1")
        assert result.fits["family"][0] == "linear"
        assert result.means["estimate"][0] == pytest.approx(np.mean(values))


def test_headers_may_be_in_capitals():
    expected = ideomotor.groups(DATA, "y ~ group + task" + PERSON).tests
    trials = DATA.drop(columns="group").rename(columns=str.upper)
    people = ONCE[["subject", "group"]].rename(columns=str.upper)
    result = ideomotor.groups(trials, "y ~ group + task" + PERSON, participants=people)
    pd.testing.assert_frame_equal(result.tests, expected)


def test_a_file_with_headers_in_capitals():
    path = shared("awkward/upper_headers.csv")
    expected = ideomotor.groups(pd.read_csv(path).rename(columns=str.lower), "gap ~ group" + PERSON)
    result = ideomotor.groups(path, "gap ~ group + (1|subject)")
    pd.testing.assert_frame_equal(result.tests, expected.tests)
