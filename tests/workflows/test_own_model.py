"""The manual's model, with the mistakes that people make in writing one."""

import runpy
from pathlib import Path

import pytest

import ideomotor
from ideomotor import InputError
from ideomotor.inference.loading import reproducible
from ideomotor.inference.request import Request

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "logistic.py"


@pytest.fixture(scope="module")
def study():
    return ideomotor.simulate(f"{EXAMPLE}:Logistic", trials=40)


@pytest.fixture
def edited(tmp_path):
    def edit(old, new):
        assert old in EXAMPLE.read_text()
        (tmp_path / "mine.py").write_text(EXAMPLE.read_text().replace(old, new))
        return f"{tmp_path / 'mine.py'}:Logistic"

    return edit


@pytest.mark.parametrize(
    ("old", "new", "note"),
    [
        ("jnp.where", "np.where", r"jnp in place of np.*\(mine.py, line \d+\)"),
        ('values["bias"]', 'values["bais"]', r"KeyError: 'bais' \(mine.py, line \d+\)"),
        ("Prepared(table.assign(excluded=excluded), arrays)", "arrays", "must return Prepared"),
        ('data["cue"]', '(data["cue"] - data["cue"].mean())', "entries that pad"),
    ],
)
def test_a_mistake_fails_the_fit_and_is_named(study, edited, old, new, note):
    fits = ideomotor.fit(study, edited(old, new)).fits
    assert fits["status"][0] == "failed"
    assert fits["note"].str.contains(note).all()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("def simulate", "def simulat", "must define simulate"),
        ("return table.assign(answer", "table.assign(answer", "must return the table"),
        ('table["cue"] +', 'table["clue"] +', r"'clue' \(mine.py, line \d+\)"),
        ("    roles =", "    role =", "its roles"),
        ('name = "guessing"', "", "its name"),
        ('"bias"', '"model"', "Rename the parameter 'model'"),
        ("    def prepare", "    parameters = parameters[0]\n\n    def prepare", "a list of"),
        ('name = "logistic"', "def __init__(self): self.k = 2", r"'k' \(mine.py, line \d+\)"),
    ],
)
def test_a_mistake_that_stops_a_simulation_is_a_message(edited, old, new, message):
    for workflow in (ideomotor.simulate, ideomotor.recover):
        with pytest.raises(InputError, match=message):
            workflow(edited(old, new), 1, 10)


def test_a_broken_simulation_costs_only_the_predictions(study, edited):
    fits = ideomotor.fit(study, edited("return table.assign(answer", "table.assign(answer")).fits
    assert fits["status"][0] == "ok"
    assert "no predictions" in fits["note"][0]


def test_a_simulation_may_write_into_its_table(study, edited):
    model = edited("return table.assign(answer=", "table['answer'] = 7\n        return table  # ")
    assert ideomotor.fit(study, model).trials["answer"].isin([0, 1]).all()


def test_an_edited_class_does_not_replace_its_earlier_result(study, edited, tmp_path):
    def fit(file):
        model = runpy.run_path(str(file).removesuffix(":Logistic"))["Logistic"]
        return ideomotor.fit(study, model, out=tmp_path / "fitted")

    first = fit(EXAMPLE)
    assert fit(EXAMPLE).estimates.equals(first.estimates)
    with pytest.raises(InputError, match="results of another run"):
        fit(edited('values["bias"]', '2 * values["bias"]'))


def test_fits_are_kept_only_where_the_models_code_is_known():
    mine = type("Mine", (type(ideomotor.find_model("ddm")),), {"__module__": "ideomotor_mine"})
    spaces = Request(["fbm-ddm", mine]).spaces()
    assert [reproducible(each) for each in spaces] == [True, False]
    assert reproducible(*Request(f"{EXAMPLE}:Logistic").spaces())
