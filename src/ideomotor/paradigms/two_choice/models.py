"""The diffusion for two-choice tasks: by default wide enough for real people, or else plain."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from types import MappingProxyType
from typing import ClassVar, Literal, Self

import numpy as np
import pandas as pd

from ideomotor.engine import jax, jnp, padded, padded_values
from ideomotor.errors import InputError, unknown
from ideomotor.model import Arrays, Model, Parameter, Prepared, Values, included
from ideomotor.options import internal, option
from ideomotor.paradigms.two_choice import cutoff, passage, simulation
from ideomotor.paradigms.two_choice.paradigm import TwoChoice
from ideomotor.paradigms.two_choice.parameters import (
    BOUNDARY,
    DRIFT,
    DRIFT_SD,
    PLAIN_DRIFT,
    PLAIN_LAPSE,
    PLAIN_RANGE,
    START_BIAS,
    TYPICAL,
    TYPICAL_NUISANCES,
)
from ideomotor.paradigms.two_choice.passage import Differences, Passage
from ideomotor.paradigms.two_choice.plausibility import check_errors_are_kept
from ideomotor.paradigms.two_choice.reading import SIDE
from ideomotor.tables import EXCLUDED, public
from ideomotor.timed.responses import GUESS, LAPSE, NONDECISION, NONDECISION_RANGE, Lapses
from ideomotor.timed.window import Window, kept_window, up_to_slowest, window_arrays

type Process = dict[str, jax.Array]
"""Each trial's `start` and `trial_drift`, and any beliefs behind them."""

NAVARRO = (
    "Navarro, D. J., & Fuss, I. G. (2009). Fast and accurate calculations for first-passage times "
    "in Wiener diffusion models. Journal of Mathematical Psychology, 53, 222–230."
)
_CUTOFF_METHODS = {
    "auto": " Where a deadline or trimming had evidently removed a person's slowest responses, "
    "their likelihood was truncated at the slowest that remained.",
    "yes": " Each person's likelihood was truncated at their slowest scored response.",
    "no": "",
}

_WINDOW_METHODS = (
    " The likelihood was conditional on each person's fastest and slowest scored time in each "
    "condition, so that deadlines and trimming could not bias it."
)


class Ddm(Model):
    """Unit-noise diffusion between 0 and a, toward the correct bound a, from the fraction w of a.

    It is mixed with lapses and guesses, and given the window of kept times: see `ideomotor.timed`.
    In the plain model a trial's likelihood is (1 − λ)·density + λ/2T, T being the slowest rt.
    """

    name = "ddm"
    summary = "Drift diffusion with no learning"
    paradigm = TwoChoice()
    references: ClassVar[Sequence[str]] = (NAVARRO,)
    derived_units = MappingProxyType({"nondecision": "s"})

    plain: Literal["no", "yes"] = option(
        "no",
        "yes is the textbook model: a positive drift, a lapse rate held at 0.02, and no response "
        "bias, fast guesses or spread of non-decision times.",
    )
    method: Literal["joint", "published"] = option(
        "joint",
        "published is the chapter's recipe: boundary from accuracy, non-decision time from the "
        "fastest trial, no lapses. It implies plain=yes, and its drift is biased.",
    )
    variability: Literal["none", "drift", "nondecision", "both"] = option(
        "none",
        "What else varies across trials, as in the full diffusion model. The non-decision time "
        "always does, unless plain=yes.",
    )
    cutoff: Literal["auto", "yes", "no"] = option(
        "auto",
        "Allow for deadlines and trimming. With plain=yes that covers only slow responses, and "
        "auto does so only for people whose times end abruptly where trials are missing.",
    )
    conditions: str = option(
        "",
        "Further columns, joined by +, at whose levels deadlines or trimming may differ. The "
        "column condition, and any that a parameter depends on, count already.",
    )
    response_bias: Literal["yes", "no"] = option(
        "yes", "no holds start_bias at 0.5, as is done for files that give accuracy alone."
    )

    split: tuple[str, ...] = internal(())
    """The columns that parameters depend on, which `adapted` fills in."""

    def validate(self) -> None:
        if self.method == "published" and self.variability in ("nondecision", "both"):
            raise InputError(
                "method=published takes the non-decision time from the fastest trial, so it "
                "cannot vary. Drop one of the two options."
            )
        if self.method == "published" and self.cutoff == "yes":
            raise InputError("method=published has no cut-off. Drop one of the two options.")

    @property
    def _wide(self) -> bool:
        return self.plain == "no" and self.method == "joint"

    @property
    def _windowed(self) -> bool:
        return self._wide and self.cutoff != "no"

    @property
    def _differences(self) -> Differences:
        return "none"

    @property
    def _columns(self) -> list[str]:
        return [name.strip() for name in self.conditions.split("+") if name.strip()]

    def adapted(self, study: pd.DataFrame, columns: Sequence[str]) -> Self:
        if absent := [name for name in self._columns if name not in study]:
            raise unknown("column", absent[0], public(study).columns)
        if not self._wide:
            return self
        return replace(
            self,
            split=tuple(name for name in dict.fromkeys(columns) if name in study),
            response_bias=self.response_bias if {"response", "stimulus"} & {*study} else "no",
        )

    @property
    def effective_draws(self) -> int:
        return 1000 if self._wide else super().effective_draws

    @property
    def observations(self) -> str:
        if self.method == "published":
            return "all trials but the fastest"
        if self._windowed:
            by = f" by {' and '.join(self._columns)}" if self._columns else ""
            return f"trials, given the window of kept times{by}"
        return "trials" if self.cutoff == "auto" else f"trials, with cutoff={self.cutoff}"

    @property
    def parameters(self) -> Sequence[Parameter]:
        spread = [DRIFT_SD] if self.variability in ("drift", "both") else []
        if self._wide:
            bias = replace(START_BIAS, held=self.response_bias == "no")
            return [DRIFT, BOUNDARY, NONDECISION, *spread, bias, LAPSE, GUESS, NONDECISION_RANGE]
        if self.variability in ("nondecision", "both"):
            spread.append(PLAIN_RANGE)
        fitted = [BOUNDARY, NONDECISION, PLAIN_LAPSE] if self.method == "joint" else []
        return [PLAIN_DRIFT, *fitted, *spread]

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
        elif self._wide:
            if self.response_bias == "yes":
                text += "from a start that could favour either response, "
            text += "mixed with fast guesses and with lapses of random response and time."
            text += _WINDOW_METHODS if self._windowed else ""
        else:
            text += "mixed with lapses of random response and uniform response time."
            text += _CUTOFF_METHODS[self.cutoff]
        if self.variability in ("drift", "both"):
            text += " Drift was normal across trials."
        if self._wide or self.variability in ("nondecision", "both"):
            text += " Non-decision time was uniform across trials."
        return text

    def review(self, study: pd.DataFrame) -> None:
        check_errors_are_kept(study)

    def _stimuli(self, table: pd.DataFrame) -> tuple[dict[str, np.ndarray], dict[str, int]]:
        """The arrays and constants that do not depend on the responses."""
        arrays = {"lean": 2 * table[SIDE].to_numpy(float) - 1, "strength": np.ones(len(table))}
        if "strength" in table:
            strength = table["strength"].to_numpy(float)
            scored = strength[included(table)]
            mean = np.nanmean(scored if len(scored) else strength)
            arrays["strength"] = strength / mean if mean > 0 else 0 * strength
        return {name: np.nan_to_num(array) for name, array in arrays.items()}, {}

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
        rt, shared, notes = table["rt"].to_numpy(float), {}, []
        lapses = Lapses.among(rt[included(table)], even=not self._wide)
        arrays |= {"rt": rt, "correct": table["correct"].to_numpy(float)}
        arrays["lapse_density"] = lapses.density(rt)
        if self.method == "published":
            shared = self._recipe(table)
            fastest = included(table) & (rt == shared["fastest"])
            table = table.assign(**{EXCLUDED: table[EXCLUDED].mask(fastest, "fastest trial")})
        if window := self._window(table):
            alike = [arrays["strength"], *(table[name] for name in self.split)]
            alike += [arrays["lean"]] if self._differences == "none" else []
            per_trial, shared = window_arrays(window, included(table), alike)
            arrays |= per_trial
            arrays["lapses_by"] = lapses.chance_by(arrays["limits"])
            if not self._wide and self.cutoff == "auto":
                cut = f"responses after {lapses.slowest:.3g} s were cut off"
                notes.append(f"{cut}, and the fit allows for it")
        return Prepared(table, arrays, shared, constants, notes=notes)

    def held_out(self, training: Prepared, whole: Prepared) -> Prepared:
        """The window is that of all the trials, so that none falls outside it."""
        if self.method == "published":
            return super().held_out(training, whole)
        arrays = {**whole.arrays, "strength": training.arrays["strength"]}
        if "fastest" in arrays:  # That time's density is a fact about all the trials together.
            arrays["fastest"] = np.zeros_like(arrays["fastest"])
        return replace(whole, arrays=arrays)

    def _window(self, table: pd.DataFrame) -> Window | None:
        """The times that could have been kept, if the likelihood is conditional on them."""
        if self.method == "published" or self.cutoff == "no":
            return None
        if "rt" not in table or not included(table).any():
            return None
        if self._wide:
            return kept_window(table, [*self._columns, *self.split, "condition"])
        return up_to_slowest(table) if self.cutoff == "yes" or cutoff.is_cut(table) else None

    def derived(self, values: Values, data: Arrays) -> Mapping[str, jax.Array]:
        if self.method == "joint":
            return {}
        return {"boundary": data["log_odds"] / values["drift"], "nondecision": data["fastest"]}

    def _process(self, values: Values, data: Arrays) -> Process:
        start = 0.5 + data["lean"] * (values.get("start_bias", 0.5) - 0.5)
        drift = values["drift"] * data["strength"]
        return {"start": jnp.clip(start, 0.001, 0.999), "trial_drift": drift}

    def _diffusion(self, values: Values, data: Arrays) -> tuple[Values, Process, Passage]:
        """Every value, a recipe's included; the process; and each trial's diffusion."""
        values = {"lapse": 0.0, **values, **self.derived(values, data)}
        process = self._process(values, data)
        drift, start = process["trial_drift"], process["start"]
        return values, process, Passage(drift, values["boundary"], start, values.get("drift_sd"))

    def log_likelihood(self, values: Values, data: Arrays) -> jax.Array:
        values, _, trials = self._diffusion(values, data)
        # Kinds of trial tell apart only the columns that this model was told of.
        known = bool(self.split) or not any(jnp.ndim(value) for value in values.values())
        return passage.log_likelihood(values, trials, data, self._differences if known else "any")

    def latents(self, values: Values, data: Arrays) -> Mapping[str, jax.Array]:
        values, process, trials = self._diffusion(values, data)
        sources = passage.sources(values, trials, data)
        total = jnp.where(data["scored"], sources.total, jnp.nan)
        process["lapse_probability"] = jnp.exp(sources.lapse - total)
        if self._wide:
            process["guess_probability"] = jnp.exp(sources.guess - total)
        return process

    def starts(self, prepared: Prepared) -> Sequence[Mapping[str, float]]:
        """Errors are the diffusion's own under a low boundary, and lapses under a high one."""
        rt, correct = (prepared.arrays[name][prepared.scored] for name in ("rt", "correct"))
        early, typical = np.quantile(rt, [0.05, 0.5])
        lead = 2 * correct.mean() - 1 if self._wide else 1
        # Wider, the third start is for someone whose fastest responses are guesses.
        third = (1.0, 0.85 * np.quantile(rt, 0.25)) if self._wide else (1.6, 0.9 * rt.min())
        return [
            {
                "boundary": boundary,
                "nondecision": nondecision,
                "drift": lead * np.clip(boundary / (2.4 * (typical - nondecision)), 0.2, 9.0),
            }
            for boundary, nondecision in [(1.3, 0.85 * early), (4.0, 0.5 * early), third]
        ]

    def remarks(self, best: Values, trials: pd.DataFrame) -> Sequence[str]:
        stray = trials["lapse_probability"] + (trials["guess_probability"] if self._wide else 0)
        if (share := stray.mean()) > 0.5:
            return [
                f"most responses ({share:.0%}) are explained as random, so the estimates say "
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
        ranges = TYPICAL | TYPICAL_NUISANCES if self._wide else TYPICAL
        return {name: rng.uniform(*bounds) for name, bounds in ranges.items()}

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
        return simulation.respond(table, values, drift, start, rng, self._window(table), self._wide)


@partial(jax.jit, static_argnums=(0, 3))
def _compiled_process(model: Ddm, values: Values, arrays: Arrays, constants: tuple) -> Process:
    return model._process(values, {**arrays, **dict(constants)})
