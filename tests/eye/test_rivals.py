"""The minimum-variance and internal-feedback models, against brute force and known values."""

import numpy as np
import pytest
from scipy.linalg import null_space

import ideomotor
from ideomotor.paradigms.eye import rivals
from ideomotor.paradigms.eye.plant import drive, plant

LAGS = (0.224, 0.013, 0.01)


def responses(length):
    """The position at each step that a unit command at each step causes."""
    return np.array([drive(LAGS, unit) for unit in np.eye(length)])


@pytest.mark.parametrize(
    ("model", "peaks"),
    [
        ("min-variance", [251, 350, 428, 457, 483, 521]),
        ("internal-feedback", [194, 283, 356, 386, 406, 424]),
    ],
)
def test_peaks(model, peaks):
    traces = [
        ideomotor.simulate(f"{model}:scenario=saccade,amplitude={amplitude}")
        for amplitude in (5, 10, 20, 30, 40, 50)
    ]
    assert [each["velocity"].max() for each in traces] == pytest.approx(peaks, rel=0.01)


def test_the_plant_follows_its_differential_equation():
    time, (slow, fast) = np.arange(101) / 1000, LAGS[:2]
    exact = 1 - (slow * np.exp(-time / slow) - fast * np.exp(-time / fast)) / (slow - fast)
    np.testing.assert_allclose(drive(LAGS[:2], np.ones(100)), exact, atol=1e-12)


def test_no_other_commands_land_with_less_variance():
    commands, effect = rivals.minimum_variance(LAGS, 40), responses(90)
    np.testing.assert_allclose(drive(LAGS, commands)[40:], 1, atol=1e-8)
    gradient = np.sum(effect[:40, 40:] ** 2, axis=1) * commands[:40]
    harmless = null_space(effect[:40, [40, 60, 90]].T)
    assert np.abs(gradient @ harmless).max() < 1e-8 * np.abs(gradient).max()


def test_van_beers_duration_has_the_least_variance_and_grows_with_amplitude():
    def variance(duration):
        weights = np.sum(responses(duration + 50)[:, duration:] ** 2, axis=1)
        return weights @ ((10 * rivals.minimum_variance(LAGS, duration)) ** 2 + 200**2)

    durations = [rivals.best_duration(LAGS, each, 200) for each in (5, 10, 20, 30, 40)]
    assert 1000 * durations[1] == pytest.approx(min(range(30, 70), key=variance), abs=0.5)
    assert np.diff(durations).min() > 0
    assert np.corrcoef([5, 10, 20, 30, 40], durations)[0, 1] > 0.99


def test_a_forward_model_without_vision_gives_the_best_open_loop_commands():
    moves, pushes = plant(*LAGS)
    effect = np.zeros((90, 91, 3))
    for k in range(90):
        effect[k, k + 1 :] = [np.linalg.matrix_power(moves, j) @ pushes for j in range(90 - k)]
    position, speed = effect[:, 40:, 0], 0.01 * effect[:, 40:, 1]
    cost = position @ position.T + speed @ speed.T
    best = np.linalg.solve(cost + np.diag(4e-5 + 0.1 * np.diag(cost)), position.sum(axis=1))
    found = rivals.internal_feedback([LAGS], np.array([4e-5]), np.array([0.01]), 40)[0]
    np.testing.assert_allclose(found, best, atol=1e-7)
