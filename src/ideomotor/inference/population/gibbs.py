"""Sampling a `Hierarchy` in which each unit's likelihood is a `Surrogate`.

Given which bump each unit is in, the model is linear and Gaussian. One sweep

1. offers each person other bumps, with their own parameters integrated out;
2. draws β with people integrated out, and then people;
3. draws each SD twice, holding people's deviations and then their standardised deviations, so
   that it mixes both far from zero and near it (Yu & Meng 2011);
4. draws each unit's bump.

People are on every array's last axis, so that the small factorisations run across them at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ideomotor.engine import jax, jnp, padded_length
from ideomotor.inference.population.hierarchy import SD_DEGREES, Hierarchy
from ideomotor.inference.population.surrogate import Surrogate, most_bumps

_BLOCK = 128
"""Sweeps per call of the compiled program."""

State = tuple[np.ndarray, np.ndarray, np.ndarray]
"""β, σ and each unit's bump."""


class Problem(NamedTuple):
    """A hierarchy's arrays, with `forms` (bumps, occasions, d + 1, d + 1, N) of which the first
    `live` (occasions, N) count. Absent units, and the people who pad N, have one flat bump."""

    forms: Any
    live: Any
    slot: Any
    predictors: Any
    prior_mean: Any
    prior_precision: Any
    loadings: Any
    component: Any
    active: Any
    sd_scales: Any


def pose(hierarchy: Hierarchy, surrogates: Sequence[Surrogate]) -> Problem:
    """The sampler's view of `hierarchy`, with a surrogate for each unit."""
    size, people = hierarchy.space.size, hierarchy.predictors.shape[1]
    shape = (len(hierarchy.occasions), padded_length(people))
    most = max(most_bumps(each) for each in set(hierarchy.observed.sum(axis=1)))
    forms, live = np.zeros((*shape, most, size + 1, size + 1)), np.ones(shape, dtype=int)
    for unit, surrogate in enumerate(surrogates):
        place = hierarchy.occasion[unit], hierarchy.person[unit]
        own = np.flatnonzero(np.r_[hierarchy.observed[unit], True])
        live[place] = len(surrogate.forms)
        forms[place][np.ix_(np.arange(live[place]), own, own)] = surrogate.forms
    padding = ((0, 0), (0, shape[1] - people))
    return Problem(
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
    )


@dataclass(frozen=True)
class Chain:
    """Draws of `coefficients` (n, p), `sds` (n, C) and `people` (n, M, N), and where it stands."""

    coefficients: np.ndarray
    sds: np.ndarray
    people: np.ndarray
    state: State

    def then(self, later: Chain) -> Chain:
        """Every other draw of both, as one chain."""
        coefficients, sds, people = (
            np.concatenate([getattr(self, name), getattr(later, name)])[1::2].copy()
            for name in ("coefficients", "sds", "people")
        )
        return Chain(coefficients, sds, people, later.state)


@dataclass(frozen=True)
class Run:
    """A pure task: `draws` draws, one every `thin` sweeps (a power of 2), from `state` on.

    With `warm_up`, over a quarter as many sweeps are first discarded.
    """

    problem: Problem
    draws: int
    thin: int
    seed: int
    state: State
    warm_up: bool = False


def opposite_starts(problem: Problem, rng: np.random.Generator) -> list[State]:
    """Two states on opposite sides of the prior, with everyone in their likeliest bump there.

    Chains that began alike would agree even if they had all missed a mode of the population.
    """
    spreads = 1 / np.sqrt(np.diag(problem.prior_precision))
    offset = spreads * rng.choice([-1, 1], len(spreads)) * rng.uniform(0.5, 1.5, len(spreads))
    occasions, people = problem.live.shape
    alive = np.arange(len(problem.forms))[:, None, None] < problem.live
    states = []
    for coefficients in (problem.prior_mean + offset, problem.prior_mean - offset):
        means = np.zeros((len(problem.loadings), people))
        np.add.at(means, problem.slot, coefficients[:, None] * problem.predictors)
        x = np.insert(means.reshape(occasions, -1, people), len(means) // occasions, 1, axis=1)
        depths = np.einsum("kjabn,jan,jbn->kjn", problem.forms, x, x)
        sds = problem.sd_scales * rng.uniform(0.1, 1.5, len(problem.sd_scales))
        states.append((coefficients, sds, np.where(alive, depths, np.inf).argmin(axis=0)))
    return states


def run_chain(run: Run) -> Chain:
    """The task's draws."""
    rng, problem = np.random.default_rng(run.seed), run.problem
    state, warm_up = run.state, (1 + run.draws * run.thin // (4 * _BLOCK)) * run.warm_up
    placed, kept = jax.device_put(problem), []
    for block in range(-warm_up, -(-run.draws * run.thin // _BLOCK)):
        state, draws = _sweeps(placed, state, _noise(problem, rng))
        if block >= 0:
            kept.append([np.array(np.asarray(each)[:: run.thin]) for each in draws])
    coefficients, sds, people = (np.concatenate(e)[: run.draws] for e in zip(*kept, strict=True))
    return Chain(coefficients, np.abs(sds), people, jax.tree.map(np.asarray, state))


def _noise(problem: Problem, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """A block's random numbers. Drawing them here keeps the program quick to compile."""
    units, count = (_BLOCK, *problem.live.shape), len(problem.sd_scales)
    deviations = np.bincount(problem.component, problem.active.sum(axis=1))
    # Offering every occasion a new bump at once would seldom be accepted.
    offered = rng.random(units) < 1 / len(problem.live)
    return {
        "offer": np.where(offered, (rng.random(units) * problem.live).astype(int), -1),
        "jump": rng.standard_exponential((_BLOCK, units[-1])),
        "coefficients": rng.standard_normal((_BLOCK, len(problem.slot))),
        "people": rng.standard_normal((_BLOCK, *problem.active.shape)),
        "chi_square": rng.chisquare(deviations - 1, (_BLOCK, count)),
        "accept": rng.standard_exponential((_BLOCK, count)),
        "mixing": rng.chisquare(SD_DEGREES + 1, (_BLOCK, count)),
        "sds": rng.standard_normal((_BLOCK, count)),
        "bump": rng.random(units),
    }


@jax.jit
def _sweeps(problem: Problem, state: Any, noise: Any) -> Any:
    return jax.lax.scan(lambda state, own: _sweep(problem, state, own), state, noise)


def _sweep(problem: Problem, state: Any, noise: Any) -> tuple[Any, Any]:
    coefficients, sds, bumps = state
    width, people = len(problem.component), bumps.shape[-1]
    placing = (problem.slot == jnp.arange(len(problem.loadings))[:, None]).astype(float)
    means = placing @ (coefficients[:, None] * problem.predictors)
    root = problem.loadings * sds[problem.component]

    offer = jnp.where(noise["offer"] < 0, bumps, noise["offer"])
    stay, move = (_integrate(problem, each, means, root) for each in (bumps, offer))
    jump = move[0] - stay[0] > -noise["jump"]
    _, precision, slope, rows = (jnp.where(jump, a, b) for a, b in zip(move, stay, strict=True))
    upper, coupling, pull = rows[:, :width], rows[:, width:-1], rows[:, -1]

    # The curvature and slope in the slots' means that are left once z is integrated out.
    left = precision - (coupling[:, :, None] * coupling[:, None]).sum(axis=0)
    pushed = slope - (coupling * pull[:, None]).sum(axis=0)
    x, slot = problem.predictors, problem.slot
    change = _gaussian(
        problem.prior_precision + (x[:, None] * x * left[slot][:, slot]).sum(axis=-1),
        problem.prior_precision @ (problem.prior_mean - coefficients) + (x * pushed[slot]).sum(-1),
        noise["coefficients"],
    )
    shift = placing @ (change[:, None] * x)
    coefficients, means = coefficients + change, means + shift
    z = _back_substitute(upper, pull - (coupling * shift).sum(axis=1) + noise["people"])

    # Given the deviations σz, propose σ as under a flat prior, and accept by the real one.
    member = (problem.component == jnp.arange(len(sds))[:, None]).astype(float)
    ratio = jnp.sqrt(member @ (problem.active * z**2).sum(axis=1) / noise["chi_square"])
    before, after = (SD_DEGREES + (each / problem.sd_scales) ** 2 for each in (sds, sds * ratio))
    ratio = jnp.where((SD_DEGREES + 1) / 2 * jnp.log(after / before) < noise["accept"], ratio, 1.0)
    sds, z = sds * ratio, z / ratio[problem.component, None]

    # Given z, σ is a regression coefficient, whose t prior is a scale mixture of normals.
    prior = noise["mixing"] / (SD_DEGREES * problem.sd_scales**2 + sds**2)
    regressors = ((member[:, None] * problem.loadings) @ z).reshape(len(sds), -1, people)
    curved = (precision * regressors[:, None]).sum(axis=2)
    sds = _gaussian(
        jnp.diag(prior) + jnp.einsum("amn,bmn->ab", regressors, curved),
        (regressors * slope - curved * shift).sum(axis=(1, 2)),
        noise["sds"],
    )
    points = means + (sds[:, None, None] * regressors).sum(axis=0)

    lifted = _with_one(points, problem)
    heights = -0.5 * (problem.forms * (lifted[:, :, None] * lifted[:, None])).sum(axis=(2, 3))
    alive = jnp.arange(len(heights))[:, None, None] < problem.live
    heights = jnp.where(alive, heights, -jnp.inf)
    running = jnp.cumsum(jnp.exp(heights - heights.max(axis=0)), axis=0)
    bumps = (running < noise["bump"] * running[-1]).sum(axis=0)
    return (coefficients, sds, bumps), (coefficients, sds, points)


def _with_one(points: Any, problem: Problem) -> Any:
    """Slots (M, N) as x = (θ, 1) for each occasion: (occasions, d + 1, N)."""
    occasions, people = problem.live.shape
    ones = jnp.ones((occasions, 1, people))
    return jnp.concatenate([points.reshape(occasions, -1, people), ones], axis=1)


def _integrate(problem: Problem, bumps: Any, means: Any, root: Any) -> tuple[Any, Any, Any, Any]:
    """Each person's log ∫ g(means + root·z) Normal(z) dz for these bumps, the precision P and
    slope h of log g at `means`, and the factored rows of [I + rootᵀ·P·root | rootᵀ·P | rootᵀ·h]."""
    form = jnp.take_along_axis(problem.forms, bumps[None, :, None, None], axis=0, mode="clip")[0]
    lifted = _with_one(means, problem)
    product = (form * lifted[:, None]).sum(axis=2)
    slope = -product[:, :-1].reshape(means.shape)
    blocks = form[:, :-1, None, :-1] * jnp.eye(len(form))[:, None, :, None, None]
    precision = blocks.reshape(len(means), *means.shape)
    coupling = jnp.tensordot(root.T, precision, 1)
    inner = jnp.eye(len(coupling))[..., None] + jnp.tensordot(root.T, coupling.swapaxes(0, 1), 1)
    rows = _factor(jnp.concatenate([inner, coupling, (root.T @ slope)[:, None]], axis=1))
    pivots = jnp.diagonal(rows[:, : len(rows)])
    height = 0.5 * ((rows[:, -1] ** 2).sum(axis=0) - (product * lifted).sum(axis=(0, 1)))
    return height - jnp.log(pivots).sum(axis=-1), precision, slope, rows


def _factor(rows: Any) -> Any:
    """[A | B] to [U | U⁻ᵀB], where A = UᵀU, for every entry of the last axis."""
    order = jnp.arange(len(rows))[:, None, None]

    def eliminate(index: Any, rows: Any) -> Any:
        row = rows[index] * jax.lax.rsqrt(rows[index, index])
        below = jnp.where(order > index, rows - row[: len(rows), None] * row, rows)
        return jnp.where(order == index, row, below)

    return jax.lax.fori_loop(0, len(rows), eliminate, rows)


def _back_substitute(upper: Any, right: Any) -> Any:
    """U⁻¹b, for every entry of the last axis."""
    order = jnp.arange(len(right))[:, None]

    def solve(step: Any, right: Any) -> Any:
        index = len(right) - 1 - step
        value = right[index] / upper[index, index]
        above = jnp.where(order < index, right - upper[:, index] * value, right)
        return jnp.where(order == index, value, above)

    return jax.lax.fori_loop(0, len(right), solve, right)


def _gaussian(precision: Any, slope: Any, normal: Any) -> Any:
    """A draw from the density ∝ exp(slopeᵀx − ½xᵀ·precision·x)."""
    rows = _factor(jnp.column_stack([precision, slope])[..., None])
    return _back_substitute(rows[:, :-1], rows[:, -1] + normal[:, None])[:, 0]
