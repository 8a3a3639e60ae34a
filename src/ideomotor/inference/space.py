"""Which of a model's parameters are free, and their map to one unconstrained vector."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np

from ideomotor.model import Model
from ideomotor.model.priors import Prior


@dataclass(frozen=True)
class Varied:
    """A parameter has one value for each of the `levels` of `column`."""

    column: str
    levels: tuple[str, ...]


@dataclass(frozen=True)
class Coordinate:
    """One free number: a parameter, at one level or ("") at all."""

    parameter: str
    level: str
    prior: Prior


@dataclass(frozen=True)
class Space:
    """A model as the user asked for it: every parameter is in `priors` or in `held`.

    A point is a vector over `coordinates`, on each prior's unconstrained scale; methods accept
    any leading axes. `by_default` names the held parameters whose value the user did not choose.
    """

    model: Model
    label: str
    priors: Mapping[str, Prior]
    held: Mapping[str, float] = field(default_factory=dict)
    varied: Mapping[str, Varied] = field(default_factory=dict)
    by_default: Sequence[str] = ()

    @classmethod
    def default(cls, model: Model) -> Space:
        """The model with its own priors and holds."""
        priors = {each.name: each.prior for each in model.parameters if not each.held}
        held = {each.name: each.default for each in model.parameters if each.held}
        return cls(model, model.label, priors, held)

    @cached_property
    def coordinates(self) -> list[Coordinate]:
        """The free numbers, in order."""
        return [
            Coordinate(name, level, prior)
            for name, prior in self.priors.items()
            for level in (self.varied[name].levels if name in self.varied else ("",))
        ]

    @property
    def size(self) -> int:
        """The number of coordinates."""
        return len(self.coordinates)

    @property
    def smooth(self) -> bool:
        """Whether the posterior has a gradient to follow."""
        return self.model.differentiable and not any(p.discrete for p in self.priors.values())

    @property
    def built_in(self) -> bool:
        """False for a user's own model."""
        return type(self.model).__module__.startswith("ideomotor.")

    @cached_property
    def centre(self) -> np.ndarray:
        """The prior's median."""
        return np.array([_centre_and_spread(each.prior)[0] for each in self.coordinates])

    @cached_property
    def spread(self) -> np.ndarray:
        """The prior's SD."""
        return np.array([_centre_and_spread(each.prior)[1] for each in self.coordinates])

    def constrain(self, points: Any, xp: Any = np) -> Any:
        """Points in natural units."""
        columns = [c.prior.constrain(points[..., i], xp) for i, c in enumerate(self.coordinates)]
        return xp.stack(columns, axis=-1) if columns else points

    def log_prior(self, points: Any, xp: Any = np) -> Any:
        """The prior's log density on the unconstrained scale."""
        terms = (c.prior.log_density(points[..., i], xp) for i, c in enumerate(self.coordinates))
        return sum(terms, xp.zeros(points.shape[:-1]))

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Points from the prior."""
        return np.stack([each.prior.draw(rng, count) for each in self.coordinates], axis=-1)

    def point(self, values: Mapping[str, float]) -> np.ndarray:
        """A starting point at `values`, or else the defaults, kept well inside the prior."""
        values = {each.name: each.default for each in self.model.parameters} | dict(values)
        point = np.array([c.prior.unconstrain(values[c.parameter]) for c in self.coordinates])
        return np.clip(point, self.centre - 4 * self.spread, self.centre + 4 * self.spread)

    def values(self, natural: np.ndarray) -> dict[str, Any]:
        """Every parameter's value by name; a varied one maps level to value."""
        values: dict[str, Any] = dict(self.held)
        for each, value in zip(self.coordinates, natural.tolist(), strict=True):
            if each.parameter in self.varied:
                values.setdefault(each.parameter, {})[each.level] = value
            else:
                values[each.parameter] = value
        return values


@cache
def _centre_and_spread(prior: Prior) -> tuple[float, float]:
    draws = prior.draw(np.random.default_rng(0), 4096)
    return float(np.median(draws)), float(draws.std())
