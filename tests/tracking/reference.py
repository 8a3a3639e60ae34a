"""The tracking likelihood, frame by frame, with the scalar gains that the manual gives."""

import math

import numpy as np

from tests.conformance.cases import Case


def trial_likelihood(values, states, target_step, step=1 / 60):
    cost, value, gains = values["effort_cost"], 1.0, []
    for _ in states[1:]:
        gains.insert(0, step * value / (cost + step**2 * value))
        value = 1 + value - step * value * gains[0]
    motor = np.array([target_step, values["motor_noise"]]) ** 2
    sensory = np.array([values["target_noise"], values["cursor_noise"]]) ** 2
    error, mean, covariance, total = motor, states[0], None, 0.0
    for gain, state, after in zip(gains, states, states[1:], strict=False):
        kalman = (error + motor) / (error + motor + sensory)
        error, blur = (1 - kalman) * (error + motor), np.diag(kalman**2 * sensory)
        covariance = blur if covariance is None else covariance
        row = step * gain * np.array([1, -1])
        errors = after - state - [0, row @ mean]
        variances = motor + np.array([0, row @ covariance @ row])
        total -= 0.5 * (np.log(math.tau * variances) + errors**2 / variances).sum()
        correction = covariance @ row / variances[1]
        closed = np.diag(1 - kalman) @ (np.eye(2) + np.outer([0, 1], row))
        mean = closed @ (mean + correction * errors[1]) + kalman * after
        covariance = (
            closed @ (covariance - np.outer(correction, row @ covariance)) @ closed.T + blur
        )
    return total


def log_likelihood(model, values, table):
    delay = round(60 * (model.delay or 0))
    trials = [
        np.c_[rows["target"].iloc[: len(rows) - delay], rows["cursor"].iloc[delay:]]
        for _, rows in table.groupby("trial")
    ]
    step, total = np.sqrt(np.mean([np.diff(states[:, 0]) ** 2 for states in trials])), 0.0
    for target, cursor in map(np.transpose, trials):
        frames = np.arange(len(target))
        late = 60 * values["delay"] if model.delay is None else 0
        seen = np.interp(frames - late, frames, target)
        total += trial_likelihood(values, np.c_[seen, cursor], step)
        total += 0.5 * (np.diff(seen) ** 2 - np.diff(target) ** 2).sum() / step**2
    return total


CASES = [
    Case("tracking", log_likelihood, trials=6, people=30, fits=1),
    Case("tracking:delay=0.2", log_likelihood, trials=6, people=30, fits=1),
]
