"""The solver against Riccati recursions, simulation and a general optimiser."""

import numpy as np
import pytest
from scipy.optimize import minimize

from ideomotor import InputError
from ideomotor.engine import jnp
from ideomotor.theory import ilqg

RNG = np.random.default_rng(0)
A, B = np.eye(3) + 0.1 * RNG.normal(size=(3, 3)), 0.3 * RNG.normal(size=(3, 2))
C, CONSTANT = 0.2 * RNG.normal(size=(3, 2)), 0.05 * RNG.normal(size=3)
Q, R, START = np.diag([1.0, 0.5, 2.0]), np.array([[0.3, 0.1], [0.1, 0.2]]), np.array([1, -2, 0.5])

LINEAR = ilqg.Problem(
    lambda x, u, k, data: A @ x + B @ u,
    lambda x, u, k, data: x @ Q @ x + u @ R @ u,
    lambda x, k, data: 5 * x @ Q @ x,
    noise=lambda x, u, k, level: level * jnp.column_stack([C @ u, CONSTANT]),
)
PENDULUM = ilqg.Problem(
    lambda x, u, k, data: x + 0.05 * jnp.array([x[1], u[0] - 5 * jnp.sin(x[0])]),
    lambda x, u, k, data: 0.01 * u[0] ** 2,
    lambda x, k, data: 20 * (1 + jnp.cos(x[0])) + x[1] ** 2,
)


def riccati(horizon, level):
    later, constant, gains = 5 * Q, 0.0, []
    for _ in range(horizon):
        price = R + B.T @ later @ B + level**2 * C.T @ later @ C
        gains.insert(0, -np.linalg.solve(price, B.T @ later @ A))
        constant += level**2 * CONSTANT @ later @ CONSTANT
        later = Q + A.T @ later @ (A + B @ gains[0])
    return np.array(gains), START @ later @ START + constant


@pytest.mark.parametrize("level", [0.0, 1.0])
@pytest.mark.parametrize("horizon", [1, 7, 40])
def test_linear_problem_gives_the_regulator(horizon, level):
    found = ilqg.solve(LINEAR, START, np.ones((horizon, 2)), level)
    gains, cost = riccati(horizon, level)
    assert found.converged
    assert found.iterations == 1
    assert found.cost == pytest.approx(cost, rel=1e-10)
    np.testing.assert_allclose(found.gains, gains, atol=1e-10)
    np.testing.assert_allclose(found.policy(START, 0), gains[0] @ START, atol=1e-10)


def test_cost_is_what_the_policy_incurs_under_noise():
    found, rng = ilqg.solve(LINEAR, START, np.zeros((15, 2)), 1.0), np.random.default_rng(1)
    x, total = np.tile(START, (20_000, 1)), 0.0
    for k in range(15):
        u = found.policy(x, k)
        total += np.sum(x @ Q * x, axis=1) + np.sum(u @ R * u, axis=1)
        first, second = rng.normal(size=(2, len(x), 1))
        x = x @ A.T + u @ B.T + first * (u @ C.T) + second * CONSTANT
    total += 5 * np.sum(x @ Q * x, axis=1)
    assert abs(total.mean() - found.cost) < 4 * total.std() / len(x) ** 0.5


def test_one_program_serves_many_horizons():
    ilqg.solve(LINEAR, START, np.zeros((3, 2)), 1.0)
    before = ilqg.optimise._cache_size()
    for horizon in (4, 100, 1023):
        assert len(ilqg.solve(LINEAR, START, np.zeros((horizon, 2)), 1.0).states) == horizon + 1
    assert ilqg.optimise._cache_size() == before


def test_swing_up_whose_cost_starts_concave():
    def cost(controls):
        angle = speed = 0.0
        for u in controls:
            angle, speed = angle + 0.05 * speed, speed + 0.05 * (u - 5 * np.sin(angle))
        return 0.01 * controls @ controls + 20 * (1 + np.cos(angle)) + speed**2

    found = ilqg.solve(PENDULUM, np.zeros(2), np.full((30, 1), 0.5))
    assert found.converged
    assert found.cost == pytest.approx(cost(found.controls[:, 0]), rel=1e-10)
    assert found.cost == pytest.approx(minimize(cost, found.controls[:, 0] + 0.1).fun, rel=1e-6)


def test_failure_is_reported():
    early = ilqg.solve(PENDULUM, np.zeros(2), np.full((30, 1), 0.5), iterations=2)
    assert (early.converged, early.iterations) == (False, 2)
    assert "limit" in early.message
    broken = ilqg.solve(PENDULUM, np.zeros(2), np.full((30, 1), np.nan))
    assert not broken.converged
    assert "not finite" in broken.message
    with pytest.raises(InputError, match="steps, controls"):
        ilqg.solve(PENDULUM, np.zeros(2), np.zeros(30))
