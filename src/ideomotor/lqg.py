"""A user's own optimal-control model, given as matrices."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from ideomotor import plotting
from ideomotor.engine import jax, jnp
from ideomotor.errors import InputError
from ideomotor.model import Arrays, Fitted, Model, Paradigm, Prepared, Values, included
from ideomotor.options import option
from ideomotor.sections import Panels, Section
from ideomotor.tables import TRIAL, TRIAL_ROLE, Data, Reading, Role, Table, frames
from ideomotor.theory import lqg
from ideomotor.theory.lqg_likelihood import score_hidden

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SCHULTHEIS = (
    "Schultheis, M., Straub, D., & Rothkopf, C. A. (2021). Inverse optimal control adapted to the "
    "noise characteristics of the human sensorimotor system. Advances in Neural Information "
    "Processing Systems, 34."
)
CHANDLER = (
    "Chandler, R. E., & Bate, S. (2007). Inference for clustered data using the independence "
    "loglikelihood. Biometrika, 94, 167–183."
)
INFERENCE = (
    "The person's belief was integrated out of the likelihood (Schultheis et al., 2021), and "
    "posteriors were widened to the sandwich covariance over trials (Chandler & Bate, 2007)."
)
PREDICTED_ROWS = 600_000
"""More simulated samples than this would cost memory, and not change a figure."""


class SeriesModel(Model):
    """What models of whole trials of continuous movement have in common."""

    robust = True
    independent = True
    effective_draws = 750
    references: ClassVar[Sequence[str]] = (SCHULTHEIS, CHANDLER)


def time_course(table: pd.DataFrame, name: str, bins: int = 100) -> pd.DataFrame:
    """Each person's mean of a column (columns) by time since the trial began (rows)."""
    kept = table[["subject", "time", name, TRIAL]][included(table)]
    time = kept["time"] - kept.groupby(["subject", TRIAL])["time"].transform("first")
    width = max(time.quantile(0.999) / bins, 1e-9)
    slot = np.floor(time / width).clip(upper=bins - 1)
    means = kept[name].groupby([slot, kept["subject"]]).mean().unstack()
    return means.set_axis(time.groupby(slot).mean().loc[means.index])


def paired(fitted: Fitted) -> tuple[dict[Any, pd.DataFrame], str]:
    """The data (under None) and each model's predictions, of the people whom all models predict;
    and a sentence if that is not everyone.
    """
    tables: dict[Any, pd.DataFrame] = {None: fitted.observed, **fitted.predicted}
    common = list(set.intersection(*({*each["subject"].unique()} for each in tables.values())))
    everyone = fitted.observed["subject"].nunique()
    if len(common) in (0, everyone):
        return tables if common else {None: fitted.observed}, ""
    some = {label: table[table["subject"].isin(common)] for label, table in tables.items()}
    return some, f" These are {len(common):,} of the {everyone:,} people."


def _draw_courses(
    tables: Mapping[Any, pd.DataFrame],
    colours: Mapping[str, str],
    name: str,
    label: str,
    axes: Axes,
) -> None:
    for model, table in tables.items():
        mean = time_course(table, name).mean(axis=1)
        if model is None:
            plotting.observed(axes, mean.index, mean, markersize=2)
        else:
            axes.plot(mean.index, mean, color=colours[model])
    axes.set(xlabel="Time (s)", ylabel=label)


def courses(fitted: Fitted, labels: Mapping[str, str]) -> Panels:
    """The mean over time of each column that has a label, in the data and under each model."""
    (tables, some), colours = paired(fitted), plotting.colours(fitted.models)
    return Panels(
        [
            plotting.panel(partial(_draw_courses, tables, colours, name, label), label)
            for name, label in labels.items()
        ],
        "Means over trials, then over people. Points are the data, and lines are each model run "
        f"again at each person's best fit.{some}",
        colours,
    )


class Movement(Paradigm):
    """Trials of whichever columns a model says are recorded."""

    name = "movement"
    predicted_rows = PREDICTED_ROWS
    columns: tuple[str, ...] = option((), "The recorded columns.")

    @property
    def roles(self) -> tuple[Role, ...]:  # type: ignore[override]
        recorded = (Role(name, "a recorded state", series=True) for name in self.columns)
        return (TRIAL_ROLE, frames.TIME_ROLE, *recorded)

    def read(self, data: Data, instructions: Reading) -> Table:
        table = super().read(data, instructions)
        frames.check_timing(table, self.columns)
        return table

    def describe(self, fitted: Fitted) -> Sequence[Section]:
        return [Section("Movements", [courses(fitted, {name: name for name in self.columns})])]


class LqgModel(SeriesModel):
    """A person who controls a linear system optimally, from noisy senses.

    Give `name`, `parameters`, `recorded` and `system`. The likelihood is exact: it integrates out
    the person's belief, the states that are not recorded, and missing samples.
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

    def system(self, values: Values, step: Any) -> lqg.System:
        """The matrices for a frame of `step` seconds. It is compiled, so use `jax.numpy`."""
        raise NotImplementedError(f"{self.name} must define system(values, step)")

    def start(self, values: Values) -> Sequence[Any] | None:
        """The first state as recorded; by default all 0. Data's first samples take precedence."""
        return None

    def recording_noise(self, values: Values) -> Any:
        """The SD of the recording's own error: one number, or one per recorded column."""
        return 0.0

    @property
    def paradigm(self) -> Paradigm:  # type: ignore[override]
        if not getattr(self, "recorded", None):
            raise InputError('Say which state each column records, as in recorded = {"x": 0}.')
        return Movement(columns=tuple(self.recorded))

    @property
    def observations(self) -> str:
        return f"samples of {', '.join(sorted(self.recorded))}" + (
            f" for {self.duration:g} s" if self._finite else ""
        )

    @property
    def _finite(self) -> bool:
        defaults = {each.name: each.default for each in self.parameters}
        return self._parts(defaults, 1 / self.rate)[0].final_cost is not None

    def validate(self) -> None:
        if not (self.rate > 0 and 2 <= self.duration * self.rate <= frames.MOST_FRAMES):
            raise InputError(f"duration times rate must be 2 to {frames.MOST_FRAMES:,} frames.")

    def _parts(self, values: Values, step: Any) -> tuple[lqg.System, Sequence[Any], Any]:
        system = self.system(values, step)
        size, start = len(system.state_noise), self.start(values)
        start = [0.0] * size if start is None else start
        if len(start) != size or not set(self.recorded.values()) <= set(range(size)):
            raise InputError(f"start and recorded must suit the system's {size} states.")
        if system.limit is not None:
            raise InputError("An LqgModel's likelihood is exact only without a limit. Remove it.")
        noise = jnp.asarray(self.recording_noise(values), float)
        return system, start, jnp.broadcast_to(noise, len(self.recorded))

    def _gains(self, system: lqg.System, length: int, step: Any) -> lqg.Gains:
        if system.final_cost is None:
            return lqg.stationary_gains(system)
        return lqg.finite_gains(system, length, jnp.round(self.duration / step))

    def _frames(self, table: pd.DataFrame) -> tuple[frames.Frames, np.ndarray, Any, np.ndarray]:
        """The grid; its samples (trials, frames, r); whether each counts; and each first one."""
        grid = frames.frames(table, list(self.recorded))
        samples, seen = np.stack([grid.values[name] for name in self.recorded], axis=-1), grid.seen
        if self._finite:
            seen = seen & (np.arange(seen.shape[1]) <= round(self.duration / grid.clock.step))
        return grid, samples, seen, samples[:, 0]

    def prepare(self, table: pd.DataFrame) -> Prepared:
        grid, samples, seen, _ = self._frames(table)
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

    def log_likelihood(self, values: Values, data: Arrays) -> Any:
        system, start, noise = self._parts(values, data["step"])
        seen, states = data["seen"], list(self.recorded.values())
        gains = self._gains(system, seen.shape[1] - 1, data["step"])

        def trial(samples: Any, own: Any) -> Any:
            # Trials that only end early can still share the covariance.
            present = own if data["gaps"] else jnp.ones(len(own))
            densities = score_hidden(system, gains, states, samples, start, noise, present)
            return jnp.where(own[1:], densities, 0.0).sum()

        return jax.vmap(trial)(data["samples"], seen)

    def design(self, rng: np.random.Generator, trials: int | None) -> pd.DataFrame:
        numbers = {"trial": np.arange(trials or 40) + 1}
        return frames.sampled(numbers, round(self.duration * self.rate) + 1, 1 / self.rate)

    def simulate(
        self, values: Values, table: pd.DataFrame, rng: np.random.Generator
    ) -> pd.DataFrame:
        own = all(name in table for name in self.recorded)
        grid, _, seen, firsts = self._frames(
            table if own else table.assign(**dict.fromkeys(self.recorded, 0.0))
        )
        numbers = {name: np.float64(value) for name, value in values.items()}
        key = jax.random.key(rng.integers(2**62))
        paths = _run(self, numbers, grid.clock.step, firsts if own else None, key, seen.shape)
        pairs = zip(self.recorded, np.where(seen, paths, np.nan), strict=True)
        return table.assign(**{name: grid.rows(path) for name, path in pairs})


@partial(jax.jit, static_argnums=(0, 5))
def _run(model: LqgModel, values: Values, step: Any, firsts: Any, key: Any, shape: Any) -> Any:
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
