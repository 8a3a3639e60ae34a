"""A belief about the sequence, learned across trials, biases a diffusion within each trial."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from ideomotor.engine import jax, jnp, padded
from ideomotor.errors import InputError
from ideomotor.model import Arrays, Model, Parameter, Prepared, Values, included
from ideomotor.options import option
from ideomotor.paradigms.two_choice import cutoff, parameters, sequence
from ideomotor.paradigms.two_choice.paradigm import TwoChoice
from ideomotor.paradigms.two_choice.plausibility import check_errors_are_kept, disorder
from ideomotor.paradigms.two_choice.reading import SIDE
from ideomotor.tables import EXCLUDED, FILE
from ideomotor.tables.limits import enforce_block_length
from ideomotor.theory import diffusion

NAVARRO = (
    "Navarro, D. J., & Fuss, I. G. (2009). Fast and accurate calculations for first-passage times "
    "in Wiener diffusion models. Journal of Mathematical Psychology, 53, 222–230."
)
HUANG = (
    "Huang, H. (2014). Doctoral dissertation, chapter 3: Sequential effects: a Bayesian analysis "
    "of prior bias on reaction time and behavioral choice. University of California, San Diego."
)
YU = (
    "Yu, A. J., & Cohen, J. D. (2009). Sequential effects: Superstition or rational behavior? "
    "Advances in Neural Information Processing Systems, 21, 1873–1880."
)
_CUTOFF_METHODS = {
    "auto": " Where a deadline or trimming had evidently removed a person's slowest responses, "
    "their likelihood was truncated at the slowest that remained.",
    "yes": " Each person's likelihood was truncated at their slowest scored response.",
    "no": "",
}
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(6)
_MOST_REDRAWS = 200


class Ddm(Model):
    """Unit-noise diffusion between 0 and a, toward the correct bound a, from the fraction w of a.

    A trial's likelihood is (1 − λ)·density + λ/2T, where T is the person's largest scored rt.
    Where slower responses were cut off, it is divided by the chance of a response by T.
    """

    name = "ddm"
    summary = "Drift diffusion from an unbiased start, with no learning"
    paradigm = TwoChoice()
    references: ClassVar[Sequence[str]] = (NAVARRO,)
    derived_units = MappingProxyType({"nondecision": "s"})

    method: Literal["joint", "published"] = option(
        "joint",
        "published is the chapter's recipe: boundary from accuracy, non-decision time from the "
        "fastest trial, no lapses. Its drift is biased.",
    )
    variability: Literal["none", "drift", "nondecision", "both"] = option(
        "none", "What varies across trials, as in the full diffusion model."
    )
    cutoff: Literal["auto", "yes", "no"] = option(
        "auto",
        "Allow for a deadline or trimming that removed the slowest responses. auto does so for "
        "each person whose times end abruptly where trials are missing.",
    )

    def validate(self) -> None:
        if self.method == "published" and self.variability in ("nondecision", "both"):
            raise InputError(
                "method=published takes the non-decision time from the fastest trial, so it "
                "cannot vary. Drop one of the two options."
            )
        if self.method == "published" and self.cutoff == "yes":
            raise InputError("method=published has no cut-off. Drop one of the two options.")

    @property
    def observations(self) -> str:
        if self.method == "published":
            return "all trials but the fastest"
        return "trials" if self.cutoff == "auto" else f"trials, with cutoff={self.cutoff}"

    @property
    def parameters(self) -> Sequence[Parameter]:
        chosen = [parameters.DRIFT]
        if self.method == "joint":
            chosen += [parameters.BOUNDARY, parameters.NONDECISION, parameters.LAPSE]
        if self.variability in ("drift", "both"):
            chosen.append(parameters.DRIFT_SD)
        if self.variability in ("nondecision", "both"):
            chosen.append(parameters.NONDECISION_RANGE)
        return chosen

    @property
    def methods(self) -> str:
        text = (
            "Responses and response times were modelled as the first passage of a Wiener process "
            "with unit noise between two bounds (Navarro & Fuss, 2009), "
        )
        if self.method == "published":
            text += (
                "with the boundary set from each person's accuracy and the non-decision time from "
                "their fastest trial, which was not scored."
            )
        else:
            text += "mixed with lapses of random response and uniform response time."
            text += _CUTOFF_METHODS[self.cutoff]
        if self.variability in ("drift", "both"):
            text += " Drift was normal across trials."
        if self.variability in ("nondecision", "both"):
            text += " Non-decision time was uniform across trials."
        return text

    def review(self, study: pd.DataFrame) -> None:
        check_errors_are_kept(study)

    def _stimuli(self, table: pd.DataFrame) -> tuple[dict[str, Any], dict[str, int]]:
        """The arrays and constants that do not depend on the responses."""
        if "strength" not in table:
            return {"strength": np.ones(len(table))}, {}
        strength = table["strength"].to_numpy(float)
        scored = strength[included(table)]
        mean = np.nanmean(scored if len(scored) else strength)
        return {"strength": np.nan_to_num(strength / mean if mean > 0 else 0 * strength)}, {}

    def _recipe(self, table: pd.DataFrame) -> dict[str, float]:
        """The chapter's Z = logit((correct + ½)/(n + 1)), and the smallest rt."""
        scored = table[included(table)]
        correct = scored["correct"].sum()
        log_odds = math.log((correct + 0.5) / (len(scored) - correct + 0.5))
        if log_odds <= 0:
            raise InputError("method=published needs accuracy above chance")
        return {"log_odds": log_odds, "fastest": scored["rt"].min()}

    def prepare(self, table: pd.DataFrame) -> Prepared:
        arrays, constants = self._stimuli(table)
        rt = table["rt"].to_numpy(float)
        arrays |= {"rt": rt, "correct": table["correct"].to_numpy(float)}
        shared = {"slowest": rt[included(table)].max(initial=0.0)}
        if self.method == "published":
            shared |= self._recipe(table)
            fastest = included(table) & (rt == shared["fastest"])
            table = table.assign(**{EXCLUDED: table[EXCLUDED].mask(fastest, "fastest trial")})
        cut, notes = self._is_cut(table), []
        if cut and self.cutoff == "auto":
            notes.append(
                f"responses after {shared['slowest']:.3g} s were cut off, and the fit allows for it"
            )
        return Prepared(table, arrays, shared, constants | {"cut": cut}, notes=notes)

    def _is_cut(self, table: pd.DataFrame) -> bool:
        if self.method == "published" or self.cutoff == "no" or "rt" not in table:
            return False
        return self.cutoff == "yes" or cutoff.is_cut(table)

    def derived(self, values: Values, data: Arrays) -> Mapping[str, Any]:
        if self.method == "joint":
            return {}
        return {"boundary": data["log_odds"] / values["drift"], "nondecision": data["fastest"]}

    def _process(self, values: Values, data: Arrays) -> dict[str, Any]:
        """Each trial's `start` and `trial_drift`, and any beliefs behind them."""
        drift = values["drift"] * data["strength"]
        return {"start": jnp.full_like(drift, 0.5), "trial_drift": drift}

    def _score(self, values: Values, data: Arrays) -> tuple[dict[str, Any], Any, Any]:
        """The process, then the log joint density of the data with a decision, and with a lapse."""
        values = {"lapse": 0.0, **values, **self.derived(values, data)}
        process = self._process(values, data)
        # The density is that of the lower bound, so a correct response mirrors the process.
        mirror = 1 - 2 * data["correct"]
        passage = (
            mirror * process["trial_drift"],
            values["boundary"],
            0.5 + mirror * (process["start"] - 0.5),
            values.get("drift_sd"),
        )
        time = data["rt"] - values["nondecision"]
        if "nondecision_range" in values:
            density = diffusion.log_density_jittered(time, values["nondecision_range"], *passage)
        else:
            density = diffusion.log_density(time, *passage)
        lapse = values["lapse"]
        return process, jnp.log1p(-lapse) + density, jnp.log(lapse / (2 * data["slowest"]))

    def log_likelihood(self, values: Values, data: Arrays) -> Any:
        process, decision, lapse = self._score(values, data)
        terms = jnp.logaddexp(decision, lapse)
        return terms - jnp.log(self._in_time(values, data, process)) if data.get("cut") else terms

    def _in_time(self, values: Values, data: Arrays, process: Mapping[str, Any]) -> Any:
        """The chance that each trial has a response by the slowest scored time."""
        time, weights = (data["slowest"] - values["nondecision"]) * np.ones((1, 1)), np.ones(1)
        if "nondecision_range" in values:
            time, weights = time + values["nondecision_range"] * _NODES[:, None] / 2, _WEIGHTS / 2
        passage = process["trial_drift"], values["boundary"], process["start"]
        ended = weights @ diffusion.chance_ended(time, *passage, values.get("drift_sd", 0.0))
        return values["lapse"] + (1 - values["lapse"]) * ended

    def latents(self, values: Values, data: Arrays) -> Mapping[str, Any]:
        process, decision, lapse = self._score(values, data)
        responded = jnp.where(data["scored"], 1.0, jnp.nan)
        return {**process, "lapse_probability": jax.nn.sigmoid(lapse - decision) * responded}

    def starts(self, prepared: Prepared) -> Sequence[Mapping[str, float]]:
        """Errors are the diffusion's own under a low boundary, and lapses under a high one."""
        rt = prepared.arrays["rt"][prepared.scored]
        early, typical = np.quantile(rt, [0.05, 0.5])
        return [
            {
                "boundary": boundary,
                "nondecision": nondecision,
                "drift": np.clip(boundary / (2.4 * (typical - nondecision)), 0.2, 9.0),
            }
            for boundary, nondecision in [
                (1.3, 0.85 * early),
                (4.0, 0.5 * early),
                (1.6, 0.9 * rt.min()),
            ]
        ]

    def remarks(self, best: Values, trials: pd.DataFrame) -> Sequence[str]:
        if (share := trials["lapse_probability"].mean()) > 0.5:
            return [
                f"most responses ({share:.0%}) are explained as lapses, so the estimates say "
                "little; check that any held or prior time is in seconds"
            ]
        errors = trials["lapse_probability"][(trials["correct"] == 0) & included(trials)]
        if len(errors) >= 3 and errors.mean() > 0.5:
            return [
                f"most errors ({errors.mean():.0%}) are explained as lapses, so accuracy says "
                "little about the boundary"
            ]
        return ()

    def draw_person(self, rng: np.random.Generator) -> dict[str, float]:
        return {name: rng.uniform(*bounds) for name, bounds in parameters.TYPICAL.items()}

    def simulate(
        self, values: Values, table: pd.DataFrame, rng: np.random.Generator
    ) -> pd.DataFrame:
        count = len(table)
        if self.method == "published":
            fallback = {"log_odds": 3.0, "fastest": parameters.NONDECISION.default}
            recipe = self._recipe(table) if "rt" in table else fallback
            values = {"lapse": 0.0, **values, **self.derived(values, recipe)}
        arrays, constants = self._stimuli(table)
        numbers = {name: np.float64(value) for name, value in values.items()}
        process = _compiled_process(self, numbers, padded(arrays), tuple(constants.items()))
        drift, start = (np.asarray(process[name])[:count] for name in ("trial_drift", "start"))
        if not self._is_cut(table):
            return _with_responses(table, *_respond(values, drift, start, rng))
        # The trials that were kept are simulated until they end in time, and the lost stay lost.
        limit = table["rt"][included(table)].max()
        correct, rt = table["correct"].to_numpy(bool, copy=True), table["rt"].to_numpy(copy=True)
        late = np.flatnonzero(~cutoff.lost(table))
        for _ in range(_MOST_REDRAWS):
            correct[late], rt[late] = _respond(values, drift[late], start[late], rng, limit)
            if not len(late := late[rt[late] > limit]):
                return _with_responses(table, correct, rt)
        raise InputError(f"At these values hardly any response comes within {limit:.3g} s.")


def _respond(
    values: Values,
    drift: np.ndarray,
    start: np.ndarray,
    rng: np.random.Generator,
    slowest: float | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Each trial's accuracy and rt. Lapses come by `slowest`, or else by the slowest decision."""
    count = len(drift)
    drift = drift + values.get("drift_sd", 0.0) * rng.standard_normal(count)
    time, correct = diffusion.sample_passages(rng, drift, np.full(count, values["boundary"]), start)
    jitter = values.get("nondecision_range", 0.0) * rng.uniform(-0.5, 0.5, count)
    rt = time + values["nondecision"] + jitter
    lapses = rng.random(count) < values["lapse"]
    slowest = slowest or (rt if lapses.all() else rt[~lapses]).max()
    rt = np.where(lapses, slowest * (1 - rng.random(count)), rt)
    return np.where(lapses, rng.random(count) < 0.5, correct), rt


@partial(jax.jit, static_argnums=(0, 3))
def _compiled_process(model: Ddm, values: Values, arrays: Arrays, constants: tuple) -> Any:
    return model._process(values, {**arrays, **dict(constants)})


def _with_responses(table: pd.DataFrame, correct: np.ndarray, rt: np.ndarray) -> pd.DataFrame:
    """`table` with these responses, under the stimuli's labels. Unanswered trials stay so."""
    side = table[SIDE].to_numpy(float)
    stimuli = table["stimulus"].to_numpy(object)
    labels = [stimuli[side == code][0] if code in side else "other" for code in (0, 1)]
    answered = ~np.isnan(side) & (table["rt"].notna().to_numpy() if "rt" in table else True)
    response = np.where(correct == (side == 1), labels[1], labels[0])
    return table.assign(
        response=np.where(answered, response, None),  # type: ignore[call-overload]
        correct=np.where(answered, correct, np.nan),
        rt=np.where(answered, rt, np.nan),
    )


class FbmDdm(Ddm):
    """The start is w = clip(½ + logit(q)/2va, 0.02, 0.98), q the belief in the stimulus shown."""

    name = "fbm-ddm"
    summary = "A fixed belief about the sequence biases the diffusion"
    references = (HUANG, YU, NAVARRO)
    _learning: ClassVar[Sequence[Parameter]] = (parameters.PRIOR_MEAN,)
    _learner = "a fixed belief model, in which the rate never changes within a block"

    tracks: sequence.Tracks = option(
        "repetition",
        "What the belief is about: repeats, the stimuli's frequency, or the chance of a repeat "
        "after each stimulus.",
    )
    bias: Literal["start", "drift", "both"] = option(
        "start", "What the belief shifts. Drift shifts by drift_gain times the belief's log odds."
    )

    @property
    def parameters(self) -> Sequence[Parameter]:
        gain = [] if self.bias == "start" else [parameters.DRIFT_GAIN]
        return [*self._learning, *super().parameters, *gain]

    @property
    def methods(self) -> str:
        about = {
            "repetition": "the rate of stimulus repetition",
            "stimulus": "the frequency of the stimuli",
            "transitions": "the two transition probabilities",
        }
        shifted = {"start": "starting point", "drift": "drift", "both": "starting point and drift"}
        return (
            f"{super().methods} Beliefs about {about[self.tracks]} followed {self._learner} "
            f"(Yu & Cohen, 2009), and shifted the {shifted[self.bias]} by their log odds "
            "(Huang, 2014)."
        )

    def review(self, study: pd.DataFrame) -> None:
        super().review(study)
        if warning := disorder(study, study[SIDE]):
            raise InputError(f"{study[FILE].iloc[0]}: {warning}")

    def _stimuli(self, table: pd.DataFrame) -> tuple[dict[str, Any], dict[str, int]]:
        arrays, constants = sequence.sequence_arrays(table, self.tracks)
        dynamic = parameters.STABILITY in self._learning
        return arrays | super()._stimuli(table)[0], constants if dynamic else {}

    def _process(self, values: Values, data: Arrays) -> dict[str, Any]:
        process = super()._process(values, data)
        chance = sequence.predict(data, self.tracks, values["prior_mean"], values.get("stability"))
        shown = sequence.belief_in_shown(data, chance)
        log_odds = jnp.log(shown / (1 - shown))
        if self.bias != "drift":
            scale = 2 * jnp.maximum(values["drift"], 1e-12) * values["boundary"]
            process["start"] = jnp.clip(0.5 + log_odds / scale, 0.02, 0.98)
        if self.bias != "start":
            process["trial_drift"] += values["drift_gain"] * log_odds
        defined = jnp.where(data["outcomes"].sum(axis=1) > 0, chance, jnp.nan)
        event = "p_second_stimulus" if self.tracks == "stimulus" else "p_repeat"
        return {event: defined, "belief": shown, "surprise": -jnp.log2(shown), **process}


class DbmDdm(FbmDdm):
    """As `FbmDdm`, but before each trial the rate is redrawn with probability 1 − stability."""

    name = "dbm-ddm"
    summary = "A dynamic belief, which expects the sequence to change, biases the diffusion"
    _learning = (parameters.STABILITY, parameters.PRIOR_MEAN)
    _learner = "a dynamic belief model, in which the rate may be redrawn before any trial"

    def review(self, study: pd.DataFrame) -> None:
        super().review(study)
        enforce_block_length(study)

    def starts(self, prepared: Prepared) -> Sequence[Mapping[str, float]]:
        """A short memory and a long one are often separate optima."""
        low, high, slow = super().starts(prepared)
        return [
            {**low, "stability": 0.3},
            {**low, "stability": 0.99},
            {**high, "stability": 0.6},
            {**slow, "stability": 0.8},
        ]
