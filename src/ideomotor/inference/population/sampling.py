"""The posterior of a population, from nothing but batches of each person's likelihood values.

Each round samples the hierarchy with a surrogate for every likelihood, then evaluates the true
likelihoods at the draws. Those values measure how far the draws are from the true posterior; if
too far, the surrogates are refitted to them, with more bumps, and the round is repeated.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from ideomotor.inference.likelihood import Likelihood
from ideomotor.inference.person.fit import PersonFit, generator
from ideomotor.inference.person.importance import LARGEST_PARETO_K, Sample
from ideomotor.inference.person.mixture import Mixture, log_sum_exp, resample
from ideomotor.inference.person.robust import Rescaling
from ideomotor.inference.population.convergence import convergence, normal_scores
from ideomotor.inference.population.gibbs import (
    Chain,
    Run,
    opposite_starts,
    pose,
    run_chain,
)
from ideomotor.inference.population.hierarchy import Hierarchy, Hyperparameters
from ideomotor.inference.population.surrogate import Probes, Surrogate, refit
from ideomotor.inference.population.sweep import Arrays
from ideomotor.model import Spread

CHAINS, DRAWS = 4, 500
LARGEST_BIAS = 0.2
"""In posterior SDs. Rounds go on until it is half of this."""
_MOST_ROUNDS = 8
_MOST_THINNING = 128
_SCOUTS = 0.2
"""The share of probes that look beyond the chains, for mass that a surrogate lacks."""

METHOD = (
    "Parameters were then modelled as multivariate normal across people on their unconstrained "
    "scales, with every predictor allowed for in every parameter, spreads that could differ "
    "between groups, and a 2% prior chance that a person was an outlier. The prior of a "
    "population mean was normal, with the median and the SD s of the parameter's own prior on that "
    "scale; that of a population SD was half-t with 4 degrees of freedom and scale s (Huang & "
    "Wand, 2013); and that of an effect was normal with SD s per SD of its predictor. Each "
    "person's likelihood was approximated by a sum of Gaussian functions, refitted until importance"
    f" weights from the true likelihoods put the bias of every population quantity below "
    f"{LARGEST_BIAS} posterior SD; the same weights corrected each person's draws. We ran four "
    "chains of a Gibbs sampler that interweaves centred and non-centred steps (Yu & Meng, 2011), "
    "and required R-hat of at most 1.01 and at least 400 effective draws (Vehtari et al., 2021)."
)
REFERENCES = (
    "Huang, A., & Wand, M. P. (2013). Simple marginally noninformative prior distributions for "
    "covariance matrices. Bayesian Analysis, 8, 439–452.",
    "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B., & Bürkner, P.-C. (2021). "
    "Rank-normalization, folding, and localization: An improved R-hat for assessing convergence "
    "of MCMC. Bayesian Analysis, 16, 667–718.",
    "Yu, Y., & Meng, X.-L. (2011). To center or not to center: That is not the question. Journal "
    "of Computational and Graphical Statistics, 20, 531–570.",
)


@dataclass(frozen=True)
class Unit:
    """One person's likelihood at one occasion, and their own fit."""

    likelihood: Likelihood
    fit: PersonFit

    @property
    def observed(self) -> np.ndarray:
        """Whether the data bear on each coordinate."""
        coordinates = self.likelihood.space.coordinates
        return np.array([list(coordinate.key) in self.fit.names for coordinate in coordinates])

    def filled(self, points: np.ndarray) -> np.ndarray:
        """Points over the observed coordinates, as points of the whole space."""
        whole = np.tile(self.fit.rescaling_centre, (len(points), 1))
        whole[:, self.observed] = points
        return whole

    def log_likelihood(self, points: np.ndarray) -> np.ndarray:
        """At points over the observed coordinates, widened if the model is robust, and with
        what an earlier fit's data said of them."""
        rescaling = Rescaling(self.fit.rescaling_centre, self.fit.rescaling_matrix)
        whole = self.filled(points)
        return self.likelihood(rescaling(whole)) + self.likelihood.space.log_carried(whole)


@dataclass(frozen=True)
class PopulationDraws:
    """The chains' draws of the population, end to end, and each unit's.

    `people` are (chains·n, observed coordinates), and `settled` says whether each passed its
    checks. `bias` (chains·n,) is the change in each draw's weight that the true likelihoods ask
    for: see `bias_of`.
    """

    draws: Hyperparameters
    people: list[np.ndarray]
    settled: list[bool]
    bias: np.ndarray
    rounds: int

    @cached_property
    def joined(self) -> np.ndarray:
        """(β, σ) of all the chains, (chains·n, p + C)."""
        return np.hstack([self.draws.coefficients, self.draws.sds])


def bias_of(draws: np.ndarray, change: np.ndarray) -> np.ndarray:
    """How far each quantity in `draws` (n, quantities) would move if their weights changed so:
    the shift of its mean in SDs or the relative change in its SD, whichever is larger."""
    scores = normal_scores(draws)
    return np.maximum(np.abs(change @ scores), np.abs(change @ scores**2) / 2)


class Checkpoint(NamedTuple):
    """Where a long run keeps its state after each round, and finds it again."""

    keep: Callable[[Mapping[str, Any]], None]
    kept: Mapping[str, Any] | None


def sample_population(
    hierarchy: Hierarchy,
    units: Sequence[Unit],
    seed: int,
    spread: Spread,
    checkpoint: Checkpoint | None = None,
) -> PopulationDraws:
    """Sample, check and refit until the checks pass, or further rounds are unlikely to help.

    Each round has its own random stream, so a resumed run ends as an unbroken one does.
    """
    count, label = CHAINS * DRAWS, hierarchy.space.model.label
    # A dear model asks for few effective draws, and is probed at fewer of ours.
    stride = int(np.clip(round(1000 / hierarchy.space.model.effective_draws), 1, 4))
    best: PopulationDraws | None = None
    if checkpoint and (state := checkpoint.kept):
        done, thin, least = state["round"], state["thin"], state["badness"]
        best = state["best"] and PopulationDraws(**state["best"])
        best = best and replace(best, draws=Hyperparameters(*best.draws))
        members = [_Member.restored(*pair) for pair in zip(units, state["members"], strict=False)]
    else:
        done, thin, least = 0, 1, math.inf
        rng = generator(seed, "population", label)
        members = spread(_begin, _first_members(units, count // (3 * min(stride, 2)), rng))
    for number in range(done + 1, _MOST_ROUNDS + 1):
        rng = generator(seed, "population", label, number)
        rough = number == 1
        arrays = pose(hierarchy, [member.surrogate for member in members])
        chains, thin = _mix(arrays, thin, rough, len(hierarchy.families), rng, spread)
        draws = Hyperparameters(
            *map(np.concatenate, zip(*(c.population for c in chains), strict=True))
        )
        people = np.concatenate([chain.people for chain in chains])
        probed = slice(None, None, max(stride, 2) if rough else stride)
        for index, member in enumerate(members):
            members[index] = replace(
                member,
                reference=hierarchy.predictive(index, draws),
                draws=people[probed, hierarchy.slots(index), hierarchy.person[index]],
                seed=_seed(rng),
            )
        checks: list[_Check] = spread(partial(_check, len(units)), members)
        change = np.zeros(count)
        change[probed] = sum(check.change for check in checks)
        bias = float(bias_of(np.hstack([draws.coefficients, draws.sds]), change).max())
        settled = [check.settled for check in checks]
        badness = bias / LARGEST_BIAS + (not all(settled))
        if not rough and (best is None or badness < least):
            pairs = zip(members, checks, strict=True)
            corrected = [_corrected(m.draws, check.weights, count, rng) for m, check in pairs]
            best, least = PopulationDraws(draws, corrected, settled, change, number), badness
        # The estimate of the bias has noise of its own, which no refitting removes.
        finished = number == _MOST_ROUNDS or least <= (0.5 if number < 5 else 0.75)
        tasks = [] if finished else list(zip(members, checks, strict=True))
        members = spread(partial(_learn, len(units)), tasks)
        if checkpoint:
            progress = {"round": _MOST_ROUNDS if finished else number, "thin": thin}
            so_far = {"badness": least, "best": best and vars(best)}
            checkpoint.keep(progress | so_far | {"members": [m.record() for m in members]})
        if finished:
            break
    assert best
    return best


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**62))


def _mix(
    arrays: Arrays, thin: int, rough: bool, families: int, rng: np.random.Generator, spread: Spread
) -> tuple[list[Chain], int]:
    """Chains, doubled in length until they have mixed, and the thinning to begin with next."""
    starts = [state for _ in range(CHAINS // 2) for state in opposite_starts(arrays, families, rng)]
    runs = [Run(arrays, DRAWS, thin, _seed(rng), state, warm_up=True) for state in starts]
    # One goes first, since threads that meet a new shape together would each compile it.
    chains: list[Chain] = [run_chain(runs[0]), *spread(run_chain, runs[1:])]
    while thin < (8 if rough else _MOST_THINNING):
        draws = np.array([np.hstack(chain.population[:2]) for chain in chains])
        effective, r_hat = convergence(draws)
        if effective.min() >= (300 if rough else 700) and (rough or r_hat.max() <= 1.008):
            break
        runs = [Run(arrays, DRAWS, thin, _seed(rng), chain.state) for chain in chains]
        chains = [a.then(b) for a, b in zip(chains, spread(run_chain, runs), strict=True)]
        thin *= 2
    return chains, max(thin // 2, 1)


@dataclass(frozen=True)
class _Member:
    """A unit between rounds. `reference` is the mean and covariance that the population predicts
    for it, `draws` are the chains' of it, and `earlier` are fading probes of past rounds."""

    unit: Unit
    surrogate: Surrogate
    reference: tuple[np.ndarray, np.ndarray]
    draws: np.ndarray
    seed: int
    earlier: Probes | None = None

    def record(self) -> dict[str, Any]:
        """All that the next round needs of it."""
        return {"surrogate": vars(self.surrogate), "earlier": self.earlier and vars(self.earlier)}

    @classmethod
    def restored(cls, unit: Unit, record: Mapping[str, Any]) -> Self:
        """From its `record`. The next round gives it the rest."""
        unset, earlier = np.empty(0), record["earlier"] and Probes(**record["earlier"])
        return cls(unit, Surrogate(**record["surrogate"]), (unset, unset), unset, 0, earlier)


@dataclass(frozen=True)
class _Check:
    """The true likelihood's verdict on a unit's draws: their importance `weights`, and the
    `change` that these imply in the weights of the population's draws."""

    probes: Probes
    weights: np.ndarray
    change: np.ndarray
    settled: bool


def _first_members(
    units: Sequence[Unit], probes: int, rng: np.random.Generator
) -> list[tuple[Unit, tuple[np.ndarray, np.ndarray], int, int]]:
    """The first reference is everyone's own posteriors together, broader than the population."""
    observed = np.array([unit.observed for unit in units])
    shares = observed / np.maximum(observed.sum(axis=0), 1)
    means = np.array([unit.fit.draws.mean(axis=0) for unit in units])
    variances = np.array([unit.fit.draws.var(axis=0) for unit in units])
    centre = (shares * means).sum(axis=0)
    variance = (shares * (variances + (means - centre) ** 2)).sum(axis=0) + 1e-12
    return [
        (unit, (centre[own], np.diag(variance[own])), probes, _seed(rng))
        for unit, own in zip(units, observed, strict=True)
    ]


def _begin(task: tuple[Unit, tuple[np.ndarray, np.ndarray], int, int]) -> _Member:
    unit, reference, count, seed = task
    rng = np.random.default_rng(seed)
    draws = unit.fit.draws[:, unit.observed]
    # An unreliable fit may have only a handful of distinct draws.
    draws = draws + 1e-3 * np.sqrt(np.diag(reference[1])) * rng.standard_normal(draws.shape)
    guess = Surrogate.from_draws(draws, unit.fit.log_likelihood, rng)
    member = _Member(unit, guess, reference, draws[:0], seed)
    probes = _probe(member, count, rng)
    total = log_sum_exp(probes.log_volume + probes.log_likelihood)
    if not np.isfinite(total):
        return member
    probes = replace(probes, log_volume=probes.log_volume - total).capped()
    return replace(
        member,
        surrogate=refit(guess, probes, probes, math.inf, rng),
        earlier=Probes.join([(0.05, probes)]),
    )


def _probe(member: _Member, scouts: int, rng: np.random.Generator) -> Probes:
    """The likelihood at the chains' draws, then at `scouts` more points from farther afield."""
    mean, covariance = member.reference
    population = Mixture(np.ones(1), mean[None], covariance[None])
    near, log_total = member.surrogate.times(mean, covariance)
    wide = Mixture(near.weights, near.means, 3 * near.scales)
    close = 0.1 if len(member.draws) else 0.65
    proposal = Mixture.combine(
        [(close, near), (0.7 * (1 - close), wide), (0.3 * (1 - close), population)]
    )
    points = np.vstack([member.draws, proposal.draw(rng, scouts)])
    # Each point is weighed as if drawn from both sources mixed. Densities are relative to the
    # population's, so that of the chains is just the surrogate.
    scouted = proposal.log_density(points) - population.log_density(points) + log_total
    with np.errstate(all="ignore"):
        chained = member.surrogate(points) + np.log(len(member.draws))
        values = member.unit.log_likelihood(points)
    return Probes(points, values, -np.logaddexp(chained, scouted + math.log(scouts)))


def _check(units: int, member: _Member) -> _Check:
    count = len(member.draws)
    probes = _probe(member, round(_SCOUTS * count), np.random.default_rng(member.seed))
    guessed = member.surrogate(probes.points)
    sample = Sample(member.draws, probes.log_likelihood[:count], guessed[:count])
    if not np.isfinite(probes.log_likelihood[:count]).any():
        return _Check(probes.capped(), np.full(count, 1 / count), np.zeros(count), False)
    masses = probes.log_volume + probes.log_likelihood
    missed = np.exp(masses - log_sum_exp(masses))[probes.log_likelihood > guessed + 4].sum()
    share = sample.effective / count
    # Weights that are nearly equal can have any tail, and it does not matter.
    light = share > 0.5 or sample.pareto_k <= LARGEST_PARETO_K
    settled = bool(light and share > 0.15 and missed < 0.05)
    change = sample.weights - 1 / count
    # Over all units, the noise of these changes must stay well below the bias that is sought.
    if units * (1 / share - 1) / count > 0.03**2:
        change = _smooth_part(member.draws, change)
    return _Check(probes.capped(), sample.weights, change, settled)


def _smooth_part(draws: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The part of `values` that low-order polynomials of a person's draws explain.

    The population hears of a person only through such functions, so the rest is noise to it.
    """
    z = (draws - draws.mean(axis=0)) / draws.std(axis=0)
    rows, columns = np.triu_indices(z.shape[1])
    bounded = np.tanh(z / 2)
    features = np.hstack([z, z[:, rows] * z[:, columns], bounded**3, bounded**4])
    features -= features.mean(axis=0)
    return features @ np.linalg.lstsq(features.T @ features, features.T @ values)[0]


def _learn(count: int, task: tuple[_Member, _Check]) -> _Member:
    """Errors add up over the `count` units, so the more of them, the closer each must fit."""
    member, check = task
    probes = Probes.join([(1.0, each) for each in (check.probes, member.earlier) if each])
    volumes = -member.surrogate(member.draws) - math.log(len(member.draws))
    core = Probes(member.draws, check.probes.log_likelihood[: len(volumes)], volumes).capped()
    rng = np.random.default_rng([member.seed, 1])
    surrogate = refit(member.surrogate, probes, core, 0.02 / count, rng)
    return replace(member, surrogate=surrogate, earlier=probes.halved())


def _corrected(
    draws: np.ndarray, weights: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """`count` equally weighted draws, of which as many as the weights allow keep their place in
    the chain, and so stay paired with the population's."""
    chosen = np.arange(count) * len(draws) // count
    surplus = np.maximum(len(draws) * weights - 1, 0)
    replaced = rng.random(count) > len(draws) * weights[chosen]
    if surplus.sum() > 0:
        chosen[replaced] = rng.permutation(resample(surplus, int(replaced.sum()), rng))
    return draws[chosen]
