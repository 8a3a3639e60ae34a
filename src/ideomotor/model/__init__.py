"""The contracts: what a model and a kind of experiment give, so that the rest comes free."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.model.priors import LogNormal, Prior
from ideomotor.options import Options
from ideomotor.sections import Section
from ideomotor.tables import EXCLUDED, Data, Reading, Role, Table, read_table

type Values = Mapping[str, Any]
"""Parameter values by name, in natural units."""

type Arrays = Mapping[str, Any]
"""A `Prepared`'s arrays, shared arrays and constants, by name."""

type Spread = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]
"""Like `map`, but on the user's cores or cluster: for heavy work that is separate per item."""


REPLICATE = "_replicate"
"""The column that tells one simulation of a study from the next."""


@dataclass(frozen=True)
class Parameter:
    """One unknown of a model.

    Without a `prior` it is positive, and LogNormal(ln default, 1). `support` is the closed range
    in which the model makes sense, which bounds what users may set or give as a prior; it
    defaults to the prior's. A `held` parameter stays at its default until given a prior.
    Say `per_term` if the model also accepts an array with a value per likelihood term: `--vary`
    then costs one evaluation, not one per level. Under a formula, `simulate` gets one per row.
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
    terms; NaNs in excluded entries are replaced. `shared` arrays are passed as they are, and each
    new shape compiles anew. `constants` stay Python values, and each new one compiles anew.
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


@dataclass(frozen=True)
class Fitted:
    """A study after fitting, for a paradigm to draw.

    `observed` is the checked table. `predicted` maps each model's label to that table simulated
    again at each person's best fit, one or more times (column `_replicate`). `trials`,
    `estimates` and `fits` are the result's tables. `person` names the columns that tell one fit
    from another in all of them: `subject`, then any `--by` columns. `tables` are those that
    the models add.
    """

    observed: pd.DataFrame
    predicted: Mapping[str, pd.DataFrame]
    trials: pd.DataFrame
    estimates: pd.DataFrame
    fits: pd.DataFrame
    models: Mapping[str, Model]
    person: Sequence[str] = ("subject",)
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)


@dataclass(frozen=True)
class Measured:
    """Model-free results: tables by file name (`measures`, `subjects`, ...) and their report."""

    tables: Mapping[str, pd.DataFrame]
    sections: Sequence[Section] = ()


@dataclass(frozen=True)
class Context:
    """What `measure` was given beside the data.

    `models` is a folder of trained networks, `aligned` the checked table of the task that ran
    during the recording, and `estimates` a fit's table, with each fit's `status`.
    """

    models: Path | None = None
    aligned: Table | None = None
    estimates: pd.DataFrame | None = None


class Paradigm(Options):
    """A kind of experiment: its columns, trial design, model-free measures and figures.

    Its fields are the options of `measure NAME:option=value`. It needs only `name` and `roles`.
    """

    name: ClassVar[str]
    summary: ClassVar[str] = ""
    roles: ClassVar[tuple[Role, ...]]
    trial_word: ClassVar[str] = "trial"
    """What a fit's report calls a row of `trials.csv`."""
    predicted_rows: ClassVar[float] = np.inf
    """About how many simulated rows `describe` needs. A larger study predicts only some people."""
    aligns_with: ClassVar[str] = ""
    """The paradigm whose files `measure --align` reads."""
    responses: ClassVar[tuple[str, ...]] = ()
    """The roles that its models explain, by which a fit therefore cannot be split."""

    def read(self, data: Data, instructions: Reading) -> Table:
        """Files or frames to a checked table, refusing what is implausible."""
        return read_table(data, self.roles, instructions)

    def design(self, rng: np.random.Generator, trials: int | None) -> pd.DataFrame:
        """One person's trials without responses, as `read` would give them; None is the usual."""
        raise InputError(f"The {self.name} paradigm has no trial design to simulate.")

    def situate(self, table: Table, context: Context) -> Table:
        """The table to `measure`, holding what it needs of `context`; called before any work."""
        if context.models is not None or context.estimates is not None:
            flag = "--from" if context.models is None else "--models"
            raise InputError(f"The {self.name} measures have no use for {flag}. Leave it out.")
        return table

    def measure(self, table: Table, spread: Spread) -> Measured:
        """Model-free measures, per trial and per person."""
        raise InputError(f"The {self.name} paradigm has no model-free measures.")

    def describe(self, fitted: Fitted) -> Sequence[Section]:
        """Report sections that set the data beside each model's predictions."""
        return ()


class Model(Options):
    """A generative account of one person's behaviour.

    Give `name`, `paradigm`, `parameters`, `prepare`, `log_likelihood` and `simulate`; the rest
    is optional. Annotated class attributes are structural options (`NAME:option=value`). Each
    property below may be a plain class attribute, as in `robust = True`.

    `log_likelihood`, `latents` and `derived` are compiled, so they use `jax.numpy` and do not
    branch on values. The other methods are ordinary Python.
    """

    name: ClassVar[str]
    summary: ClassVar[str] = ""
    """One line for listings."""
    paradigm: ClassVar[Paradigm]

    @property
    def parameters(self) -> Sequence[Parameter]:
        """The unknowns."""
        raise AttributeError("parameters")

    @property
    def methods(self) -> str:
        """Sentences for a report's methods paragraph."""
        return ""

    @property
    def references(self) -> Sequence[str]:
        """The works that `methods` cites."""
        return ()

    @property
    def observations(self) -> str:
        """What is scored. Only models that say the same, and score the same terms, are compared."""
        return "trials"

    @property
    def differentiable(self) -> bool:
        """False for a likelihood that has steps, or no gradient for another reason."""
        return True

    @property
    def robust(self) -> bool:
        """Widen the posterior to the sandwich covariance over terms; evidence is approximate."""
        return False

    @property
    def bare(self) -> bool:
        """A published recipe: `estimate` or maximum likelihood, with no posterior or evidence."""
        return False

    @property
    def effective_draws(self) -> int:
        """How many effective draws to aim for. Lower it where one evaluation is dear."""
        return 1500

    @property
    def batch(self) -> int:
        """How many parameter vectors to evaluate at once."""
        return 16

    @property
    def derived_units(self) -> Mapping[str, str]:
        """The units of what `derived` and `integrated` give, by name."""
        return {}

    def review(self, study: pd.DataFrame) -> None:
        """Raise `InputError`, before any fit, if this model cannot be right for the study."""

    def priors_for(self, study: pd.DataFrame) -> Mapping[str, Prior]:
        """Default priors that depend on the study's design, such as its unit of length."""
        return {}

    def varies(self, study: pd.DataFrame) -> Mapping[str, str]:
        """Parameters that take a value per level of a column, as under `--vary`, unless held."""
        return {}

    def prepare(self, table: pd.DataFrame) -> Prepared:
        """One person's rows of the checked table to arrays and constants."""
        raise NotImplementedError(f"{self.name} must define prepare(table)")

    def tabulate(self, prepared: Prepared, held: Values, priors: Mapping[str, Prior]) -> Prepared:
        """`prepared`, with whatever is worked out once it is known which parameters are free."""
        return prepared

    def log_likelihood(self, values: Values, data: Arrays) -> Any:
        """A log-likelihood per term, shape (terms,)."""
        raise NotImplementedError(f"{self.name} must define log_likelihood(values, data)")

    def simulate(
        self, values: Values, table: pd.DataFrame, rng: np.random.Generator
    ) -> pd.DataFrame:
        """One person's behaviour on the trials of `table`: a design, or their own checked rows.

        Any responses in `table` are replaced. The result must suit `prepare`.
        """
        raise NotImplementedError(f"{self.name} must define simulate(values, table, rng)")

    def design(self, rng: np.random.Generator, trials: int | None) -> pd.DataFrame:
        """The trials that `ideomotor simulate` uses."""
        return self.paradigm.design(rng, trials)

    def draw_person(self, rng: np.random.Generator) -> dict[str, Any]:
        """A plausible person to simulate. Parameters left out scatter about their defaults.

        One that `varies` may map each level of the model's design to its value.
        """
        return {}

    def starts(self, prepared: Prepared) -> Sequence[Mapping[str, float]]:
        """Starting points for hard optima. Parameters left out start at their defaults."""
        return ()

    def estimate(self, prepared: Prepared, held: Values) -> Mapping[str, float] | None:
        """A `bare` model's estimates from the `scored` terms; None asks for maximum likelihood."""
        return None

    def latents(self, values: Values, data: Arrays) -> Mapping[str, Any]:
        """Hidden quantities for `trials.csv`, each of shape (terms,)."""
        return {}

    def derived(self, values: Values, data: Arrays) -> Mapping[str, Any]:
        """Scalar functions of the parameters, reported beside them with their uncertainty."""
        return {}

    def integrated(
        self, points: Callable[[], Sequence[Values]], prepared: Prepared
    ) -> Mapping[tuple[str, str], np.ndarray]:
        """Unknowns that the likelihood integrates out, by name and level, to report with the rest.

        Give a draw of each, given each of `points()`; at the first, give its median.
        """
        return {}

    def scores(self, best: Values, prepared: Prepared, held: Values) -> Mapping[str, float]:
        """Further columns of `fits.csv`, such as a paper's own score.

        Here and in `remarks`, a parameter under `--vary` maps each level to its value.
        """
        return {}

    def tables(self, best: Values, prepared: Prepared) -> Mapping[str, pd.DataFrame]:
        """This fit's rows of further result tables, by file name, such as fitted summaries."""
        return {}

    def remarks(self, best: Values, trials: pd.DataFrame) -> Sequence[str]:
        """What the user should know about this fit; `trials` holds the latent values."""
        return ()
