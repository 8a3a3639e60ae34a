"""The passage density as its textbook sine series, in as many digits as it needs."""

import mpmath


def density(time, drift, boundary, start):
    if time <= 0:
        return mpmath.mpf(0)
    scaled = time / boundary**2
    with mpmath.workdps(30 + int(0.25 / scaled)):
        time, start, scaled = mpmath.mpf(time), mpmath.mpf(start), mpmath.mpf(scaled)
        terms = range(1, 8 + int(4 / scaled**0.5 + 0.5 / scaled))
        series = mpmath.fsum(
            k * mpmath.exp(-((k * mpmath.pi) ** 2) * scaled / 2) * mpmath.sinpi(k * start)
            for k in terms
        )
        tilt = mpmath.exp(-drift * boundary * start - drift**2 * time / 2)
        return mpmath.pi / boundary**2 * tilt * series
