"""A model's parameters, and one person's data as its likelihood takes them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.model.priors import LogNormal, Prior
from ideomotor.tables import EXCLUDED

type Values = Mapping[str, Any]
"""Parameter values by name, in natural units."""

type Arrays = Mapping[str, Any]
"""A `Prepared`'s arrays, shared arrays and constants, by name."""


@dataclass(frozen=True)
class Parameter:
    """One unknown of a model.

    Without a `prior` it is positive, and LogNormal(ln default, 1). `support` is the closed range
    in which the model makes sense, which bounds what users may set or give as a prior; it
    defaults to the prior's. A `held` parameter stays at its default until given a prior.
    Say `per_term` if the model also accepts an array with a value per likelihood term: `--vary`
    then costs one evaluation, not one per level. Under a formula, `simulate` gets one per row.
    A `nuisance` is fitted only so that it cannot bias the rest, and stays out of the headline.
    """

    name: str
    meaning: str
    default: float
    prior: Prior = None  # type: ignore[assignment]
    symbol: str = ""
    unit: str = ""
    support: tuple[float, float] = None  # type: ignore[assignment]
    held: bool = False
    per_term: bool = False
    nuisance: bool = False

    def __post_init__(self) -> None:
        if self.prior is None:
            if self.default <= 0:
                raise InputError(f"Parameter {self.name!r} needs a prior or a positive default.")
            object.__setattr__(self, "prior", LogNormal(float(np.log(self.default)), 1.0))
        if self.support is None:
            object.__setattr__(self, "support", self.prior.support)


@dataclass(frozen=True)
class Prepared:
    """One person's data as a model's likelihood wants them.

    `trials` has a row per trial, and becomes `trials.csv`; a reason in its `excluded` column
    keeps a trial from being scored. The likelihood has a term per row of `trials`, or of `terms`
    where the model scores something else, such as a summary per condition.

    `arrays` have a leading axis of one entry per term. Inference pads that axis by repeating the
    last entry, so that people share compiled programs, and ignores the padded and excluded
    terms. A NaN in an excluded entry is never learned from. `shared` arrays are passed as they are,
    and `constants` stay Python values; each new shape or constant compiles anew.
    The compiled methods get all three in one mapping, with the mask `scored`. `notes` go to
    `fits.csv`. Where a term sums many observations, their number is `observations`, for the BIC.
    """

    trials: pd.DataFrame
    arrays: Mapping[str, Any]
    shared: Mapping[str, Any] = field(default_factory=dict)
    constants: Mapping[str, Hashable] = field(default_factory=dict)
    terms: pd.DataFrame | None = None
    notes: Sequence[str] = ()
    observations: int | None = None

    @property
    def units(self) -> pd.DataFrame:
        """A row per likelihood term."""
        return self.trials if self.terms is None else self.terms

    @property
    def scored(self) -> np.ndarray:
        """Whether each term counts."""
        return included(self.units)


def included(frame: pd.DataFrame) -> np.ndarray:
    """Whether each row has no reason to be excluded."""
    if EXCLUDED not in frame:
        return np.ones(len(frame), dtype=bool)
    return (frame[EXCLUDED] == "").to_numpy()


def level_names(column: pd.Series) -> np.ndarray:
    """Each value as the text that names its level: 2.0 is "2", and a missing one is ""."""
    codes, values = pd.factorize(column)
    names = [f"{v:.15g}" if isinstance(v, float) else str(v) for v in values]
    return np.array([*names, ""], dtype=object)[codes]
