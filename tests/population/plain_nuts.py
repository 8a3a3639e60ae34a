"""The same hierarchy by plain NUTS over every person's parameters, with true gradients.

It has no outliers, so `gibbs.OUTLIERS` must be negligible in the fit that it is set beside.
"""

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
        # Huang and Wand's prior: an inverse Wishart, by Bartlett, between half-normal scales.
        size = space.size
        scale = numpyro.sample("scale", distributions.HalfNormal(2 * space.spread))
        squares = numpyro.sample("squares", distributions.Chi2(4.0 + np.arange(size)))
        normals = numpyro.sample("normals", distributions.Normal().expand([size, size]))
        bartlett = jnp.tril(normals, -1) + jnp.diag(jnp.sqrt(squares))
        root = scale[:, None] * jax.scipy.linalg.solve_triangular(
            bartlett, jnp.eye(size), lower=True
        )
        numpyro.deterministic("sd", jnp.linalg.norm(root, axis=1))
        anything = distributions.ImproperUniform(distributions.constraints.real, (), starts.shape)
        raw, z = numpyro.sample("raw", anything), jnp.zeros(starts.shape)
        for k in range(size):
            centred = (raw[:, k] - mean[k] - z @ root[k]) / root[k, k]
            z = z.at[:, k].set(raw[:, k] if loose[k] else centred)
        stretch = len(starts) * jnp.log(root.diagonal()[~loose]).sum()
        numpyro.factor("population", -0.5 * (z**2).sum() - stretch)
        people = numpyro.deterministic("people", mean + z @ root.T)
        natural = space.constrain(people, jnp)
        for number, ((layout, _), inputs) in enumerate(alike.items()):
            stacked = jax.tree.map(lambda *each: jnp.stack(each), *inputs.values())
            terms = jax.vmap(layout.terms)(natural[np.array(list(inputs))], stacked)
            numpyro.factor(f"data{number}", terms.sum())

    mean, sd = starts.mean(axis=0), starts.std(axis=0)
    values = {"mean": mean, "scale": 2 * sd, "squares": 4.0 + np.arange(space.size)}
    values |= {
        "normals": np.zeros((space.size, space.size)),
        "raw": np.where(loose, (starts - mean) / sd, starts),
    }
    # Depth is limited only while the step size and masses are still being found.
    kernel = NUTS(model, init_strategy=init_to_value(values=values), max_tree_depth=(5, 8))
    chain = MCMC(kernel, num_warmup=300, num_samples=draws, progress_bar=False)
    chain.run(jax.random.key(0), extra_fields=("diverging",))
    found = {name: np.asarray(each) for name, each in chain.get_samples().items()}
    return found, int(chain.get_extra_fields()["diverging"].sum())
