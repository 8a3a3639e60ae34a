"""Small models whose posteriors are known exactly."""

import math

import numpy as np
import pandas as pd

from ideomotor import DiscreteUniform, Model, Normal, Paradigm, Parameter, Prepared, Role, Uniform
from ideomotor.engine import jax, jnp


class Numbers(Paradigm):
    name = "numbers"
    roles = (Role("value", "A measurement"),)

    def design(self, rng, trials):
        return pd.DataFrame({"value": np.zeros(trials or 30)})


def normal(value, mean):
    return -0.5 * (value - mean) ** 2 - 0.5 * math.log(math.tau)


class Mean(Model):
    name = "mean"
    paradigm = Numbers()
    parameters = (Parameter("mean", "The mean", 0.0, Normal(0, 2)),)

    def prepare(self, table):
        return Prepared(table, {"value": table["value"].to_numpy()})

    def log_likelihood(self, values, data):
        return normal(data["value"], values["mean"])

    def simulate(self, values, table, rng):
        return table.assign(value=rng.normal(values["mean"], 1, len(table)))

    def derived(self, values, data):
        return {"double": 2 * values["mean"]}


class RobustMean(Mean):
    name = "robust-mean"
    robust = True


class Rough(Mean):
    name = "rough"
    differentiable = False


class Looping(Mean):
    """Smooth, but JAX cannot run its while loop in reverse."""

    name = "looping"

    def log_likelihood(self, values, data):
        start = 0, values["mean"] / 2
        mean = jax.lax.while_loop(
            lambda state: state[0] < 1, lambda state: (1, 2 * state[1]), start
        )
        return normal(data["value"], mean[1])


class Recipe(Mean):
    name = "recipe"
    bare = True

    def estimate(self, prepared, held):
        return {"mean": np.median(prepared.arrays["value"][prepared.scored])}


class Squared(Mean):
    """Two far-apart modes of unequal mass."""

    name = "squared"
    parameters = (Parameter("mean", "Its square is the mean", 1.0, Normal(0.5, 2)),)

    def log_likelihood(self, values, data):
        return normal(data["value"], values["mean"] ** 2)


class Stepped(Mean):
    name = "stepped"
    differentiable = False
    parameters = (
        Parameter("mean", "Rounded down to a quarter", 0.5, Uniform(0, 2)),
        Parameter("whole", "Added to it", 1, DiscreteUniform(1, 4)),
    )

    def log_likelihood(self, values, data):
        return normal(data["value"], jnp.floor(4 * values["mean"]) / 4 + values["whole"])


class Banana(Mean):
    """Only a curved combination is identified."""

    name = "banana"
    parameters = (
        Parameter("mean", "First", 0.0, Normal(0, 2)),
        Parameter("bend", "Second", 0.0, Normal(0, 1)),
    )

    def log_likelihood(self, values, data):
        return normal(data["value"], values["mean"] + values["bend"] ** 2)


class Shifted(Mean):
    """Varied, it has a block per level, and all of them share `shift`."""

    name = "shifted"
    parameters = (
        Parameter("mean", "Its square is the level's mean", 1.0, Normal(0.5, 1), per_term=True),
        Parameter("shift", "Added at every level", 0.0, Normal(0, 1)),
    )

    def log_likelihood(self, values, data):
        return normal(data["value"], values["mean"] ** 2 + values["shift"])
