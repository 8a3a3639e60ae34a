"""Markov chains over a `Hierarchy` in which each unit's likelihood is a `Surrogate`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ideomotor.engine import jax, padded_length
from ideomotor.inference.population.hierarchy import Hierarchy, Hyperparameters
from ideomotor.inference.population.surrogate import Surrogate, most_bumps
from ideomotor.inference.population.sweep import Arrays, State, draw_noise, sweeps

OUTLIERS = 0.02
"""The prior chance that a person is unlike the rest."""
_BLOCK = 128
"""Sweeps per call of the compiled program."""


def pose(hierarchy: Hierarchy, surrogates: Sequence[Surrogate]) -> Arrays:
    """The sampler's view of `hierarchy`, with a surrogate for each unit."""
    size, people = hierarchy.space.size, hierarchy.predictors.shape[1]
    shape = (len(hierarchy.occasions), padded_length(people))
    most = max(most_bumps(size) for size in set(hierarchy.observed.sum(axis=1)))
    forms, live = np.zeros((*shape, most, size + 1, size + 1)), np.ones(shape, dtype=int)
    for unit, surrogate in enumerate(surrogates):
        place = hierarchy.occasion[unit], hierarchy.person[unit]
        seen = np.flatnonzero(np.r_[hierarchy.observed[unit], True])
        live[place] = len(surrogate.forms)
        forms[place][np.ix_(np.arange(live[place]), seen, seen)] = surrogate.forms
    padding = ((0, 0), (0, shape[1] - people))
    return Arrays(
        np.ascontiguousarray(forms.transpose(2, 0, 3, 4, 1)),
        live,
        hierarchy.slot,
        np.pad(hierarchy.predictors, padding),
        hierarchy.prior_mean,
        hierarchy.prior_precision,
        hierarchy.loadings,
        hierarchy.component,
        np.pad(hierarchy.active, padding).astype(float),
        hierarchy.sd_scales,
        np.pad(hierarchy.groups, padding),
        math.log(OUTLIERS / (1 - OUTLIERS)),
    )


@dataclass(frozen=True)
class Chain:
    """Draws of the population and of `people` (n, M, N), and where the chain stands."""

    population: Hyperparameters
    people: np.ndarray
    state: State

    def then(self, later: Chain) -> Chain:
        """Every other draw of both, as one chain."""
        population, people = jax.tree.map(
            lambda *parts: np.concatenate(parts)[1::2].copy(),
            (self.population, self.people),
            (later.population, later.people),
        )
        return Chain(population, people, later.state)


@dataclass(frozen=True)
class Run:
    """A pure task: `draws` draws, one every `thin` sweeps (a power of 2), from `state` on.

    With `warm_up`, over a quarter as many sweeps are first discarded.
    """

    arrays: Arrays
    draws: int
    thin: int
    seed: int
    state: State
    warm_up: bool = False


def opposite_starts(arrays: Arrays, families: int, rng: np.random.Generator) -> list[State]:
    """Two states on opposite sides of the prior, with everyone in their likeliest bump there.

    Chains that began alike would agree even if they had all missed a mode of the population.
    """
    widths = 1 / np.sqrt(np.diag(arrays.prior_precision))
    offset = widths * rng.choice([-1, 1], len(widths)) * rng.uniform(0.5, 1.5, len(widths))
    occasions, people = arrays.live.shape
    alive = np.arange(len(arrays.forms))[:, None, None] < arrays.live
    states = []
    for coefficients in (arrays.prior_mean + offset, arrays.prior_mean - offset):
        means = np.zeros((len(arrays.loadings), people))
        np.add.at(means, arrays.slot, coefficients[:, None] * arrays.predictors)
        x = np.insert(means.reshape(occasions, -1, people), len(means) // occasions, 1, axis=1)
        depths = np.einsum("kjabn,jan,jbn->kjn", arrays.forms, x, x)
        sds = arrays.sd_scales * rng.uniform(0.1, 1.5, len(arrays.sd_scales))
        spreads = np.diag(sds[:families] ** -2), sds[families:]
        alike = np.zeros((families, len(arrays.groups)))
        bumps = np.where(alive, depths, np.inf).argmin(axis=0)
        states.append(State(coefficients, *spreads, alike, bumps, np.zeros(people, dtype=bool)))
    return states


def run_chain(run: Run) -> Chain:
    """The task's draws."""
    rng, state = np.random.default_rng(run.seed), run.state
    warm_up = (1 + run.draws * run.thin // (4 * _BLOCK)) * run.warm_up
    placed, kept, families = jax.device_put(run.arrays), [], len(state.precision)
    for block in range(-warm_up, -(-run.draws * run.thin // _BLOCK)):
        state, draws = sweeps(placed, state, draw_noise(run.arrays, families, _BLOCK, rng))
        if block >= 0:
            kept.append(jax.tree.map(lambda part: np.array(np.asarray(part)[:: run.thin]), draws))
    states, people = jax.tree.map(lambda *parts: np.concatenate(parts)[: run.draws], *kept)
    covariance = np.linalg.inv(states.precision)
    sds = np.sqrt(covariance.diagonal(axis1=1, axis2=2))
    population = Hyperparameters(
        states.coefficients,
        np.hstack([sds, states.inner_sds]),
        covariance / (sds[:, None] * sds[..., None]),
        states.log_ratios,
        states.outliers,
    )
    return Chain(population, people, jax.tree.map(np.asarray, state))
