"""A learner's expectations, turned into choices by maximising, matching or something between."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd

from ideomotor.engine import jax, jnp, padded, padded_values
from ideomotor.errors import InputError
from ideomotor.model import Arrays, Model, Parameter, Prepared, Values
from ideomotor.model.priors import DiscreteUniform, LogNormal, Uniform
from ideomotor.options import option
from ideomotor.paradigms.search import design, learners, reading
from ideomotor.paradigms.search.paradigm import Search
from ideomotor.paradigms.search.reading import MOST_LOCATIONS
from ideomotor.tables import block_starts
from ideomotor.tables.limits import enforce_block_length
from ideomotor_lab.designs.search import draw

type History = tuple[dict[str, np.ndarray], dict[str, int]]

STABILITY = Parameter(
    "stability",
    "Believed chance that the target's rates stay the same from one trial to the next",
    default=0.87,
    prior=Uniform(0, 1),
    symbol="α",
)
EXPONENT = Parameter(
    "exponent",
    "Power to which beliefs are raised: 1 matches them, and more approaches maximising",
    default=3.27,
    prior=LogNormal(math.log(2), 1),
    symbol="β",
)
MEMORY = Parameter(
    "memory",
    "How many of the last targets count",
    default=3,
    prior=DiscreteUniform(1, learners.LONGEST_MEMORY),
    symbol="k",
    unit="trials",
)
LAPSE = Parameter(
    "lapse",
    "Share of choices made at random",
    default=0.05,
    prior=Uniform(0, 1),
    symbol="λ",
    per_term=True,
)

_POLICIES = {
    "max": "chose the most probable location",
    "match": "chose locations in proportion to their probability",
    "softmax": "chose locations in proportion to a power of their probability",
}
_TRIED = {
    "stability": np.linspace(0, 1, 101),
    "memory": np.arange(1.0, learners.LONGEST_MEMORY + 1),
}
"""The values among which the chapter's score picks."""


class _Chooser(Model):
    """A choice has probability (1 − λ)q + λ/K, where q is the policy applied to the expectation."""

    paradigm = Search()
    references: ClassVar[Sequence[str]] = (
        "Yu, A. J., & Huang, H. (2014). Maximizing masquerading as matching in human visual search "
        "choice behavior. Decision, 1, 275–287.",
    )
    # With three parameters at most, this already puts the evidence within about 0.02.
    effective_draws = 1000
    _policy: ClassVar[str] = "max"
    _learning: ClassVar[Sequence[Parameter]] = ()

    locations: int = option(
        3, "How many locations `simulate` uses. A fit takes them from the data."
    )

    def validate(self) -> None:
        if not 2 <= self.locations <= MOST_LOCATIONS:
            raise InputError(f"locations must be from 2 to {MOST_LOCATIONS}.")

    @property
    def parameters(self) -> Sequence[Parameter]:
        return [*self._learning, *([EXPONENT] if self._policy == "softmax" else []), LAPSE]

    @property
    def differentiable(self) -> bool:
        return self._policy != "max" or not self._learning

    def _history(self, table: pd.DataFrame) -> History:
        """The arrays and constants that `_expectation` needs."""
        raise NotImplementedError

    def _expectation(self, values: Values, data: Arrays) -> jax.Array:
        """The believed probability of each location, (trials, K)."""
        raise NotImplementedError

    def _act(self, values: Values, beliefs: jax.Array) -> jax.Array:
        """q. A negative belief marks a location as ruled out."""
        if self._policy == "max":
            return learners.maximise(beliefs)
        weights = jnp.maximum(beliefs / beliefs.max(axis=-1, keepdims=True), 1e-300)
        if self._policy == "softmax":
            weights = jnp.exp(values["exponent"] * jnp.log(weights)) * (beliefs > 0)
        return weights / weights.sum(axis=-1, keepdims=True)

    def _chance(self, values: Values, data: Arrays) -> jax.Array:
        """q of the choice made."""
        return (self._act(values, self._expectation(values, data)) * data["chosen"]).sum(axis=-1)

    def review(self, study: pd.DataFrame) -> None:
        reading.check_misses_are_kept(study)

    def prepare(self, table: pd.DataFrame) -> Prepared:
        arrays, constants = self._history(table)
        names = tuple(table["target"].cat.categories)
        arrays["chosen"] = reading.one_hot(table, "choice")
        return Prepared(table, arrays, constants={**constants, "names": names})

    def log_likelihood(self, values: Values, data: Arrays) -> jax.Array:
        lapse = values["lapse"]
        chance = (1 - lapse) * self._chance(values, data) + lapse / len(data["names"])
        return jnp.log(jnp.where(data["scored"], chance, 1.0))

    def latents(self, values: Values, data: Arrays) -> Mapping[str, jax.Array]:
        beliefs = self._expectation(values, data)
        scored = jnp.where(data["scored"], 1.0, jnp.nan)
        chance = jnp.exp(self.log_likelihood(values, data)) * scored
        chosen = (beliefs * data["chosen"]).sum(axis=1, keepdims=True)
        return {
            **{f"belief_{name}": beliefs[:, index] for index, name in enumerate(data["names"])},
            "choice_probability": chance,
            "choice_belief_rank": (1 + (beliefs > chosen + 1e-12).sum(axis=1)) * scored,
            "lapse_probability": values["lapse"] / len(data["names"]) / chance,
        }

    def scores(self, best: Values, prepared: Prepared, held: Values) -> Mapping[str, float]:
        """The chapter's score: the mean q of the choices, without lapses.

        Stability or memory is chosen to maximise it, on all blocks or on all but the one scored.
        """
        if any(isinstance(value, Mapping) for name, value in best.items() if name != "lapse"):
            return {"predictive_accuracy": math.nan, "cv_accuracy": math.nan}
        tried = {n: _TRIED[n] if n in _TRIED and n not in held else [v] for n, v in best.items()}
        del tried["lapse"]
        grid = dict(zip(tried, np.broadcast_arrays(*map(np.asarray, tried.values())), strict=True))
        chances = _chances(self, grid, padded(prepared.arrays), tuple(prepared.constants.items()))
        scored = prepared.scored
        chances = np.asarray(chances)[:, : len(scored)][:, scored]
        starts = np.flatnonzero(block_starts(prepared.trials[scored]))
        blocks = np.add.reduceat(chances, starts, axis=1)
        total = blocks.sum(axis=1, keepdims=True)
        held_out = blocks[(total - blocks).argmax(axis=0), np.arange(blocks.shape[1])].sum()
        nothing_to_train_on = blocks.shape[1] == 1 and len(blocks) > 1
        return {
            "predictive_accuracy": total.max() / scored.sum(),
            "cv_accuracy": math.nan if nothing_to_train_on else held_out / scored.sum(),
        }

    def design(self, rng: np.random.Generator, trials: int | None) -> pd.DataFrame:
        return design.schedule(rng, trials, self.locations)

    def draw_person(self, rng: np.random.Generator) -> dict[str, float]:
        """About the chapter's means: stability 0.87, exponent 3.27 ± 1."""
        return {
            "stability": rng.beta(8.7, 1.3),
            "exponent": rng.lognormal(math.log(3.13), 0.3),
            "memory": float(rng.integers(1, 7)),
            "lapse": rng.uniform(0.01, 0.15),
        }

    def simulate(
        self, values: Values, table: pd.DataFrame, rng: np.random.Generator
    ) -> pd.DataFrame:
        """After a miss, the second choice applies the same policy to the other locations."""
        arrays, constants = self._history(table)
        numbers = padded_values(values)
        policies = _policies(self, numbers, padded(arrays), tuple(constants.items()))
        first, after = (np.asarray(policy)[: len(table)] for policy in policies)
        names, lapse = table["target"].cat.categories, np.reshape(values["lapse"], (-1, 1))
        choice = draw((1 - lapse) * first + lapse / len(names), rng)
        others = choice[:, None] != np.arange(len(names))
        second = (1 - lapse) * after[np.arange(len(table)), choice] + lapse / (len(names) - 1)
        missed = choice != reading.codes(table, "target")
        return table.drop(columns=["correct", "rt"], errors="ignore").assign(
            choice=names[choice],
            second_choice=names[draw(second * others, rng)].where(missed),
        )


@partial(jax.jit, static_argnums=(0, 3))
def _chances(model: _Chooser, grid: Values, arrays: Arrays, constants: tuple) -> jax.Array:
    data = {**arrays, **dict(constants)}
    return jax.vmap(model._chance, (0, None))(grid, data) if grid else model._chance({}, data)[None]


@partial(jax.jit, static_argnums=(0, 3))
def _policies(
    model: _Chooser, values: Values, arrays: Arrays, constants: tuple
) -> tuple[jax.Array, jax.Array]:
    """q, and q again with each location in turn ruled out: (trials, K) and (trials, K, K)."""
    beliefs = model._expectation(values, {**arrays, **dict(constants)})
    without = jnp.where(jnp.eye(beliefs.shape[1], dtype=bool), -1.0, beliefs[:, None])
    return model._act(values, beliefs), model._act(values, without)


class Melioration(_Chooser):
    """The commonest target of the last `memory` trials; a memory of 1 is take-the-last."""

    name = "melioration"
    summary = "Choose the commonest of the last few targets"
    methods = (
        "Under melioration, people chose the commonest target of the last 1 to 10 trials, but for "
        "random lapses (Yu & Huang, 2014)."
    )
    _learning = (MEMORY,)

    def _history(self, table: pd.DataFrame) -> History:
        counts = learners.recent_counts(table)
        counts = np.where(counts.any(axis=-1, keepdims=True), counts, 1.0)
        return {"shares": counts / counts.sum(axis=-1, keepdims=True)}, {}

    def _expectation(self, values: Values, data: Arrays) -> jax.Array:
        return data["shares"][:, jnp.round(values["memory"]).astype(int) - 1]


class FbmMax(_Chooser):
    """The Bayesian learner for whom the rates are fixed within a block."""

    name = "fbm-max"
    summary = "A fixed belief about the target's rates; choose the most probable location"
    _learner: ClassVar[str] = "were fixed within a block"

    prior: learners.PriorKind = option(
        "chapter",
        "With three locations: the chapter's mixture of equal and 1:3:9 rates, or "
        "Dirichlet(1, 1, 1). Other numbers of locations always use the symmetric one.",
    )
    concentration: float = option(1.0, "Scales the prior's pseudo-counts.")

    def validate(self) -> None:
        super().validate()
        if not 1e-6 <= self.concentration <= 1e6:
            raise InputError("concentration must be from 0.000001 to 1000000.")

    @property
    def methods(self) -> str:
        return (
            f"Under {self.name}, people learned the target's rates as if they {self._learner}, and "
            f"{_POLICIES[self._policy]}, but for random lapses (Yu & Huang, 2014)."
        )

    def _history(self, table: pd.DataFrame) -> History:
        return {"fixed": learners.fixed_beliefs(table, self.prior, self.concentration)}, {}

    def _expectation(self, values: Values, data: Arrays) -> jax.Array:
        return data["fixed"]


class FbmMatch(FbmMax):
    """q = p."""

    name = "fbm-match"
    summary = "A fixed belief; choose in proportion to it"
    _policy = "match"


class FbmSoftmax(FbmMax):
    """q ∝ p^β."""

    name = "fbm-softmax"
    summary = "A fixed belief; choose in proportion to a power of it"
    _policy = "softmax"


class DbmMax(FbmMax):
    """The Bayesian learner for whom the rates are redrawn with probability 1 − stability."""

    name = "dbm-max"
    summary = "A dynamic belief, which expects change; choose the most probable location"
    _learning = (STABILITY,)
    _learner = "could be redrawn before any trial"

    def _history(self, table: pd.DataFrame) -> History:
        arrays, constants = learners.dynamic_arrays(table)
        return arrays | super()._history(table)[0], constants

    def _expectation(self, values: Values, data: Arrays) -> jax.Array:
        return learners.dynamic_beliefs(data, values["stability"], self.prior, self.concentration)

    def review(self, study: pd.DataFrame) -> None:
        super().review(study)
        enforce_block_length(study)

    def starts(self, prepared: Prepared) -> Sequence[Mapping[str, float]]:
        """A short memory and a long one are often separate optima."""
        return [{"stability": stability, "lapse": 0.2} for stability in (0.3, 0.9, 0.995)]


class DbmMatch(DbmMax):
    """q = p."""

    name = "dbm-match"
    summary = "A dynamic belief; choose in proportion to it"
    _policy = "match"


class DbmSoftmax(DbmMax):
    """q ∝ p^β."""

    name = "dbm-softmax"
    summary = "A dynamic belief; choose in proportion to a power of it"
    _policy = "softmax"
