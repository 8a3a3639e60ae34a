"""The No-U-Turn sampler, for posteriors that importance sampling cannot find by itself."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ideomotor.engine import jax
from ideomotor.inference.person.modes import Mode


def nuts_draws(
    log_density: Callable[[Any], Any], mode: Mode, draws: int, rng: np.random.Generator
) -> np.ndarray:
    """Draws (n, d) from one chain, begun at `mode` and whitened by its covariance."""
    from numpyro.infer import MCMC, NUTS

    root = np.linalg.cholesky(mode.covariance)
    kernel = NUTS(
        potential_fn=lambda whitened: -log_density(mode.point + root @ whitened),
        dense_mass=True,
        max_tree_depth=7,
    )
    chain = MCMC(kernel, num_warmup=300, num_samples=draws, progress_bar=False)
    chain.run(jax.random.key(rng.integers(2**31)), init_params=np.zeros(len(mode.point)))
    return mode.point + np.asarray(chain.get_samples()) @ root.T
