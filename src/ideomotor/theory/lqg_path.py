"""The likelihood of a whole path, sampled at about twenty moments (its knots).

From one frame to the next a real movement is far smoother than any model of it, so a likelihood of
single frames fits that smoothness and can miss where the movement goes. Here a trial's samples at
the knots are scored together, about the path that the person would take without noise, and with
the covariance that their noise would give. The equations are those of `lqg`.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ideomotor.engine import jax, jnp
from ideomotor.theory.lqg import Gains, System, engagement, per_trial
from ideomotor.theory.lqg_matrix import Matrix, Number, is_zero

_GAPS = (1,) * 8 + (2,) * 4 + (4,) * 4 + (8,) * 12
_UNITS = 72
"""Knots are `_GAPS` apart, in units of which a trial has about this many."""
_VIGOURS, _WEIGHTS = np.polynomial.hermite_e.hermegauss(4)
_WEIGHTS /= _WEIGHTS.sum()
"""Standard normal quadrature over the trials' vigour."""


def knot_frames(last: int) -> tuple[int, ...]:
    """The frames at which a path is scored, up to `last`. They are closest at the start."""
    frames = np.cumsum(_GAPS) * max(round(last / _UNITS), 1)
    return (*frames[frames < 0.95 * last].tolist(), last)


class Path(NamedTuple):
    """The `mean` (j,) and `covariance` (j, j) of r recorded states at each knot, knot by knot, and
    how the mean changes with each state's start, `by_start` (j, n)."""

    mean: jax.Array
    covariance: jax.Array
    by_start: jax.Array


class _Leg(NamedTuple):
    """Over some frames, a deviation z becomes `moves`·z + `pushed`·δu, plus noise of covariance
    `noise`, where δu is a steady error in the command."""

    moves: jax.Array
    noise: jax.Array
    pushed: jax.Array

    def then(self, later: _Leg) -> _Leg:
        noise = later.moves @ self.noise @ later.moves.T + later.noise
        pushed = later.moves @ self.pushed + later.pushed
        return _Leg(later.moves @ self.moves, noise, pushed)


def _frame(system: System, feedback: Matrix, kalman: Matrix) -> _Leg:
    """One frame of z = (x, x − ŝ, w), where w is the correlated noise of each noisy state."""
    a, b, c = (matrix.dense() for matrix in (system.dynamics, system.control, system.senses))
    size, rho = len(a), system.noise_correlation
    noisy = [index for index, sd in enumerate(system.state_noise) if not is_zero(sd)]
    steering, gain = b @ feedback.dense(), kalman.dense()
    blind = jnp.eye(size) - gain @ c
    moves = jnp.block([[a - steering, steering], [jnp.zeros_like(a), blind @ a]])
    felt = jnp.vstack([jnp.eye(size), blind])
    motor, pushed = (felt * jnp.asarray(system.state_noise, float))[:, noisy], felt @ b
    if not is_zero(rho):
        kept = jnp.vstack([motor, jnp.eye(len(noisy))])
        below = ((0, len(noisy)), (0, 0))
        moves = jnp.hstack([jnp.pad(moves, below), rho * kept])
        motor, pushed = (1 - rho) * kept, jnp.pad(pushed, below)
    sensory = gain * jnp.asarray(system.sensory_noise, float)
    sensory = jnp.pad(sensory, ((size, len(moves) - 2 * size), (0, 0)))
    return _Leg(moves, motor @ motor.T + sensory @ sensory.T, pushed)


def _legs(system: System, gains: Gains, knots: Sequence[int]) -> _Leg:
    """What happens from each knot to the next, stacked. Stationary gains allow doubling."""
    if gains.vary:
        frames = jax.vmap(lambda *pair: _frame(system, *pair))(gains.feedback, gains.kalman)

        def extend(leg: _Leg, inputs: tuple[_Leg, jax.Array]) -> tuple[_Leg, _Leg]:
            frame, begins = inputs
            leg = jax.tree.map(lambda *pair: jnp.where(begins, *pair), frame, leg.then(frame))
            return leg, leg

        begins = np.isin(np.arange(len(frames.moves)), [0, *knots])
        first = jax.tree.map(lambda array: array[0], frames)
        growing = jax.lax.scan(extend, first, (frames, begins))[1]
        return jax.tree.map(lambda array: array[np.array(knots) - 1], growing)

    @cache
    def leg(length: int) -> _Leg:
        if length == 1:
            return _frame(system, gains.feedback, gains.kalman)
        half = 1 << (length - 1).bit_length() - 1
        return leg(half).then(leg(length - half))

    legs = [leg(end - start) for start, end in pairwise([0, *knots])]
    return jax.tree.map(lambda *arrays: jnp.stack(arrays), *legs)


def _intended(
    system: System,
    gains: Gains,
    start: Sequence[Number],
    states: Sequence[int],
    knots: Sequence[int],
    wait: Number | None,
) -> tuple[jax.Array, jax.Array]:
    """Without noise, the `states` at each knot for each of `_VIGOURS`, (knots·r, vigours). Also the
    mean error in each command since the knot before, (knots, m), at one SD of `command_noise`."""
    vigour, sd = jnp.exp(system.vigour_spread * _VIGOURS), system.command_noise

    def step(carry: tuple, feedback: Matrix, _: Matrix, frame: jax.Array) -> tuple:
        (state, errors), engaged = carry, engagement(frame, wait)
        # Near the limit, errors of the two signs do not cancel.
        more, less = (
            system.command(feedback * (vigour * scale), state, engaged)
            for scale in (1 + sd, 1 - sd)
        )
        state = system.dynamics @ state + system.control @ (more + less) * 0.5
        errors += (more - less) * 0.5
        return (state, errors), jnp.stack([*(state.entries[i] for i in states), *errors.entries])

    origin = jnp.asarray(system.origin, float)
    first = per_trial(list(jnp.asarray(start, float) - origin), len(_VIGOURS))
    no_errors = per_trial([0.0] * len(system.effort_cost), len(_VIGOURS))
    kept = gains.scan(step, (first, no_errors), jnp.arange(knots[-1]), knots[-1])[1]
    paths, errors = jnp.split(kept[np.array(knots) - 1], [len(states)], axis=1)
    errors = jnp.diff(errors @ _WEIGHTS, axis=0, prepend=0) / np.diff([0, *knots])[:, None]
    return (paths + origin[np.array(states), None]).reshape(-1, len(_VIGOURS)), errors


def expected_path(
    system: System,
    gains: Gains,
    start: Sequence[Number],
    states: Sequence[int],
    knots: Sequence[int],
    wait: Number | None = None,
) -> Path:
    """The `states` at the `knots`, for a person who knows their `start` and `wait`s some frames.

    This is exact without a `limit`, `command_noise` or `vigour_spread`. Vigour is integrated out by
    quadrature. Noise is taken to be corrected at the usual vigour, as if there were no limit, and
    the command's error to be steady between knots. Gains that vary must end at the last knot.
    """
    paths, errors = _intended(system, gains, start, states, knots, wait)
    mean = paths @ _WEIGHTS
    apart = paths - mean[:, None]
    legs, chosen = _legs(system, gains, knots), np.array(states)
    count, size, width = len(knots), len(start), len(legs.moves[0])
    rho = system.noise_correlation

    def step(carry: tuple, inputs: tuple) -> tuple:
        (own, effects), (leg, error, here) = carry, inputs
        own = leg.moves @ own @ leg.moves.T + leg.noise
        new = jnp.hstack([own[:, chosen], leg.pushed * error])
        new = (here[:, None] * new[:, None]).reshape(width, -1)
        effects = leg.moves @ effects + jnp.pad(new, ((0, 0), (size, 0)))
        return (own, effects), effects[chosen]

    # Beside z's own covariance go its changes with the start, then for each knot so far its
    # covariance with that knot's states, and its change with the errors that led up to it.
    own = jnp.diag((np.arange(width) >= 2 * size) * (1 - rho) / (1 + rho))
    effects = jnp.eye(width, size + count * (len(states) + errors.shape[1]))
    effects *= np.arange(width)[:, None] < size
    rows: jax.Array = jax.lax.scan(step, (own, effects), (legs, errors, jnp.eye(count)))[1]
    by_start, rows = jnp.split(rows.reshape(mean.size, -1), [size], axis=1)
    earlier, by_error = jnp.split(rows.reshape(mean.size, count, -1), [len(states)], axis=2)
    earlier = earlier.reshape(mean.size, -1)
    covariance = jnp.tril(earlier) + jnp.tril(earlier, -1).T + apart * _WEIGHTS @ apart.T
    if not is_zero(system.command_noise):
        middles = np.convolve([0, *knots], [0.5, 0.5], "valid")
        lasting = system.command_correlation ** np.abs(middles[:, None] - middles)
        covariance += jnp.einsum("ikm,kl,jlm->ij", by_error, lasting, by_error)
    return Path(mean, covariance, by_start)


def score_path(
    path: Path,
    samples: jax.Array,
    counts: jax.Array,
    offsets: Mapping[int, jax.Array],
    blur: jax.Array,
) -> jax.Array:
    """Each trial's log density, (trials,), made robust in two ways.

    The samples are scored as if they had been jittered by white noise of SD `blur`, averaging over
    that jitter: with N = diag(blur²) and S = covariance + N, a trial's residuals r have
    q = rᵀS⁻¹r + tr(S⁻¹N). The true model still scores best, but detail finer than the blur has
    little say. And beyond c = j + 3√j, q gives way to c(1 + ln(q/c)), as in the tail of
    a Student-t, so that a runaway trial moves nothing.

    Args:
        samples: (trials, j), in the order of the path's mean.
        counts: Whether each is scored. Those that are not still help to predict later ones.
        offsets: By state, how far each trial's start lies from the path's.
        blur: (j,).
    """
    residuals = samples - path.mean
    for state, offset in offsets.items():
        residuals -= offset[:, None] * path.by_start[:, state]
    root = jnp.linalg.cholesky(path.covariance + jnp.diag(blur**2))
    whitening = jax.scipy.linalg.solve_triangular(root, jnp.eye(len(root)), lower=True)
    errors = residuals @ whitening.T
    squares = (counts * (errors**2 + whitening**2 @ blur**2)).sum(axis=1)
    size = counts.sum(axis=1).clip(1)
    wild = size + 3 * jnp.sqrt(size)
    squares = jnp.minimum(squares, wild) + wild * jnp.log(jnp.maximum(squares / wild, 1))
    return -0.5 * (squares + counts @ jnp.log(math.tau * jnp.diag(root) ** 2))
