"""The unknowns of the two-choice models, and the ranges from which simulated people are drawn."""

import math
from dataclasses import replace

from ideomotor.model import Parameter
from ideomotor.model.priors import Beta, HalfNormal, LogitNormal, LogNormal, Normal, Uniform
from ideomotor.timed.responses import LAPSE, NONDECISION_RANGE

STABILITY = Parameter(
    "stability",
    "Believed chance that the sequence's statistics stay the same from one trial to the next",
    default=0.7,
    prior=Uniform(0, 1),
    symbol="α",
)
PRIOR_MEAN = Parameter(
    "prior_mean",
    "Chance of a repeat expected before any evidence (tracks=stimulus: of the stimulus that "
    "calls for the second response)",
    default=0.5,
    prior=Uniform(0, 1),
    symbol="e",
)
DRIFT = Parameter(
    "drift",
    "Rate of evidence toward the correct response, at unit noise",
    default=2.0,
    prior=Normal(0, 3),
    symbol="v",
    unit="1/s",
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
START_BIAS = Parameter(
    "start_bias",
    "Start as a fraction of the boundary, toward the second response in sorted order; 0.5 is none",
    default=0.5,
    prior=LogitNormal(0, 0.6),
    symbol="z",
    per_term=True,
    nuisance=True,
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

PLAIN_DRIFT = replace(DRIFT, prior=Uniform(0, 10), support=(0, math.inf))
PLAIN_LAPSE = replace(LAPSE, prior=Beta(1, 20), held=True, nuisance=False)
PLAIN_RANGE = replace(NONDECISION_RANGE, prior=LogNormal(math.log(0.1), 0.7), nuisance=False)

TYPICAL = {
    "stability": (0.3, 0.95),
    "prior_mean": (0.3, 0.7),
    "drift": (1.5, 3.5),
    "boundary": (0.9, 1.6),
    "nondecision": (0.18, 0.32),
}
TYPICAL_NUISANCES = {
    "start_bias": (0.42, 0.58),
    "lapse": (0.005, 0.04),
    "guess": (0.002, 0.02),
    "nondecision_range": (0.02, 0.15),
}
