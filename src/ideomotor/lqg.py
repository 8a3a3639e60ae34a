"""A user's own optimal-control model, given as matrices."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from ideomotor.engine import jax, jnp
from ideomotor.errors import InputError
from ideomotor.model import Arrays, Fitted, Paradigm, Prepared, Values, included
from ideomotor.options import option
from ideomotor.sections import Section
from ideomotor.series import (
    INFERENCE,
    PATH_INFERENCE,
    SeriesModel,
    SeriesParadigm,
    at_knots,
    courses,
    spread,
)
from ideomotor.tables import TRIAL_ROLE, Role, frames
from ideomotor.theory import lqg
from ideomotor.theory.lqg_likelihood import score_hidden
from ideomotor.theory.lqg_matrix import Number
from ideomotor.theory.lqg_path import expected_path, knot_frames, score_path

_TRAVEL = 5
"""Trials share a path if they travel this many times as far as they lie apart."""


class RecordedStates(SeriesParadigm):
    """Trials of whichever columns a model says are recorded."""

    name = "movement"
    columns: tuple[str, ...] = option((), "The recorded columns.")

    @property
    def roles(self) -> tuple[Role, ...]:  # type: ignore[override]
        recorded = (Role(name, "a recorded state", series=True) for name in self.columns)
        return (TRIAL_ROLE, frames.TIME_ROLE, *recorded)

    def describe(self, fitted: Fitted) -> Sequence[Section]:
        return [Section("Movements", [courses(fitted, {name: name for name in self.columns})])]


class LqgModel(SeriesModel):
    """A person who controls a linear system optimally, from noisy senses.

    Give `name`, `parameters`, `recorded` and `system`. The likelihood integrates out the person's
    belief and the states that are not recorded.

    Args:
        duration: Seconds in a simulated trial. With a final cost it is also the horizon.
        rate: Frames per second in a simulated trial. A fit uses the data's.
        scoring: "path" scores about twenty samples of a trial together, and suits real movements.
            "frames" scores every frame exactly. "auto" takes the path if the trials share one.

    Example:
        >>> class Hold(LqgModel):
        ...     name, recorded = "hold", {"x": 0}
        ...     parameters = (Parameter("effort_cost", "The price of moving", 0.1),)
        ...
        ...     def system(self, values, step):
        ...         plant = {"dynamics": [[1]], "control": [[step]], "state_noise": [0.1]}
        ...         costs = {"state_cost": [[1]], "effort_cost": [values["effort_cost"]]}
        ...         return System(**plant, **costs, senses=[[1]], sensory_noise=[0.5])
        >>> result = ideomotor.fit(ideomotor.simulate(Hold(), 2), Hold())
    """

    recorded: ClassVar[Mapping[str, int]]
    """The state that each column of the data records, counting from 0."""

    duration: float = option(
        1.0,
        "Seconds in a simulated trial. With a final cost it is the horizon, and later samples are "
        "not scored.",
    )
    rate: float = option(60.0, "Frames per second in a simulated trial. A fit uses the data's.")
    scoring: Literal["auto", "path", "frames"] = option(
        "auto", "Score each trial's path, or every frame. auto takes the path if trials share one."
    )

    def system(self, values: Values, step: Number) -> lqg.System:
        """The matrices for a frame of `step` seconds. It is compiled, so use `jax.numpy`."""
        raise NotImplementedError(f"{self.name} must define system(values, step)")

    def start(self, values: Values) -> Sequence[Number] | None:
        """The first state as recorded; by default all 0. Data's first samples take precedence."""
        return None

    def latency(self, values: Values) -> Number | None:
        """Seconds for which the person does nothing at the start of a trial."""
        return None

    def recording_noise(self, values: Values) -> Number | Sequence[Number]:
        """The SD of the recording's own error: one number, or one per recorded column."""
        return 0.0

    @property
    def paradigm(self) -> Paradigm:  # type: ignore[override]
        if not getattr(self, "recorded", None):
            raise InputError('Say which state each column records, as in recorded = {"x": 0}.')
        return RecordedStates(columns=tuple(self.recorded))

    @property
    def observations(self) -> str:
        what = {"auto": "samples", "path": "the path", "frames": "frames"}[self.scoring]
        return f"{what} of {', '.join(sorted(self.recorded))}" + (
            f" for {self.duration:g} s" if self._finite else ""
        )

    @property
    def methods(self) -> str:
        scoring = {
            "auto": f"{PATH_INFERENCE} If trials shared no path, every frame was scored instead.",
            "path": PATH_INFERENCE,
            "frames": INFERENCE,
        }[self.scoring]
        return f"Movements were modelled as linear-quadratic-Gaussian control. {scoring}"

    @property
    def _defaults(self) -> dict[str, jax.Array]:
        """As arrays, since a plain 0 would pass for a term that the model lacks."""
        return {p.name: jnp.asarray(p.default, float) for p in self.parameters}

    @property
    def _finite(self) -> bool:
        return self._parts(self._defaults, 1 / self.rate)[0].final_cost is not None

    def validate(self) -> None:
        if not (self.rate > 0 and 2 <= self.duration * self.rate <= frames.MOST_FRAMES):
            raise InputError(f"duration times rate must be 2 to {frames.MOST_FRAMES:,} frames.")

    def _parts(
        self, values: Values, step: Number
    ) -> tuple[lqg.System, Sequence[Number], jax.Array]:
        system = self.system(values, step)
        size, start = len(system.state_noise), self.start(values)
        start = [0.0] * size if start is None else start
        if len(start) != size or not set(self.recorded.values()) <= set(range(size)):
            raise InputError(f"start and recorded must suit the system's {size} states.")
        noise = jnp.asarray(self.recording_noise(values), float)
        return system, start, jnp.broadcast_to(noise, len(self.recorded))

    def _gains(self, system: lqg.System, length: int, step: Number) -> lqg.Gains:
        if system.final_cost is None:
            return lqg.stationary_gains(system)
        return lqg.finite_gains(system, length, jnp.round(self.duration / step))

    def _frames(self, table: pd.DataFrame) -> tuple[frames.Frames, np.ndarray, np.ndarray]:
        """The grid, its samples (trials, frames, r), and whether each counts."""
        grid = frames.frames(table, list(self.recorded))
        samples, seen = np.stack([grid.values[name] for name in self.recorded], axis=-1), grid.seen
        if self._finite:
            seen = seen & (np.arange(seen.shape[1]) <= round(self.duration / grid.clock.step))
        return grid, samples, seen

    def prepare(self, table: pd.DataFrame) -> Prepared:
        grid, samples, seen = self._frames(table)
        trials = frames.annotate(grid.trials, {"no first sample": ~seen[:, 0]})
        if not (counted := included(trials)).any():
            raise InputError("no trial can be scored")
        step, notes = grid.clock.step, list(grid.notes)
        horizon = round(self.duration / step) if self._finite else seen.shape[1] - 1
        knots = knot_frames(min(horizon, seen.shape[1] - 1))
        if self.scoring == "path" or (
            self.scoring == "auto" and _share_path(samples[counted], knots)
        ):
            arrays, shared = at_knots(samples, seen, counted, knots)
            arrays["start"] = samples[:, 0]
            shared |= {"step": step, "usual_start": np.median(samples[counted, 0], axis=0)}
            scored = int(arrays["path_counts"][counted].sum())
            fixed = {"knots": knots, "horizon": horizon}
            return Prepared(trials, arrays, shared, fixed, notes=notes, observations=scored)

        system = self._parts(self._defaults, step)[0]
        if not system.linear or self.latency(self._defaults) is not None:
            raise InputError(
                "single frames can be scored only with no limit or latency, and noise that is "
                "additive and white. Add the option scoring=path"
            )
        if self.scoring == "auto":
            notes.append(
                "the trials are too few or too unlike to share a path, so frames are scored"
            )
        return Prepared(
            trials,
            {"samples": samples, "seen": seen},
            {"step": step},
            {"gaps": bool((seen[counted, 1:] > seen[counted, :-1]).any())},
            notes=notes,
            observations=int(seen[counted, 1:].sum()) * len(self.recorded),
        )

    def log_likelihood(self, values: Values, data: Arrays) -> jax.Array:
        return (self._score_path if "knots" in data else self._score_frames)(values, data)

    def _wait(self, values: Values, step: Number) -> Number | None:
        return None if (latency := self.latency(values)) is None else latency / step

    def _score_path(self, values: Values, data: Arrays) -> jax.Array:
        step, knots, usual = data["step"], data["knots"], data["usual_start"]
        system, start, noise = self._parts(values, step)
        states, gains = list(self.recorded.values()), self._gains(system, data["horizon"], step)
        start = list(jnp.asarray(start, float).at[np.array(states)].set(usual))
        path = expected_path(
            system, gains.until(knots[-1]), list(start), states, knots, self._wait(values, step)
        )
        # The recording errs at each knot, and in the first sample that gives the start.
        doubt = path.by_start[:, states] * noise
        errors = jnp.diag(jnp.tile(noise**2, len(knots))) + doubt @ doubt.T
        path = path._replace(covariance=path.covariance + errors)
        offsets = dict(zip(states, (data["start"] - usual).T, strict=True))
        return score_path(path, data["path"], data["path_counts"], offsets, data["blur"])

    def _score_frames(self, values: Values, data: Arrays) -> jax.Array:
        system, start, noise = self._parts(values, data["step"])
        seen, states = data["seen"], list(self.recorded.values())
        gains = self._gains(system, seen.shape[1] - 1, data["step"])

        def trial(samples: jax.Array, counted: jax.Array) -> jax.Array:
            # Trials that only end early can still share the covariance.
            present = counted if data["gaps"] else jnp.ones(len(counted))
            densities = score_hidden(system, gains, states, samples, start, noise, present)
            return jnp.where(counted[1:], densities, 0.0).sum()

        return jax.vmap(trial)(data["samples"], seen)

    def design(self, rng: np.random.Generator, trials: int | None) -> pd.DataFrame:
        numbers = {"trial": np.arange(trials or 40) + 1}
        return frames.sampled(numbers, round(self.duration * self.rate) + 1, 1 / self.rate)

    def simulate(
        self, values: Values, table: pd.DataFrame, rng: np.random.Generator
    ) -> pd.DataFrame:
        given = all(name in table for name in self.recorded)
        grid, samples, seen = self._frames(
            table if given else table.assign(**dict.fromkeys(self.recorded, 0.0))
        )
        numbers = {name: np.float64(value) for name, value in values.items()}
        key = jax.random.key(rng.integers(2**62))
        firsts = samples[:, 0] if given else None
        paths = _run(self, numbers, grid.clock.step, firsts, key, seen.shape)
        pairs = zip(self.recorded, np.where(seen, paths, np.nan), strict=True)
        return table.assign(**{name: grid.rows(path) for name, path in pairs})


def _share_path(samples: np.ndarray, knots: Sequence[int]) -> bool:
    """Whether the trials of `samples` (trials, frames, r) are one movement, and not a wandering."""
    moved = samples[:, knots] - samples[:, :1]
    travel = np.median(np.abs(moved), axis=0).max(axis=0)
    apart = np.median(spread(samples[:, knots]), axis=0)
    return len(samples) >= 3 and bool((travel > _TRAVEL * apart).any())


@partial(jax.jit, static_argnums=(0, 5))
def _run(model: LqgModel, values: Values, step: Number, firsts: Any, key: Any, shape: Any) -> Any:
    """The recorded columns, (r, trials, frames)."""
    system, start, noise = model._parts(values, step)
    states, start, (trials, width) = list(model.recorded.values()), list(start), shape
    for place, index in enumerate(states if firsts is not None else ()):
        start[index] = firsts[:, place]
    sizes = [len(start), len(system.sensory_noise), len(system.effort_cost), len(states)]
    draws = jax.random.normal(key, (width, sum(sizes), trials))
    motor, sensory, command, errors = jnp.split(draws, np.cumsum(sizes)[:3], axis=1)
    paths, _ = lqg.simulate(
        system,
        model._gains(system, width - 1, step),
        start,
        motor[1:],
        sensory[1:],
        command_draws=command[1:],
        wait=model._wait(values, step),
        vigour_draws=command[0, 0],
    )
    return paths[np.array(states)] + noise[:, None, None] * jnp.moveaxis(errors, 0, -1)
