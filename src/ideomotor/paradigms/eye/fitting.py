"""What the models of saccades share: scoring velocity profiles, and simulating a session."""

import math
import re
from bisect import bisect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import ArrayLike

from ideomotor.engine import jax
from ideomotor.errors import InputError, unknown
from ideomotor.model import Arrays, Model, Parameter, Prepared, Statistic, Values
from ideomotor.model.priors import Prior
from ideomotor.options import option
from ideomotor.paradigms.eye import checks, design, held_out, lookup, profiles, scoring, solutions
from ideomotor.paradigms.eye.paradigm import Eye
from ideomotor.paradigms.eye.plant import INTERCEPT, SLOPE, STEP, steps
from ideomotor.paradigms.eye.profiles import POINTS, Bin
from ideomotor.paradigms.eye.reading import Recording
from ideomotor.tables import public

MOST_BINS = 15
LARGEST_AMPLITUDE = 90

_LINE = "The durations of simulated saccades, and the centre of fitted ones' prior"
DURATION_LINE = (
    Parameter("duration_intercept", f"{_LINE}: at 0°", INTERCEPT, unit="s", held=True),
    Parameter("duration_slope", f"{_LINE}: for each degree", SLOPE, unit="s/deg", held=True),
)


@dataclass(frozen=True, kw_only=True)
class Binned(Prepared):
    """A person's saccades, whose `bins` are the likelihood's terms."""

    bins: Sequence[Bin]


@dataclass(frozen=True, kw_only=True)
class Tabulated(Binned):
    """The same, with each bin's spline of the `model`'s profiles over the `grid`."""

    model: SaccadeModel
    grid: lookup.Grid
    splines: Sequence[np.ndarray]

    def durations(self, points: Sequence[Values]) -> np.ndarray:
        """Each bin's duration given each point, (points, bins); the first row holds medians."""
        if not self.model.timed:
            return np.full((len(points), len(self.bins)), np.nan)
        by_bin = [[_at_level(point, bin_.level) for bin_ in self.bins] for point in points]
        axes = tuple(axis.name for axis in self.grid.axes)
        names = (*axes, *(parameter.name for parameter in DURATION_LINE))
        values = {
            name: np.array([[cell[name] for cell in row] for row in by_bin]) for name in names
        }
        return scoring.draw_durations(axes, values, {**self.arrays, **self.shared})

    @cached_property
    def predictions(self) -> Mapping[str, np.ndarray]:
        """Each bin's profile as predicted from the other amplitudes, and the baseline's."""
        model, axes = self.model, len(self.grid.axes)
        finer = 3 if axes < 3 and model.linear else 1
        points = self.grid.points(finer)
        between = [finer] * axes + [held_out.FINER_DURATIONS] * model.timed
        predicted = held_out.predictions(
            self.bins,
            lambda n: lookup.refined(self.splines[n], between).reshape(len(points), -1, POINTS),
            lambda bin_, point, duration: model.profiles([points[point]], bin_, duration)[0],
        )
        return {"held_out": predicted, "minimum_jerk": held_out.baseline(self.bins)}


class SaccadeModel(Recording, Model):
    """A model gives its `shape_parameters`, and its saccades without noise and with it."""

    edges: str = option("1 2 4 6 8 12 16 26 36 46 56", "The amplitude bins' edges, in degrees")
    split: str = option(
        "condition", "A column whose levels get their own profiles, so that --vary can use it"
    )
    scenario: Literal["saccade"] | None = option(None, "Simulate one saccade, not a session")
    amplitude: float | None = option(None, "Where the scenario's target appears, in degrees")
    duration: float | None = option(None, "The scenario's seconds before scoring begins, T")
    latency: float | None = option(
        None, "Seconds before a simulated eye responds: 0.15 in a session and 0 in a scenario"
    )
    noise: bool = option(False, "Add motor and sensory noise to the scenario")

    effective_draws = 1000

    @property
    def paradigm(self) -> Eye:  # type: ignore[override]
        return Eye(**{field.name: getattr(self, field.name) for field in Recording.options()})

    @property
    def shape_parameters(self) -> list[Parameter]:
        """The parameters other than durations."""
        raise NotImplementedError

    @property
    def timed(self) -> bool:
        """Whether each bin has a duration to fit, which the model does not predict."""
        return True

    @property
    def single(self) -> bool:
        """Whether this simulates a scenario, in place of a session."""
        return self.scenario is not None

    @property
    def linear(self) -> bool:
        """Whether saccades of one duration differ only in size, and smoothly with parameters."""
        return True

    def paths(
        self, points: Sequence[Values], amplitude: float, duration: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean positions (points, samples) of a saccade, and the duration that each has."""
        raise NotImplementedError

    def noisy_paths(
        self, values: Values, amplitude: float, duration: float, count: int, rng: Generator
    ) -> np.ndarray:
        """Noisy saccades, (count, samples), at the nearest duration that is whole steps."""
        raise NotImplementedError

    def validate(self) -> None:
        super().validate()
        edges = self.limits
        rising = all(low < high for low, high in pairwise(edges))
        if not (1 < len(edges) <= MOST_BINS + 1 and rising and edges[-1] <= LARGEST_AMPLITUDE):
            raise InputError(
                f"Option edges takes 2 to {MOST_BINS + 1} rising numbers up to "
                f"{LARGEST_AMPLITUDE}, as in edges=2/6/12/30, not {self.edges!r}."
            )
        ranges = {"amplitude": (-80, 80), "duration": (0.005, 1), "latency": (0, 2)}
        for name, (low, high) in ranges.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                unit = "degrees" if name == "amplitude" else "seconds"
                raise InputError(f"Option {name} is from {low} to {high} {unit}, not {value:g}.")
        if not self.single and (self.amplitude, self.duration, self.noise) != (None, None, False):
            raise InputError(
                "Options amplitude, duration and noise need a scenario, such as scenario=saccade."
            )

    @property
    def limits(self) -> tuple[float, ...]:
        """The edges as numbers; none if they are not."""
        words = re.split(r"[\s/;]+", self.edges.strip())
        return tuple(map(float, words)) if all(re.fullmatch(r"\d*\.?\d+", w) for w in words) else ()

    @property
    def parameters(self) -> list[Parameter]:
        line = DURATION_LINE if self.timed and not self.single else ()
        return [replace(p, per_term=True) for p in (*self.shape_parameters, *line)]

    @property
    def observations(self) -> str:
        return f"velocity profiles of {self.limits}, by {self.split}, filtered over {self.window}"

    @property
    def derived_units(self) -> dict[str, str]:
        """Each bin's duration, in order."""
        return {f"duration_{a:g}_{b:g}".replace(".", "p"): "s" for a, b in pairwise(self.limits)}

    def review(self, study: pd.DataFrame) -> None:
        if self.single:
            raise InputError("A scenario is for simulate. To fit, leave that option out.")
        if self.split not in ("condition", "none", *public(study)):
            raise unknown("column", self.split, ["none", *public(study)])

    def prepare(self, table: pd.DataFrame) -> Prepared:
        saccades, bins = profiles.summarise(table, self.limits, self.window, self.split)
        names = profiles.bin_names(self.limits)
        terms = pd.DataFrame({"amplitude_bin": [names[bin_.index] for bin_ in bins]})
        if self.split in saccades:
            terms[self.split] = [bin_.level for bin_ in bins]
        return Binned(saccades, {}, terms=terms, observations=POINTS * len(bins), bins=bins)

    def tabulate(self, prepared: Prepared, held: Values, priors: Mapping[str, Prior]) -> Prepared:
        assert isinstance(prepared, Binned)
        names = [parameter.name for parameter in self.shape_parameters]
        grid = lookup.Grid.spanning(
            {n: held[n] for n in names if n in held}, {n: priors[n] for n in names if n in priors}
        )
        grid, splines = solutions.splines(self, grid, prepared.bins)
        terms = list(map(scoring.term, prepared.bins, splines, strict=True))
        return Tabulated(
            prepared.trials,
            {name: np.array([term[name] for term in terms]) for name in terms[0]},
            {"ends": np.reshape([(axis.low, axis.high) for axis in grid.axes], (-1, 2))},
            {"axes": tuple(axis.name for axis in grid.axes)},
            prepared.terms,
            observations=prepared.observations,
            bins=prepared.bins,
            model=self,
            grid=grid,
            splines=splines,
        )

    def log_likelihood(self, values: Values, data: Arrays) -> jax.Array:
        return jax.nn.logsumexp(scoring.log_joint(values, data), axis=1)

    def integrated(
        self, points: Callable[[], Sequence[Values]], prepared: Prepared
    ) -> Mapping[tuple[str, str], np.ndarray]:
        assert isinstance(prepared, Tabulated)
        if not self.timed:
            return {}
        names = list(self.derived_units)
        keys = [(names[bin_.index], bin_.level) for bin_ in prepared.bins]
        return dict(zip(keys, prepared.durations(points()).T, strict=True))

    def profiles(self, points: Sequence[Values], bin_: Bin, duration: float) -> np.ndarray:
        """A bin's profiles, (points, times), by solving the model at just these values."""
        positions, solved = self.paths(points, bin_.amplitude, duration)
        wanted = [self.time_taken(point, bin_.amplitude, duration) for point in points]
        return bin_.summarise(positions, STEP * np.array(wanted) / solved)

    def time_taken(self, values: Values, amplitude: float, allowed: float) -> float:
        """The saccade's duration T, which is the time allowed unless the model predicts it."""
        return allowed

    def tables(self, best: Values, prepared: Prepared) -> Mapping[str, pd.DataFrame]:
        """Each bin's profile: observed, fitted, and predicted from the other amplitudes."""
        assert isinstance(prepared, Tabulated)
        bins, durations, frames = prepared.bins, prepared.durations([best])[0], []
        for number, bin_ in enumerate(bins):
            values, allowed = _at_level(best, bin_.level), durations[number]
            columns = {
                "saccades": bin_.count,
                "amplitude": bin_.amplitude,
                "duration": self.time_taken(values, bin_.amplitude, allowed),
                "time": bin_.times,
                "observed": bin_.observed,
                "error": np.sqrt(np.diag(bin_.covariance)),
                "fitted": self.profiles([values], bin_, allowed)[0],
                **{name: rows[number] for name, rows in prepared.predictions.items()},
            }
            keys = {"amplitude_bin": prepared.units["amplitude_bin"].iloc[number]}
            frames.append(pd.DataFrame(keys | {"level": bin_.level} | columns))
        return {"profiles": pd.concat(frames, ignore_index=True)}

    def scores(self, best: Values, prepared: Prepared, held: Values) -> Mapping[str, float]:
        """Held-out errors, as means over bins, and the spline's error at the best fit."""
        assert isinstance(prepared, Tabulated)
        table = self.tables(best, prepared)["profiles"]
        observed, fitted, predicted, baseline = (
            table[name].to_numpy().reshape(-1, POINTS)
            for name in ("observed", "fitted", "held_out", "minimum_jerk")
        )
        errors, beyond = [], []
        for number, bin_ in enumerate(prepared.bins):
            values = _at_level(best, bin_.level)
            ends = [(values[name], low, high) for name, low, high, _ in prepared.grid.axes]
            span = np.log(lookup.durations(bin_.duration)[[0, -1]])
            ends += [(table["duration"].iloc[number * POINTS], *span)] * self.timed
            shares = np.array([(math.log(at) - low) / (high - low) for at, low, high in ends])
            estimate, outside = _interpolate(prepared.splines[number], shares)
            errors.append(held_out.profile_error(np.asarray(estimate), fitted[number]))
            beyond.append(float(outside))
        return {
            "held_out_peak_error": held_out.peak_error(predicted, observed).mean(),
            "held_out_profile_error": held_out.profile_error(predicted, observed).mean(),
            "minimum_jerk_peak_error": held_out.peak_error(baseline, observed).mean(),
            "minimum_jerk_profile_error": held_out.profile_error(baseline, observed).mean(),
            "grid_error": np.max(errors / observed.max(axis=1)),
            "beyond_grid": math.sqrt(max(beyond)),
        }

    def statistics(self, table: pd.DataFrame) -> Sequence[Statistic]:
        return checks.saccade_statistics(table, self.limits, self.window)

    def draw_person(self, rng: Generator) -> dict[str, float]:
        """A scenario is the model's prediction, so its people do not differ."""
        return {parameter.name: parameter.default for parameter in self.parameters if self.single}

    def design(self, rng: Generator, trials: int | None) -> pd.DataFrame:
        if not self.single:
            return design.session(rng, trials, self._session_latency)
        target = self.target()
        return design.frame(np.arange(len(target)) / steps(1), np.tile(target, (trials or 1, 1)))

    @property
    def _session_latency(self) -> float:
        return design.LATENCY if self.latency is None else self.latency

    def target(self) -> np.ndarray:
        """The target's position at each step of the scenario that is written."""
        raise NotImplementedError

    def scene(self, values: Values, count: int, rng: Generator) -> dict[str, ArrayLike]:
        """The scenario's columns, each of which broadcasts to (count, steps)."""
        raise NotImplementedError

    def simulate(self, values: Values, table: pd.DataFrame, rng: Generator) -> pd.DataFrame:
        if self.single:
            count = table["trial"].nunique()
            shape, scene = (count, len(table) // count), self.scene(values, count, rng)
            columns = {name: np.broadcast_to(scene[name], shape).ravel() for name in scene}
            return table.assign(**columns, condition=self.scenario or "path")
        saccades = partial(self._session_saccades, values, rng)
        return design.simulate(
            table, saccades, self.limits, self._session_latency, self.window, rng
        )

    def _session_saccades(
        self, values: Values, rng: Generator, amplitude: float, count: int
    ) -> np.ndarray:
        allowed = values.get("duration_intercept", INTERCEPT)
        allowed += values.get("duration_slope", SLOPE) * amplitude
        if 0 < (size := bisect(self.limits, amplitude)) < len(self.limits):
            allowed = values.get(list(self.derived_units)[size - 1], allowed)  # As it was fitted.
        if not 0.005 <= allowed <= 1:
            raise InputError(
                f"A saccade takes from 0.005 to 1 s, not {allowed:g}: duration_intercept and "
                "duration_slope are in seconds."
            )
        duration = self.time_taken(values, amplitude, allowed)
        paths = self.noisy_paths(values, amplitude, duration, count, rng)
        samples = np.arange(paths.shape[1])
        stretched = samples * duration / (STEP * steps(duration))
        return np.array([np.interp(samples, stretched, path) for path in paths])


_interpolate = jax.jit(lookup.interpolate)


def _at_level(values: Values, level: str) -> dict[str, float]:
    varied = {name: value[level] for name, value in values.items() if isinstance(value, dict)}
    return {**values, **varied}
