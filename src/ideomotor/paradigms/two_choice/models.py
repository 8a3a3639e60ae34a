"""A belief about the sequence, learned across trials, biases a diffusion within each trial."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from types import MappingProxyType
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from ideomotor.engine import jax, jnp, padded, padded_values
from ideomotor.errors import InputError
from ideomotor.model import Arrays, Model, Parameter, Prepared, Values, included
from ideomotor.model.priors import Beta, HalfNormal, LogNormal, Normal, Uniform
from ideomotor.options import option
from ideomotor.paradigms.two_choice import cutoff, sequence, simulation
from ideomotor.paradigms.two_choice.paradigm import TwoChoice
from ideomotor.paradigms.two_choice.plausibility import check_errors_are_kept, disorder
from ideomotor.paradigms.two_choice.reading import SIDE
from ideomotor.tables import EXCLUDED, FILE
from ideomotor.tables.limits import enforce_block_length
from ideomotor.theory import diffusion

type Process = dict[str, jax.Array]
"""Each trial's `start` and `trial_drift`, and any beliefs behind them."""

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

STABILITY = Parameter(
    "stability",
    "Believed chance that the sequence's statistics stay the same from one trial to the next",
    default=0.7,
    prior=Uniform(0, 1),
    symbol="α",
)
PRIOR_MEAN = Parameter(
    "prior_mean",
    "Chance of a repeat expected before any evidence (tracks=stimulus: of the second stimulus)",
    default=0.5,
    prior=Uniform(0, 1),
    symbol="e",
)
DRIFT = Parameter(
    "drift",
    "Rate of evidence toward the correct response, at unit noise",
    default=2.0,
    prior=Uniform(0, 10),
    symbol="v",
    unit="1/s",
    support=(0, math.inf),
    per_term=True,
)
BOUNDARY = Parameter(
    "boundary",
    "Full distance between the two bounds, at unit noise",
    default=1.3,
    prior=LogNormal(math.log(1.3), 0.7),
    symbol="a",
    per_term=True,
)
NONDECISION = Parameter(
    "nondecision",
    "Time for encoding and responding",
    default=0.25,
    prior=LogNormal(math.log(0.25), 0.7),
    symbol="t₀",
    unit="s",
    per_term=True,
)
LAPSE = Parameter(
    "lapse",
    "Share of trials with a random response at a random time",
    default=0.02,
    prior=Beta(1, 20),
    symbol="λ",
    held=True,
    per_term=True,
)
DRIFT_GAIN = Parameter(
    "drift_gain",
    "Drift added per unit of the belief's log odds",
    default=0.5,
    prior=Normal(0, 1),
    unit="1/s",
    per_term=True,
)
DRIFT_SD = Parameter(
    "drift_sd",
    "SD of the drift across trials",
    default=0.8,
    prior=HalfNormal(1.5),
    symbol="η",
    unit="1/s",
    per_term=True,
)
NONDECISION_RANGE = Parameter(
    "nondecision_range",
    "Width of the uniform spread of non-decision times across trials",
    default=0.1,
    prior=LogNormal(math.log(0.1), 0.7),
    symbol="sₜ",
    unit="s",
    per_term=True,
)

TYPICAL = {
    "stability": (0.3, 0.95),
    "prior_mean": (0.3, 0.7),
    "drift": (1.5, 3.5),
    "boundary": (0.9, 1.6),
    "nondecision": (0.18, 0.32),
}
"""The ranges from which simulated people are drawn."""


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
        chosen = [DRIFT]
        if self.method == "joint":
            chosen += [BOUNDARY, NONDECISION, LAPSE]
        if self.variability in ("drift", "both"):
            chosen.append(DRIFT_SD)
        if self.variability in ("nondecision", "both"):
            chosen.append(NONDECISION_RANGE)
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

    def _stimuli(self, table: pd.DataFrame) -> tuple[dict[str, np.ndarray], dict[str, int]]:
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

    def held_out(self, training: Prepared, whole: Prepared) -> Prepared:
        """The window is that of all the trials, so that none falls outside it."""
        prepared = super().held_out(training, whole)
        if self.method == "published":
            return prepared
        return replace(prepared, shared=whole.shared, constants=whole.constants)

    def _is_cut(self, table: pd.DataFrame) -> bool:
        if self.method == "published" or self.cutoff == "no" or "rt" not in table:
            return False
        return self.cutoff == "yes" or cutoff.is_cut(table)

    def derived(self, values: Values, data: Arrays) -> Mapping[str, jax.Array]:
        if self.method == "joint":
            return {}
        return {"boundary": data["log_odds"] / values["drift"], "nondecision": data["fastest"]}

    def _process(self, values: Values, data: Arrays) -> Process:
        drift = values["drift"] * data["strength"]
        return {"start": jnp.full_like(drift, 0.5), "trial_drift": drift}

    def _score(self, values: Values, data: Arrays) -> tuple[Process, jax.Array, jax.Array]:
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

    def log_likelihood(self, values: Values, data: Arrays) -> jax.Array:
        process, decision, lapse = self._score(values, data)
        terms = jnp.logaddexp(decision, lapse)
        if not data.get("cut"):
            return terms
        return terms - jnp.log(cutoff.chance_in_time(values, process, data["slowest"]))

    def latents(self, values: Values, data: Arrays) -> Mapping[str, jax.Array]:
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
        return {name: rng.uniform(*bounds) for name, bounds in TYPICAL.items()}

    def simulate(
        self, values: Values, table: pd.DataFrame, rng: np.random.Generator
    ) -> pd.DataFrame:
        if self.method == "published":
            fallback = {"log_odds": 3.0, "fastest": NONDECISION.default}
            recipe = self._recipe(table) if "rt" in table else fallback
            values = {"lapse": 0.0, **values, **self.derived(values, recipe)}
        arrays, constants = self._stimuli(table)
        numbers = padded_values(values)
        process = _compiled_process(self, numbers, padded(arrays), tuple(constants.items()))
        drift, start = (
            np.asarray(process[name])[: len(table)] for name in ("trial_drift", "start")
        )
        return simulation.respond(table, values, drift, start, rng, self._is_cut(table))


@partial(jax.jit, static_argnums=(0, 3))
def _compiled_process(model: Ddm, values: Values, arrays: Arrays, constants: tuple) -> Process:
    return model._process(values, {**arrays, **dict(constants)})


class FbmDdm(Ddm):
    """The start is w = clip(½ + logit(q)/2va, 0.02, 0.98), q the belief in the stimulus shown."""

    name = "fbm-ddm"
    summary = "A fixed belief about the sequence biases the diffusion"
    references = (HUANG, YU, NAVARRO)
    _learning: ClassVar[Sequence[Parameter]] = (PRIOR_MEAN,)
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
        gain = [] if self.bias == "start" else [DRIFT_GAIN]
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
        if study[SIDE].nunique() < 2:
            raise InputError(
                f"{study[FILE].iloc[0]}: {self.name} learns from a sequence of two stimuli, and "
                "these data have none. Name it with --column stimulus=NAME, or use --model ddm."
            )
        if warning := disorder(study, study[SIDE]):
            raise InputError(f"{study[FILE].iloc[0]}: {warning}")

    def _stimuli(self, table: pd.DataFrame) -> tuple[dict[str, np.ndarray], dict[str, int]]:
        arrays, constants = sequence.sequence_arrays(table, self.tracks)
        dynamic = STABILITY in self._learning
        return arrays | super()._stimuli(table)[0], constants if dynamic else {}

    def _process(self, values: Values, data: Arrays) -> Process:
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
    _learning = (STABILITY, PRIOR_MEAN)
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
