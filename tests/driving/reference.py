"""The driving likelihoods, by running each cause of noise through the equations."""

import math

import numpy as np
from scipy import linalg, special, stats

from tests.conformance.cases import Case

STEP = 1 / 60
CARS = {
    "auto": (1.402, None, 0.35, -3.4167),
    "first-order": (0.5 / 0.35, None, 0, 0),
    "second-order": (0.5, 0.35, 0, 0),
}


def matrices(values, car):
    """A, B and the gains for the state (x, [v], c, y), by SciPy alone."""
    gain, drag, leak, _ = car
    rates = [[-leak, gain], [0, 0]] if drag is None else [[0, 1, 0], [0, -drag, gain], [0, 0, 0]]
    lag = math.exp(-values["motor_speed"] * STEP)
    keep = math.exp(-values.get("sensory_speed", 1) * STEP)
    a = linalg.block_diag(linalg.expm(np.array(rates) * STEP), keep)
    a[-2, -2], a[-1, 0] = lag, 1 - keep
    unit = np.eye(len(a))
    b, c = (1 - lag) * unit[-2], unit[-1]
    if "drive" in values:
        velocity = unit[1] if drag else gain * unit[1] - leak * unit[0]
        return {
            "A": a,
            "B": b,
            "C": c,
            "K": values["drive"] * unit[0] + values["damping"] * velocity,
        }
    cost = linalg.solve_discrete_are(a, b[:, None], np.diag(values["motivation"] * unit[0]), 1)
    motor, sensory = values["motor_noise"] ** 2 * STEP, values["sensory_noise"] ** 2 / STEP
    error = linalg.solve_discrete_are(a.T, c[:, None], np.diag(motor * unit[-2]), sensory)
    feedback, kalman = b @ cost @ a / (1 + b @ cost @ b), error @ c / (c @ error @ c + sensory)
    return {"A": a, "B": b, "C": c, "K": feedback, "L": kalman}


def intended(values, car, start, vigour, length):
    """The positions without noise, and the command's errors at one SD, frame by frame."""
    a, b, feedback = map(matrices(values, car).get, "ABK")
    holding, sd = car[2] * (values["goal"] - car[3]) / car[0], 0.4 * values["command_noise"]
    state = np.array([start[0] - values["goal"], *start[1:-1], start[-1] - holding, 0])
    positions, errors = [start[0]], []
    for frame in range(length):
        engaged = np.clip(frame + 1 - values["onset_lag"] / STEP, 0, 1 if frame else None)
        wanted = holding - vigour * feedback @ state * np.array([1 + sd, 1 - sd])
        more, less = engaged * np.clip(wanted, -10, 10)
        state = a @ state + b * ((more + less) / 2 - holding)
        positions.append(state[0] + values["goal"])
        errors.append((more - less) / 2)
    return np.array(positions), np.array(errors)


def deviations(values, car, start, motor, sensory, errors):
    """The change in position at each frame that these causes make, one in each column."""
    parts = matrices(values, car)
    a, b, c, feedback = (parts[name] for name in "ABCK")
    state, belief, rho, rows = start, start, values["noise_correlation"], [start[0]]
    noise = motor[0] * math.sqrt((1 - rho) / (1 + rho))
    for frame, error in enumerate(errors):
        command, noise = -feedback @ belief, rho * noise + (1 - rho) * motor[frame + 1]
        state, belief = a @ state + np.outer(b, command + error), a @ belief + np.outer(b, command)
        state[-2] += values["motor_noise"] * math.sqrt(STEP) * noise
        if "L" in parts:
            seen = c @ state + values["sensory_noise"] / math.sqrt(STEP) * sensory[frame]
            belief += np.outer(parts["L"], seen - c @ belief)
        else:
            belief = state
        rows.append(state[0])
    return np.array(rows)


def driver(model, values, table):
    """From the samples at the knots, and the blur, that the model picks."""
    prepared, car = model.prepare(table), CARS[model.car]
    knots, usual = list(prepared.constants["knots"]), prepared.shared["usual_start"]
    length, size = knots[-1], len(usual) + 1
    nodes, weights = special.roots_hermitenorm(4)
    weights /= weights.sum()
    runs = [
        intended(values, car, usual, math.exp(values["command_noise"] * z), length) for z in nodes
    ]
    paths, errors = np.array([run[0][knots] for run in runs]), weights @ [run[1] for run in runs]

    sizes = [size, length + 1, length, len(knots)]
    start, motor, sensory, legs = np.split(np.eye(sum(sizes)), np.cumsum(sizes)[:-1])
    leg = np.searchsorted(knots, np.arange(length), side="right")
    steady = (np.bincount(leg, errors) / np.bincount(leg))[leg, None] * legs[leg]
    effects = deviations(values, car, start, motor, sensory, steady)[knots]
    by_start, by_noise, by_error = np.split(effects, [size, -len(knots)], axis=1)
    middles = (np.array(knots) + np.array([0, *knots[:-1]])) / 2 * STEP
    lasting = np.exp(-abs(middles[:, None] - middles) / 0.25)
    blur = np.diag(prepared.shared["blur"] ** 2)
    covariance = by_noise @ by_noise.T + by_error @ lasting @ by_error.T + blur
    covariance += np.cov(paths.T, aweights=weights, ddof=0)

    total, arrays = 0.0, prepared.arrays
    for path, counts, first in zip(*map(arrays.get, ("path", "path_counts", "start")), strict=True):
        residual = (path - weights @ paths - by_start[:, :-1] @ (first - usual))[counts]
        kept = np.ix_(counts, counts)
        precision, wild = np.linalg.inv(covariance[kept]), counts.sum() + 3 * counts.sum() ** 0.5
        q = residual @ precision @ residual + np.trace(precision @ blur[kept])
        q = q if q < wild else wild * (1 + math.log(q / wild))
        total -= 0.5 * (q + np.linalg.slogdet(math.tau * covariance[kept])[1])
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
    Case("speed-and-stop", driver, trials=20, people=20, fits=1),
    Case("pd-driver:car=second-order,start_delay=0.3", driver, trials=20, people=20, fits=1),
]
