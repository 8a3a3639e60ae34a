"""First passage of a Wiener process with unit noise between bounds at 0 and `boundary`.

`drift` points to the upper bound, `start` is a fraction of `boundary`, and times are seconds.
"""

import math

import numpy as np
from scipy import special

from ideomotor.engine import jax, jnp

type Array = jax.Array | np.ndarray | float

# On either side of this scaled time, the terms kept below leave a relative error under 1e-10.
_SERIES_CHANGE = 0.4
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(24)
_TAYLOR = [(-1) ** (power // 2) / math.factorial(power) for power in range(22)]
_ERFCX = np.polynomial.chebyshev.cheb2poly(
    np.polynomial.chebyshev.chebinterpolate(
        lambda u: special.erfcx(8 / (1 + u) - 4) * 8 / (1 + u), 13
    )
)


@jax.custom_jvp
def erfcx(x: Array) -> jax.Array:
    """exp(x²)·erfc(x) for x ≥ 0, to a relative 1e-9, at a fraction of the cost of JAX's.

    Times x + 4, it is close to a polynomial in (4 − x)/(4 + x).
    """
    inverse = 1 / (x + 4)
    u = 8 * inverse - 1
    odd, even = 0.0, 0.0  # Two short chains of multiplications run side by side.
    for first, second in zip(_ERFCX[::-2], _ERFCX[-2::-2], strict=True):
        odd, even = odd * u**2 + first, even * u**2 + second
    return jnp.asarray((odd * u + even) * inverse)


# Differentiating the polynomial term by term would take far longer to compile.
erfcx.defjvps(lambda change, value, x: 2 * change * (x * value - math.pi**-0.5))


def sine_cosine(angle: Array) -> tuple[jax.Array, jax.Array]:
    """Exact to rounding within ±π/2. XLA's own are not vectorised, and would double our cost."""
    square, sine, cosine = angle * angle, 0.0, 0.0
    for even, odd in zip(_TAYLOR[-2::-2], _TAYLOR[::-2], strict=True):
        sine, cosine = sine * square + odd, cosine * square + even
    return jnp.asarray(sine * angle), jnp.asarray(cosine)


def log_density(
    time: Array, drift: Array, boundary: Array, start: Array, drift_sd: Array | None = None
) -> jax.Array:
    """Log density of ending at the lower bound at `time`; −∞ for times up to 0.

    With u = t/a², the density is a⁻² exp(−vaw − v²t/2) g(u, w), where (Navarro & Fuss 2009)

        g = (2πu³)^(−½) Σ (w + 2k) exp(−(w + 2k)²/2u)     over all k, for small u
          = π Σ k exp(−k²π²u/2) sin(kπw)                  over k ≥ 1, for large u.

    Each series is its leading exponential times powers of one or two others. A drift that is
    normal across trials with SD `drift_sd` integrates in closed form. For the upper bound, negate
    the drift and use 1 − start.
    """
    positive = jnp.greater(time, 0)
    time = jnp.where(positive, time, 1.0)
    scaled = time / boundary**2

    rate = 1 / jnp.minimum(scaled, _SERIES_CHANGE)
    above, below = jnp.exp(-2 * (1 - start) * rate), jnp.exp(-2 * (1 + start) * rate)
    images = (
        start
        + above * (start - 2 + above**2 * below * (start - 4))
        + below * (start + 2 + below**2 * above * (start + 4))
    )
    early = images * rate * jnp.sqrt(rate / math.tau)

    decay = jnp.exp(-0.5 * math.pi**2 * jnp.maximum(scaled, _SERIES_CHANGE))
    cosine, sine = sine_cosine(math.pi * (0.5 - start))
    late = math.pi * sine * (1 + 4 * decay**3 * cosine + 3 * decay**8 * (4 * cosine**2 - 1))

    is_early = scaled < _SERIES_CHANGE
    factor = jnp.where(is_early, early, late) / boundary**2
    leading = -0.5 * jnp.where(is_early, start**2 * rate, math.pi**2 * scaled)
    distance = boundary * start
    tilt = -drift * distance - 0.5 * drift**2 * time
    if drift_sd is not None:
        spread = 1 + drift_sd**2 * time
        tilt = (tilt + 0.5 * (distance * drift_sd) ** 2) / spread
        factor = factor / jnp.sqrt(spread)
    return jnp.where(positive, jnp.log(factor) + leading + tilt, -jnp.inf)


def log_density_jittered(
    time: Array,
    width: Array,
    drift: Array,
    boundary: Array,
    start: Array,
    drift_sd: Array | None = None,
) -> jax.Array:
    """`log_density` averaged over times uniform within ±`width`/2 of `time`.

    Gauss-Legendre quadrature in log time, where the density's sharp rise is smooth. It skips the
    times so early that the density is e⁻³⁰ of that at the window's end.
    """
    width = jnp.maximum(width, 1e-7)
    time, width, drift, boundary, start = jnp.broadcast_arrays(time, width, drift, boundary, start)
    positive = time + width / 2 > 0
    last = jnp.where(positive, time + width / 2, 1.0)
    negligible = 1 / (1 / last + (60 + drift**2 * last) / (boundary * start) ** 2)
    half = 0.5 * jnp.log(last / jnp.maximum(last - width, negligible))
    shape = (-1,) + (1,) * time.ndim
    log_times = jnp.log(last) + half * (_NODES.reshape(shape) - 1)
    terms = log_density(jnp.exp(log_times), drift, boundary, start, drift_sd) + log_times
    total = jax.nn.logsumexp(terms + np.log(_WEIGHTS).reshape(shape), axis=0)
    return jnp.where(positive, total + jnp.log(half / width), -jnp.inf)


def chance_ended(
    time: Array, drift: Array, boundary: Array, start: Array, drift_sd: Array = 0.0
) -> jax.Array:
    """The chance of having reached either bound by `time`, to within 1e-6.

    The lower bound's images lie at r = aw, a(2 − w), a(2 + w), a(4 − w), ... and alternate in sign.
    With c = ±r − aw and η = `drift_sd`, each integrates over time and drift to

        Σ± exp(cv + c²η²/2) Φ(z),    z = (∓(v + cη²)t − r) / √(t(1 + η²t)).

    By t = 3.2a² all but 2e-7 has ended, and until then ten images are enough.
    """
    time, drift, boundary, start = jnp.broadcast_arrays(time, drift, boundary, start)
    positive = time > 0
    time = jnp.where(positive, jnp.minimum(time, 3.2 * boundary**2), 1.0)
    image, sign, mirror = (
        axis.reshape(*axis.shape, *[1] * time.ndim) for axis in np.ix_(range(10), [1, -1], [1, -1])
    )
    drift, start = mirror * drift, 0.5 + mirror * (start - 0.5)
    distance = boundary * (image + jnp.where(image % 2, 1 - start, start))
    tilt = sign * distance - boundary * start
    power = tilt * drift + 0.5 * (tilt * drift_sd) ** 2
    z = -sign * (drift + tilt * drift_sd**2) * time - distance
    z /= jnp.sqrt(2 * time * (1 + drift_sd**2 * time))
    # The exponential can overflow only where Φ underflows, so their logs are joined first.
    tail = 0.5 * jnp.exp(power - z**2) * erfcx(jnp.abs(z))
    terms = jnp.where(z > 0, jnp.exp(jnp.minimum(power, 1.0)) - tail, tail)
    return jnp.where(positive, ((-1.0) ** image * terms).sum(axis=(0, 1, 2)), 0.0)


def sample_passages(
    rng: np.random.Generator, drift: np.ndarray, boundary: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Passage times, and whether each ended at the upper bound; all of shape (trials,).

    No time step is involved. From x, the process leaves x ± r upward with probability
    logistic(2vr), after an independent time r² Σ E_k / ((k − ½)²π²/2 + (vr)²/2) with E_k standard
    exponential. Taking r as the distance to the nearer bound ends a trial in a few such moves.
    Terms past the 48th are replaced by their mean, which is known from E[time] = r·tanh(vr)/v.
    """
    position, time = start * boundary, np.zeros(len(drift))
    upper = np.zeros(len(drift), dtype=bool)
    running = np.arange(len(drift))
    eigenvalues = 0.5 * (math.pi * (np.arange(48) + 0.5)) ** 2
    while len(running):
        down, up = position[running], boundary[running] - position[running]
        radius = np.minimum(down, up)
        pull = drift[running] * radius
        size = np.maximum(np.abs(pull), 1e-8)
        means = 1 / (eigenvalues + 0.5 * size[:, None] ** 2)
        scatter = (means * (rng.standard_exponential(means.shape) - 1)).sum(axis=1)
        time[running] += radius**2 * (np.tanh(size) / size + scatter)
        rises = rng.logistic(size=len(running)) < 2 * pull
        upper[running] = rises
        position[running] += np.where(rises, radius, -radius)
        running = running[np.where(rises, up, down) > radius]
    return time, upper
