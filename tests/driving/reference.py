"""The driving likelihoods, sample by sample, as the manual states them."""

import math

import numpy as np
from scipy import linalg, special, stats

from tests.conformance.cases import Case

STEP = 1 / 60
FIRST, SECOND = (0.5 / 0.35, None), (0.5, 0.35)


def matrices(values, car):
    """A, B and the gains for the state (x, [v], c, y), by SciPy alone."""
    gain, drag = car
    rates = [[0, gain], [0, 0]] if drag is None else [[0, 1, 0], [0, -drag, gain], [0, 0, 0]]
    lag = math.exp(-values["motor_speed"] * STEP)
    keep = math.exp(-values.get("sensory_speed", 1) * STEP)
    a = linalg.block_diag(linalg.expm(np.array(rates) * STEP), keep)
    a[-2, -2], a[-1, 0] = lag, 1 - keep
    unit = np.eye(len(a))
    b, c = (1 - lag) * unit[-2], unit[-1]
    if "drive" in values:
        braking = values["damping"] * (gain if drag is None else 1)
        return {"A": a, "B": b, "C": c, "K": values["drive"] * unit[0] + braking * unit[1]}
    cost = linalg.solve_discrete_are(a, b[:, None], np.diag(values["motivation"] * unit[0]), 1)
    motor, sensory = values["motor_noise"] ** 2 * STEP, values["sensory_noise"] ** 2 / STEP
    error = linalg.solve_discrete_are(a.T, c[:, None], np.diag(motor * unit[-2]), sensory)
    feedback, kalman = b @ cost @ a / (1 + b @ cost @ b), error @ c / (c @ error @ c + sensory)
    return {"A": a, "B": b, "C": c, "K": feedback, "L": kalman}


def trial_likelihood(values, car, position, joystick, first=0):
    """From frame `first` on, of a car that starts at `position` and at rest."""
    found = matrices(values, car)
    a, b, c, feedback = (found[name] for name in "ABCK")
    state = np.zeros(len(a))
    state[0], state[-2] = position - values["goal"], joystick[0]
    for sample in joystick[1 : first + 1]:
        state = a @ state
        state[-2] = sample
    state[-1] = state[0]
    mean, covariance = state, np.zeros_like(a)
    rho, before, total = values.get("noise_correlation", 0), None, 0.0
    row = -b[-2] * feedback * (1 - rho)
    for sample in joystick[first + 1 :]:
        error = sample - a[-2, -2] * state[-2] - b[-2] * np.clip(-feedback @ mean, -10, 10)
        scale = math.sqrt(1 - rho**2) if before is None else 1.0
        white, before = error * scale - rho * (before or 0), error
        variance = row @ covariance @ row + values["motor_noise"] ** 2 * STEP * (1 - rho**2)
        if abs(sample) < 10:
            total -= 0.5 * (math.log(math.tau * variance) + white**2 / variance)
        else:
            total += special.log_ndtr(-np.sign(sample) * white / math.sqrt(variance))
        total += math.log(scale)
        state = a @ state
        state[-2] = sample
        if "L" not in found:
            mean = state
            continue
        gain, kalman = covariance @ row / variance, found["L"]
        if abs(feedback @ mean) <= 10:
            mean = mean + gain * white
        blind = np.eye(len(a)) - np.outer(kalman, c)
        mean = blind @ (a @ mean + b * np.clip(-feedback @ mean, -10, 10)) + kalman * state[-1]
        closed = blind @ (a - np.outer(b, feedback))
        covariance = closed @ (covariance - np.outer(gain, row @ covariance)) @ closed.T
        covariance += np.outer(kalman, kalman) * values["sensory_noise"] ** 2 / STEP
    return total


def driver(model, values, table):
    trials = [rows for _, rows in table.groupby(["block", "trial"])]
    typical = np.median([rows["joystick"].max() for rows in trials])
    car, total = SECOND if model.car == "second-order" else FIRST, 0.0
    for rows in trials:
        joystick = rows["joystick"].to_numpy()
        first = np.argmax(joystick >= 0.75 * min(typical, joystick.max()))
        total += trial_likelihood(values, car, rows["position"].iloc[0], joystick, first)
    return total


def reaction_time(sensory_speed, threshold, speed):
    s = sensory_speed * threshold / speed
    return (1 + s + special.lambertw(-np.exp(-1 - s)).real) / sensory_speed


def move_and_go(model, values, table):
    total = 0.0
    for _, rows in table.groupby(["block", "trial"]):
        rising = rows[rows["joystick"] > 0]
        # The trace is exact, so this line through it has the push's speed and onset.
        slope, level = np.polyfit(rising["time"], np.log(1 - rising["joystick"] / 10), 1)
        speeds = values["sensory_speed"], values["detection_threshold"], rows["speed"].iloc[0]
        expected = values["nondecision"] + reaction_time(*speeds)
        reaction, push = (math.hypot(values[f"{n}_spread"], 0.005) for n in ("reaction", "push"))
        total += stats.norm.logpdf(math.log(-level / slope), math.log(expected), reaction)
        total += stats.t.logpdf(math.log(-slope), 4, math.log(values["motor_speed"]), push)
    return total


CASES = [
    Case("move-and-go", move_and_go, trials=60, fits=2),
    Case("speed-and-stop", driver, trials=6, people=30, fits=1),
    Case("pd-driver:car=second-order,start_delay=0.3", driver, trials=6, people=30, fits=1),
]
