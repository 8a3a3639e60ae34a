import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from ideomotor.engine import jax
from ideomotor.theory import diffusion, diffusion_integrals
from tests.theory import slow_diffusion

log_density = jax.jit(diffusion.log_density)
jittered = jax.jit(diffusion.log_density_jittered)
chance_ended = jax.jit(diffusion.chance_ended)
drifts, boundaries, starts = st.floats(-6, 6), st.floats(0.5, 3), st.floats(0.02, 0.98)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((0.05, 1.5, 1.2, 0.5), -1.4924157466),
        ((0.4, -2.0, 1.0, 0.3), -1.2348438016),
        ((3.0, 0.5, 0.8, 0.7), -22.4078036821),
    ],
)
def test_check_values(arguments, expected):
    assert log_density(*arguments) == pytest.approx(expected, abs=1e-9)


@given(st.floats(0.003, 20) | st.floats(0.39, 0.41), drifts, boundaries, starts)
def test_agrees_with_the_full_series(scaled, drift, boundary, start):
    arguments = scaled * boundary**2, drift, boundary, start
    expected = float(mpmath.log(slow_diffusion.density(*arguments)))
    assert log_density(*arguments) == pytest.approx(expected, abs=1e-9)


@given(st.floats(0.003, 6), drifts, boundaries, starts, st.sampled_from([0.0, 0.5, 3.0]))
def test_the_chance_of_having_ended_integrates_the_density(scaled, drift, boundary, start, spread):
    time = scaled * boundary**2
    log_times = np.linspace(np.log(time) - 18, np.log(time), 4001)
    both = [(drift, boundary, start, spread), (-drift, boundary, 1 - start, spread)]
    density = sum(np.exp(log_density(np.exp(log_times), *each) + log_times) for each in both)
    expected = integrate.simpson(density, x=log_times)
    assert chance_ended(time, *both[0]) == pytest.approx(expected, abs=1e-6)


def test_the_chance_of_having_ended_survives_extremes():
    assert chance_ended(np.array([-1.0, 0.0]), 1.0, 1.0, 0.5).tolist() == [0, 0]
    # So wide a boundary is reached only by a drift above a/2t, all but exactly.
    assert chance_ended(3.0, 0.0, 60.0, 0.5, 10.0) == pytest.approx(0.317, abs=2e-3)


def test_no_density_and_no_nan_gradient_before_time_zero():
    assert np.isneginf(log_density(np.array([-1.0, 0.0]), 1.0, 1.0, 0.5)).all()
    assert np.isneginf(jittered(-0.2, 0.1, 1.0, 1.0, 0.5))
    gradient = jax.grad(lambda t: jax.numpy.logaddexp(log_density(t, 1.0, 1.0, 0.5), 0.0))(-0.1)
    assert gradient == 0


@given(st.floats(0.02, 3), drifts, boundaries, starts, st.floats(0.05, 2))
def test_drift_variability_is_the_average_over_drifts(time, drift, boundary, start, spread):
    grid = np.linspace(-40, 40, 20_001)
    terms = log_density(time, grid, boundary, start) + stats.norm.logpdf(grid, drift, spread)
    expected = np.logaddexp.reduce(terms) + np.log(grid[1] - grid[0])
    assert log_density(time, drift, boundary, start, spread) == pytest.approx(expected, abs=1e-8)


@given(st.floats(0.01, 2), st.floats(0.001, 0.5), drifts, boundaries, starts)
def test_jitter_is_the_average_over_times(time, width, drift, boundary, start):
    grid = np.geomspace(max(time - width / 2, 1e-8), time + width / 2, 40_001)
    expected = integrate.simpson(np.exp(log_density(grid, drift, boundary, start)), x=grid) / width
    found = jittered(time, width, drift, boundary, start)
    assert found == pytest.approx(np.log(expected), abs=1e-4)


@pytest.mark.parametrize("process", [(1.5, 1.2, 0.5), (-2, 1, 0.83), (0, 2, 0.02), (8, 4, 0.37)])
def test_sampled_passages_follow_the_density(process):
    drift, boundary, start = map(float, process)
    count = 40_000
    arrays = (np.full(count, each) for each in (drift, boundary, start))
    time, upper = diffusion.sample_passages(np.random.default_rng(1), *arrays)
    grid = np.geomspace(1e-7, 60, 20_001)
    lower_mass, upper_mass = (
        integrate.cumulative_trapezoid(np.exp(log_density(grid, v, boundary, w)), grid, initial=0)
        for v, w in [(drift, start), (-drift, 1 - start)]
    )
    assert lower_mass[-1] + upper_mass[-1] == pytest.approx(1, abs=1e-6)
    lower, total = np.interp(time, grid, lower_mass), np.interp(time, grid, upper_mass)
    assert stats.kstest(np.where(upper, lower_mass[-1] + total, lower), "uniform").pvalue > 0.001


@pytest.mark.parametrize(
    ("early", "late", "drift", "boundary", "start"),
    [
        (-0.1, 0.1, 2.0, 1.4, 0.5),
        (0.1, 0.3, -2.0, 1.4, 0.3),
        (0.05, 0.6, 0.0, 1.0, 0.9),
        (0.3, 0.4, -9.0, 2.5, 0.05),
        (4.0, 4.001, 3.0, 0.8, 0.6),
    ],
)
def test_integrals_over_time_match_quadrature(early, late, drift, boundary, start):
    def lower(time):
        return float(slow_diffusion.density(time, drift, boundary, start)) if time > 2e-4 else 0.0

    def ended(time):
        return float(chance_ended(time, drift, boundary, start))

    passage = early, late, drift, boundary, start
    chance = integrate.quad(lower, max(early, 0.01), late, epsabs=0)[0]
    assert diffusion_integrals.chance_between(*passage) == pytest.approx(chance, rel=1e-6, abs=0)
    area = integrate.quad(ended, max(early, 0), late)[0]
    assert diffusion_integrals.time_ended(*passage) == pytest.approx(area, abs=1e-7)
