"""A user's own optimal-control model, given as matrices."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ideomotor.engine import jax, jnp
from ideomotor.errors import InputError
from ideomotor.model import Arrays, Fitted, Paradigm, Prepared, Values, included
from ideomotor.options import option
from ideomotor.sections import Section
from ideomotor.series import INFERENCE, SeriesModel, SeriesParadigm, courses
from ideomotor.tables import TRIAL_ROLE, Role, frames
from ideomotor.theory import lqg
from ideomotor.theory.lqg_likelihood import score_hidden
from ideomotor.theory.lqg_matrix import Number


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

    Give `name`, `parameters`, `recorded` and `system`. The likelihood is exact: it integrates out
    the person's belief, the states that are not recorded, and missing samples.

    Args:
        duration: Seconds in a simulated trial. With a final cost it is also the horizon.
        rate: Frames per second in a simulated trial. A fit uses the data's.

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
    methods = f"Movements were modelled as linear-quadratic-Gaussian control. {INFERENCE}"

    duration: float = option(
        1.0,
        "Seconds in a simulated trial. With a final cost it is the horizon, and later samples are "
        "not scored.",
    )
    rate: float = option(60.0, "Frames per second in a simulated trial. A fit uses the data's.")

    def system(self, values: Values, step: Number) -> lqg.System:
        """The matrices for a frame of `step` seconds. It is compiled, so use `jax.numpy`."""
        raise NotImplementedError(f"{self.name} must define system(values, step)")

    def start(self, values: Values) -> Sequence[Number] | None:
        """The first state as recorded; by default all 0. Data's first samples take precedence."""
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
        return f"samples of {', '.join(sorted(self.recorded))}" + (
            f" for {self.duration:g} s" if self._finite else ""
        )

    @property
    def _finite(self) -> bool:
        defaults = {parameter.name: parameter.default for parameter in self.parameters}
        return self._parts(defaults, 1 / self.rate)[0].final_cost is not None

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
        if system.limit is not None:
            raise InputError("An LqgModel's likelihood is exact only without a limit. Remove it.")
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
        counted = seen[included(trials)]
        return Prepared(
            trials,
            {"samples": samples, "seen": seen},
            {"step": grid.clock.step},
            {"gaps": bool((counted[:, 1:] > counted[:, :-1]).any())},
            notes=grid.notes,
            observations=int(counted[:, 1:].sum()) * len(self.recorded),
        )

    def log_likelihood(self, values: Values, data: Arrays) -> jax.Array:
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


@partial(jax.jit, static_argnums=(0, 5))
def _run(model: LqgModel, values: Values, step: Number, firsts: Any, key: Any, shape: Any) -> Any:
    """The recorded columns, (r, trials, frames)."""
    system, start, noise = model._parts(values, step)
    states, start, (trials, width) = list(model.recorded.values()), list(start), shape
    for place, index in enumerate(states if firsts is not None else ()):
        start[index] = firsts[:, place]
    sizes = [len(start), len(system.sensory_noise), len(states)]
    draws = jax.random.normal(key, (width, sum(sizes), trials))
    motor, sensory, errors = jnp.split(draws, np.cumsum(sizes)[:2], axis=1)
    gains = model._gains(system, width - 1, step)
    paths, _ = lqg.simulate(system, gains, start, motor[1:], sensory[1:])
    return paths[np.array(states)] + noise[:, None, None] * jnp.moveaxis(errors, 0, -1)
