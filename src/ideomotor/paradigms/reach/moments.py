"""The likelihood of a person's summaries, from simulations whose noise is frozen.

Evidence is a Gaussian process, so it is stepped through a dozen or two moments of each movement and
not through every sample. Position is linear in the aims.
"""

import math
import zlib

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from scipy.special import ndtri

from ideomotor.engine import jax, jnp
from ideomotor.model import Arrays, Prepared, included
from ideomotor.paradigms.reach.controller import Mind, Rules, aim_at, certainty, wobble
from ideomotor.paradigms.reach.design import (
    DURATION,
    LATENESS,
    START,
    cell_columns,
    cell_names,
    has_dots,
)
from ideomotor.paradigms.reach.movements import (
    LEAST_SCALE,
    PROBES,
    Movements,
    summarise,
    summarise_paths,
)
from ideomotor.paradigms.reach.paths import STEPS
from ideomotor.tables import public
from ideomotor.tables.frames import annotate
from ideomotor.theory.minimum_jerk import jerk, minimum_jerk

EDGES = np.r_[0, 0.012, 0.028, 0.048, 0.075, 0.11, 0.15, np.arange(3, 13) / 15]
"""The steps, as shares of the movement: short at first, where easy trials make up their minds."""
CLOSING = 1 - 0.2 * 0.7 ** np.arange(1, 10)
"""The later variant's further steps. The plain controller simply ends at its last aim."""
EVIDENCE_STEPS = 10
"""The corrective controller's even steps, from the first evidence to the end of the movement."""
INPUTS = (START, DURATION, LATENESS, "n_left", "n_right")
"""What a simulation takes from an observed trial."""
SOBOL_WORTH = 2
"""How many independent simulations one Sobol point is worth, in the worst direction."""
_OWN_NOISES = 4
"""The first sample, the guess and the two kinds of motor noise. The steps' noises follow."""
_STRAIGHT = minimum_jerk(STEPS)
LAPSES = summarise_paths(np.array([_STRAIGHT, -_STRAIGHT])).mean(axis=0)
"""The mean summaries of a straight reach to either side."""


def prepare(table: pd.DataFrame, rules: Rules) -> Prepared:
    """A term per condition: its mean summaries, their covariance, and its frozen simulations."""
    movements = Movements.of(table)
    trials = movements.design
    names, counted = cell_names(trials), included(trials)
    shown = annotate(movements.trials, window_start=movements.start, window=movements.duration)
    cells = [np.flatnonzero(counted & (names == name)) for name in sorted(set(names[counted]))]
    if not cells:
        return Prepared(shown, {}, terms=pd.DataFrame())
    fewest = 8 if len(cells) <= 8 else 6
    size = 2 ** int(np.clip(np.ceil(np.log2(1.25 * max(map(len, cells)))), fewest, 13))
    # A different noise for each person, so that its error averages out over a study.
    rng = np.random.default_rng(zlib.crc32(str(trials["subject"].iloc[0]).encode()))
    terms = [
        _observed(movements.x[rows], size) | _frozen(trials.take(rows), size, rules, rng)
        for rows in cells
    ]
    arrays = {name: np.array([term[name] for term in terms]) for name in terms[0]}
    constant = public(trials[cell_columns(trials)]).take([rows[0] for rows in cells])
    notes = []
    if not has_dots(trials) and "correct" not in trials:
        notes.append("without a correct column, every chosen side is taken to be the right one")
    return Prepared(shown, arrays, terms=constant, notes=notes, observations=int(counted.sum()))


def _observed(x: np.ndarray, simulations: int) -> dict[str, np.ndarray]:
    """The mean summaries of paths `x`, and the inverse square root of their covariance.

    The covariance is the sample's, widened so that what has not been seen is not ruled out: by one
    imagined error, by half a trial in every direction, and by 0.01 on the diagonal.

    An odd trial widens the covariance in its own direction, and so would count for too little: a
    bias of up to 0.8 SD in the score. Its deviation is therefore weighted as the other trials'
    covariance would weight it, 1/(1 − leverage), but at most doubled.
    """
    summaries = summarise_paths(x)
    count, mean = len(x), summaries.mean(axis=0)
    deviations, imagined = summaries - mean, summarise_paths(-_STRAIGHT[None]) - mean
    scatter = deviations.T @ deviations + imagined.T @ imagined
    scatter += (0.5 + 0.01 * count) * np.eye(len(mean))
    leverage = (deviations.T * np.linalg.solve(scatter, deviations.T)).sum(axis=0)
    weights = 1 / np.maximum(1 - leverage * count / max(count - 1, 1), 0.5)
    root = np.linalg.cholesky(scatter / count * (1 / count + 1 / (SOBOL_WORTH * simulations)))
    return {
        "observed": mean + weights @ deviations / count,
        "whitening": np.linalg.inv(root),
        "ceiling": -np.log(np.diag(root)).sum() - len(mean) * math.log(math.tau) / 2,
    }


def _frozen(
    trials: pd.DataFrame, size: int, rules: Rules, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Scrambled Sobol points: the first coordinate picks a trial, and the others are its noise."""
    from scipy.stats import qmc

    noises = _OWN_NOISES + _count_moments(rules)
    points = qmc.Sobol(1 + noises, seed=rng).random(size).T
    inputs = trials.filter(INPUTS).astype(float)
    keys = [inputs[START] + inputs[DURATION]]
    if has_dots(trials):
        keys.append(inputs["n_left"] + inputs["n_right"])
    chosen = inputs.take(np.lexsort(keys)[(points[0] * len(trials)).astype(int)])
    noise = ndtri(points[1:].clip(1e-9, 1 - 1e-9))
    return {name: column.to_numpy() for name, column in chosen.items()} | {"noise": noise}


def _guess_steps(rules: Rules) -> int:
    """The corrective controller's steps before the evidence. A steady guess needs only one."""
    return 4 if rules.fading else 1


def _count_moments(rules: Rules) -> int:
    return _guess_steps(rules) + EVIDENCE_STEPS + 1 if rules.corrective else len(_moments(rules))


def _moments(rules: Rules) -> np.ndarray:
    """When the belief is evaluated: mid-step, and for the plain controller at the end too."""
    edges = np.r_[EDGES, CLOSING] if rules.certainty else EDGES
    middles = (edges[1:] + edges[:-1]) / 2
    return middles if rules.certainty else np.r_[middles, 1.0]


def log_likelihood(mind: Mind, rules: Rules, data: Arrays) -> jax.Array:
    """Each condition's Gaussian log density. The mind's fields broadcast to (terms, runs)."""
    residuals = expected(mind, rules, data) - data["observed"]
    whitened = (data["whitening"] * residuals[:, None, :]).sum(axis=2)
    return data["ceiling"] - (whitened**2).sum(axis=1) / 2


def expected(mind: Mind, rules: Rules, data: Arrays) -> jax.Array:
    """The mean summaries: (terms, 9)."""
    noise = jnp.moveaxis(data["noise"], 1, 0)
    *probes, end = _path(mind, rules, data[DURATION], noise)
    scale = 1 / jnp.maximum(jnp.abs(end), LEAST_SCALE)
    scaled = [
        scale * (x + mind.motor_noise * wobble(share, noise[2], noise[3]))
        for x, share in zip(probes, PROBES, strict=True)
    ]
    means = jnp.stack(
        [summary.mean(axis=1) for summary in summarise(scaled, scale * end, jnp)], axis=1
    )
    return (1 - mind.lapse) * means + mind.lapse * LAPSES


def _path(mind: Mind, rules: Rules, duration: jax.Array, noise: jax.Array) -> list[jax.Array]:
    """The planned position at each probe and at the end: (terms, simulations) each."""
    if not rules.corrective:
        aims = _aims(mind, rules, _moments(rules)[:, None, None], duration, noise)
        return _hesitant(aims) if rules.certainty else _plain(aims)
    # Each trial has its own steps, so that the evidence never begins in the middle of one.
    onset = jnp.clip(-mind.lead / duration, 0.0, 1.0)
    before = np.linspace(0, 1, _guess_steps(rules), endpoint=False)[:, None, None]
    after = np.linspace(0, 1, EVIDENCE_STEPS + 1)[:, None, None]
    edges = jnp.concatenate([before * onset, onset + after * (1 - onset)])
    shares = jnp.concatenate([(edges[1:] + edges[:-1]) / 2, edges[-1:]])
    aims = _aims(mind, rules, shares, duration, noise)
    return _corrected(aims, edges[:-1], mind.horizon / duration)


def _aims(
    mind: Mind, rules: Rules, shares: np.ndarray | jax.Array, duration: jax.Array, noise: jax.Array
) -> jax.Array:
    """2Φ(z) − 1 at these `shares` of the movement: (moments, terms, simulations).

    After a seconds of evidence, λΣe = signal·a + noise·∫m, where m is the moving average of the
    samples' standardised noise. Within a step those are replaced by their mean, to which m relaxes.
    """
    interval, memory_time, first = mind.sample_interval, mind.memory_time, noise[0]
    elapsed = jnp.maximum(mind.lead + shares * duration + interval / 2, 0.0)
    lengths = jnp.diff(elapsed, axis=0, prepend=0.0)
    # The offset keeps the gradient finite where the evidence has only just begun.
    means = noise[_OWN_NOISES:] * jnp.sqrt(interval / (lengths + 1e-4))

    def step(state: tuple, given: tuple) -> tuple:
        (memory, integral), (mean, length) = state, given
        change = (mean - memory) * (1 - jnp.exp(-length * (1 / memory_time)))
        integral += mean * length - memory_time * change
        return (memory + change, integral), integral

    integrals: jax.Array = jax.lax.scan(step, (first, jnp.zeros_like(first)), (means, lengths))[1]
    totals = mind.signal * elapsed + mind.noise * integrals
    guess = mind.guess * (mind.pull + noise[1]) * (1 - rules.fading * shares)
    aims = aim_at(mind.gain * totals + guess)
    if mind.threshold is None:
        return aims
    if rules.raw:
        walk = interval * first + jnp.cumsum(means * lengths, axis=0)
        totals = mind.signal * elapsed + mind.noise * walk
    return aims * _started(jnp.abs(totals), mind.threshold * interval)


def _started(sizes: jax.Array, threshold: jax.Array) -> jax.Array:
    """The share of each step that follows the first crossing of the threshold."""

    def step(state: tuple, size: jax.Array) -> tuple:
        before, share = state
        share = jnp.clip(0.5 + (size - threshold) / (jnp.abs(size - before) + 1e-12), share, 1.0)
        return (size, share), share

    return jax.lax.scan(step, (jnp.zeros_like(sizes[0]),) * 2, sizes)[1]


def _plain(aims: jax.Array) -> list[jax.Array]:
    """The exact solution at the probes and the end."""
    reached = minimum_jerk((PROBES[:, None] - EDGES) / (1 - EDGES))
    weights = -np.diff(reached, axis=1)
    # One product, so that the aims are computed once and not again for each summary.
    return list(jnp.tensordot(block_diag(weights, 1.0), aims, axes=1))


def _corrected(aims: jax.Array, starts: jax.Array, horizon: jax.Array) -> list[jax.Array]:
    """The sum of corrections at the probes, and the end. Times are shares of the movement."""

    def step(state: tuple, given: tuple) -> tuple:
        (before, probes), (aim, start) = state, given
        # A change that starts after the last probe adds nothing, however long it takes.
        rate = 1 / jnp.minimum(horizon, jnp.maximum(1 - start, 1 - PROBES[-1]))
        done = minimum_jerk((PROBES[:, None, None] - start) * rate, jnp)
        return (aim, probes + (aim - before) * done), None

    rest = jnp.zeros_like(aims[0]), jnp.zeros((len(PROBES), *aims.shape[1:]))
    _, probes = jax.lax.scan(step, rest, (aims[:-1], starts))[0]
    return [*probes, aims[-1]]


def _hesitant(aims: jax.Array) -> list[jax.Array]:
    """The later variant at the probes and the end, by one Runge–Kutta step for each aim."""
    edges = np.r_[EDGES, CLOSING]

    def step(state: tuple, given: tuple) -> tuple:
        aim, remaining, length = given
        weight, target = length * certainty(aim, jnp), jnp.sign(aim)

        def slope(share: float, towards: tuple) -> tuple:
            x, v, a = (now + share * change for now, change in zip(state, towards, strict=True))
            change = jerk(x, v, a, target, remaining - share * length)
            return weight * v, weight * a, weight * change

        slopes = [slope(0.0, state)]
        for share in (0.5, 0.5, 1.0):
            slopes.append(slope(share, slopes[-1]))
        state = tuple(
            now + (a + 2 * (b + c) + d) / 6 for now, a, b, c, d in zip(state, *slopes, strict=True)
        )
        return state, state[0]

    rest = (jnp.zeros_like(aims[0]),) * 3
    path: jax.Array = jax.lax.scan(step, rest, (aims, 1 - edges[:-1], np.diff(edges)))[1]
    return [*(path[np.abs(edges[1:] - share).argmin()] for share in PROBES), path[-1]]
