"""The experimenter's likelihood of recorded movements, with the person's belief integrated out.

This is the additive-noise case of Schultheis, Straub & Rothkopf (2021). Where the recording gives
the whole state, only the belief is hidden, and `score_recorded` filters that alone, with one
covariance for all trials. `score_hidden` filters state and belief together.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ideomotor.engine import jax, jnp
from ideomotor.theory.lqg import Gains, System, observe, per_trial
from ideomotor.theory.lqg_matrix import Matrix, Number, is_zero


class Scored(NamedTuple):
    """Each trial's `total` log density; and per noisy state, each transition's `errors`
    (frames, trials) with their `variances` (frames,).
    """

    total: jax.Array
    errors: list[jax.Array]
    variances: list[jax.Array]


def score_recorded(
    system: System,
    gains: Gains,
    recorded: Mapping[int, jax.Array],
    start: Sequence[Number],
    counts: jax.Array,
    spread: Matrix | None = None,
    correlation: Number = 0.0,
) -> Scored:
    """Score the transitions of the states that have noise, given all that came before.

    With the belief ŝ ~ N(m, P), a transition's error e = x′ − Ax + BKm has variance
    S = HPHᵀ + V², H = −BK. Then g = PHᵀ/S, F = (I − LC)(A − BK), and
    m′ = F(m + ge) + LCx′, P′ = F(P − gHP)Fᵀ + LWWᵀLᵀ.

    Three things are approximate, so that all trials share P. A transition that does not count
    corrects nothing, and nor does a clipped command. Noise with a lag-one `correlation` ρ is
    whitened as e − ρ·e_previous, taking the belief's error to change slowly.

    Args:
        recorded: By state, its samples (trials, frames + 1). The other states must follow from
            these without noise or command.
        start: The first state as recorded, and the mean of the first belief; `spread` is its P.
        counts: Whether each transition is scored, (trials, frames).
    """
    trials, length = counts.shape
    a, b = system.dynamics, system.control
    noisy = [index for index, sd in enumerate(system.state_noise) if not is_zero(sd)]
    identity = Matrix.diagonal([1.0] * len(a.rows))

    def covariance_step(upper: list, feedback: Matrix, kalman: Matrix, _: None) -> tuple:
        covariance, steering, updates = Matrix.symmetric(upper), b @ feedback * -1, []
        for index in noisy:
            row = Matrix([steering.rows[index]]) * (1 - correlation)
            noise = system.state_noise[index] ** 2 * (1 - correlation**2)
            covariance, gain, variance = observe(covariance, row, noise)
            updates.append((gain, variance))
        closed = (identity - kalman @ system.senses) @ (a + steering)
        blur = kalman @ Matrix.diagonal(system.sensory_variances) @ kalman.T
        return (closed @ covariance @ closed.T + blur).upper, updates

    corrections, variances = zip(
        *gains.scan(covariance_step, (spread or a * 0).upper, None, length)[1], strict=True
    )
    counts = counts.T.astype(float)
    # The first error of a run has the noise's whole variance (Prais & Winsten 1954).
    follows = counts * jnp.pad(counts, ((1, 0), (0, 0)))[:-1]
    shrink = jnp.sqrt(1 - correlation**2)

    def mean_step(carry: tuple, feedback: Matrix, kalman: Matrix, frame: tuple) -> tuple:
        state, belief, before, squares = carry
        samples, counted, following, corrections, precisions = frame
        drifted = (a @ state).entries
        now = [samples[i] - system.origin[i] if i in samples else x for i, x in enumerate(drifted)]
        errors, whitened = [], []
        for place, index in enumerate(noisy):
            command, free = system.command(feedback, belief)
            error = now[index] - drifted[index] - (b @ command).entries[index]
            white = counted * error
            if not is_zero(correlation):
                white = jnp.where(following, error - correlation * before[place], shrink * white)
            if not all(map(is_zero, b.rows[index])):
                belief += corrections[place] * jnp.where(free, white, 0.0)
            squares += white**2 * precisions[place]
            errors.append(error)
            whitened.append(white)
        state, command = per_trial(now, trials), system.command(feedback, belief)[0]
        belief = system.believe(kalman, belief, command, system.senses @ state)
        return (state, per_trial(belief.entries, trials), errors, squares), whitened

    first, zeros = per_trial(start, trials) - Matrix.column(system.origin), jnp.zeros(trials)
    samples = {index: series[:, 1:].T for index, series in recorded.items()}
    frames = samples, counts, follows, corrections, [1 / variance for variance in variances]
    carry, errors = gains.scan(
        mean_step, (first, first, [zeros] * len(noisy), zeros), frames, length
    )
    spreads = sum(jnp.log(math.tau * variance) for variance in variances) @ counts
    jacobian = len(noisy) * jnp.log(shrink) * (counts - follows).sum(axis=0)
    return Scored(jacobian - 0.5 * (carry[3] + spreads), errors, list(variances))


def score_hidden(
    system: System,
    gains: Gains,
    states: Sequence[int],
    samples: jax.Array,
    start: Sequence[Number],
    noise: jax.Array,
    seen: jax.Array,
) -> jax.Array:
    """The exact log density of each sample after the first, (frames,), in one trial.

    `samples` (frames + 1, r) record these `states`, with errors of SD `noise` (r,), where `seen`
    (frames + 1,). The person starts at `start` and knows it, but the first sample gives the
    recorded states. Under `jax.vmap`, trials that share `seen` share the covariance.
    """
    a, b, c = (matrix.dense() for matrix in (system.dynamics, system.control, system.senses))
    size, chosen = len(a), np.asarray(states)
    origin = jnp.asarray(system.origin, float)
    motor, sensory = system.state_covariance.dense(), jnp.asarray(system.sensory_variances, float)
    samples = samples - origin[chosen]

    def step(carry: tuple, feedback: Matrix, kalman: Matrix, frame: tuple) -> tuple:
        (mean, covariance), (sample, present) = carry, frame
        steering, gain = -b @ feedback.dense(), kalman.dense()
        sensing = gain @ c
        moves = jnp.block([[a, steering], [sensing @ a, a - sensing @ a + steering]])
        felt = jnp.vstack([jnp.eye(size), sensing])
        added = (felt @ motor @ felt.T).at[size:, size:].add(gain * sensory @ gain.T)
        mean, covariance, total = moves @ mean, moves @ covariance @ moves.T + added, 0.0
        for place, index in enumerate(states):
            link, error = covariance[index], sample[place] - mean[index]
            variance = link[index] + noise[place] ** 2
            total -= 0.5 * present * (jnp.log(math.tau * variance) + error**2 / variance)
            mean += present * link * error / variance
            covariance -= present * jnp.outer(link, link) / variance
        return (mean, (covariance + covariance.T) / 2), total

    first = (jnp.asarray(start, float) - origin).at[chosen].set(samples[0])
    doubt = jnp.diag(jnp.zeros(size).at[chosen].set(noise**2))
    carry = jnp.tile(first, 2), jnp.tile(doubt, (2, 2))
    return gains.scan(step, carry, (samples[1:], seen[1:]), len(samples) - 1)[1]


def censored(scored: Scored, frames: jax.Array, sides: jax.Array) -> jax.Array:
    """What to add to each trial's total where the last noisy state met a bound.

    `frames` (trials, most) are those transitions, and `sides` is 1 for the upper bound, −1 for the
    lower and 0 for padding. Each density gives way to the Gaussian tail beyond the bound.
    """
    variance = scored.variances[-1][frames]
    z = scored.errors[-1][frames, jnp.arange(len(frames))[:, None]] / jnp.sqrt(variance)
    change = jax.scipy.special.log_ndtr(-sides * z) + 0.5 * (z**2 + jnp.log(math.tau * variance))
    return (jnp.abs(sides) * change).sum(axis=1)
