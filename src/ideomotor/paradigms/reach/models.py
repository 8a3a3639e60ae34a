"""The evidence-weighted controller, and its extension to conflict tasks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import inf, log
from types import MappingProxyType, ModuleType
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from ideomotor.engine import jax, jnp
from ideomotor.errors import InputError
from ideomotor.model import Arrays, Model, Parameter, Prepared, Values, included
from ideomotor.model.priors import Beta, HalfNormal, LogNormal, Normal, Prior, Uniform
from ideomotor.options import option
from ideomotor.paradigms import find_paradigm
from ideomotor.paradigms.reach import controller, grid, moments, published
from ideomotor.paradigms.reach.controller import Mind, Rules
from ideomotor.paradigms.reach.design import DURATION, LATENESS, START, conflict_design, has_dots

PAPER = (
    "Alonso-Diaz, S., Cantlon, J. F., & Piantadosi, S. T. (2015). Cognition in reach: Continuous "
    "statistical inference in optimal motor planning. Proceedings of the Annual Meeting of the "
    "Cognitive Science Society, 37."
)
_SUBMOVEMENTS = (
    "Flash, T., & Henis, E. (1991). Arm trajectory modifications during reaching towards visual "
    "targets. Journal of Cognitive Neuroscience, 3, 220–230."
)
_SCORED = (
    " Each condition's mean positions, mean squared positions, and rates of errors and of straying "
    "to the wrong side were scored by a Gaussian likelihood with their full covariance, against "
    "simulations of the same trials at their observed timing."
)
_MOST_CONDITIONS = 30


def from_paper(sample_interval: float, recency: float, uncertainty: float) -> dict[str, float]:
    """The values of `reach`'s parameters that match the paper's.

    Args:
        sample_interval: λ, in seconds.
        recency: ζ, the newest sample's weight in memory.
        uncertainty: γ, the total evidence that makes one SD.

    Example:
        >>> from_paper(0.005, 0.005, 50)
        {'sample_interval': 0.005, 'gain': 4.0, 'memory_time': 1.0}
    """
    return {
        "sample_interval": sample_interval,
        "gain": 1 / (sample_interval * uncertainty),
        "memory_time": sample_interval / recency if recency else inf,
    }


def _weber(default: float) -> Parameter:
    meaning = "Weber fraction; without dot counts, a sample's noise over its signal"
    return Parameter("weber", meaning, default, symbol="ω", per_term=True)


def _memory(default: float, held: bool = False) -> Parameter:
    meaning = "how long the first impression lasts"
    return Parameter("memory_time", meaning, default, symbol="λ/ζ", unit="s", held=held)


def _interval(default: float, held: bool = True) -> Parameter:
    prior, support = Uniform(0.001, 0.15), (grid.SHORTEST_INTERVAL, 1.0)
    meaning = "the time between samples"
    return Parameter("sample_interval", meaning, default, prior, "λ", "s", support, held)


def _threshold(held: bool = True) -> Parameter:
    meaning = "the total evidence at which the movement starts"
    return Parameter("threshold", meaning, 0.0, HalfNormal(50), "α", held=held)


def _motor(default: float, typical: float) -> list[Parameter]:
    noise = "the SD that the hand adds at mid-movement"
    stray = "the share of reaches straight to a random side"
    return [
        Parameter("motor_noise", noise, default, LogNormal(log(typical), 1), unit="targets"),
        Parameter("lapse", stray, 0.004, Beta(1, 40), nuisance=True),
    ]


class _Controller(Model):
    """What the models share: how they are simulated."""

    paradigm = find_paradigm("reach")
    references: ClassVar[Sequence[str]] = (PAPER,)
    observations = "summaries of reaches"

    @property
    def rules(self) -> Rules:
        raise NotImplementedError

    def mind(self, values: Values, trials: Arrays, xp: ModuleType) -> Mind:
        """What drives the reaches on `trials`, a mapping of the `moments.INPUTS`."""
        raise NotImplementedError

    def simulate(
        self, values: Values, table: pd.DataFrame, rng: np.random.Generator
    ) -> pd.DataFrame:
        def mind(trials: pd.DataFrame) -> Mind:
            names = trials.columns.intersection(moments.INPUTS)
            return self.mind(values, {n: trials[n].fillna(1).to_numpy(float) for n in names}, np)

        return controller.record(table, mind, self.rules, rng)


class _Scored(_Controller):
    """A controller with a likelihood: that of each condition's summaries."""

    effective_draws = 400
    batch = 4

    def review(self, study: pd.DataFrame) -> None:
        conditions = study["condition"][included(study)].nunique() if "condition" in study else 0
        if conditions > _MOST_CONDITIONS:
            raise InputError(
                f"The study has {conditions} conditions, and {self.name} scores at most "
                f"{_MOST_CONDITIONS}. Name a coarser column with --column condition=NAME."
            )

    def prepare(self, table: pd.DataFrame) -> Prepared:
        return moments.prepare(table, self.rules)

    def log_likelihood(self, values: Values, data: Arrays) -> jax.Array:
        columns = {name: v[:, None] if jnp.ndim(v) else v for name, v in values.items()}
        return moments.log_likelihood(self.mind(columns, data, jnp), self.rules, data)

    def scores(self, best: Values, prepared: Prepared, held: Values) -> Mapping[str, float]:
        """Under the model, twice the shortfall from the ceiling is a chi-squared on `misfit_df`."""
        free = sum(np.size([*v.values()] if isinstance(v, dict) else v) for v in best.values())
        return {
            "log_likelihood_ceiling": prepared.arrays["ceiling"].sum(),
            "misfit_df": max(prepared.arrays["observed"].size - free + len(held), 1),
        }


def _by_condition(name: str, study: pd.DataFrame) -> dict[str, str]:
    return {name: "condition"} if "condition" in study and study["condition"].nunique() > 1 else {}


class _Weighted(_Controller):
    """The paper's controller and its options, however it is fitted."""

    name = "reach"
    summary = "A reach steered by the confidence in each of two targets"

    variant: Literal["weighted", "certainty"] = option(
        "weighted", "the paper's two weighted plans, or the later update scaled by certainty"
    )
    accumulate: Literal["memory", "raw"] = option(
        "memory", "what is summed towards the threshold: remembered samples, or the raw ones"
    )
    method: Literal["posterior", "published"] = option(
        "posterior", "a posterior from simulated summaries, or the paper's Weber fit and grid"
    )

    def validate(self) -> None:
        if self.rules.certainty and (self.rules.raw or self.method == "published"):
            raise InputError(
                "variant=certainty has no threshold and no published grid. Leave out the options "
                "accumulate and method."
            )

    @property
    def rules(self) -> Rules:
        return Rules(certainty=self.variant == "certainty", raw=self.accumulate == "raw")

    def mind(self, values: Values, trials: Arrays, xp: ModuleType) -> Mind:
        fields = {name: values[name] for name in values if name in Mind._fields}
        if not trials.get("waits", True):
            fields["threshold"] = None
        if not has_dots(trials):
            return Mind(1 / xp.maximum(values["weber"], 1e-9), 1.0, **fields)
        left, right = trials["n_left"], trials["n_right"]
        return Mind(xp.abs(right - left), values["weber"] * xp.sqrt(left**2 + right**2), **fields)


class Reach(_Weighted, _Scored):
    """Two minimum-jerk plans, weighted by the belief that accumulating evidence supports."""

    def __new__(cls, **options: Any) -> Any:
        # The paper's recipe has this model's name, but other parameters and no likelihood.
        recipe = options.get("method") == "published"
        return Published(**options) if recipe else super().__new__(cls)

    @property
    def parameters(self) -> Sequence[Parameter]:
        later = self.variant == "certainty"
        usual = from_paper(0.032, 0.06368313, 7.716049) if later else from_paper(0.005, 0.005, 45)
        meaning = "how fast evidence turns into confidence"
        return [
            _weber(0.1746911 if later else 0.17),
            Parameter("gain", meaning, usual["gain"], symbol="1/(λγ)", unit="1/s", per_term=True),
            _memory(usual["memory_time"]),
            *_motor(0.015, 0.04),
            *([] if later else [_threshold()]),
            _interval(usual["sample_interval"]),
        ]

    @property
    def methods(self) -> str:
        steering = {
            "weighted": "weighted two minimum-jerk plans, one to each target",
            "certainty": "scaled the update of a minimum-jerk plan to the favoured target",
        }
        return (
            f"In {self.label}, confidence from accumulating evidence {steering[self.variant]} "
            f"(after Alonso-Diaz et al., 2015).{_SCORED}"
        )

    def varies(self, study: pd.DataFrame) -> Mapping[str, str]:
        return {} if has_dots(study) else _by_condition("weber", study)

    def tabulate(self, prepared: Prepared, held: Values, priors: Mapping[str, Prior]) -> Prepared:
        """Without a threshold, the compiled program need not look for its crossing."""
        return replace(prepared, constants={"waits": held.get("threshold") != 0})


class Published(_Weighted):
    """The paper's recipe: the Weber fraction from errors, then the best point of its grid."""

    bare = True
    derived_units = MappingProxyType({"gain": "1/s", "memory_time": "s"})
    parameters = (
        _weber(0.17),
        _threshold(held=False),
        _interval(0.005, held=False),
        Parameter("recency", "the newest sample's weight in memory", 0.005, Beta(1, 1), "ζ"),
        Parameter("uncertainty", "the total evidence that makes one SD", 45.0, symbol="γ"),
    )

    @property
    def methods(self) -> str:
        return (
            f"In {self.label}, the Weber fraction was fitted to error rates, and the other "
            "parameters were the point of an 875-point grid whose mean paths, from 240 simulated "
            "trials per ratio, had the least summed squared error (Alonso-Diaz et al., 2015)."
        )

    def review(self, study: pd.DataFrame) -> None:
        published.require_dots(study)

    def prepare(self, table: pd.DataFrame) -> Prepared:
        trials, observed = published.observe(table)
        return Prepared(trials, {}, shared=observed._asdict())

    def estimate(self, prepared: Prepared, held: Values) -> Mapping[str, float]:
        search = self._search(prepared, held)
        errors = search.errors(grid.grid_points(held), self.rules.raw)
        return {"weber": search.weber, **errors.loc[errors["error"].idxmin()]}

    def scores(self, best: Values, prepared: Prepared, held: Values) -> Mapping[str, float]:
        errors = self._search(prepared, best).errors(grid.grid_points(best), self.rules.raw)
        return {"summed_error": errors["error"].iloc[0]}

    def derived(self, values: Values, data: Arrays) -> Mapping[str, Any]:
        interval = values["sample_interval"]
        gain = 1 / (interval * values["uncertainty"])
        return {"gain": gain, "memory_time": interval / values["recency"]}

    def mind(self, values: Values, trials: Arrays, xp: ModuleType) -> Mind:
        ours = from_paper(values["sample_interval"], values["recency"], values["uncertainty"])
        return super().mind({**values, **ours}, trials, xp)

    def _search(self, prepared: Prepared, held: Values) -> published.GridSearch:
        if any(isinstance(value, dict) for value in held.values()):
            raise InputError("the published recipe cannot take --vary: use --by")
        return published.GridSearch(published.ByRatio(**prepared.shared), held.get("weber"))


def _median_end(prepared: Prepared) -> float:
    """The time after the stimulus, in seconds, from which lateness is counted."""
    arrays = prepared.arrays
    return float(np.mean(arrays[START] + arrays[DURATION] - arrays[LATENESS]))


class ReachConflict(_Scored):
    """A reach that sets off on a guess, and is corrected once the evidence arrives.

    A response that comes late is taken to have had its evidence late, since the time from making
    up one's mind to arriving varies far less than the time that it takes to make it up.
    """

    name = "reach-conflict"
    summary = "A reach that starts on a guess, which each condition pulls towards one side"
    references = (PAPER, _SUBMOVEMENTS)

    fading: bool = option(False, "whether the guess fades to nothing over the movement")

    design = staticmethod(conflict_design)
    parameters = (
        Parameter(
            "drift",
            "how fast confidence grows",
            8.0,
            LogNormal(log(8), 0.6),
            unit="1/s",
            per_term=True,
        ),
        Parameter("noise", "a sample's noise over its signal", 0.15, held=True),
        Parameter(
            "delay",
            "when the evidence begins, on a trial of median length",
            0.35,
            LogNormal(log(0.45), 0.7),
            unit="s",
        ),
        Parameter(
            "locking",
            "how much later the evidence begins, for each second that the reach ends later",
            1.0,
            Normal(1, 0.3),
            held=True,
        ),
        Parameter("guess", "the SD of the starting guess", 1.0, LogNormal(0, 0.5), "b"),
        Parameter(
            "pull",
            "the starting guess's mean towards the correct side, in its SDs",
            0.0,
            Normal(0, 1),
            "p",
            per_term=True,
        ),
        Parameter(
            "horizon",
            "the time in which a change of aim is made good",
            0.3,
            LogNormal(log(0.3), 0.4),
            "H",
            "s",
        ),
        *_motor(0.15, 0.15),
        _memory(1.0, held=True),
        _interval(0.025),
    )

    @property
    def rules(self) -> Rules:
        return Rules(fading=self.fading, corrective=True)

    @property
    def methods(self) -> str:
        return (
            f"In {self.label}, the evidence-weighted controller of Alonso-Diaz et al. (2015) was "
            f"extended by a {'fading ' * self.fading}starting guess, with a mean for each "
            "condition, and by a delay before the evidence that followed each trial's response "
            "time. Each change of aim added a minimum-jerk submovement of fitted duration (Flash "
            f"& Henis, 1991).{_SCORED}"
        )

    def varies(self, study: pd.DataFrame) -> Mapping[str, str]:
        return _by_condition("pull", study)

    def starts(self, prepared: Prepared) -> Sequence[Mapping[str, float]]:
        """In a slow task, evidence at the default delay would leave the likelihood flat."""
        return [{"delay": max(_median_end(prepared) - 0.4, 0.1)}]

    def held_out(self, training: Prepared, whole: Prepared) -> Prepared:
        """`delay` stays that of the fitted trials' median length."""
        if not whole.arrays:
            return whole
        lateness = whole.arrays[START] + whole.arrays[DURATION] - _median_end(training)
        return replace(whole, arrays={**whole.arrays, LATENESS: lateness})

    def draw_person(self, rng: np.random.Generator) -> dict[str, Any]:
        bias, effect = rng.normal([0.1, 0.25], 0.1)
        return {"pull": {"congruent": bias + effect, "incongruent": bias - effect}}

    def mind(self, values: Values, trials: Arrays, xp: ModuleType) -> Mind:
        fields = {name: values[name] for name in values if name in Mind._fields}
        lead = trials[START] - values["delay"] - values["locking"] * trials[LATENESS]
        return Mind(signal=1.0, gain=values["drift"], lead=lead, **fields)
