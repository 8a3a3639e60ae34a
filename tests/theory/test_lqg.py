"""Gains against SciPy and plain recursions; likelihoods against one dense Gaussian."""

import numpy as np
import pytest
from scipy import linalg, stats

from ideomotor import InputError, System
from ideomotor.engine import jax
from ideomotor.theory import lqg
from ideomotor.theory.lqg_likelihood import score_hidden, score_recorded
from ideomotor.theory.lqg_path import expected_path, score_path

FRAMES = 8
RNG = np.random.default_rng(0)
A = 0.9 * np.eye(3) + 0.2 * RNG.normal(size=(3, 3))
B, C = RNG.normal(size=(3, 2)), RNG.normal(size=(2, 3))
V, W, R = np.array([0.3, 0.5, 0.2]), np.array([0.4, 0.7]), np.array([0.5, 2.0])
Q, START = np.diag([1.0, 0.0, 2.0]), np.array([1.0, -2.0, 0.5])


def system(**changes):
    fields = {"dynamics": A, "control": B, "senses": C, "state_cost": Q, "final_cost": 3 * Q}
    fields |= {"state_noise": V, "sensory_noise": W, "effort_cost": R}
    return System(**({name: array.tolist() for name, array in fields.items()} | changes))


def plain_gains(horizon):
    value, error, feedbacks, kalmans = 3 * Q, 0 * Q, [], []
    for _ in range(horizon):
        feedbacks.insert(0, np.linalg.solve(np.diag(R) + B.T @ value @ B, B.T @ value @ A))
        value = Q + A.T @ value @ (A - B @ feedbacks[0])
        error = A @ error @ A.T + np.diag(V**2)
        kalmans.append(error @ C.T @ np.linalg.inv(C @ error @ C.T + np.diag(W**2)))
        error = error - kalmans[-1] @ C @ error
    return np.array(feedbacks), np.array(kalmans)


def plain_path(draws):
    state = belief = START
    path = []
    for feedback, kalman, draw in zip(*plain_gains(FRAMES), draws.reshape(-1, 5), strict=True):
        command = -feedback @ belief
        state, belief = A @ state + B @ command + V * draw[:3], A @ belief + B @ command
        belief = belief + kalman @ (C @ state + W * draw[3:] - C @ belief)
        path.append(state)
    return np.ravel(path)


def joint_density(path, kept):
    """The path is linear in its noise, which gives its whole covariance."""
    mean = plain_path(np.zeros(5 * FRAMES))
    effects = np.array([plain_path(unit) - mean for unit in np.eye(5 * FRAMES)])[:, kept]
    return stats.multivariate_normal(mean[kept], effects.T @ effects).logpdf(path[kept])


DRAWS = RNG.normal(size=(FRAMES, 5))
PATH = plain_path(DRAWS)
SAMPLES = np.vstack([START, PATH.reshape(-1, 3)])


def test_stationary_gains_solve_the_riccati_equations():
    gains = lqg.stationary_gains(system())
    value = linalg.solve_discrete_are(A, B, Q, np.diag(R))
    error = linalg.solve_discrete_are(A.T, C.T, np.diag(V**2), np.diag(W**2))
    feedback = np.linalg.solve(np.diag(R) + B.T @ value @ B, B.T @ value @ A)
    kalman = error @ C.T @ np.linalg.inv(C @ error @ C.T + np.diag(W**2))
    np.testing.assert_allclose(gains.feedback.dense(), feedback, rtol=1e-9)
    np.testing.assert_allclose(gains.kalman.dense(), kalman, rtol=1e-9)


def test_finite_gains_ignore_the_padding_after_the_horizon():
    gains = lqg.finite_gains(system(), FRAMES, 5)
    for found, expected in zip((gains.feedback, gains.kalman), plain_gains(5), strict=True):
        np.testing.assert_allclose(found.dense()[:5], expected, rtol=1e-9, atol=1e-14)


def test_simulation_follows_the_equations():
    gains = lqg.finite_gains(system(), FRAMES, FRAMES)
    states, _ = lqg.simulate(system(), gains, START, DRAWS[:, :3, None], DRAWS[:, 3:, None])
    np.testing.assert_allclose(states[:, 0].T, SAMPLES, rtol=1e-9)


def test_recorded_states_score_as_one_gaussian():
    gains, counts = lqg.finite_gains(system(), FRAMES, FRAMES), np.ones((1, FRAMES), dtype=bool)
    scored = score_recorded(system(), gains, dict(enumerate(SAMPLES.T[:, None])), START, counts)
    assert scored[0] == pytest.approx(joint_density(PATH, slice(None)), rel=1e-10)


def test_hidden_states_and_missing_samples_are_integrated_out():
    seen = np.arange(FRAMES + 1) != 4

    @jax.jit
    def total(noise):
        own = system(sensory_noise=[noise, W[1]])
        gains = lqg.finite_gains(own, FRAMES, FRAMES)
        return score_hidden(own, gains, [0, 2], SAMPLES[:, ::2], START, np.zeros(2), seen).sum()

    kept = np.outer(seen[1:], [True, False, True]).ravel()
    assert total(W[0]) == pytest.approx(joint_density(PATH, kept), rel=1e-10)
    slope = (total(W[0] + 1e-6) - total(W[0] - 1e-6)) / 2e-6
    assert float(jax.grad(total)(W[0])) == pytest.approx(float(slope), rel=1e-5)


def test_a_matrix_of_the_wrong_shape_is_named():
    with pytest.raises(InputError, match="control must be 3 rows of 2"):
        system(control=[0, 1, 0])


@pytest.mark.parametrize("finite", [True, False])
def test_a_path_has_the_moments_of_its_frames(finite):
    knots, states, rho = (1, 2, 5, 8), [0, 2], 0.6
    own = system(noise_correlation=rho)
    gains = lqg.finite_gains(own, FRAMES, FRAMES) if finite else lqg.stationary_gains(own)

    def samples(start, draws):
        paths, _ = lqg.simulate(own, gains, list(start), draws[:, :3, None], draws[:, 3:, None])
        return paths[:, 0].T[np.ix_(knots, states)].ravel()

    by_start, by_draw = jax.jacfwd(samples, (0, 1))(START, 0 * DRAWS)
    by_draw = by_draw.reshape(len(by_draw), -1)
    path = expected_path(own, gains, START, states, knots)
    np.testing.assert_allclose(path.mean, samples(START, 0 * DRAWS), rtol=1e-9)
    np.testing.assert_allclose(path.by_start, by_start, rtol=1e-9)
    np.testing.assert_allclose(path.covariance, by_draw @ by_draw.T, rtol=1e-9, atol=1e-13)


def test_a_path_without_blur_scores_as_one_gaussian_until_it_ends():
    gains = lqg.finite_gains(system(), FRAMES, FRAMES)
    path = expected_path(system(), gains, START, [1], (2, 5, 8))
    counts = np.array([[True, True, False]])
    score = score_path(path, SAMPLES[None, [2, 5, 8], 1], counts, {}, np.zeros(3))
    assert score[0] == pytest.approx(joint_density(PATH, [4, 13]), rel=1e-10)
