"""The likelihood of every frame of a movement, with the person's belief integrated out.

This is the additive-noise case of Schultheis, Straub & Rothkopf (2021). Where the recording gives
the whole state, only the belief is hidden, and `score_recorded` filters that alone, with one
covariance for all trials. `score_hidden` filters state and belief together.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from ideomotor.engine import jax, jnp
from ideomotor.theory.lqg import Gains, System, observe, per_trial
from ideomotor.theory.lqg_matrix import Matrix, Number, is_zero


def score_recorded(
    system: System,
    gains: Gains,
    recorded: Mapping[int, jax.Array],
    start: Sequence[Number],
    counts: jax.Array,
    spread: Matrix | None = None,
) -> jax.Array:
    """Each trial's log density: of the transitions of the noisy states, given all before them.

    With the belief ŝ ~ N(m, P), a transition's error e = x′ − Ax + BKm has variance
    S = HPHᵀ + V², H = −BK. Then g = PHᵀ/S, F = (I − LC)(A − BK), and
    m′ = F(m + ge) + LCx′, P′ = F(P − gHP)Fᵀ + LWWᵀLᵀ.

    So that all trials share P, it shrinks even at a transition that does not count.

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
            row = Matrix([steering.rows[index]])
            noise = system.state_noise[index] ** 2
            covariance, gain, variance = observe(covariance, row, noise)
            updates.append((gain, variance))
        closed = (identity - kalman @ system.senses) @ (a + steering)
        blur = kalman @ Matrix.diagonal(system.sensory_variances) @ kalman.T
        return (closed @ covariance @ closed.T + blur).upper, updates

    corrections, variances = zip(
        *gains.scan(covariance_step, (spread or a * 0).upper, None, length)[1], strict=True
    )
    counts = counts.T.astype(float)

    def mean_step(carry: tuple, feedback: Matrix, kalman: Matrix, frame: tuple) -> tuple:
        (state, belief, squares), (samples, counted, corrections, precisions) = carry, frame
        drifted = (a @ state).entries
        now = [samples[i] - system.origin[i] if i in samples else x for i, x in enumerate(drifted)]
        for place, index in enumerate(noisy):
            steered = (b @ system.command(feedback, belief)).entries[index]
            error = counted * (now[index] - drifted[index] - steered)
            if not all(map(is_zero, b.rows[index])):
                belief += corrections[place] * error
            squares += error**2 * precisions[place]
        state, command = per_trial(now, trials), system.command(feedback, belief)
        belief = system.believe(kalman, belief, command, system.senses @ state)
        return (state, per_trial(belief.entries, trials), squares), None

    first = per_trial(start, trials) - Matrix.column(system.origin)
    samples = {index: series[:, 1:].T for index, series in recorded.items()}
    frames = samples, counts, corrections, [1 / variance for variance in variances]
    squares = gains.scan(mean_step, (first, first, jnp.zeros(trials)), frames, length)[0][2]
    return -0.5 * (squares + sum(jnp.log(math.tau * variance) for variance in variances) @ counts)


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
