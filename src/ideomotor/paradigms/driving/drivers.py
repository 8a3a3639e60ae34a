"""Two accounts of Speed-and-Stop, which share the car, the joystick and the scored samples.

With x = position − goal, joystick c, command u and φ = exp(−βΔ):  c′ = φc + (1 − φ)u + σ_m√Δ·ε.
The state is (x, [v], c), and for the optimal driver also the perceived position y.
"""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from ideomotor.engine import jax, jnp
from ideomotor.errors import InputError
from ideomotor.model import Arrays, Parameter, Prepared, Values
from ideomotor.model.priors import LogNormal, Prior, ShiftedLogNormal
from ideomotor.options import option
from ideomotor.paradigms.driving import drives, parameters, regression
from ideomotor.paradigms.driving.paradigm import Driving
from ideomotor.series import CHANDLER, INFERENCE, SeriesModel
from ideomotor.tables import frames
from ideomotor.theory import lqg
from ideomotor.theory.lqg_likelihood import censored, score_recorded
from ideomotor.theory.lqg_matrix import Matrix
from ideomotor_lab.designs import driving as task

_SCORING = (
    "The car's order and constants were read from the recordings. Each trial was scored from when "
    "its first push was under way, with commands limited to the joystick's range and motor noise "
    "correlated between frames."
)


def _plant(values: Values, data: Arrays) -> dict[str, Any]:
    """The fields of a `System` for the car and the joystick alone."""
    lag = jnp.exp(-values["motor_speed"] * data["step"])
    coast, push, keep, thrust = data["car"]
    car = [[1, coast, push], [0, keep, thrust]] if data["second_order"] else [[1, push]]
    before = [0] * len(car)
    return {
        "dynamics": [*car, [*before, lag]],
        "control": [*([0] for _ in car), [1 - lag]],
        "state_noise": [*before, values["motor_noise"] * jnp.sqrt(data["step"])],
        "origin": [values["goal"], *before],
        "effort_cost": [1],
        "limit": task.FULL,
    }


class Driver(SeriesModel):
    """Everything but how the command is chosen, which is `controller`."""

    paradigm = Driving()
    batch = 8
    observations = "the joystick, once under way"

    car: Literal["auto", "first-order", "second-order"] = option(
        "auto", "The car. A fit reads it from the data; a simulation uses the first-order one."
    )
    schedule: task.Schedule = option("chapter-6", "Whose trials a simulation uses.")
    start_delay: float = option(
        0.0, "Seconds that simulated people wait before driving. A fit finds each trial's own."
    )

    def validate(self) -> None:
        if not 0 <= self.start_delay <= 5:
            raise InputError("start_delay is 0 to 5 seconds.")

    def controller(self, values: Values, data: Arrays) -> tuple[lqg.System, lqg.Gains]:
        """The equations, and the driver's gains."""
        raise NotImplementedError

    def review(self, study: pd.DataFrame) -> None:
        """Refuse a study in which nobody drove a car that we know."""
        drives.first_car(study, self.car)

    def prepare(self, table: pd.DataFrame) -> Prepared:
        return drives.prepare(table, self.car)

    def log_likelihood(self, values: Values, data: Arrays) -> Any:
        """The joystick determines the position, so only the joystick is scored."""
        system, gains = self.controller(values, data)
        names = ["position", *["velocity"] * data["second_order"], "joystick"]
        recorded = {0: data["position"], len(names) - 1: data["joystick"]}
        # Any error in the first perceived position cancels, being also in the belief about it.
        start = [data[name][:, 0] for name in (*names, "position")][: len(system.origin)]
        correlation = values.get("noise_correlation", 0.0) if data["many"] else 0.0
        scored = score_recorded(system, gains, recorded, start, data["counts"], None, correlation)
        if "limit_frames" not in data:
            return scored.total
        return scored.total + censored(scored, data["limit_frames"], data["limit_sides"])

    def _guess(self, prepared: Prepared) -> tuple[float, dict[str, float]]:
        """A rough gain from position to command, and rough values of the shared parameters."""
        arrays, step = prepared.arrays, prepared.shared["step"]
        position, joystick = (arrays[name][prepared.scored] for name in drives.SERIES)
        goal, jumps = np.median(position[:, -1]), np.diff(arrays["joystick"])[arrays["counts"]]
        gain = 1.3 * np.median(joystick.max(axis=1)) / max(goal - np.median(position[:, 0]), 1.0)
        noise = 1.48 * np.median(np.abs(jumps)) or jumps.std()
        return gain, {"goal": goal, "motor_noise": noise / math.sqrt(step)}

    def scores(self, best: Values, prepared: Prepared, held: Values) -> Mapping[str, float]:
        order = 1 + bool(prepared.constants["second_order"])
        return {"car_order": order} | {f"car_{n}": prepared.shared[n] for n in ("gain", "drag")}

    def design(self, rng: np.random.Generator, trials: int | None) -> pd.DataFrame:
        schedule = task.speed_and_stop_trials(trials, self.schedule)
        lengths = np.rint(schedule.pop("duration") / task.FRAME).astype(int) + 1
        return frames.sampled(schedule, lengths, task.FRAME)

    def draw_person(self, rng: np.random.Generator) -> dict[str, float]:
        noises = {"motor_noise": 1.0, "sensory_noise": 0.02, "noise_correlation": 0.0}
        return parameters.draw_speeds(rng) | {"goal": rng.uniform(-0.8, 0)} | noises

    def simulate(
        self, values: Values, table: pd.DataFrame, rng: np.random.Generator
    ) -> pd.DataFrame:
        """On a person's own rows: their car, their starting places and their waits."""
        own = "position" in table
        table = table if own else table.assign(position=-task.DISTANCE, joystick=0.0)
        grid = frames.frames(table, drives.SERIES)
        step, (trials, width) = grid.clock.step, grid.seen.shape
        if own:
            car, wait = drives.read_car(grid, self.car), drives.starts(grid).onset
        else:
            car = task.CARS.get(self.car, task.CARS["first-order"])
            wait = np.full(trials, round(self.start_delay / step))
        motor, sensory = rng.standard_normal((2, width - 1, trials))
        correlation = values.get("noise_correlation", 0.0)
        motor[1:] *= math.sqrt(1 - correlation**2)
        motor = lfilter([1], [1, -correlation], motor, axis=0)
        numbers = {name: np.float64(value) for name, value in values.items()}
        data = drives.constants(car, step) | {"first": grid.values["position"][:, 0]}
        paths = _run(self, car.drag is not None, numbers, data, motor, sensory)
        for name, path in zip(drives.SERIES, paths, strict=True):
            series = grid.rows(frames.shifted(np.asarray(path), -wait))
            table = table.assign(**{name: np.where(table[name].isna(), np.nan, series)})
        return table


@partial(jax.jit, static_argnums=(0, 1))
def _run(
    model: Driver, second_order: bool, values: Values, data: Arrays, motor: Any, sensory: Any
) -> tuple[Any, Any]:
    """Position and joystick, (trials, frames), from rest."""
    system, gains = model.controller(values, {**data, "second_order": second_order})
    size, stick = len(system.origin), 1 + second_order
    start = [data["first"], *[0.0] * stick, data["first"]][:size]
    bounds = [task.FULL if index == stick else None for index in range(size)]
    # Only one state and one sense have noise, so the others may share its draws.
    motor = jnp.repeat(motor[:, None], size, axis=1)
    sensory = jnp.repeat(sensory[:, None], len(system.sensory_noise), axis=1)
    states, _ = lqg.simulate(system, gains, start, motor, sensory, bounds=bounds)
    return states[0], states[stick]


class SpeedAndStop(Driver):
    """Minimises Σ(M·x² + u²), seeing z = y + σ_o·η/√Δ, where y′ = ψy + (1 − ψ)x, ψ = exp(−γΔ)."""

    name = "speed-and-stop"
    summary = "Inverse optimal control: where a driver means to stop, and what that is worth"
    references = (parameters.HUANG, *SeriesModel.references)

    method: Literal["likelihood", "published"] = option(
        "likelihood",
        "published is the chapter's regression with equation 16. It underestimates motivation, "
        "badly so under much noise or a saturated joystick, and gives no intervals.",
    )

    @property
    def bare(self) -> bool:
        return self.method == "published"

    @property
    def parameters(self) -> Sequence[Parameter]:
        meaning = "Cost of squared distance from the goal, beside squared command"
        noise = Parameter(
            "sensory_noise", "Noise in what is seen", 0.02, symbol="σ_o", unit="cm·√s"
        )
        return [
            parameters.GOAL,
            Parameter("motivation", meaning, 0.43, symbol="M", unit="joystick²/cm²"),
            parameters.MOTOR_SPEED,
            parameters.SENSORY_SPEED,
            parameters.MOTOR_NOISE,
            dataclasses.replace(noise, held=self.bare),
            *[parameters.NOISE_CORRELATION] * (not self.bare),
        ]

    @property
    def methods(self) -> str:
        model = "Driving was modelled as linear-quadratic-Gaussian control (Huang, 2014)."
        if self.bare:
            return (
                f"{model} Commands from each trial's onset were regressed on the state, and goal "
                "and motivation were solved from the slopes."
            )
        return f"{model} {_SCORING} {INFERENCE}"

    def controller(self, values: Values, data: Arrays) -> tuple[lqg.System, lqg.Gains]:
        plant, keep = _plant(values, data), jnp.exp(-values["sensory_speed"] * data["step"])
        between = [0] * (len(plant["origin"]) - 1)
        plant["dynamics"] = [*([*row, 0] for row in plant["dynamics"]), [1 - keep, *between, keep]]
        plant["control"].append([0])
        plant["state_noise"].append(0)
        plant["origin"].append(values["goal"])
        system = lqg.System(
            **plant,
            senses=[[0, *between, 1]],
            sensory_noise=[values["sensory_noise"] / jnp.sqrt(data["step"])],
            state_cost=Matrix.diagonal([values["motivation"], *between, 0]),
        )
        return system, lqg.stationary_gains(system)

    def prepare(self, table: pd.DataFrame) -> Prepared:
        return drives.prepare(table, self.car, from_onset=self.bare)

    def estimate(self, prepared: Prepared, held: Values) -> Mapping[str, float] | None:
        return regression.estimate(prepared, held)

    def starts(self, prepared: Prepared) -> Sequence[Mapping[str, float]]:
        gain, shared = self._guess(prepared)
        return [shared | {"motivation": gain**2, "noise_correlation": each} for each in (0, 0.7)]

    def draw_person(self, rng: np.random.Generator) -> dict[str, float]:
        return super().draw_person(rng) | {"motivation": 0.1 * 8 ** rng.random()}


class PdDriver(Driver):
    """u = −drive·x − damping·ṗ, from the true position and velocity."""

    name = "pd-driver"
    summary = "Proportional-derivative control: a drive toward the goal, damped by velocity"
    references = (CHANDLER,)
    methods = (
        f"Driving was modelled as proportional-derivative control of a lagging joystick. {_SCORING}"
        " Posteriors were widened to the sandwich covariance over trials (Chandler & Bate, 2007)."
    )
    parameters = (
        parameters.GOAL,
        Parameter("drive", "Command per cm still to go", 0.65, symbol="K_p", unit="joystick/cm"),
        Parameter(
            "damping",
            "Braking per cm/s",
            0.3,
            ShiftedLogNormal(0, 1, -0.7),
            "K_d",
            "joystick·s/cm",
            support=(-math.inf, math.inf),
        ),
        dataclasses.replace(parameters.MOTOR_SPEED, prior=LogNormal(math.log(12), 0.25)),
        parameters.MOTOR_NOISE,
        parameters.NOISE_CORRELATION,
    )

    def priors_for(self, study: pd.DataFrame) -> Mapping[str, Prior]:
        """The first-order car identifies only (1 − φ)(1 + gain·damping), and is stable only where
        that is positive. A prior on ln(1 + gain·damping) makes the ridge straight, and so easy to
        sample. The defaults are for the standard car, and scale inversely with the gain.
        """
        if "position" not in study or (car := drives.first_car(study, self.car)).drag:
            return {}
        scale = float(f"{task.CARS[car.order].gain / car.gain:.3g}")
        return {
            "drive": LogNormal(math.log(0.65 * scale), 1),
            "damping": ShiftedLogNormal(math.log(scale), 1, -0.7 * scale),
        }

    def controller(self, values: Values, data: Arrays) -> tuple[lqg.System, lqg.Gains]:
        plant = _plant(values, data)
        size = len(plant["origin"])
        identity = Matrix.diagonal([1] * size)
        system = lqg.System(
            **plant, senses=identity, sensory_noise=[0] * size, state_cost=identity * 0
        )
        braking = [values["damping"], 0] if size == 3 else [values["damping"] * data["gain"]]
        return system, lqg.Gains(Matrix([[values["drive"], *braking]]), kalman=identity)

    def starts(self, prepared: Prepared) -> Sequence[Mapping[str, float]]:
        gain, shared = self._guess(prepared)
        return [shared | {"drive": gain, "noise_correlation": each} for each in (0, 0.7)]

    def draw_person(self, rng: np.random.Generator) -> dict[str, float]:
        damping = rng.uniform(0.8, 1.3) if self.car == "second-order" else rng.uniform(0.1, 0.5)
        return super().draw_person(rng) | {"drive": rng.uniform(0.35, 0.85), "damping": damping}
