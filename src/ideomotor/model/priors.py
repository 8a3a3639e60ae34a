"""Prior distributions, each with the link that maps its support onto the real line.

Inference works on that unconstrained scale. Methods take `xp`, NumPy or `jax.numpy`, so that one
formula serves both the importance sampler and gradient-based sampling.
"""

import dataclasses
import math
import re
from dataclasses import dataclass
from types import ModuleType
from typing import Any, ClassVar

import numpy as np

from ideomotor.errors import InputError, unknown

type Numbers = Any
"""A number or an array, NumPy's or JAX's, which share no type that a checker accepts."""


@dataclass(frozen=True)
class Prior:
    """A distribution over one parameter, in its natural units."""

    discrete: ClassVar[bool] = False
    requirement: ClassVar[str] = "positive numbers"

    def __post_init__(self) -> None:
        if not (all(map(math.isfinite, dataclasses.astuple(self))) and self._valid()):
            raise InputError(f"The prior {self} needs {self.requirement}.")

    def __str__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{x:.6g}' for x in dataclasses.astuple(self))})"

    def _valid(self) -> bool:
        return min(dataclasses.astuple(self)) > 0

    @property
    def support(self) -> tuple[float, float]:
        """The smallest and largest possible values."""
        return 0.0, math.inf

    @property
    def link(self) -> str:
        """The unconstrained scale: identity, log or logit (of the position in the support)."""
        low, high = self.support
        return "identity" if low == -math.inf else "log" if high == math.inf else "logit"

    @property
    def scale(self) -> str:
        """The link as the results' tables name it: natural, log or logit(low, high)."""
        bounded = "logit({:g}, {:g})".format(*self.support)
        return {"identity": "natural", "log": "log", "logit": bounded}[self.link]

    def constrain(self, free: Numbers, xp: ModuleType = np) -> Numbers:
        """Unconstrained to natural units."""
        if self.link == "logit":
            low, high = self.support
            return low + (high - low) * xp.exp(-xp.logaddexp(0.0, -free))
        return xp.exp(free) if self.link == "log" else free

    def unconstrain(self, value: Numbers, xp: ModuleType = np) -> Numbers:
        """Natural units to unconstrained. A value at or past a bound is moved just inside."""
        if self.link == "logit":
            low, high = self.support
            position = xp.clip((xp.asarray(value) - low) / (high - low), 1e-12, 1 - 1e-12)
            return xp.log(position) - xp.log1p(-position)
        return xp.log(xp.maximum(value, 1e-300)) if self.link == "log" else value

    def log_density(self, free: Numbers, xp: ModuleType = np) -> Numbers:
        """The normalised log density on the unconstrained scale, Jacobian included."""
        raise NotImplementedError

    def draw(self, rng: np.random.Generator, size: int) -> np.ndarray:
        """Draws on the unconstrained scale."""
        raise NotImplementedError


@dataclass(frozen=True)
class _Gaussian(Prior):
    mean: float
    sd: float
    requirement = "a positive SD"

    def _valid(self) -> bool:
        return self.sd > 0

    def log_density(self, free: Numbers, xp: ModuleType = np) -> Numbers:
        return -0.5 * ((free - self.mean) / self.sd) ** 2 - math.log(self.sd * math.tau**0.5)

    def draw(self, rng: np.random.Generator, size: int) -> np.ndarray:
        return rng.normal(self.mean, self.sd, size)


class Normal(_Gaussian):
    """Normal(mean, sd)."""

    @property
    def support(self) -> tuple[float, float]:
        return -math.inf, math.inf


class LogNormal(_Gaussian):
    """The logarithm is Normal(mean, sd)."""


class LogitNormal(_Gaussian):
    """A share whose log odds are Normal(mean, sd)."""

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, 1.0


@dataclass(frozen=True)
class ShiftedLogNormal(_Gaussian):
    """The logarithm of the excess over `low` is Normal(mean, sd)."""

    low: float

    @property
    def support(self) -> tuple[float, float]:
        return self.low, math.inf

    def constrain(self, free: Numbers, xp: ModuleType = np) -> Numbers:
        return self.low + xp.exp(free)

    def unconstrain(self, value: Numbers, xp: ModuleType = np) -> Numbers:
        return super().unconstrain(xp.asarray(value) - self.low, xp)


@dataclass(frozen=True)
class Uniform(Prior):
    """Uniform(low, high)."""

    low: float
    high: float
    requirement = "low below high"

    def _valid(self) -> bool:
        return self.low < self.high

    @property
    def support(self) -> tuple[float, float]:
        return self.low, self.high

    def log_density(self, free: Numbers, xp: ModuleType = np) -> Numbers:
        return free - 2 * xp.logaddexp(0.0, free)

    def draw(self, rng: np.random.Generator, size: int) -> np.ndarray:
        return rng.logistic(size=size)


class DiscreteUniform(Uniform):
    """The whole numbers low to high, equally likely: equal steps of a uniform variable."""

    discrete = True
    requirement = "whole numbers, low below high"

    def _valid(self) -> bool:
        return self.low < self.high and self.low % 1 == self.high % 1 == 0

    def constrain(self, free: Numbers, xp: ModuleType = np) -> Numbers:
        steps = (self.high - self.low + 1) * xp.exp(-xp.logaddexp(0.0, -free))
        return xp.minimum(self.low + xp.floor(steps), self.high)

    def unconstrain(self, value: Numbers, xp: ModuleType = np) -> Numbers:
        return Uniform(self.low - 0.5, self.high + 0.5).unconstrain(value, xp)


@dataclass(frozen=True)
class Beta(Prior):
    """Beta(a, b), with mean a/(a + b)."""

    a: float
    b: float

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, 1.0

    def log_density(self, free: Numbers, xp: ModuleType = np) -> Numbers:
        constant = math.lgamma(self.a + self.b) - math.lgamma(self.a) - math.lgamma(self.b)
        return constant + self.a * free - (self.a + self.b) * xp.logaddexp(0.0, free)

    def draw(self, rng: np.random.Generator, size: int) -> np.ndarray:
        return Gamma(self.a, 1).draw(rng, size) - Gamma(self.b, 1).draw(rng, size)


@dataclass(frozen=True)
class Gamma(Prior):
    """Gamma(shape, rate), with mean shape/rate."""

    shape: float
    rate: float

    def log_density(self, free: Numbers, xp: ModuleType = np) -> Numbers:
        scaled = free + math.log(self.rate)
        return self.shape * scaled - xp.exp(scaled) - math.lgamma(self.shape)

    def draw(self, rng: np.random.Generator, size: int) -> np.ndarray:
        # Gamma(a) = Gamma(a + 1)·U^(1/a), in logarithms since a small shape underflows.
        boosted = rng.gamma(self.shape + 1, 1 / self.rate, size)
        return np.log(boosted) - rng.exponential(size=size) / self.shape


@dataclass(frozen=True)
class HalfNormal(Prior):
    """The size of a Normal(0, sd) variable."""

    sd: float

    def log_density(self, free: Numbers, xp: ModuleType = np) -> Numbers:
        scaled = free - math.log(self.sd)
        return scaled - 0.5 * xp.exp(2 * scaled) + 0.5 * math.log(2 / math.pi)

    def draw(self, rng: np.random.Generator, size: int) -> np.ndarray:
        return np.log(np.abs(rng.normal(0, self.sd, size)))


@dataclass(frozen=True)
class Carried(Prior):
    """An earlier fit's posterior, Normal(mean, sd) on the scale of `usual`, mixed with that prior.

    The share of `usual` lets new data overrule the earlier ones, where the two conflict.
    """

    usual: Prior
    mean: float
    sd: float
    DOUBT: ClassVar[float] = 0.02

    def __post_init__(self) -> None:
        object.__setattr__(self, "discrete", self.usual.discrete)

    def __str__(self) -> str:
        return f"the earlier posterior, mixed with {self.usual}"

    @property
    def support(self) -> tuple[float, float]:
        return self.usual.support

    def constrain(self, free: Numbers, xp: ModuleType = np) -> Numbers:
        return self.usual.constrain(free, xp)

    def unconstrain(self, value: Numbers, xp: ModuleType = np) -> Numbers:
        return self.usual.unconstrain(value, xp)

    def log_density(self, free: Numbers, xp: ModuleType = np) -> Numbers:
        earlier = math.log1p(-self.DOUBT) + Normal(self.mean, self.sd).log_density(free, xp)
        return xp.logaddexp(earlier, math.log(self.DOUBT) + self.usual.log_density(free, xp))

    def draw(self, rng: np.random.Generator, size: int) -> np.ndarray:
        earlier = rng.normal(self.mean, self.sd, size)
        return np.where(rng.random(size) < self.DOUBT, self.usual.draw(rng, size), earlier)


FAMILIES = (
    Normal,
    LogNormal,
    LogitNormal,
    ShiftedLogNormal,
    HalfNormal,
    Uniform,
    DiscreteUniform,
    Beta,
    Gamma,
)


def parse_prior(text: str) -> Prior:
    """The prior that `text` names, such as "Beta(1, 20)" or "LogNormal(ln 1.3, 0.7)"."""
    call = re.fullmatch(r"\s*([\w-]+)\s*\((.*)\)\s*", text)
    if call is None:
        raise InputError(f"Write a prior as in 'Normal(0, 1)', not {text!r}.")
    families = {family.__name__.lower(): family for family in FAMILIES}
    family = families.get(re.sub("[-_]", "", call[1]).lower())
    if family is None:
        raise unknown("distribution", call[1], (family.__name__ for family in FAMILIES))
    try:
        return family(*map(_number, call[2].split(",")))
    except InputError:
        raise
    except TypeError, ValueError:
        wanted = ", ".join(field.name for field in dataclasses.fields(family))
        raise InputError(f"Write {family.__name__}({wanted}) with numbers, not {text!r}.") from None


def _number(text: str) -> float:
    logarithm = re.fullmatch(r"\s*(?:ln|log)\s*\(?([^()]*)\)?\s*", text)
    return math.log(float(logarithm[1])) if logarithm else float(text)
