"""A tracker with noisy eyes and hands, who weighs error against effort."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from ideomotor.engine import jax, jnp
from ideomotor.errors import InputError
from ideomotor.model import Arrays, Parameter, Prepared, Values, included
from ideomotor.model.priors import LogNormal, Normal, Prior
from ideomotor.options import option
from ideomotor.paradigms.tracking.paradigm import Tracking
from ideomotor.paradigms.tracking.reading import SERIES
from ideomotor.series import INFERENCE, SeriesModel, transitions
from ideomotor.tables import TRIAL, frames
from ideomotor.theory import lqg
from ideomotor.theory.lqg_likelihood import score_recorded
from ideomotor.theory.lqg_matrix import Matrix, Number

STRAUB = (
    "Straub, D., & Rothkopf, C. A. (2022). Putting perception into action with inverse optimal "
    "control for continuous psychophysics. eLife, 11, e76635."
)
_NOISES = {"target_noise": (15.0, 1.5), "cursor_noise": (15.0, 1.5), "motor_noise": (0.5, 1.0)}
"""Each prior's median, in target steps, and the SD of its logarithm."""


def _priors(target_step: float) -> dict[str, Prior]:
    return {n: LogNormal(math.log(median * target_step), sd) for n, (median, sd) in _NOISES.items()}


def _noise(name: str, symbol: str, meaning: str) -> Parameter:
    return Parameter(name, meaning, _NOISES[name][0], _priors(1)[name], symbol, "position")


_PARAMETERS = (
    _noise("target_noise", "σ_target", "SD of the target's seen position in one frame"),
    _noise("cursor_noise", "σ_cursor", "SD of the cursor's seen position in one frame"),
    _noise("motor_noise", "σ_act", "SD of the cursor's unintended step in one frame"),
    Parameter(
        "effort_cost",
        "Cost of squared velocity, beside squared error",
        0.05,
        LogNormal(math.log(0.05), 3),
        "c",
        "s²",
    ),
)
_DELAY = Parameter("delay", "How late the target is seen", 0.2, Normal(0.2, 0.2), unit="s")


@partial(jax.jit, static_argnums=2)
def _earlier(target: jax.Array, lag: Number, width: int) -> jax.Array:
    """`width` frames of `target` (trials, frames) as it was `lag` frames before, which need not be
    whole or positive. Beyond its ends it stands still."""
    whole = jnp.floor(lag).astype(int)
    index = jnp.clip(jnp.arange(-1, width) - whole, 0, target.shape[1] - 1)
    samples = target.T[index]
    return (samples[1:] + (lag - whole) * (samples[:-1] - samples[1:])).T


def _steps(table: pd.DataFrame) -> pd.Series:
    """The target's squared steps, leaving out those across dropped frames."""
    gaps = table["time"].diff().where((table[TRIAL].diff() == 0) & included(table))
    usual = gaps.groupby(table["subject"]).transform("median")
    return (table["target"].diff() ** 2).where((gaps / usual - 1).abs() < 0.5)


def _problem(values: Values, data: Arrays, length: int) -> tuple[lqg.System, lqg.Gains]:
    """The state is (target, cursor), and the command is the cursor's velocity."""
    error = [[1, -1], [-1, 1]]
    system = lqg.System(
        dynamics=[[1, 0], [0, 1]],
        control=[[0], [data["step"]]],
        state_noise=[data["target_step"], values["motor_noise"]],
        senses=[[1, 0], [0, 1]],
        sensory_noise=[values["target_noise"], values["cursor_noise"]],
        state_cost=error,
        effort_cost=[values["effort_cost"]],
        final_cost=error,
    )
    return system, lqg.finite_gains(system, length, data["horizon"], system.state_covariance)


def _first_blur(system: lqg.System, gains: lqg.Gains) -> Matrix:
    """K₀W: the first belief is the truth plus this times standard normals."""
    first = jax.tree.map(lambda entry: entry[0], gains.kalman)
    return first @ Matrix.diagonal(system.sensory_noise)


class OptimalTracker(SeriesModel):
    """The bounded actor: each frame costs (target − cursor)² + c·u², up to the trial's end."""

    name = "tracking"
    summary = "Optimal tracking with perceptual noise, motor noise and a cost of effort"
    paradigm = Tracking()
    references = (STRAUB, *SeriesModel.references)
    batch = 10

    delay: float | None = option(
        None, "Seconds by which the cursor is shifted back. By default the delay is estimated."
    )
    skip: float = option(0.0, "Seconds to drop from the start of each trial.")
    target_step: float | None = option(
        None, "The SD of the target's step in one frame; by default the data's."
    )

    @property
    def parameters(self) -> Sequence[Parameter]:
        return [*_PARAMETERS, *[_DELAY] * (self.delay is None)]

    def validate(self) -> None:
        if not (0 <= (self.delay or 0) <= 5 and 0 <= self.skip <= 100):
            raise InputError("delay is 0 to 5 seconds, and skip 0 to 100. Neither is in frames.")
        if self.target_step is not None and self.target_step <= 0:
            raise InputError("target_step must be positive.")

    @property
    def observations(self) -> str:
        return f"frames after {self.skip:g} s, with the cursor {self.delay or 0:g} s later"

    @property
    def methods(self) -> str:
        late = "a fitted delay" if self.delay is None else f"the cursor shifted by {self.delay:g} s"
        return (
            "Tracking was modelled as linear-quadratic-Gaussian control with a cost of effort "
            f"(Straub & Rothkopf, 2022), with {late} and the first "
            f"{self.skip:g} s of each trial dropped. {INFERENCE}"
        )

    def priors_for(self, study: pd.DataFrame) -> Mapping[str, Prior]:
        step = self.target_step or math.sqrt(_steps(study).mean())
        return _priors(float(f"{step:.2g}")) if step > 0 else {}

    def _aligned(self, grid: frames.Frames) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Target and cursor after the skip and the delay, and which transitions count."""
        skip, delay = (round(time / grid.clock.step) for time in (self.skip, self.delay or 0))
        seen = frames.shifted(grid.seen, skip, False)
        seen &= frames.shifted(grid.seen, skip + delay, False)
        width = frames.padded_width(max(grid.clock.lengths.max() - skip - delay, 2))
        target = frames.shifted(grid.values["target"], skip)[:, :width]
        cursor = frames.shifted(grid.values["cursor"], skip + delay)[:, :width]
        return target, cursor, transitions(seen[:, :width])

    def _target_step(self, target: np.ndarray, counts: np.ndarray) -> float:
        """The root-mean-square step, which every trial must share."""
        squares, sizes = (np.diff(target) ** 2 * counts).sum(axis=1), counts.sum(axis=1)
        if not squares.sum():
            raise InputError("the target does not move after the skip and the delay")
        step = math.sqrt(squares.sum() / sizes.sum())
        by_trial = np.sqrt(squares[sizes > 0] / sizes[sizes > 0])
        odd = np.abs(by_trial / step - 1) > 0.15 + 3 / np.sqrt(sizes[sizes > 0])
        if self.target_step is None and odd.mean() > 0.1:
            raise InputError(
                f"the target's steps differ between trials (SD {by_trial.min():.3g} to "
                f"{by_trial.max():.3g}): fit each speed apart with --by, or set target_step"
            )
        return self.target_step or step

    def prepare(self, table: pd.DataFrame) -> Prepared:
        grid = frames.frames(table, SERIES)
        target, cursor, counts = self._aligned(grid)
        trials = frames.annotate(grid.trials, {"too short": ~counts.any(axis=1)})
        counts &= included(trials)[:, None]
        if not counts.any():
            raise InputError("no trial outlasts the skip and the delay")
        if not np.diff(cursor)[counts].any():
            raise InputError("the cursor never moves")
        shared = {
            "step": grid.clock.step,
            "target_step": self._target_step(target, counts),
            "horizon": np.flatnonzero(counts.any(axis=0))[-1] + 1,
        }
        arrays = {"target": target, "cursor": cursor, "counts": counts}
        if self.delay is None:
            arrays["whole_target"] = grid.values["target"]
            shared["skipped"] = round(self.skip / grid.clock.step)
        return Prepared(trials, arrays, shared, notes=grid.notes, observations=int(counts.sum()))

    def log_likelihood(self, values: Values, data: Arrays) -> jax.Array:
        """A fitted delay shifts the target, so the same cursor samples are scored at any delay."""
        counts, target = data["counts"], data["target"]
        system, gains = _problem(values, data, counts.shape[1])
        seen, mended = target, 0.0
        if self.delay is None:
            lag = values["delay"] / data["step"] - data["skipped"]
            seen = _earlier(data["whole_target"], lag, target.shape[1])
            # The target's own density stays that of its recorded steps.
            excess = (counts * (jnp.diff(seen) ** 2 - jnp.diff(target) ** 2)).sum(axis=1)
            mended = 0.5 * excess / data["target_step"] ** 2
        start, blur = [seen[:, 0], data["cursor"][:, 0]], _first_blur(system, gains)
        recorded = {0: seen, 1: data["cursor"]}
        return mended + score_recorded(system, gains, recorded, start, counts, blur @ blur.T)

    def starts(self, prepared: Prepared) -> Sequence[Mapping[str, float]]:
        """The cursor's steps are mostly motor noise; the error may be perception's or effort's."""
        arrays, step = prepared.arrays, prepared.shared["target_step"]
        motor = np.diff(arrays["cursor"])[arrays["counts"]].std()
        return [
            {"motor_noise": motor, "effort_cost": cost}
            | dict.fromkeys(("target_noise", "cursor_noise"), noise * step)
            for noise, cost in [(20, 0.005), (10, 0.1)]
        ]

    def scores(self, best: Values, prepared: Prepared, held: Values) -> Mapping[str, float]:
        return {"target_step": prepared.shared["target_step"]}

    def draw_person(self, rng: np.random.Generator) -> dict[str, float]:
        ranges = {"target_noise": (8, 30), "cursor_noise": (8, 30), "motor_noise": (0.3, 0.7)}
        values = {n: rng.uniform(*ends) * (self.target_step or 1) for n, ends in ranges.items()}
        return values | {
            "effort_cost": 10 ** rng.uniform(-2.3, -1),
            "delay": rng.uniform(0.15, 0.3),
        }

    def design(self, rng: np.random.Generator, trials: int | None) -> pd.DataFrame:
        table = super().design(rng, trials)
        return table.assign(target=table["target"] * (self.target_step or 1))

    def simulate(
        self, values: Values, table: pd.DataFrame, rng: np.random.Generator
    ) -> pd.DataFrame:
        recorded = table if "cursor" in table else table.assign(cursor=table["target"])
        grid = frames.frames(recorded, SERIES)
        target, delay = grid.values["target"], round((self.delay or 0) / grid.clock.step)
        counts = transitions(grid.seen) & included(grid.trials)[:, None]
        data = {
            "step": grid.clock.step,
            "target_step": self._target_step(target, counts),
            "horizon": grid.clock.lengths.max() - 1 - delay,
        }
        if self.delay is None:
            lag = np.float64(values["delay"] / grid.clock.step)
            target = np.asarray(_earlier(target, lag, target.shape[1]))
        draws = rng.standard_normal((target.shape[1], 4, len(target)))
        draws[1:, 0] = np.diff(target).T / data["target_step"]
        start = [target[:, 0], grid.values["cursor"][:, 0]]
        numbers = {name: np.float64(value) for name, value in values.items()}
        cursor = frames.shifted(np.asarray(_run(numbers, data, start, draws)), -delay)
        return table.assign(cursor=np.where(recorded["cursor"].isna(), np.nan, grid.rows(cursor)))


@jax.jit
def _run(values: Values, data: Arrays, start: list, draws: jax.Array) -> jax.Array:
    system, gains = _problem(values, data, len(draws) - 1)
    belief = Matrix.column(start) + _first_blur(system, gains) @ Matrix.column(draws[0, 2:])
    return lqg.simulate(system, gains, start, draws[1:, :2], draws[1:, 2:], belief.entries)[0][1]
