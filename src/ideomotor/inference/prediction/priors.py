"""Estimates that lie where their prior said they would not."""

from functools import lru_cache

import numpy as np

from ideomotor.inference.person.fit import PersonFit
from ideomotor.inference.space import Space
from ideomotor.model.priors import Prior
from ideomotor.sections import number

_TAIL = 0.001
_FALL = 2.0
"""How far the log density must also have fallen, since a flat prior's ends surprise nobody."""


def far_outside(space: Space, fit: PersonFit) -> list[str]:
    """A note for each coefficient whose median is in the outer thousandth of its prior."""
    if not fit.draws.size:
        return []
    nuisances, notes = {p.name for p in space.model.parameters if p.nuisance}, []
    for coordinate, median in zip(space.coordinates, np.median(fit.draws, axis=0), strict=True):
        prior, (name, level) = coordinate.prior, coordinate.key
        if name in nuisances or prior.discrete:
            continue
        low, centre, high = _quantiles(prior)
        if not low <= median <= high and _density(prior, median) < _density(prior, centre) - _FALL:
            where = f"{name} [{level}]" if level else name
            notes.append(
                f"{where} is {number(float(prior.constrain(median)))}, far outside its prior "
                f"{prior}: check the data's units and the model's fit, or give a wider prior"
            )
    return notes


@lru_cache(256)
def _quantiles(prior: Prior) -> tuple[float, ...]:
    draws = prior.draw(np.random.default_rng(0), 20_000)
    return tuple(np.quantile(draws, [_TAIL, 0.5, 1 - _TAIL]).tolist())


def _density(prior: Prior, point: float) -> float:
    """The log density in natural units at an unconstrained point, but for a constant."""
    stretch = np.abs(np.diff(prior.constrain(point + np.array([-0.01, 0.01]))))[0]
    return float(prior.log_density(np.float64(point)) - np.log(max(stretch, 1e-300)))
