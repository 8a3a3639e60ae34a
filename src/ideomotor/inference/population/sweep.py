"""One sweep of the Gibbs sampler. Given its discrete state, the model is linear and Gaussian.

1. Each person is offered other bumps, and to join or leave the outliers, with their own
   parameters integrated out.
2. β is drawn with people integrated out, and then people are.
3. The covariance and the SDs are drawn holding people's deviations, and then again holding their
   standardised deviations, so that they mix both where the data are strong and where they are
   weak (Yu & Meng 2011). So are the ratios between groups' spreads.
4. Each unit's bump is drawn.

People are on every array's last axis, so that the small factorisations run across them at once.
"""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from ideomotor.engine import jax, jnp
from ideomotor.inference.population.algebra import (
    back_substitute,
    factor,
    gaussian,
    root_of_inverse,
)
from ideomotor.inference.population.hierarchy import GROUP_SPREAD, SD_DEGREES
from ideomotor.model.priors import Numbers

type Noise = Mapping[str, Numbers]


class Arrays(NamedTuple):
    """A hierarchy's arrays, with `forms` (bumps, occasions, d + 1, d + 1, N) of which the first
    `live` (occasions, N) count. Absent units, and the people who pad N, have one flat bump."""

    forms: Numbers
    live: Numbers
    slot: Numbers
    predictors: Numbers
    prior_mean: Numbers
    prior_precision: Numbers
    loadings: Numbers
    component: Numbers
    active: Numbers
    sd_scales: Numbers
    groups: Numbers
    outlier_log_odds: Numbers


class State(NamedTuple):
    """β; Σ⁻¹ (F, F); the SDs within people; γ (F, G); each unit's bump; and who is an outlier."""

    coefficients: Numbers
    precision: Numbers
    inner_sds: Numbers
    log_ratios: Numbers
    bumps: Numbers
    outliers: Numbers


def draw_noise(arrays: Arrays, families: int, sweeps: int, rng: np.random.Generator) -> Noise:
    """The random numbers of some sweeps. Drawing them here keeps the program quick to compile."""
    units, (width, people) = (sweeps, *arrays.live.shape), arrays.active.shape
    count, inner, groups = (
        len(arrays.sd_scales),
        len(arrays.sd_scales) - families,
        len(arrays.groups),
    )
    # Offering every occasion a new bump at once would seldom be accepted.
    offered = rng.random(units) < 1 / len(arrays.live)
    strides = 10 ** rng.uniform(-1.5, 0, (sweeps, families, 2, 1))
    return {
        "offer": np.where(offered, (rng.random(units) * arrays.live).astype(int), -1),
        "switch": (rng.random((sweeps, people)) < 0.3) & (arrays.active[0] > 0),
        "jump": rng.standard_exponential((sweeps, people)),
        "coefficients": rng.standard_normal((sweeps, len(arrays.slot))),
        "people": rng.standard_normal((sweeps, width, people)),
        "spreads": rng.standard_normal((sweeps, width, people)),
        "wishart": rng.standard_normal((sweeps, families, SD_DEGREES + families - 1)),
        "scale": rng.chisquare(SD_DEGREES + families, (sweeps, families)),
        "accept": rng.standard_exponential((sweeps, inner)),
        "mixing": rng.chisquare(SD_DEGREES + 1, (sweeps, inner)),
        "sds": rng.standard_normal((sweeps, count)),
        "shear": rng.standard_normal((sweeps, families, families)),
        "ratio": strides * rng.standard_normal((sweeps, families, 2, groups)),
        "ratio_accept": rng.standard_exponential((sweeps, families, 2)),
        "bump": rng.random(units),
    }


@jax.jit
def sweeps(arrays: Arrays, state: State, noise: Noise) -> tuple[State, tuple[State, Numbers]]:
    """The last state, and each sweep's state and people's slots (M, N)."""
    return jax.lax.scan(partial(_sweep, arrays), state, noise)


def _sweep(arrays: Arrays, state: State, noise: Noise) -> tuple[State, tuple[State, Numbers]]:
    width, families = len(arrays.component), len(state.precision)
    placing = (arrays.slot == jnp.arange(len(arrays.loadings))[:, None]).astype(float)
    means = placing @ (state.coefficients[:, None] * arrays.predictors)
    spread = jnp.exp(state.log_ratios @ arrays.groups)
    inner = jnp.concatenate([jnp.zeros(families), state.inner_sds])[arrays.component]
    ordinary = jnp.diag(inner).at[:families, :families].set(root_of_inverse(state.precision))
    ordinary = (
        ordinary[..., None]
        * jnp.pad(spread, ((0, width - families), (0, 0)), constant_values=1)[:, None]
    )

    def option(bumps: Numbers, outliers: Numbers) -> tuple[Numbers, ...]:
        root = jnp.where(
            outliers, jnp.diag(arrays.sd_scales[arrays.component])[..., None], ordinary
        )
        height, *rest = _integrate(arrays, bumps, means, jnp.tensordot(arrays.loadings, root, 1))
        return height + outliers * arrays.outlier_log_odds, outliers, root, *rest

    offer = jnp.where(noise["offer"] < 0, state.bumps, noise["offer"])
    stay, move = (
        option(state.bumps, state.outliers),
        option(offer, state.outliers ^ noise["switch"]),
    )
    jump = move[0] - stay[0] > -noise["jump"]
    chosen = (jnp.where(jump, new, old) for new, old in zip(move, stay, strict=True))
    _, outliers, root, curvature, slope, rows = chosen
    upper, coupling, pull = rows[:, :width], rows[:, width:-1], rows[:, -1]

    # The curvature and slope in the slots' means that are left once z is integrated out.
    left = curvature - (coupling[:, :, None] * coupling[:, None]).sum(axis=0)
    pushed = slope - (coupling * pull[:, None]).sum(axis=0)
    x, slot, prior = arrays.predictors, arrays.slot, arrays.prior_precision
    change = gaussian(
        prior + (x[:, None] * x * left[slot][:, slot]).sum(axis=-1),
        prior @ (arrays.prior_mean - state.coefficients) + (x * pushed[slot]).sum(-1),
        noise["coefficients"],
    )
    shift = placing @ (change[:, None] * x)
    z = back_substitute(upper, pull - (coupling * shift).sum(axis=1) + noise["people"])
    deviations = (root * z).sum(axis=1)

    def slope_at(deviations: Numbers) -> Numbers:
        return slope - (curvature * (shift + arrays.loadings @ deviations)).sum(axis=1)

    counted = arrays.active * ~outliers
    state = state._replace(coefficients=state.coefficients + change, outliers=outliers)
    state, scale = _centred(arrays, state, deviations * counted, counted, spread, noise)
    state, scale, deviations = _rescaled(
        arrays, state, scale, deviations, counted, curvature, slope_at(deviations), noise
    )
    if families > 1 or len(arrays.groups):
        top = arrays.loadings[:, :families]
        bends = jnp.tensordot(top.T, top.T @ curvature, 1)
        before = deviations[:families] * counted[0]
        step = partial(_reshaped, arrays, scale, counted[0], bends, noise)
        start = state, before, top.T @ slope_at(deviations)
        state, after, _ = jax.lax.fori_loop(0, families, step, start)
        deviations = deviations.at[:families].add(after - before)
    points = means + shift + arrays.loadings @ deviations

    lifted = _with_one(points, arrays)
    heights = -0.5 * (arrays.forms * (lifted[:, :, None] * lifted[:, None])).sum(axis=(2, 3))
    heights = jnp.where(jnp.arange(len(heights))[:, None, None] < arrays.live, heights, -jnp.inf)
    running = jnp.cumsum(jnp.exp(heights - heights.max(axis=0)), axis=0)
    state = state._replace(bumps=(running < noise["bump"] * running[-1]).sum(axis=0))
    return state, (state, points)


def _centred(
    arrays: Arrays,
    state: State,
    deviations: Numbers,
    counted: Numbers,
    spread: Numbers,
    noise: Noise,
) -> tuple[State, Numbers]:
    """Σ⁻¹, the diagonal ψ of its prior's scale matrix, and the inner SDs, given the deviations."""
    families = len(state.precision)
    outer, inner = jnp.split(arrays.sd_scales, [families])
    scale = SD_DEGREES * noise["scale"] / (SD_DEGREES * state.precision.diagonal() + outer**-2)
    standard, normal = deviations[:families] / spread, noise["spreads"] * counted
    wishart = root_of_inverse(jnp.diag(scale) + standard @ standard.T) @ jnp.hstack(
        [noise["wishart"], normal[:families]]
    )

    # Propose each inner σ as under a prior of 1/σ, and accept by the real one.
    member = (arrays.component == jnp.arange(families, families + len(inner))[:, None]).astype(
        float
    )
    squares, chi_square = (member @ (terms**2).sum(axis=1) for terms in (deviations, normal))
    offer = jnp.where(chi_square > 0, jnp.sqrt(squares / chi_square), state.inner_sds)
    before, after = (
        jnp.log(sds) - (SD_DEGREES + 1) / 2 * jnp.log(SD_DEGREES + (sds / inner) ** 2)
        for sds in (state.inner_sds, offer)
    )
    sds = jnp.where(before - after < noise["accept"], offer, state.inner_sds)
    return state._replace(precision=wishart @ wishart.T, inner_sds=sds), scale


def _rescaled(
    arrays: Arrays,
    state: State,
    scale: Numbers,
    deviations: Numbers,
    counted: Numbers,
    curvature: Numbers,
    slope: Numbers,
    noise: Noise,
) -> tuple[State, Numbers, Numbers]:
    """Given standardised deviations, √ψ and the inner SDs are a regression's coefficients.

    The first have normal priors, and the t prior of the others is a scale mixture of normals.
    """
    families = len(scale)
    outer, inner = jnp.split(arrays.sd_scales, [families])
    sizes = jnp.concatenate([jnp.sqrt(scale), state.inner_sds])
    mixed = noise["mixing"] / (SD_DEGREES * inner**2 + state.inner_sds**2)
    prior = jnp.concatenate([1 / (SD_DEGREES * outer**2), mixed])
    member = (arrays.component == jnp.arange(len(sizes))[:, None]) / sizes[:, None]
    regressors = (member[:, None] * arrays.loadings) @ (deviations * counted)
    curved = (curvature * regressors[:, None]).sum(axis=2)
    change = gaussian(
        jnp.diag(prior) + jnp.einsum("amn,bmn->ab", regressors, curved),
        (regressors * slope).sum(axis=(1, 2)) - prior * sizes,
        noise["sds"],
    )
    ratio = 1 + change / sizes
    top = ratio[:families]
    state = state._replace(
        precision=state.precision / jnp.outer(top, top),
        inner_sds=state.inner_sds * jnp.abs(ratio[families:]),
    )
    return state, scale * top**2, deviations * jnp.where(counted, ratio[arrays.component, None], 1)


def _reshaped(
    arrays: Arrays,
    scale: Numbers,
    counted: Numbers,
    bends: Numbers,
    noise: Noise,
    k: Numbers,
    carried: tuple[State, Numbers, Numbers],
) -> tuple[State, Numbers, Numbers]:
    """Family k's regression on the others, holding its residuals; then its groups' spreads.

    What is `carried` is the state, the deviations u (F, N), and the log-likelihood's slope in u,
    whose curvature is `bends` (F, F, N). Under Σ's prior, the regression's weight on family j is
    Normal(0, 1/(ψⱼ·Σ⁻¹ₖₖ)).
    """
    state, deviations, slope = carried
    precision, ratios = state.precision, state.log_ratios
    is_k, bend = jnp.arange(len(scale)) == k, bends[k, k]
    spread = jnp.exp(ratios @ arrays.groups)
    x = jnp.where(is_k[:, None], 0, deviations / spread * spread[k])
    weights = gaussian(
        jnp.diag(scale * precision[k, k]) + (x * bend) @ x.T,
        x @ slope[k] + scale * precision[k],
        noise["shear"][k],
    )
    undo = jnp.eye(len(scale)) - jnp.outer(is_k, jnp.where(is_k, 0, weights))
    precision, change = undo.T @ precision @ undo, weights @ x

    if len(arrays.groups):
        (loose, tight), (first, second) = noise["ratio"][k], noise["ratio_accept"][k]

        def prior_gain(now: Numbers, step: Numbers) -> Numbers:
            return -(step * (2 * now + step)).sum() / (2 * GROUP_SPREAD**2)

        # Once with the deviations stretched along, which the likelihood judges.
        stretch = (deviations[k] + change) * jnp.expm1(loose @ arrays.groups)
        gain = (stretch * (slope[k] - bend * (change + stretch / 2))).sum()
        accepted = gain + prior_gain(ratios[k], loose) > -first
        ratios, change = ratios.at[k].add(accepted * loose), change + accepted * stretch
        # And once with them held, which the population judges.
        standard = deviations.at[k].add(change) / jnp.exp(ratios @ arrays.groups)
        shrink = standard[k] * jnp.expm1(-tight @ arrays.groups)
        gain = -(shrink * (precision[k] @ standard + precision[k, k] * shrink / 2)).sum()
        gain -= (counted * (tight @ arrays.groups)).sum()
        ratios = ratios.at[k].add((gain + prior_gain(ratios[k], tight) > -second) * tight)
    state = state._replace(precision=precision, log_ratios=ratios)
    return state, deviations.at[k].add(change), slope - bends[:, k] * change


def _with_one(points: Numbers, arrays: Arrays) -> Numbers:
    """Slots (M, N) as x = (θ, 1) for each occasion: (occasions, d + 1, N)."""
    occasions, people = arrays.live.shape
    ones = jnp.ones((occasions, 1, people))
    return jnp.concatenate([points.reshape(occasions, -1, people), ones], axis=1)


def _integrate(
    arrays: Arrays, bumps: Numbers, means: Numbers, root: Numbers
) -> tuple[Numbers, Numbers, Numbers, Numbers]:
    """Each person's log ∫ g(means + root·z) Normal(z) dz for these bumps, the precision P and
    slope h of log g at `means`, and the factored rows of [I + rootᵀ·P·root | rootᵀ·P | rootᵀ·h]."""
    form = jnp.take_along_axis(arrays.forms, bumps[None, :, None, None], axis=0, mode="clip")[0]
    lifted = _with_one(means, arrays)
    product = (form * lifted[:, None]).sum(axis=2)
    slope = -product[:, :-1].reshape(means.shape)
    blocks = form[:, :-1, None, :-1] * jnp.eye(len(form))[:, None, :, None, None]
    precision = blocks.reshape(len(means), *means.shape)
    coupling = (root[:, :, None] * precision[:, None]).sum(axis=0)
    inner = jnp.eye(len(coupling))[..., None] + (coupling[:, :, None] * root).sum(axis=1)
    rows = factor(
        jnp.concatenate([inner, coupling, (root * slope[:, None]).sum(axis=0)[:, None]], axis=1)
    )
    pivots = jnp.diagonal(rows[:, : len(rows)])
    height = 0.5 * ((rows[:, -1] ** 2).sum(axis=0) - (product * lifted).sum(axis=(0, 1)))
    return height - jnp.log(pivots).sum(axis=-1), precision, slope, rows
