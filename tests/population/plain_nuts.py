"""The same hierarchy by plain NUTS over every person's parameters, with true gradients."""

import numpy as np
import numpyro
from numpyro import distributions
from numpyro.infer import MCMC, NUTS, init_to_value

from ideomotor.engine import jax, jnp
from ideomotor.inference.likelihood import Likelihood


def plain_nuts(space, tables, starts, loose, draws=600):
    """Draws of `mean` and `sd` (draws, d) and `people` (draws, N, d), unconstrained.

    The chain begins at `starts` (N, d). The `loose` coordinates are not centred.
    """
    alike = {}
    for index, table in enumerate(tables):
        own = Likelihood(space, space.model.prepare(table))
        shapes = tuple(each.shape for each in jax.tree.leaves(own.inputs))
        alike.setdefault((own.layout, shapes), {})[index] = own.inputs

    def model():
        mean = numpyro.sample("mean", distributions.Normal(space.centre, space.spread))
        half_t = distributions.FoldedDistribution(distributions.StudentT(4, 0, space.spread))
        sd = numpyro.sample("sd", half_t)
        about = distributions.Normal(jnp.where(loose, 0, mean), jnp.where(loose, 1, sd))
        raw = numpyro.sample("raw", about.expand(starts.shape))
        people = numpyro.deterministic("people", jnp.where(loose, mean + sd * raw, raw))
        natural = space.constrain(people, jnp)
        for number, ((layout, _), inputs) in enumerate(alike.items()):
            stacked = jax.tree.map(lambda *each: jnp.stack(each), *inputs.values())
            terms = jax.vmap(layout.terms)(natural[np.array(list(inputs))], stacked)
            numpyro.factor(f"data{number}", terms.sum())

    mean, sd = starts.mean(axis=0), starts.std(axis=0)
    values = {"mean": mean, "sd": sd, "raw": np.where(loose, (starts - mean) / sd, starts)}
    # Depth is limited only while the step size and masses are still being found.
    kernel = NUTS(model, init_strategy=init_to_value(values=values), max_tree_depth=(5, 8))
    chain = MCMC(kernel, num_warmup=300, num_samples=draws, progress_bar=False)
    chain.run(jax.random.key(0), extra_fields=("diverging",))
    found = {name: np.asarray(each) for name, each in chain.get_samples().items()}
    return found, int(chain.get_extra_fields()["diverging"].sum())
