"""The infomax model of eye movements, and the two models of saccades that it is set against."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from ideomotor.errors import InputError
from ideomotor.model import Parameter, Values
from ideomotor.model.priors import HalfNormal, LogNormal
from ideomotor.options import option
from ideomotor.paradigms.eye import rivals, scenarios
from ideomotor.paradigms.eye.fitting import SaccadeModel
from ideomotor.paradigms.eye.infomax import EyeTask, Planner, plan_hand
from ideomotor.paradigms.eye.plant import LETTING_GO, STEP, command_noise, drive, steps
from ideomotor.theory.ilqg import Solution


def _positive(name: str, symbol: str, default: float, unit: str, meaning: str) -> Parameter:
    return Parameter(name, meaning, default, symbol=symbol, unit=unit)


def _held(name: str, symbol: str, default: float, unit: str, meaning: str) -> Parameter:
    return Parameter(name, meaning, default, symbol=symbol, unit=unit, held=True)


EFFORT = _positive("effort_cost", "Q", 4e-5, "", "Cost of a squared command, against squared error")
MOTOR = _positive("motor_noise", "c", 0.01, "√s", "Noise that grows with the command")
LAGS = (
    _held("slow_lag", "τ1", 0.224, "s", "The eye's slow time constant"),
    _held("fast_lag", "τ2", 0.013, "s", "The eye's fast time constant"),
)
_THIRD = "The muscles' time constant"
_LAG_NAMES = ("slow_lag", "fast_lag", "third_lag")
_ABOVE_ZERO = (*_LAG_NAMES, "effort_cost", "sensory_noise", "acuity_falloff")

_SCORING = (
    " It was fitted to mean velocity profiles by amplitude, filtered as the data were, under a "
    "Gaussian likelihood with their full covariance, whose scale could grow where the model "
    "missed. A profile ended where the eye turned back, if it did."
)
_HUANG = (
    "Huang, H. (2014). Doctoral dissertation, chapter 4: Infomax models of oculomotor control. "
    "University of California, San Diego."
)


def _check(values: Values) -> None:
    for name in _ABOVE_ZERO:
        if values.get(name, 1) <= 0:
            raise InputError(f"{name} must be above 0.")


class Infomax(SaccadeModel):
    """Eye movements that gather information about a target (Huang 2014, chapter 4)."""

    name = "infomax"
    summary = "Eye movements that gather the most information for their effort"
    methods = (
        "The infomax model (Huang, 2014) plans eye movements on the mean and variance of a belief "
        "about the target, by iterative LQG control (Todorov & Li, 2005)." + _SCORING
    )
    references = (
        _HUANG,
        "Todorov, E., & Li, W. (2005). A generalized iterative LQG method for locally-optimal "
        "feedback control of constrained nonlinear stochastic systems. Proceedings of the American "
        "Control Conference, 300–306.",
    )

    scenario: Literal["saccade", "pursuit", "catch-up", "eye-hand", "eyes-only"] | None = option(  # type: ignore[assignment]
        None, "Simulate one movement, not a session"
    )
    path: str | None = option(
        None, "Simulate following the target in this table of time and target"
    )
    speed: float | None = option(None, "The speed of the scenario's target, in degrees a second")
    objective: Literal["position", "information", "hand"] | None = option(
        None, "What the scenario scores beside uncertainty: the eye's error, nothing or the hand's"
    )
    pricing: Literal["open-loop", "closed-loop"] = option(
        "open-loop", "Whether the plan expects motor noise to go uncorrected, or corrected"
    )
    acuity_shape: int = option(2, "ρ, the even power in acuity's falloff with eccentricity")

    linear = False

    @property
    def single(self) -> bool:
        return self.scenario is not None or self.path is not None

    @property
    def planner(self) -> Planner:
        """The solver for these options."""
        return Planner(self.pricing == "closed-loop", self.acuity_shape)

    @property
    def shape_parameters(self) -> list[Parameter]:
        constant = "Motor noise that is there whatever the command"
        return [
            EFFORT,
            MOTOR,
            _held("acuity_falloff", "β", 0.06, "1/deg", "How fast acuity falls with eccentricity"),
            _held("motion_blur", "γ", 0.01, "s²/deg²", "How fast acuity falls with retinal slip"),
            _held("sensory_noise", "r", 0.05, "deg·√s", "Noise in what is seen"),
            _held("target_noise", "n", 4.0, "deg/√s", "How fast certainty of the target fades"),
            _held("prior_variance", "P(0)", 1.0, "deg²", "The belief's variance at the start"),
            Parameter("constant_noise", constant, 0.0, HalfNormal(0.1), "c0", "deg·√s", held=True),
            *LAGS,
        ]

    def validate(self) -> None:
        super().validate()
        if self.acuity_shape not in (2, 4, 6, 8):
            raise InputError(f"Option acuity_shape is 2, 4, 6 or 8, not {self.acuity_shape}.")
        if self.path and (self.scenario, self.amplitude, self.speed) != (None, None, None):
            raise InputError("A path takes the place of the options scenario, amplitude and speed.")
        if not self.single and (self.speed, self.objective) != (None, None):
            raise InputError("Options speed and objective need a scenario or a path.")
        if abs(self.speed or 0) > 100:
            raise InputError(f"Option speed is at most 100 degrees a second, not {self.speed:g}.")

    def paths(
        self, points: Sequence[Values], amplitude: float, duration: float
    ) -> tuple[np.ndarray, np.ndarray]:
        _check(points[0])
        task, planner = scenarios.saccade(amplitude, steps(duration)), self.planner
        positions = [planner.plan(task, point).states[:-LETTING_GO, 0].copy() for point in points]
        return np.array(positions), np.full(len(points), STEP * task.scored_from)

    def noisy_paths(
        self, values: Values, amplitude: float, duration: float, count: int, rng: Generator
    ) -> np.ndarray:
        task = scenarios.saccade(amplitude, steps(duration))
        states = self.planner.run(task, values, self._plan(task, values, False), count, rng)
        return states[:, :-LETTING_GO, 0]

    def _plan(self, task: EyeTask, values: Values, search: bool) -> Solution:
        _check(values)
        solution = self.planner.plan(task, values, search)
        if not solution.converged:
            raise InputError(
                f"No best movement was found at these values ({solution.message}). "
                "Try values nearer the defaults."
            )
        return solution

    def _setting(self) -> tuple[np.ndarray, EyeTask]:
        wait = steps(self.latency or 0)
        if self.path:
            return scenarios.following(self.path, wait, self.duration, self.objective)
        return scenarios.named(
            str(self.scenario), wait, self.duration, self.objective, self.amplitude, self.speed
        )

    def target(self) -> np.ndarray:
        return self._setting()[0]

    def scene(self, values: Values, count: int, rng: Generator) -> dict[str, ArrayLike]:
        target, task = self._setting()
        solution, wait = self._plan(task, values, True), steps(self.latency or 0)
        states = solution.states[None]
        if self.noise:
            states = self.planner.run(task, values, solution, count, rng)
        states = np.pad(states[:, :-LETTING_GO], ((0, 0), (wait, 0), (0, 0)), "edge")
        states[:, :wait, 2] = target[:wait]
        names = ("x", "velocity", "belief", "belief_variance")
        columns = dict(zip(names, np.moveaxis(states, -1, 0), strict=True))
        if task.objective != "hand":
            return columns | {"cost": solution.cost}
        reach = plan_hand(task)
        hand = np.pad(reach.states[:-LETTING_GO, 0], (wait, 0))
        return columns | {"hand": hand, "cost": solution.cost + reach.cost}


class _Ballistic(SaccadeModel):
    """A model whose commands are settled before the eye moves."""

    def commands(self, points: Sequence[Values], duration: int) -> np.ndarray:
        """The commands of a 1° saccade, (points, steps), until the eye would let go."""
        raise NotImplementedError

    def paths(
        self, points: Sequence[Values], amplitude: float, duration: float
    ) -> tuple[np.ndarray, np.ndarray]:
        _check(points[0])
        lengths = np.array([steps(self.time_taken(point, amplitude, duration)) for point in points])
        paths: dict[int, np.ndarray] = {}
        for taken in np.unique(lengths).tolist():
            rows = np.flatnonzero(lengths == taken).tolist()
            commands = self.commands([points[row] for row in rows], taken)
            paths |= {i: drive(_lags(points[i]), u) for i, u in zip(rows, commands, strict=True)}
        length = max(map(len, paths.values()))
        padded = [paths[i].take(np.arange(length), mode="clip") for i in range(len(points))]
        return amplitude * np.array(padded), STEP * lengths

    def noisy_paths(
        self, values: Values, amplitude: float, duration: float, count: int, rng: Generator
    ) -> np.ndarray:
        _check(values)
        commands = amplitude * self.commands([values], steps(duration))[0]
        signal = values["motor_noise"]
        spread = command_noise(commands, signal, signal * values.get("noise_ratio", 0.0))
        noisy = rng.normal(commands, spread, (count, len(commands)))
        return np.array([drive(_lags(values), command) for command in noisy])

    def _aim(self) -> tuple[float, int]:
        amplitude = 10.0 if self.amplitude is None else self.amplitude
        return amplitude, scenarios.allowed_steps(amplitude, self.duration)

    def target(self) -> np.ndarray:
        amplitude, allowed = self._aim()
        length = (allowed if self.timed else rivals.LONGEST) + scenarios.HOLD - LETTING_GO + 1
        return np.full(steps(self.latency or 0) + length, amplitude)

    def scene(self, values: Values, count: int, rng: Generator) -> dict[str, ArrayLike]:
        amplitude, allowed = self._aim()
        duration = self.time_taken(values, amplitude, STEP * allowed)
        if self.noise:
            paths = self.noisy_paths(values, amplitude, duration, count, rng)
        else:
            paths, _ = self.paths([values], amplitude, duration)
        samples = np.arange(len(self.target())) - steps(self.latency or 0)
        x = paths.take(samples, axis=1, mode="clip")
        velocity = np.gradient(np.pad(x, ((0, 0), (1, 1)), "edge"), STEP, axis=1)[:, 1:-1]
        return {"x": x, "velocity": velocity}


def _lags(values: Values) -> tuple[float, ...]:
    return tuple(values[name] for name in _LAG_NAMES)


class MinimumVariance(_Ballistic):
    """Saccades that minimise the scatter of the eye's position once it has landed."""

    name = "min-variance"
    summary = "Saccades that land with the least variance, under motor noise"

    variant: Literal["harris-wolpert", "van-beers"] = option(
        "harris-wolpert", "Van Beers adds constant noise, and so predicts each duration"
    )

    @property
    def timed(self) -> bool:
        return self.variant == "harris-wolpert"

    @property
    def methods(self) -> str:
        added = ", with durations that also minimise the effect of constant noise (van Beers, 2008)"
        return (
            "The minimum-variance model (Harris & Wolpert, 1998) chooses the commands that leave "
            f"the least variance in the eye's position{added * (not self.timed)}.{_SCORING}"
        )

    @property
    def references(self) -> Sequence[str]:
        return (
            "Harris, C. M., & Wolpert, D. M. (1998). Signal-dependent noise determines motor "
            "planning. Nature, 394, 780–784.",
            "van Beers, R. J. (2008). Saccadic eye movements minimize the consequences of motor "
            "noise. PLoS ONE, 3, e2070.",
        )[: 2 - self.timed]

    @property
    def shape_parameters(self) -> list[Parameter]:
        meaning = "Constant noise, as the command whose own noise equals it"
        ratio = Parameter(
            "noise_ratio", meaning, 200.0, LogNormal(math.log(200), 0.7), "c0/c", "deg"
        )
        lag = _positive("third_lag", "τ3", 0.01, "s", _THIRD)
        unseen = "Noise that grows with the command; it scatters saccades, but does not shape them"
        noise = _held("motor_noise", "c", 0.005, "√s", unseen)
        return [lag, *[ratio] * (not self.timed), noise, *LAGS]

    def validate(self) -> None:
        super().validate()
        if not self.timed and self.duration is not None:
            raise InputError("The van-beers variant predicts the duration. Leave that option out.")

    def time_taken(self, values: Values, amplitude: float, allowed: float) -> float:
        if self.timed:
            return allowed
        _check(values)
        return rivals.best_duration(_lags(values), amplitude, values["noise_ratio"])

    def commands(self, points: Sequence[Values], duration: int) -> np.ndarray:
        return np.array([rivals.minimum_variance(_lags(point), duration) for point in points])


class InternalFeedback(_Ballistic):
    """Saccades that a forward model of the eye steers, without vision."""

    name = "internal-feedback"
    summary = "Saccades steered by a forward model, trading effort against error"
    methods = (
        "The internal-feedback model (Chen-Harris et al., 2008) steers the eye by optimal feedback "
        "on a forward model's estimate of its state." + _SCORING
    )
    references = (
        "Chen-Harris, H., Joiner, W. M., Ethier, V., Zee, D. S., & Shadmehr, R. (2008). Adaptive "
        "control of saccades via internal feedback. Journal of Neuroscience, 28, 2804–2813.",
    )

    @property
    def shape_parameters(self) -> list[Parameter]:
        return [EFFORT, MOTOR, *LAGS, _held("third_lag", "τ3", 0.004, "s", _THIRD)]

    def commands(self, points: Sequence[Values], duration: int) -> np.ndarray:
        effort = np.array([point["effort_cost"] for point in points])
        noise = np.array([point["motor_noise"] for point in points])
        commands = rivals.internal_feedback(list(map(_lags, points)), effort, noise, duration)
        return commands[:, :-LETTING_GO]
