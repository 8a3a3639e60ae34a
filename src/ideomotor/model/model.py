"""What a model gives, so that fitting, comparing and checking come free."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from ideomotor.model.checks import Statistic
from ideomotor.model.paradigm import Paradigm
from ideomotor.model.parts import Arrays, Parameter, Prepared, Values
from ideomotor.model.priors import Prior
from ideomotor.options import Options


class Model(Options):
    """A generative account of one person's behaviour.

    Give `name`, `paradigm`, `parameters`, `prepare`, `log_likelihood` and `simulate`; the rest
    is optional. Annotated class attributes are structural options (`NAME:option=value`). Each
    property below may be a plain class attribute, as in `robust = True`.

    `log_likelihood`, `latents` and `derived` are compiled, so they use `jax.numpy` and do not
    branch on values. The other methods are ordinary Python.

    Example:
        >>> class Coin(ideomotor.Model):  # The manual's "Writing a model" has the whole of one.
        ...     name, paradigm = "coin", Guessing()
        ...     parameters = (ideomotor.Parameter("bias", "Log odds", 0, ideomotor.Normal(0, 1)),)
    """

    name: ClassVar[str]
    summary: ClassVar[str] = ""
    """One line for listings."""
    paradigm: ClassVar[Paradigm]

    # What every model gives.

    @property
    def parameters(self) -> Sequence[Parameter]:
        """The unknowns."""
        raise AttributeError("parameters")

    def prepare(self, table: pd.DataFrame) -> Prepared:
        """One person's rows of the checked table to arrays and constants."""
        raise NotImplementedError(f"{self.name} must define prepare(table)")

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

    # Simulated people.

    def design(self, rng: np.random.Generator, trials: int | None) -> pd.DataFrame:
        """The trials that `ideomotor simulate` uses."""
        return self.paradigm.design(rng, trials)

    def draw_person(self, rng: np.random.Generator) -> dict[str, Any]:
        """A plausible person to simulate. Parameters left out scatter about their defaults.

        One that `varies` may map each level of the model's design to its value.
        """
        return {}

    # Adapting to a study.

    def review(self, study: pd.DataFrame) -> None:
        """Raise `InputError`, before any fit, if this model cannot be right for the study."""

    def adapted(self, study: pd.DataFrame, columns: Sequence[str]) -> Self:
        """The model to fit to `study`, where parameters in this run depend on these `columns`."""
        return self

    def priors_for(self, study: pd.DataFrame) -> Mapping[str, Prior]:
        """Default priors that depend on the study's design, such as its unit of length.

        A prior for a `held` parameter frees it.
        """
        return {}

    def varies(self, study: pd.DataFrame) -> Mapping[str, str]:
        """Parameters that take a value per level of a column, as under `--vary`, unless held."""
        return {}

    def tabulate(self, prepared: Prepared, held: Values, priors: Mapping[str, Prior]) -> Prepared:
        """`prepared`, with whatever is worked out once it is known which parameters are free."""
        return prepared

    # Hints to the sampler.

    def starts(self, prepared: Prepared) -> Sequence[Mapping[str, float]]:
        """Starting points for hard optima. Parameters left out start at their defaults."""
        return ()

    @property
    def differentiable(self) -> bool:
        """False for a likelihood that has steps, or no gradient for another reason."""
        return True

    @property
    def robust(self) -> bool:
        """Widen the posterior to the sandwich covariance over terms; evidence is approximate."""
        return False

    @property
    def effective_draws(self) -> int:
        """How many effective draws to aim for. Lower it where one evaluation is dear."""
        return 1500

    @property
    def batch(self) -> int:
        """How many parameter vectors to evaluate at once."""
        return 16

    # Checks, and trials that are held out.

    def statistics(self, table: pd.DataFrame) -> Sequence[Statistic]:
        """What this model must reproduce, if that is not what its paradigm says."""
        return self.paradigm.statistics(table)

    def held_out(self, training: Prepared, whole: Prepared) -> Prepared:
        """The data by which held-out trials are scored, from those prepared without and with them.

        Whatever `prepare` learned from the trials as a set, such as a mean, stays the training's,
        so that parameters mean what they did. A time series is scored as it is in the whole.
        For a model that scores summaries, `whole` has those of the held-out trials alone.
        """
        if training.terms is not None or any(role.series for role in self.paradigm.roles):
            return whole
        fitted = training.scored

        def entries(name: str) -> Any:
            before, after = np.asarray(training.arrays[name]), np.asarray(whole.arrays[name])
            return after if np.array_equal(before[fitted], after[fitted], True) else before

        arrays = {name: entries(name) for name in training.arrays}
        return replace(training, trials=whole.trials, arrays=arrays)

    # What else a fit reports.

    def latents(self, values: Values, data: Arrays) -> Mapping[str, Any]:
        """Hidden quantities for `trials.csv`, each of shape (terms,)."""
        return {}

    def derived(self, values: Values, data: Arrays) -> Mapping[str, Any]:
        """Scalar functions of the parameters, reported beside them with their uncertainty."""
        return {}

    @property
    def derived_units(self) -> Mapping[str, str]:
        """The units of what `derived` and `integrated` give, by name."""
        return {}

    def integrated(
        self, points: Callable[[], Sequence[Values]], prepared: Prepared
    ) -> Mapping[tuple[str, str], np.ndarray]:
        """Unknowns that the likelihood integrates out, by name and level, to report with the rest.

        Give a draw of each, given each of `points()`; at the first, give its median.
        A fit's predictions hand `simulate` those medians among its values.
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

    # Prose, and what may be compared.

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

    # A published recipe in place of a posterior.

    @property
    def bare(self) -> bool:
        """A published recipe: `estimate` or maximum likelihood, with no posterior or evidence."""
        return False

    def estimate(self, prepared: Prepared, held: Values) -> Mapping[str, float] | None:
        """A `bare` model's estimates from the `scored` terms; None asks for maximum likelihood."""
        return None
