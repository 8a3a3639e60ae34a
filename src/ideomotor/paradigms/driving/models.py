"""Move-and-Go. It shares its two speeds with the drivers by name, for `--from`."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType, ModuleType

import numpy as np
import pandas as pd

from ideomotor.engine import jax, jnp
from ideomotor.model import Arrays, Model, Parameter, Prepared, Values, included
from ideomotor.model.priors import HalfNormal
from ideomotor.paradigms.driving import pushes
from ideomotor.paradigms.driving.paradigm import Pushing
from ideomotor.tables import frames

HUANG = (
    "Huang, H. (2014). Doctoral dissertation, chapter 6: Inverse optimal model of depressive "
    "behavior in a simulated driving task. University of California, San Diego."
)

SENSORY_SPEED = Parameter(
    "sensory_speed", "How fast perceived position follows the car", 3.0, symbol="γ", unit="1/s"
)
MOTOR_SPEED = Parameter(
    "motor_speed", "How fast the joystick follows the command", 12.0, symbol="β", unit="1/s"
)
_RESOLUTION = 0.005
"""The share to which a trace gives its onset and speed, at best. It keeps both spreads positive."""
_FREEDOM = 4
"""Of the Student-t for the pushes' log speeds, so that a fumbled push has little say."""
_LONGEST_WAIT = 120.0


def draw_speeds(rng: np.random.Generator) -> dict[str, float]:
    """Drawn first, so that with one seed a simulated person has the same speeds in both tasks."""
    return {"motor_speed": rng.uniform(9, 15), "sensory_speed": rng.uniform(2, 6)}


def reaction_time(values: Values, speed: np.ndarray, xp: ModuleType = jnp) -> jax.Array:
    """When dY = γ(vt − Y)dt reaches the threshold X: t₀ + [1 + s + W₀(−exp(−1 − s))]/γ, s = γX/v.

    The bracket is the root of r − 1 + exp(−r) = s, which Newton's method finds without Lambert's W.
    """
    s = values["sensory_speed"] * values["detection_threshold"] / speed
    root = s + xp.sqrt(-xp.expm1(-2 * s))
    for _ in range(4):
        slope = -xp.expm1(-root)
        root = root - (root - slope - s) / slope
    return values["nondecision"] + root / values["sensory_speed"]


def _spreads(values: Values, xp: ModuleType) -> list[jax.Array]:
    return [xp.hypot(values[name], _RESOLUTION) for name in ("reaction_spread", "push_spread")]


class MoveAndGoModel(Model):
    """Log reaction times are normal about `reaction_time`; log push speeds are Student-t."""

    name = "move-and-go"
    summary = "Sensory speed, detection threshold and motor speed"
    paradigm = Pushing()
    references = (HUANG,)
    batch = 64
    derived_units = MappingProxyType({"movement_time": "s", "total_lag": "s"})
    methods = (
        "Each joystick trace was fitted with a first-order rise, giving its onset and speed. "
        "Onsets were modelled as lognormal about the time at which a lagging percept of the car "
        "reaches a threshold (Huang, 2014), plus a non-decision time, and log speeds as Student-t "
        "about the motor speed."
    )
    parameters = (
        SENSORY_SPEED,
        Parameter(
            "detection_threshold",
            "How far the perceived car moves before it is noticed",
            0.03,
            symbol="X_thd",
            unit="cm",
        ),
        Parameter("nondecision", "From noticing to pushing", 0.25, HalfNormal(0.3), "t₀", "s"),
        MOTOR_SPEED,
        Parameter("reaction_spread", "SD of log reaction time", 0.2),
        Parameter("push_spread", "Scale of log push speed across trials", 0.1),
    )

    def prepare(self, table: pd.DataFrame) -> Prepared:
        trials = pushes.measure(table)
        names = ("speed", "reaction_time", "push_speed")
        arrays = {name: trials[name].where(included(trials)).to_numpy(float) for name in names}
        speeds, notes = trials["speed"][included(trials)], []
        if speeds.nunique() < 3 or speeds.max() < 5 * speeds.min():
            notes.append(
                "the car's speeds vary too little to tell sensory_speed, detection_threshold and "
                "nondecision apart, so their priors decide"
            )
        return Prepared(trials, arrays, notes=notes)

    def log_likelihood(self, values: Values, data: Arrays) -> jax.Array:
        reaction, push = _spreads(values, jnp)
        late = jnp.log(data["reaction_time"] / reaction_time(values, data["speed"])) / reaction
        fast = (jnp.log(data["push_speed"]) - jnp.log(values["motor_speed"])) / push
        stats = jax.scipy.stats
        return stats.norm.logpdf(late) + stats.t.logpdf(fast, _FREEDOM) - jnp.log(reaction * push)

    def latents(self, values: Values, data: Arrays) -> Mapping[str, jax.Array]:
        expected = reaction_time(values, data["speed"])
        return {"expected_reaction_time": jnp.where(data["scored"], expected, jnp.nan)}

    def derived(self, values: Values, data: Arrays) -> Mapping[str, jax.Array]:
        """The lag t₀ + 1/γ is far better known than either of its parts."""
        return {
            "movement_time": pushes.TIME_CONSTANTS / values["motor_speed"],
            "total_lag": values["nondecision"] + 1 / values["sensory_speed"],
        }

    def starts(self, prepared: Prepared) -> Sequence[Mapping[str, float]]:
        speed, time, push = (array[prepared.scored] for array in prepared.arrays.values())
        slow = speed <= np.quantile(speed, 0.1)
        threshold = np.median((speed * time)[slow])
        shared = {"detection_threshold": threshold, "motor_speed": np.median(push)}
        return [shared | {"nondecision": 0.5 * time.min()}]

    def draw_person(self, rng: np.random.Generator) -> dict[str, float]:
        return draw_speeds(rng) | {
            "detection_threshold": rng.uniform(0.012, 0.03),
            "nondecision": rng.uniform(0.15, 0.3),
        }

    def simulate(
        self, values: Values, table: pd.DataFrame, rng: np.random.Generator
    ) -> pd.DataFrame:
        """Each trial runs from the car's moving until the joystick is pushed."""
        trials, step = frames.trial_rows(table, ("time", "joystick")), frames.clock(table).step
        speed = trials["speed"].to_numpy(float)
        trials, speed = trials[speed > 0], speed[speed > 0]
        (reaction, push), count = _spreads(values, np), len(trials)
        onset = reaction_time(values, speed, np) * np.exp(reaction * rng.standard_normal(count))
        rate = values["motor_speed"] * np.exp(push * rng.standard_t(_FREEDOM, count))
        ends = np.minimum(onset + pushes.TIME_CONSTANTS / rate, _LONGEST_WAIT)
        lengths = np.ceil(ends / step).astype(int) + 1
        samples, trial = frames.sampled(trials, lengths, step), np.repeat(range(count), lengths)
        joystick = pushes.trace(samples["time"].to_numpy(), onset[trial], rate[trial])
        # Under --vary, trials from several runs are put in the order of this index.
        order = trial * (1 << 32) + np.arange(len(trial))
        return samples.assign(joystick=joystick).set_axis(order)
