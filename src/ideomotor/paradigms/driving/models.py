"""Move-and-Go, and two accounts of Speed-and-Stop. They share parameters by name, for `--from`.

The drivers share the car, the joystick and the scored samples. With x = position − goal, joystick
c, command u and φ = exp(−βΔ):  c′ = φc + (1 − φ)u + σ_m√Δ·ε. The state is (x, [v], c), and for the
optimal driver also the perceived position y.
"""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from functools import partial
from types import MappingProxyType, ModuleType
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from ideomotor.engine import jax, jnp
from ideomotor.errors import InputError
from ideomotor.model import Arrays, Model, Parameter, Prepared, Values, included
from ideomotor.model.priors import HalfNormal, LogNormal, Normal, Prior, ShiftedLogNormal, Uniform
from ideomotor.options import option
from ideomotor.paradigms.driving import design, drives, pushes, regression
from ideomotor.paradigms.driving.paradigm import Driving, Pushing
from ideomotor.paradigms.driving.reading import SERIES
from ideomotor.series import CHANDLER, INFERENCE, SeriesModel
from ideomotor.tables import frames
from ideomotor.theory import lqg
from ideomotor.theory.lqg_likelihood import censored, score_recorded
from ideomotor.theory.lqg_matrix import Matrix
from ideomotor_lab.designs import driving as task

HUANG = (
    "Huang, H. (2014). Doctoral dissertation, chapter 6: Inverse optimal model of depressive "
    "behavior in a simulated driving task. University of California, San Diego."
)

SENSORY_SPEED = Parameter(
    "sensory_speed", "How fast perceived position follows the car", 3.0, symbol="γ", unit="1/s"
)
MOTOR_SPEED = Parameter(
    "motor_speed", "How fast the joystick follows the command", 12.0, symbol="β", unit="1/s"
)
GOAL = Parameter(
    "goal", "Where the person means to stop; negative is short", -0.21, Normal(0, 2), "G", "cm"
)
MOTOR_NOISE = Parameter(
    "motor_noise", "Noise in the joystick", 1.0, symbol="σ_m", unit="joystick/√s"
)
SENSORY_NOISE = Parameter(
    "sensory_noise", "Noise in what is seen", 0.02, symbol="σ_o", unit="cm·√s"
)
NOISE_CORRELATION = Parameter(
    "noise_correlation", "Correlation of motor noise between frames", 0.0, Uniform(-1, 1), "ρ"
)
_RESOLUTION = 0.005
"""The share to which a trace gives its onset and speed, at best. It keeps both spreads positive."""
_FREEDOM = 4
"""Of the Student-t for the pushes' log speeds, so that a fumbled push has little say."""
_LONGEST_WAIT = 120.0
_SCORING = (
    "The car's order and constants were read from the recordings. Each trial was scored from when "
    "its first push was under way, with commands limited to the joystick's range and motor noise "
    "correlated between frames."
)


def _draw_speeds(rng: np.random.Generator) -> dict[str, float]:
    """Drawn first, so that with one seed a simulated person has the same speeds in both tasks."""
    return {"motor_speed": rng.uniform(9, 15), "sensory_speed": rng.uniform(2, 6)}


def reaction_time(values: Values, speed: np.ndarray, xp: ModuleType = jnp) -> jax.Array:
    """When dY = γ(vt − Y)dt reaches the threshold X: t₀ + [1 + s + W₀(−exp(−1 − s))]/γ, s = γX/v.

    The bracket is the root of r − 1 + exp(−r) = s, which Newton's method finds without Lambert's W.
    """
    s = values["sensory_speed"] * values["detection_threshold"] / speed
    root = s + xp.sqrt(-xp.expm1(-2 * s))
    for _ in range(4):
        slope = -xp.expm1(-root)
        root = root - (root - slope - s) / slope
    return values["nondecision"] + root / values["sensory_speed"]


def _spreads(values: Values, xp: ModuleType) -> list[jax.Array]:
    return [xp.hypot(values[name], _RESOLUTION) for name in ("reaction_spread", "push_spread")]


class MoveAndGoModel(Model):
    """Log reaction times are normal about `reaction_time`; log push speeds are Student-t."""

    name = "move-and-go"
    summary = "Sensory speed, detection threshold and motor speed"
    paradigm = Pushing()
    references = (HUANG,)
    batch = 64
    derived_units = MappingProxyType({"movement_time": "s", "total_lag": "s"})
    methods = (
        "Each joystick trace was fitted with a first-order rise, giving its onset and speed. "
        "Onsets were modelled as lognormal about the time at which a lagging percept of the car "
        "reaches a threshold (Huang, 2014), plus a non-decision time, and log speeds as Student-t "
        "about the motor speed."
    )
    parameters = (
        SENSORY_SPEED,
        Parameter(
            "detection_threshold",
            "How far the perceived car moves before it is noticed",
            0.1,
            symbol="X_thd",
            unit="cm",
        ),
        Parameter("nondecision", "From noticing to pushing", 0.25, HalfNormal(0.3), "t₀", "s"),
        MOTOR_SPEED,
        Parameter("reaction_spread", "SD of log reaction time", 0.2),
        Parameter("push_spread", "Scale of log push speed across trials", 0.1),
    )

    def prepare(self, table: pd.DataFrame) -> Prepared:
        trials = pushes.measure(table)
        names = ("speed", "reaction_time", "push_speed")
        arrays = {name: trials[name].where(included(trials)).to_numpy(float) for name in names}
        speeds, notes = trials["speed"][included(trials)], []
        if speeds.nunique() < 3 or speeds.max() < 5 * speeds.min():
            notes.append(
                "the car's speeds vary too little to tell sensory_speed, detection_threshold and "
                "nondecision apart, so their priors decide"
            )
        return Prepared(trials, arrays, notes=notes)

    def log_likelihood(self, values: Values, data: Arrays) -> jax.Array:
        reaction, push = _spreads(values, jnp)
        late = jnp.log(data["reaction_time"] / reaction_time(values, data["speed"])) / reaction
        fast = (jnp.log(data["push_speed"]) - jnp.log(values["motor_speed"])) / push
        stats = jax.scipy.stats
        return stats.norm.logpdf(late) + stats.t.logpdf(fast, _FREEDOM) - jnp.log(reaction * push)

    def latents(self, values: Values, data: Arrays) -> Mapping[str, jax.Array]:
        expected = reaction_time(values, data["speed"])
        return {"expected_reaction_time": jnp.where(data["scored"], expected, jnp.nan)}

    def derived(self, values: Values, data: Arrays) -> Mapping[str, jax.Array]:
        """The lag t₀ + 1/γ is far better known than either of its parts."""
        return {
            "movement_time": pushes.TIME_CONSTANTS / values["motor_speed"],
            "total_lag": values["nondecision"] + 1 / values["sensory_speed"],
        }

    def starts(self, prepared: Prepared) -> Sequence[Mapping[str, float]]:
        speed, time, push = (array[prepared.scored] for array in prepared.arrays.values())
        slow = speed <= np.quantile(speed, 0.1)
        threshold = np.median((speed * time)[slow])
        shared = {"detection_threshold": threshold, "motor_speed": np.median(push)}
        return [shared | {"nondecision": 0.5 * time.min()}]

    def draw_person(self, rng: np.random.Generator) -> dict[str, float]:
        return _draw_speeds(rng) | {
            "detection_threshold": rng.uniform(0.03, 0.06),
            "nondecision": rng.uniform(0.15, 0.3),
        }

    def simulate(
        self, values: Values, table: pd.DataFrame, rng: np.random.Generator
    ) -> pd.DataFrame:
        """Each trial runs from the car's moving until the joystick is pushed."""
        trials, step = frames.trial_rows(table, ("time", "joystick")), frames.clock(table).step
        speed = trials["speed"].to_numpy(float)
        trials, speed = trials[speed > 0], speed[speed > 0]
        (reaction, push), count = _spreads(values, np), len(trials)
        onset = reaction_time(values, speed, np) * np.exp(reaction * rng.standard_normal(count))
        rate = values["motor_speed"] * np.exp(push * rng.standard_t(_FREEDOM, count))
        ends = np.minimum(onset + pushes.TIME_CONSTANTS / rate, _LONGEST_WAIT)
        lengths = np.ceil(ends / step).astype(int) + 1
        samples, trial = frames.sampled(trials, lengths, step), np.repeat(range(count), lengths)
        joystick = pushes.trace(samples["time"].to_numpy(), onset[trial], rate[trial])
        # Under --vary, trials from several runs are put in the order of this index.
        order = trial * (1 << 32) + np.arange(len(trial))
        return samples.assign(joystick=joystick).set_axis(order)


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
        return drives.prepare(table, self.car, from_onset=self.bare)

    def log_likelihood(self, values: Values, data: Arrays) -> jax.Array:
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
        position, joystick = (arrays[name][prepared.scored] for name in SERIES)
        goal, jumps = np.median(position[:, -1]), np.diff(arrays["joystick"])[arrays["counts"]]
        gain = 1.3 * np.median(joystick.max(axis=1)) / max(goal - np.median(position[:, 0]), 1.0)
        noise = 1.48 * np.median(np.abs(jumps)) or jumps.std()
        return gain, {"goal": goal, "motor_noise": noise / math.sqrt(step)}

    def scores(self, best: Values, prepared: Prepared, held: Values) -> Mapping[str, float]:
        order = 1 + bool(prepared.constants["second_order"])
        return {"car_order": order} | {f"car_{n}": prepared.shared[n] for n in ("gain", "drag")}

    def design(self, rng: np.random.Generator, trials: int | None) -> pd.DataFrame:
        return design.speed_and_stop(trials, self.schedule)

    def draw_person(self, rng: np.random.Generator) -> dict[str, float]:
        noises = {"motor_noise": 1.0, "sensory_noise": 0.02, "noise_correlation": 0.0}
        return _draw_speeds(rng) | {"goal": rng.uniform(-0.8, 0)} | noises

    def simulate(
        self, values: Values, table: pd.DataFrame, rng: np.random.Generator
    ) -> pd.DataFrame:
        """On a person's own rows: their car, their starting places and their waits."""
        recorded = "position" in table
        table = table if recorded else table.assign(position=-task.DISTANCE, joystick=0.0)
        grid = frames.frames(table, SERIES)
        step, (trials, width) = grid.clock.step, grid.seen.shape
        if recorded:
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
        for name, path in zip(SERIES, paths, strict=True):
            series = grid.rows(frames.shifted(np.asarray(path), -wait))
            table = table.assign(**{name: np.where(table[name].isna(), np.nan, series)})
        return table


@partial(jax.jit, static_argnums=(0, 1))
def _run(
    model: Driver, second_order: bool, values: Values, data: Arrays, motor: Any, sensory: Any
) -> tuple[jax.Array, jax.Array]:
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


class OptimalDriver(Driver):
    """Minimises Σ(M·x² + u²), seeing z = y + σ_o·η/√Δ, where y′ = ψy + (1 − ψ)x, ψ = exp(−γΔ)."""

    name = "speed-and-stop"
    summary = "Inverse optimal control: where a driver means to stop, and what that is worth"
    references = (HUANG, *SeriesModel.references)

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
        return [
            GOAL,
            Parameter("motivation", meaning, 0.43, symbol="M", unit="joystick²/cm²"),
            MOTOR_SPEED,
            SENSORY_SPEED,
            MOTOR_NOISE,
            dataclasses.replace(SENSORY_NOISE, held=self.bare),
            *[NOISE_CORRELATION] * (not self.bare),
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

    def estimate(self, prepared: Prepared, held: Values) -> Mapping[str, float] | None:
        return regression.estimate(prepared, held)

    def starts(self, prepared: Prepared) -> Sequence[Mapping[str, float]]:
        gain, shared = self._guess(prepared)
        return [shared | {"motivation": gain**2, "noise_correlation": rho} for rho in (0, 0.7)]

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
        GOAL,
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
        dataclasses.replace(MOTOR_SPEED, prior=LogNormal(math.log(12), 0.25)),
        MOTOR_NOISE,
        NOISE_CORRELATION,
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
        return [shared | {"drive": gain, "noise_correlation": rho} for rho in (0, 0.7)]

    def draw_person(self, rng: np.random.Generator) -> dict[str, float]:
        damping = rng.uniform(0.8, 1.3) if self.car == "second-order" else rng.uniform(0.1, 0.5)
        return super().draw_person(rng) | {"drive": rng.uniform(0.35, 0.85), "damping": damping}
