"""A belief about the sequence, learned across trials, biases a diffusion within each trial."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from ideomotor.engine import jnp
from ideomotor.errors import InputError
from ideomotor.model import Arrays, Parameter, Prepared, Values
from ideomotor.options import option
from ideomotor.paradigms.two_choice import sequence
from ideomotor.paradigms.two_choice.models import NAVARRO, Ddm, Process
from ideomotor.paradigms.two_choice.parameters import DRIFT_GAIN, PRIOR_MEAN, STABILITY
from ideomotor.paradigms.two_choice.passage import START_LIMITS, Differences
from ideomotor.paradigms.two_choice.plausibility import disorder
from ideomotor.paradigms.two_choice.reading import SIDE
from ideomotor.tables import FILE
from ideomotor.tables.limits import enforce_block_length

HUANG = (
    "Huang, H. (2014). Doctoral dissertation, chapter 3: Sequential effects: a Bayesian analysis "
    "of prior bias on reaction time and behavioral choice. University of California, San Diego."
)
YU = (
    "Yu, A. J., & Cohen, J. D. (2009). Sequential effects: Superstition or rational behavior? "
    "Advances in Neural Information Processing Systems, 21, 1873–1880."
)
_LEAST_SCALE = 2.0
"""Where 2va falls below this, at an accuracy of 73%, a belief moves the start no further."""


class FbmDdm(Ddm):
    """The start moves by logit(q)/2va, with q the belief in the stimulus shown.

    Unless the model is plain, 2va gives way to ((2va)⁴ + 2⁴)^¼, which serves any signed drift.
    """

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
    def _differences(self) -> Differences:
        return "start" if self.bias == "start" else "any"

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
            scale = 2 * values["drift"] * values["boundary"]
            if self._wide:
                scale = jnp.sqrt(jnp.sqrt(scale**4 + _LEAST_SCALE**4))
            shift = log_odds / jnp.maximum(scale, 1e-12)
            process["start"] = jnp.clip(process["start"] + shift, *START_LIMITS)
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
