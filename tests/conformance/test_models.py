"""One suite for every registered model."""

import numpy as np
import pytest

import ideomotor
from ideomotor.engine import jax
from ideomotor.inference.likelihood import Likelihood
from ideomotor.inference.person.fit import fit_person, generator
from ideomotor.inference.request import Request
from ideomotor.inference.simulation import design, draw_values, simulate_person, spaces_on_design
from ideomotor.inference.space import Space
from ideomotor.paradigms import model_names
from ideomotor.tables import Reading
from tests.conformance.cases import all_cases

CASES = all_cases()


def each(cases):
    return pytest.mark.parametrize("case", list(cases), ids=lambda case: case.model)


def person(case, number=1):
    """Simulated as `simulate` would: the true values, the table and its likelihood."""
    (space,) = spaces_on_design(Request(case.model), case.trials, 0)
    values = draw_values(space, generator(0, number, "values"))
    rng = generator(0, number, "trials")
    table = simulate_person(
        space, space.coefficients(values), design(space, str(number), case.trials, rng), rng
    )
    return values, table, Likelihood(space, space.model.prepare(table))


def truth(values, space):
    own = [
        values[c.parameter][c.level] if c.level else values[c.parameter] for c in space.coordinates
    ]
    return np.array([c.prior.unconstrain(v) for c, v in zip(space.coordinates, own, strict=True)])


def differences(likelihood, point, step):
    """Half the change in log-likelihood between `step` prior SDs ahead and behind, per axis."""
    steps = np.diag(step * likelihood.space.spread)
    return (likelihood(point + steps) - likelihood(point - steps)) / 2


def test_every_model_has_a_case_and_describes_itself():
    assert set(model_names()) <= {case.model.partition(":")[0] for case in CASES}
    for name in model_names():
        model = ideomotor.find_model(name)
        assert model.name == name
        assert model.summary
        assert model.methods
        assert all(option.meaning for option in model.options())
        for parameter in model.parameters:
            assert parameter.meaning
            assert parameter.support[0] <= parameter.default <= parameter.support[1]


@each(CASES)
def test_likelihood_agrees_with_the_slow_reference(case):
    values, table, likelihood = person(case)
    space = likelihood.space
    other = draw_values(space, generator(1, "another"))
    for tried in (values, other):
        found = likelihood(truth(tried, space)[None])[0]
        expected = case.reference(space.model, tried, table)
        assert found == pytest.approx(expected, abs=case.error, rel=1e-9)


@each(c for c in CASES if Space.default(ideomotor.find_model(c.model)).smooth)
def test_gradient_agrees_with_finite_differences(case):
    values, _, likelihood = person(case)
    point, spread = truth(values, likelihood.space), likelihood.space.spread
    gradient = jax.jit(jax.grad(likelihood.traced))(point) * spread
    expected = differences(likelihood, point, 1e-6) / 1e-6
    np.testing.assert_allclose(gradient, expected, rtol=1e-4, atol=1e-5 * np.abs(expected).max())


@each(c for c in CASES if c.generative)
def test_simulator_agrees_with_the_likelihood(case):
    """At the truth the score averages zero; with steps, no move away gains on average."""
    changes = []
    for number in range(case.people):
        values, _, likelihood = person(case, number)
        space = likelihood.space
        point = truth(values, space)
        if space.smooth:
            score = differences(likelihood, point, 1e-5)
            changes.append(np.r_[score, -score])
        else:
            steps = np.diag(0.2 * space.spread)
            changes.append(likelihood(point + np.vstack([steps, -steps])) - likelihood(point[None]))
    error = np.std(changes, axis=0, ddof=1) / np.sqrt(case.people)
    assert (np.mean(changes, axis=0) <= 4 * error).all()


@each(c for c in CASES if c.generative)
def test_recovery(case):
    for number in range(case.fits):
        values, _, likelihood = person(case, number)
        space = likelihood.space
        fit = fit_person(likelihood, generator(0, number))
        assert fit.status == "ok"
        point = truth(values, space)
        assert fit.log_likelihood >= likelihood(point[None])[0] - (1e-3 if space.smooth else 0.5)
        spread = fit.draws.std(axis=0)
        assert (np.abs(fit.draws.mean(axis=0) - point) < 4 * spread).all()
        assert (spread < 0.7 * space.spread).any()


@each(CASES)
def test_file_round_trip(case, tmp_path):
    values, _, likelihood = person(case)
    space, file = likelihood.space, tmp_path / "study.csv"
    ideomotor.simulate(case.model, 1, case.trials, out=file)
    table = space.model.paradigm.read(file, Reading())
    point = truth(values, space)[None]
    again = Likelihood(space, space.model.prepare(table.frame))
    assert again(point) == pytest.approx(likelihood(point), rel=1e-9)
