"""Uncertainty that survives a model whose residuals are not quite white (Chandler & Bate 2007)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import eigh

from ideomotor.inference.likelihood import Likelihood
from ideomotor.inference.person.modes import Mode


@dataclass(frozen=True)
class Rescaling:
    """The likelihood at u is taken at centre + matrix·(u − centre), which widens it."""

    centre: np.ndarray
    matrix: np.ndarray

    @classmethod
    def none(cls, size: int) -> Rescaling:
        """The likelihood as it is."""
        return cls(np.zeros(size), np.eye(size))

    def __call__(self, points: Any) -> Any:
        return self.centre + (points - self.centre) @ self.matrix.T


def sandwich_rescaling(likelihood: Likelihood, mode: Mode) -> Rescaling:
    """The rescaling that turns the covariance H⁻¹ at `mode` into the sandwich H⁻¹JH⁻¹.

    H is the posterior's curvature. J is the covariance of the summed scores of the independent
    terms, plus the prior's precision, so that a direction about which the data are silent keeps its
    prior. With Jv = λHv, direction v widens by √λ. No direction is narrowed, since a few terms can
    agree by chance.
    """
    space = likelihood.space
    steps = 0.01 * np.sqrt(1 / np.diag(np.linalg.inv(mode.covariance)))
    points = mode.point + np.vstack([np.diag(steps), -np.diag(steps)])
    ahead, behind = np.split(likelihood.terms_at(space.constrain(points)), 2)
    scores = ((ahead - behind) / (2 * steps[:, None]))[:, likelihood.prepared.scored]
    count = scores.shape[1]
    if count < 2:
        return Rescaling.none(space.size)
    prior = space.log_prior(points).reshape(2, -1).sum(axis=0) - 2 * space.log_prior(mode.point)
    meat = count * np.atleast_2d(np.cov(scores)) - np.diag(prior / steps**2)
    ratios, directions = eigh(meat, np.linalg.inv(mode.covariance))
    shrink = 1 / np.sqrt(np.maximum(ratios, 1.0))
    return Rescaling(mode.point, (directions * shrink) @ np.linalg.inv(directions))
