"""From evidence to an aim, quickly: XLA's own erf takes one number at a time."""

from typing import Any

from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import erfcx

from ideomotor.engine import jnp

_SURE = 6.0
"""Beyond this, erf is 1 in double precision."""
# erfcx(x) is nearly a straight line in t = (3 − x)/(3 + x), so a short polynomial is exact.
_SERIES = Chebyshev.interpolate(lambda t: erfcx(3 * (1 - t) / (1 + t)), 16, [-1 / 3, 1])
_COEFFICIENTS = _SERIES.convert(kind=Polynomial).coef.tolist()


def aim_at(z: Any) -> Any:
    """2Φ(z) − 1 = erf(z/√2), to 1e-13."""
    size = jnp.minimum(jnp.abs(z) * 0.5**0.5, _SURE)
    t, scaled = (3 - size) / (3 + size), 0.0
    for coefficient in reversed(_COEFFICIENTS):
        scaled = scaled * t + coefficient
    return jnp.sign(z) * (1 - jnp.exp(-size * size) * scaled)
