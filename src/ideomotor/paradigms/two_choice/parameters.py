"""The parameters of the two-choice models, with their default priors."""

import math

from ideomotor.model import Parameter
from ideomotor.model.priors import Beta, HalfNormal, LogNormal, Normal, Uniform

STABILITY = Parameter(
    "stability",
    "Believed chance that the sequence's statistics stay the same from one trial to the next",
    default=0.7,
    prior=Uniform(0, 1),
    symbol="α",
)
PRIOR_MEAN = Parameter(
    "prior_mean",
    "Chance of a repeat expected before any evidence (tracks=stimulus: of the second stimulus)",
    default=0.5,
    prior=Uniform(0, 1),
    symbol="e",
)
DRIFT = Parameter(
    "drift",
    "Rate of evidence toward the correct response, at unit noise",
    default=2.0,
    prior=Uniform(0, 10),
    symbol="v",
    unit="1/s",
    support=(0, math.inf),
    per_term=True,
)
BOUNDARY = Parameter(
    "boundary",
    "Full distance between the two bounds, at unit noise",
    default=1.3,
    prior=LogNormal(math.log(1.3), 0.7),
    symbol="a",
    per_term=True,
)
NONDECISION = Parameter(
    "nondecision",
    "Time for encoding and responding",
    default=0.25,
    prior=LogNormal(math.log(0.25), 0.7),
    symbol="t₀",
    unit="s",
    per_term=True,
)
LAPSE = Parameter(
    "lapse",
    "Share of trials with a random response at a random time",
    default=0.02,
    prior=Beta(1, 20),
    symbol="λ",
    held=True,
    per_term=True,
)
DRIFT_GAIN = Parameter(
    "drift_gain",
    "Drift added per unit of the belief's log odds",
    default=0.5,
    prior=Normal(0, 1),
    unit="1/s",
    per_term=True,
)
DRIFT_SD = Parameter(
    "drift_sd",
    "SD of the drift across trials",
    default=0.8,
    prior=HalfNormal(1.5),
    symbol="η",
    unit="1/s",
    per_term=True,
)
NONDECISION_RANGE = Parameter(
    "nondecision_range",
    "Width of the uniform spread of non-decision times across trials",
    default=0.1,
    prior=LogNormal(math.log(0.1), 0.7),
    symbol="sₜ",
    unit="s",
    per_term=True,
)

TYPICAL = {
    "stability": (0.3, 0.95),
    "prior_mean": (0.3, 0.7),
    "drift": (1.5, 3.5),
    "boundary": (0.9, 1.6),
    "nondecision": (0.18, 0.32),
}
"""The ranges from which simulated people are drawn."""
