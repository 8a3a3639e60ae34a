"""Two accounts of Speed-and-Stop, which share the car, the joystick and the scored samples.

The state is (x, [v], c), and for the optimal driver also the perceived position y. Here
x = position − goal, and the joystick c and the command u count from the deflection that holds the
car at the goal. With φ = exp(−βΔ):  c′ = φc + (1 − φ)u(1 + ξ) + σ_m√Δ·w.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from ideomotor.engine import jax, jnp
from ideomotor.errors import InputError
from ideomotor.model import Arrays, Parameter, Prepared, Values
from ideomotor.model.priors import LogNormal, Normal, Prior, Uniform
from ideomotor.options import option
from ideomotor.paradigms.driving import design, drives, regression
from ideomotor.paradigms.driving.models import HUANG, MOTOR_SPEED, SENSORY_SPEED, draw_speeds
from ideomotor.paradigms.driving.paradigm import Driving
from ideomotor.paradigms.driving.reading import SERIES
from ideomotor.series import CHANDLER, PATH_INFERENCE, SeriesModel
from ideomotor.tables import EXCLUDED, TRIAL, frames
from ideomotor.theory import lqg
from ideomotor.theory.lqg_matrix import Matrix
from ideomotor.theory.lqg_path import expected_path, score_path
from ideomotor_lab.designs import driving as task

_nuisance = partial(Parameter, nuisance=True)
GOAL = Parameter(
    "goal",
    "Where the person means to stop; negative is short",
    -0.21,
    Normal(0, 2),
    "G",
    "cm",
    per_term=True,
)
DAMPING = Parameter("damping", "Braking per cm/s", 0.0, Normal(0.5, 1), "K_d", "joystick·s/cm")
MOTOR_NOISE = Parameter(
    "motor_noise", "Steady noise in the joystick", 0.4, symbol="σ_m", unit="joystick/√s"
)
SENSORY_NOISE = _nuisance(
    "sensory_noise", "Noise in what is seen", 0.01, symbol="σ_o", unit="cm·√s"
)
COMMAND_NOISE = _nuisance(
    "command_noise", "SD of the command's size, in logarithms", 0.1, symbol="σ_u"
)
NOISE_CORRELATION = _nuisance(
    "noise_correlation",
    "Correlation of the steady noise between frames",
    0.9,
    Uniform(-1, 1),
    "ρ",
    held=True,
)
ONSET_LAG = _nuisance(
    "onset_lag", "From the joystick's first stir to the push", 0.0, Normal(0, 0.1), unit="s"
)
_WITHIN, _LASTING = 0.4, 0.25
"""The command's error within a trial, as a share of that between trials; and its time constant in
seconds. Set free, it would grow to excuse a wrong path."""
_STEADINESS = (0.1, 0.25, 0.6)
"""Values of `command_noise` from which to seek the mode."""
_SCORING = (
    "The car's order and constants were read from the recordings. Each trial's position was scored "
    "from when its first push began, with commands limited to the joystick's range and noise that "
    f"grows with the command. {PATH_INFERENCE}"
)


def _plant(values: Values, data: Arrays) -> dict[str, Any]:
    """The fields of a `System` for the car and the joystick alone."""
    lag = jnp.exp(-values["motor_speed"] * data["step"])
    lost, coast, push, keep, thrust = data["car"]
    car = [[1, coast, push], [0, keep, thrust]] if data["second_order"] else [[1 - lost, push]]
    before = [0] * len(car)
    holding = data["leak"] * (values["goal"] - data["rest"]) / data["gain"]
    return {
        "dynamics": [*car, [*before, lag]],
        "control": [*([0] for _ in car), [1 - lag]],
        "state_noise": [*before, values["motor_noise"] * jnp.sqrt(data["step"])],
        "origin": [values["goal"], *before[1:], holding],
        "effort_cost": [1],
        "limit": task.FULL,
        "holding": [holding],
        "noise_correlation": values["noise_correlation"],
        "command_noise": _WITHIN * values["command_noise"],
        "vigour_spread": values["command_noise"],
        "command_correlation": jnp.exp(-data["step"] / _LASTING),
    }


class Driver(SeriesModel):
    """Everything but how the command is chosen, which is `controller`."""

    paradigm = Driving()
    # One batch holds the differences that a gradient needs, even with a goal for each of 4 blocks.
    batch, effective_draws = 24, 500
    observations = "the car's path, from the first push"

    car: Literal["auto", "leaky", "first-order", "second-order"] = option(
        "auto", "The car. A fit reads it from the data; a simulation uses the leaky one."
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
        return drives.prepare(table, self.car, every_frame=self.bare)

    def log_likelihood(self, values: Values, data: Arrays) -> jax.Array:
        """Position and joystick determine each other, so only the position is scored.

        Where the goal varies, one path serves all trials. Moving the goal is the same as moving
        the car and its start the other way, which changes the path almost linearly.
        """
        goal = values["goal"]
        central = jnp.sum(goal * data["scored"]) / data["scored"].sum().clip(1)
        system, gains = self.controller({**values, "goal": central}, data)
        usual, wait = data["usual_start"], values["onset_lag"] / data["step"]
        # Any error in the first perceived position cancels, being also in the belief about it.
        start = [*usual, usual[0]][: len(system.origin)]
        path = expected_path(system, gains, start, [0], data["knots"], wait)
        farther, offsets = goal - central, dict(enumerate((data["start"] - usual).T))
        offsets[0] -= farther
        offsets[len(usual) - 1] -= farther * data["leak"] / data["gain"]
        samples = data["path"] - jnp.reshape(farther, (-1, 1))
        return score_path(path, samples, data["path_counts"], offsets, data["blur"])

    def _guess(self, prepared: Prepared) -> tuple[float, float]:
        """A rough gain from position to command, and the goal."""
        path, shared = np.median(prepared.arrays["path"][prepared.scored], axis=0), prepared.shared
        left = np.abs((path - path[-1]) / max(path[-1] - shared["usual_start"][0], 1.0))
        seconds = np.trapezoid(left, prepared.constants["knots"]) * shared["step"]
        top_speed = shared["gain"] / np.nan_to_num(shared["drag"], nan=1.0)
        return 1 / (top_speed * max(seconds, 0.2)), path[-1]

    def scores(self, best: Values, prepared: Prepared, held: Values) -> Mapping[str, float]:
        order, shared = 1 + bool(prepared.constants["second_order"]), prepared.shared
        return {"car_order": order} | {
            f"car_{n}": shared[n] for n in ("gain", "drag", "leak", "rest")
        }

    def design(self, rng: np.random.Generator, trials: int | None) -> pd.DataFrame:
        return design.speed_and_stop(trials, self.schedule)

    def draw_person(self, rng: np.random.Generator) -> dict[str, float]:
        alike = MOTOR_NOISE, SENSORY_NOISE, COMMAND_NOISE, ONSET_LAG
        defaults = {parameter.name: parameter.default for parameter in alike}
        return draw_speeds(rng) | {"goal": rng.uniform(-0.8, 0)} | defaults

    def simulate(
        self, values: Values, table: pd.DataFrame, rng: np.random.Generator
    ) -> pd.DataFrame:
        """On a person's own rows: their car, their starting places and their waits."""
        recorded = "position" in table
        table = table if recorded else table.assign(position=-task.DISTANCE, joystick=0.0)
        grid = frames.frames(table[["time", *SERIES, TRIAL, EXCLUDED]], SERIES)
        step, (trials, width) = grid.clock.step, grid.seen.shape
        if recorded:
            car, wait = drives.read_car(grid, self.car), drives.starts(grid).onset
        else:
            car = task.CARS.get(self.car, task.CARS["leaky"])
            wait = np.full(trials, round(self.start_delay / step))
        numbers = {name: np.float64(value) for name, value in values.items()}
        firsts = {name: grid.values[name][:, 0] for name in SERIES}
        data = drives.constants(car, step) | firsts | {"wait": wait + values["onset_lag"] / step}
        data["vigour"] = rng.standard_normal(trials)
        draws = rng.standard_normal((3, width - 1, 1, trials))
        paths = _run(self, car.drag is not None, numbers, data, draws)
        for name, path in zip(SERIES, paths, strict=True):
            table = table.assign(**{name: np.where(table[name].isna(), np.nan, grid.rows(path))})
        return table


@partial(jax.jit, static_argnums=(0, 1))
def _run(
    model: Driver, second_order: bool, values: Values, data: Arrays, draws: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Position and joystick, (trials, frames), from rest."""
    system, gains = model.controller(values, {**data, "second_order": second_order})
    size, stick = len(system.origin), 1 + second_order
    start = [data["position"], *[0.0] * second_order, data["joystick"], data["position"]][:size]
    bounds = [task.FULL if index == stick else None for index in range(size)]
    # Only one state and one sense have noise, so the others may share its draws.
    motor = jnp.repeat(draws[0], size, axis=1)
    sensory = jnp.repeat(draws[1], len(system.sensory_noise), axis=1)
    states, _ = lqg.simulate(
        system, gains, start, motor, sensory, None, bounds, draws[2], data["wait"], data["vigour"]
    )
    return states[0], states[stick]


class OptimalDriver(Driver):
    """Minimises Σ(M·x² + u²), seeing z = y + σ_o·η/√Δ, where y′ = ψy + (1 − ψ)x, ψ = exp(−γΔ)."""

    name = "speed-and-stop"
    summary = "Inverse optimal control: where a driver means to stop, and what that is worth"
    references = (HUANG, CHANDLER)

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
        unseen = SENSORY_NOISE, COMMAND_NOISE, ONSET_LAG
        return [
            GOAL,
            Parameter("motivation", meaning, 1.5, LogNormal(0, 1.5), "M", "joystick²/cm²"),
            MOTOR_SPEED,
            dataclasses.replace(SENSORY_SPEED, nuisance=True),
            MOTOR_NOISE,
            *(dataclasses.replace(parameter, held=self.bare) for parameter in unseen),
            NOISE_CORRELATION,
        ]

    @property
    def methods(self) -> str:
        model = "Driving was modelled as linear-quadratic-Gaussian control (Huang, 2014)."
        if self.bare:
            return (
                f"{model} Commands from each trial's onset were regressed on the state, and goal "
                "and motivation were solved from the slopes."
            )
        return f"{model} {_SCORING}"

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

    def estimate(self, prepared: Prepared, held: Values) -> Mapping[str, float] | None:
        return regression.estimate(prepared, held)

    def starts(self, prepared: Prepared) -> Sequence[Mapping[str, float]]:
        gain, goal = self._guess(prepared)
        return [{"goal": goal, "motivation": gain**2, "command_noise": sd} for sd in _STEADINESS]

    def draw_person(self, rng: np.random.Generator) -> dict[str, float]:
        return super().draw_person(rng) | {"motivation": 0.5 * 8 ** rng.random()}


class PdDriver(Driver):
    """u = −drive·x − damping·ṗ, from the true position and velocity."""

    name = "pd-driver"
    summary = "Proportional-derivative control: a drive toward the goal, damped by velocity"
    references = (CHANDLER,)
    methods = (
        f"Driving was modelled as proportional-derivative control of a lagging joystick. {_SCORING}"
    )

    @property
    def parameters(self) -> Sequence[Parameter]:
        meaning = "Command per cm still to go"
        return [
            GOAL,
            Parameter("drive", meaning, 0.65, symbol="K_p", unit="joystick/cm"),
            dataclasses.replace(DAMPING, held=self.car != "second-order"),
            MOTOR_SPEED,
            MOTOR_NOISE,
            COMMAND_NOISE,
            ONSET_LAG,
            NOISE_CORRELATION,
        ]

    def priors_for(self, study: pd.DataFrame) -> Mapping[str, Prior]:
        """Damping is fitted only in a second-order car.

        A first-order car's velocity is the joystick, so damping acts just as a quicker hand with
        less drive. With all three free, whatever is assumed of the hand would set the other two.
        """
        second_order = "position" in study and drives.first_car(study, self.car).drag
        return {"damping": DAMPING.prior} if second_order else {}

    def controller(self, values: Values, data: Arrays) -> tuple[lqg.System, lqg.Gains]:
        plant = _plant(values, data)
        size = len(plant["origin"])
        identity = Matrix.diagonal([1] * size)
        system = lqg.System(
            **plant, senses=identity, sensory_noise=[0] * size, state_cost=identity * 0
        )
        drive, damping = values["drive"], values["damping"]
        feedback = [drive, damping, 0]
        if not data["second_order"]:
            feedback = [drive - damping * data["leak"], damping * data["gain"]]
        return system, lqg.Gains(Matrix([feedback]), kalman=identity)

    def starts(self, prepared: Prepared) -> Sequence[Mapping[str, float]]:
        gain, goal = self._guess(prepared)
        damping = 1.0 if prepared.constants["second_order"] else 0.0
        start = {"goal": goal, "drive": gain, "damping": damping}
        return [start | {"command_noise": sd} for sd in _STEADINESS]

    def draw_person(self, rng: np.random.Generator) -> dict[str, float]:
        damping = rng.uniform(0.8, 1.3) if self.car == "second-order" else 0.0
        return super().draw_person(rng) | {"drive": rng.uniform(0.35, 0.85), "damping": damping}
