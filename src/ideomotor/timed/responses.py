"""From a rule's decisions to a person's responses: their likelihood, and how to draw them.

A share λ = `lapse` of trials get a random response at a random time. Of the rest, a share
γ = `guess` get a random response before a decision could have been made. The others are decided by
the rule, and take its time plus one that is uniform within t₀ ± s/2, where t₀ = `nondecision` and
s = `nondecision_range`. A model that lacks γ or s has them at zero.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from ideomotor.engine import jax, jnp
from ideomotor.errors import InputError
from ideomotor.model import Parameter, Values
from ideomotor.model.priors import LogitNormal, LogNormal, Numbers

NONDECISION = Parameter(
    "nondecision",
    "Time for encoding and responding",
    default=0.25,
    prior=LogNormal(math.log(0.25), 0.7),
    symbol="t₀",
    unit="s",
    per_term=True,
)
NONDECISION_RANGE = Parameter(
    "nondecision_range",
    "Width of the uniform spread of non-decision times across trials",
    default=0.1,
    prior=LogNormal(math.log(0.1), 1.0),
    symbol="sₜ",
    unit="s",
    per_term=True,
    nuisance=True,
)
LAPSE = Parameter(
    "lapse",
    "Share of trials with a random response at a random time",
    default=0.02,
    prior=LogitNormal(-4.6, 1.7),
    symbol="λ",
    per_term=True,
    nuisance=True,
)
GUESS = Parameter(
    "guess",
    "Share of the other trials with a random response, made too early for a decision",
    default=0.01,
    prior=LogitNormal(-5, 1.7),
    symbol="γ",
    per_term=True,
    nuisance=True,
)

_GUESS_FADE = 1 / 12
"""Guesses die out along a logistic curve of this width, as a share of t₀."""
_GUESS_AREA = math.log1p(math.exp(1 / _GUESS_FADE))
_EVEN_MEDIANS = 10
"""Lapses are even up to no more than this many times the median response time."""
_NARROWEST = 1e-5
"""In seconds. Differences across a narrower spread would be lost to rounding."""
_MOST_ROUNDS = 200


class Rule(Protocol):
    """Each trial's decision, with the response that was given. Times leave out t₀."""

    def log_density(self, time: Numbers) -> jax.Array:
        """The log density of that response at `time`."""

    def chance_between(self, early: Numbers, late: Numbers) -> jax.Array:
        """The chance of that response between two times."""

    def time_ended(self, early: Numbers, late: Numbers) -> jax.Array:
        """The integral, between two times, of the chance that any response has been reached."""


class Lapses(NamedTuple):
    """When lapses come: evenly up to the `knee`, then as t⁻⁸ up to the `slowest` time.

    The knee leaves out the slowest response in 200. Otherwise one that came after a long break
    would spread the lapses too thinly to explain any other.
    """

    knee: Numbers
    slowest: Numbers

    @classmethod
    def among(cls, times: np.ndarray, even: bool = False) -> Lapses:
        """For a person with these response times. If `even`, there is no knee."""
        times = np.sort(times)
        knee = min(times[-1 - len(times) // 200], _EVEN_MEDIANS * np.median(times))
        return cls(times[-1] if even else knee, times[-1])

    def _area(self, time: Numbers) -> Numbers:
        beyond = np.maximum(time / self.knee, 1)
        return np.minimum(time, self.knee) + self.knee * (1 - beyond**-7) / 7

    def density(self, time: Numbers) -> Numbers:
        """Per second."""
        return np.maximum(time / self.knee, 1) ** -8 / self._area(self.slowest)

    def chance_by(self, time: Numbers) -> Numbers:
        """The share of lapses that have come by `time`."""
        return self._area(time) / self._area(self.slowest)

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Times of lapses."""
        area = self._area(self.slowest) * (1 - rng.random(count))
        return np.where(area < self.knee, area, self.knee * (8 - 7 * area / self.knee) ** (-1 / 7))


class Sources(NamedTuple):
    """The log joint density of each trial's response and time with each way of responding."""

    decision: jax.Array
    lapse: jax.Array
    guess: jax.Array
    total: jax.Array


def sources(
    values: Values, rule: Rule, rt: Numbers, lapse_density: Numbers, options: int = 2
) -> Sources:
    """The density of responses at `rt`, among so many `options`, before any window applies."""
    time, lapse, guess = rt - values["nondecision"], values["lapse"], values.get("guess", 0.0)
    if "nondecision_range" in values:
        early, late, width = _spread(values, time)
        decided = _log(rule.chance_between(early, late) / width)
    else:
        decided = rule.log_density(time)
    decision = jnp.log((1 - lapse) * (1 - guess)) + decided
    lapsed, guessed = lapse * lapse_density / options, jnp.zeros_like(time)
    if "guess" in values:
        fade = _GUESS_FADE * values["nondecision"]
        height = (1 - lapse) * guess / (options * fade * _GUESS_AREA)
        guessed = height * jax.nn.sigmoid(-time / fade)
    total = jnp.logaddexp(decision, _log(lapsed + guessed))
    return Sources(decision, _log(lapsed), _log(guessed), total)


def chance_by(values: Values, rule: Rule, rt: Numbers, lapses_by: Numbers) -> jax.Array:
    """The chance of any response by `rt`, when the share `lapses_by` of lapses have come."""
    time = rt - values["nondecision"]
    early, late, width = _spread(values, time)
    chance = rule.time_ended(early, late) / width
    if "guess" in values:
        later = jax.nn.softplus(-time / (_GUESS_FADE * values["nondecision"])) / _GUESS_AREA
        chance += values["guess"] * (1 - later - chance)
    return chance + values["lapse"] * (lapses_by - chance)


def _spread(values: Values, time: Numbers) -> tuple[jax.Array, jax.Array, jax.Array]:
    """The shortest and longest decision that a `time` after t₀ allows, and their difference."""
    width = jnp.maximum(values.get("nondecision_range", 0.0), _NARROWEST)
    return time - width / 2, time + width / 2, width


def _log(chance: Numbers) -> jax.Array:
    """The logarithm, with a finite gradient where the chance is zero."""
    possible = chance > 1e-300
    return jnp.where(possible, jnp.log(jnp.where(possible, chance, 1.0)), -jnp.inf)


type Decide = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Draws a decision's time and response for each of some trials, given by their indices."""


def draw(
    values: Values,
    decide: Decide,
    earliest: np.ndarray,
    latest: np.ndarray,
    lapses: Callable[[np.ndarray], Lapses],
    rng: np.random.Generator,
    options: int = 2,
) -> tuple[np.ndarray, np.ndarray]:
    """Each trial's time and response, drawn again until the time is within its window.

    `lapses` is given the times of the first round's decisions, one for each trial.
    """
    rt, response = np.empty(len(earliest)), np.empty(len(earliest), dtype=int)
    waiting = trials = np.arange(len(earliest))
    lapse_times = None
    for _ in range(_MOST_ROUNDS):
        here = {name: value[trials] if np.ndim(value) else value for name, value in values.items()}
        count = len(trials)
        time, choice = decide(trials)
        time += here["nondecision"]
        time += here.get("nondecision_range", 0.0) * rng.uniform(-0.5, 0.5, count)
        lapsed = rng.random(count) < here["lapse"]
        lapse_times = lapse_times or lapses(time if lapsed.all() else time[~lapsed])
        time = np.where(lapsed, lapse_times.draw(rng, count), time)
        choice = np.where(lapsed, options * (1 - rng.random(count)) // 1, choice)
        if "guess" in here:
            guessed = ~lapsed & (rng.random(count) < here["guess"])
            before = _GUESS_FADE * np.log(np.expm1(_GUESS_AREA * (1 - rng.random(count))))
            time = np.where(guessed, here["nondecision"] * (1 - before), time)
            choice = np.where(guessed, rng.integers(options, size=count), choice)
        inside = (time > earliest[trials]) & (time <= latest[trials])
        rt[trials[inside]], response[trials[inside]] = time[inside], choice[inside]
        if not len(waiting := np.setdiff1d(waiting, trials[inside])):
            return rt, response
        # A round costs much the same for few trials as for many, so the last few get more tries.
        trials = np.repeat(waiting, max(1, 64 // len(waiting)))
    raise InputError(
        f"At these values hardly any response comes between {earliest[waiting[0]]:.3g} and "
        f"{latest[waiting[0]]:.3g} s."
    )
