"""Integrals over time of the passage density of `diffusion`, for spreads and windows of times.

Early on, the density is a sum of inverse Gaussians, one for each image of the start. Later it is a
sum of exponentials. An interval is split where the one series gives way to the other, and each part
is a difference within one series. So nothing jumps, and far tails keep their relative precision.
"""

import math

from ideomotor.engine import jax, jnp
from ideomotor.theory.diffusion import Array, erfcx, sine_cosine

_SERIES_CHANGE = 0.1
"""In units of a². Two images serve before it, and six exponentials after, to about 1e-7."""
_EXPONENTIALS = 6


def chance_between(
    early: Array, late: Array, drift: Array, boundary: Array, start: Array
) -> jax.Array:
    """The chance of ending at the lower bound between two times."""
    change, passage = _SERIES_CHANGE * boundary**2, (drift, boundary, start)
    (first, first_past), (last, last_past) = (
        _images(jnp.minimum(time, change), *passage) for time in (early, late)
    )
    before, after = (_tail(jnp.maximum(time, change), *passage, 1) for time in (early, late))
    return (last - first) + (last_past - first_past) + (before - after)


def time_ended(early: Array, late: Array, drift: Array, boundary: Array, start: Array) -> jax.Array:
    """The integral, between two times, of the chance of having reached either bound."""
    arrays = jnp.broadcast_arrays(early, late, drift, boundary, start)
    shape = (2,) + (1,) * arrays[0].ndim
    mirror = jnp.array([1.0, -1.0]).reshape(shape)
    times = jnp.stack(arrays[:2])[:, None]
    change, passage = (
        _SERIES_CHANGE * boundary**2,
        (mirror * drift, boundary, 0.5 + mirror * (start - 0.5)),
    )
    later = jnp.maximum(times, change)
    areas = sum(_images(jnp.minimum(times, change), *passage, twice=True))
    areas += later / 2 + _tail(later, *passage, 2)
    return areas[1, 0] - areas[0, 0] + areas[1, 1] - areas[0, 1]


def _images(
    time: Array, drift: Array, boundary: Array, start: Array, twice: bool = False
) -> tuple[jax.Array, jax.Array]:
    """The chance of the lower bound by an early `time`, or if `twice` its integral up to then.

    With μ = |v|, the image at r = aw adds A + B to the chance, and that at a(2 − w) takes it away:

        A = exp(−vaw − μr) Φ((μt − r)/√t),    B = exp(−vaw + μr) Φ(−(μt + r)/√t).

    The integral is (t − r/μ)A + (t + r/μ)B. The result is in two parts, to be summed: the normal
    tails, and the limit of A once μt is past r, which cancels exactly between two such times.
    """
    time, speed = jnp.maximum(time, 1e-9), jnp.sqrt(drift**2 + 1e-8)
    scale, tilt = jax.lax.rsqrt(2 * time), -drift * boundary * start
    tails = limits = jnp.zeros(())
    for sign, distance in ((1, boundary * start), (-1, boundary * (2 - start))):
        ahead, behind = (speed * time - distance) * scale, (speed * time + distance) * scale
        height = 0.5 * sign * jnp.exp(tilt - speed * distance - ahead**2)
        side = jnp.where(ahead > 0, 1.0, -1.0)
        first, second = (time - distance / speed, time + distance / speed) if twice else (1, 1)
        tails += height * (second * erfcx(behind) - first * side * erfcx(side * ahead))
        limits += jnp.where(ahead > 0, sign * first * jnp.exp(tilt - speed * distance), 0.0)
    return tails, limits


def _tail(time: Array, drift: Array, boundary: Array, start: Array, order: int) -> jax.Array:
    """The chance of the lower bound after a late `time`, or at `order` 2 its integral from then.

    That is (π/a²) exp(−vaw) Σ k sin(kπw) exp(−λt)/λ^order, with λ = v²/2 + k²π²/2a².
    """
    rate = 0.5 * (math.pi / boundary) ** 2
    cosine, sine = sine_cosine(math.pi * (0.5 - start))
    decay = jnp.exp(-rate * time)
    power: Array = 1.0
    previous: Array = 0.0
    total: Array = 0.0
    step = decay
    for k in range(1, _EXPONENTIALS + 1):
        total += k * sine * power / (0.5 * drift**2 + k**2 * rate) ** order
        step *= decay**2
        power *= step
        previous, sine = sine, 2 * cosine * sine - previous
    leading = jnp.exp(-drift * boundary * start - (0.5 * drift**2 + rate) * time)
    return math.pi / boundary**2 * leading * total
