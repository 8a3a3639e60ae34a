import numpy as np
import pytest
from scipy.integrate import solve_ivp

from ideomotor.theory.minimum_jerk import Chase, Corrections, jerk, minimum_jerk


def test_curve():
    assert minimum_jerk(np.array([-1, 0, 0.5, 1, 2])).tolist() == [0, 0, 0.5, 1, 1]
    r = np.linspace(-0.2, 1.2, 57)
    slope = (minimum_jerk(r + 1e-6) - minimum_jerk(r - 1e-6)) / 2e-6
    np.testing.assert_allclose(slope, 30 * (r * (1 - r)).clip(0) ** 2, atol=1e-8)


def test_known_value():
    chase = Chase(np.array([[0, 0.25, 0.5]]), np.array([[-0.5, 0.2, 1]]), np.ones(1))
    expected = [-0.0517578125, -0.1030864198, 0.5048442323, 1]
    assert chase(np.array([[0.25, 0.5, 0.75, 1]]))[0] == pytest.approx(expected, abs=1e-10)


def test_running_sums_equal_the_sum_of_movements():
    rng = np.random.default_rng(0)
    updates = np.sort(rng.uniform(0.1, 1.2, (6, 40)))
    updates[:, :3] = updates[:, 3:4]
    aims, ends, times = rng.uniform(-1, 1, (6, 40)), rng.uniform(0.6, 1, 6), rng.random((6, 30))
    found = Chase(updates, aims, ends)(times)
    for row, end in enumerate(ends):
        changes = zip(updates[row], np.diff(aims[row], prepend=0), strict=True)
        parts = [du * minimum_jerk((times[row] - t) / (end - t)) for t, du in changes if t < end]
        np.testing.assert_allclose(found[row], sum(parts), atol=1e-11)


def literal(weights, step):
    """Equations 5 and 6 in ms: two plans weighted by a belief that changes every 30 ms of 600."""
    q, path = np.zeros(3), []
    for index in range(round(600 / step)):
        d, right = 600 - index * step, weights[int(index * step / 30 + 1e-9)]
        a = np.array([[0, 1, 0], [0, 0, 1], [-60 / d**3, -36 / d**2, -9 / d]])
        plans = [a @ q + np.array([0, 0, 60 / d**3]) * target for target in (-1, 1)]
        q = q + step * ((1 - right) * plans[0] + right * plans[1])
        path.append(q[0])
    return np.array(path)


def test_fine_steps_of_the_two_weighted_plans_converge_to_it():
    weights = np.random.default_rng(1).random(20)
    chase = Chase(30.0 * np.arange(20)[None], 2 * weights[None] - 1, np.array([600.0]))
    errors = [
        np.abs(literal(weights, step) - chase(step * np.arange(1, 600 / step + 0.5)[None])).max()
        for step in (0.1, 0.01)
    ]
    assert errors[1] < 5e-4
    assert errors[0] / errors[1] == pytest.approx(10, rel=0.05)


def test_an_adaptive_solver_agrees():
    chase = Chase(np.array([[0.0, 0.3]]), np.array([[-0.6, 0.9]]), np.ones(1))
    state = np.zeros(3)
    for span, aim in (((0, 0.3), -0.6), ((0.3, 0.95), 0.9)):
        solution = solve_ivp(
            lambda t, q, aim=aim: [q[1], q[2], jerk(*q, aim, 1 - t)],
            span,
            state,
            rtol=1e-12,
            atol=1e-13,
        )
        state = solution.y[:, -1]
        np.testing.assert_allclose(chase(solution.t[None])[0], solution.y[0], atol=1e-9)


@pytest.mark.parametrize("horizon", [0.01, 0.3, 50.0])
def test_corrections_are_the_sum_of_their_submovements(horizon):
    """Some changes coincide at the start, and some come after the end."""
    rng = np.random.default_rng(0)
    updates = np.sort(rng.uniform(-0.5, 1.5, (6, 30))).clip(min=0)
    updates[0] += 0.2
    aims, ends = rng.uniform(-1, 1, updates.shape), rng.uniform(0.5, 1.2, 6)
    times = np.tile(np.linspace(0, 1.3, 40), (6, 1))
    expected = np.zeros_like(times)
    for row, end in enumerate(ends):
        for start, step in zip(updates[row], np.diff(aims[row], prepend=0), strict=True):
            if start < end:
                expected[row] += step * minimum_jerk(
                    (times[row] - start) / min(horizon, end - start)
                )
    np.testing.assert_allclose(
        Corrections(updates, aims, ends, horizon)(times), expected, atol=1e-12
    )
