import numpy as np
import pandas as pd

from ideomotor import Model, Normal, Paradigm, Parameter, Prepared, Role
from ideomotor.engine import jax, jnp


class Guessing(Paradigm):
    name = "guessing"
    roles = (Role("cue", "Evidence for the answer 1"), Role("answer", "0 or 1", kind="flag"))

    def design(self, rng, trials):
        return pd.DataFrame({"cue": rng.normal(size=trials or 200)})


class Logistic(Model):
    name = "logistic"
    paradigm = Guessing()
    parameters = (
        Parameter("sensitivity", "Log odds per unit of the cue", default=1.5),
        Parameter("bias", "Log odds of answering 1 with no cue", default=0.0, prior=Normal(0, 1)),
    )

    def prepare(self, table):
        excluded = np.where(table["answer"].isna(), "no answer", table["excluded"])
        arrays = {name: table[name].to_numpy() for name in ("cue", "answer")}
        return Prepared(table.assign(excluded=excluded), arrays)

    def log_likelihood(self, values, data):
        log_odds = values["sensitivity"] * data["cue"] + values["bias"]
        return jax.nn.log_sigmoid(jnp.where(data["answer"] == 1, log_odds, -log_odds))

    def simulate(self, values, table, rng):
        log_odds = values["sensitivity"] * table["cue"] + values["bias"]
        return table.assign(answer=1.0 * (rng.logistic(size=len(table)) < log_odds))
