"""Importance sampling by parts, where groups of coordinates bear on separate terms.

With a value per cell, a proposal's efficiency in each cell is raised to the power of the number of
cells. But given the coordinates that they share, cells are independent. So each is weighted on its
own, and one evaluation of the likelihood serves them all.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from ideomotor.inference.likelihood import Likelihood
from ideomotor.inference.person.importance import Draws, Sample, Sampler, exploring_proposal
from ideomotor.inference.person.mixture import Mixture, log_sum_exp, resample
from ideomotor.inference.person.modes import Mode

_LARGEST_BLOCK = 8
_MOST_SHARED = 10
_ADAPTING = (1536, 768, 768)
"""The draws in each round of adapting the blocks' proposals."""
_RETRIES = 5
_PIECE = 256
"""Points whose terms are in memory at once."""


@dataclass(frozen=True)
class Blocks:
    """Indices of the `shared` coordinates and of each block's `members`.

    `owners` gives each term's block, or the number of blocks if only shared coordinates bear on it.
    """

    likelihood: Likelihood
    shared: np.ndarray
    members: list[np.ndarray]
    owners: np.ndarray

    @classmethod
    def find(cls, likelihood: Likelihood, point: np.ndarray) -> Blocks | None:
        """The blocks, if any, seen by moving each coordinate of `point` across its prior."""
        space = likelihood.space
        terms, bears = likelihood.terms_at(space.constrain(point[None])), []
        for axis in range(space.size):
            moved = np.tile(point, (4, 1))
            moved[:, axis] = space.centre[axis] + space.spread[axis] * np.array([-4, -1, 1, 4])
            same = np.isclose(likelihood.terms_at(space.constrain(moved)), terms, 1e-12, 1e-12)
            bears.append(~same.all(axis=0))
        touches = np.array(bears, dtype=float)
        widest = np.argsort(-touches.sum(axis=1), kind="stable")
        for n_shared in range(min(_MOST_SHARED + 1, space.size - 1)):
            shared, rest = widest[:n_shared], widest[n_shared:]
            count, labels = connected_components(touches[rest] @ touches[rest].T)
            if count > 1 and np.bincount(labels).max() <= _LARGEST_BLOCK:
                owners = np.where(touches[rest].any(axis=0), labels[touches[rest].argmax(0)], count)
                return cls(likelihood, shared, [rest[labels == b] for b in range(count)], owners)
        return None

    def log_targets(self, points: np.ndarray) -> np.ndarray:
        """The log posterior at `points` in parts, (blocks + 1, n); the last is the shared part."""
        space, parts = self.likelihood.space, []
        owned = self.owners == np.arange(len(self.members) + 1)[:, None]
        for naturals in np.split(space.constrain(points), range(_PIECE, len(points), _PIECE)):
            terms = self.likelihood.terms_at(naturals)
            parts.append([terms[:, mask].sum(axis=1) for mask in owned])
        targets = np.concatenate(parts, axis=1)
        for target, axes in zip(targets, [*self.members, self.shared], strict=True):
            target += sum(space.coordinates[i].prior.log_density(points[:, i]) for i in axes)
        return np.where(np.isfinite(targets), targets, -np.inf)


def sample_blocks(
    blocks: Blocks, modes: list[Mode], wanted: int, rng: np.random.Generator
) -> Iterator[Draws]:
    """A sample, and on request a second that begins from the first one's mean and covariance."""
    likelihood = blocks.likelihood
    for _ in range(2):
        sample = _sample(blocks, modes, wanted, rng)
        if sample.effective < 10:
            return
        # The blocks were found by probing, so see that they add up where the posterior lies.
        rows = resample(sample.weights, 256, rng)
        whole = likelihood(sample.points[rows]) + likelihood.space.log_prior(sample.points[rows])
        if not np.allclose(whole, sample.log_target[rows], rtol=1e-9, atol=1e-3):
            return
        yield sample
        covariance = np.cov(sample.points.T, aweights=sample.weights) + 0.1 * modes[0].covariance
        modes = [Mode(sample.weights @ sample.points, modes[0].height, covariance), *modes]


def _sample(blocks: Blocks, modes: list[Mode], wanted: int, rng: np.random.Generator) -> Draws:
    """Adapt each block's proposal at the first mode's shared values, then sample everything."""
    space, mode, shared = blocks.likelihood.space, modes[0], blocks.shared

    def sampler(axes: np.ndarray, covariances: list[np.ndarray]) -> Sampler:
        pairs = zip(modes, covariances, strict=True)
        peaks = [Mode(m.point[axes], m.height, c[np.ix_(axes, axes)]) for m, c in pairs]
        prior = space.centre[axes], space.spread[axes]
        parts = [(0.7, exploring_proposal(peaks, *prior)), (0.3, exploring_proposal([], *prior))]
        return Sampler(Mixture.combine(parts), rng, thorough=True)

    # The regression of every coordinate on the shared ones, and what variance that leaves.
    covariances = [m.covariance for m in modes]
    slopes = [np.linalg.solve(c[np.ix_(shared, shared)], c[shared]) for c in covariances]
    residuals = [c - c[:, shared] @ slope for c, slope in zip(covariances, slopes, strict=True)]
    samplers = [sampler(axes, residuals) for axes in blocks.members]

    def draw(centres: np.ndarray) -> tuple[list[Sample], np.ndarray]:
        """Each block's sample, moved as far as `centres` (n, d) are from the mode, and the rest."""
        points, log_proposals = centres.copy(), []
        for axes, block in zip(blocks.members, samplers, strict=True):
            drawn = rng.permutation(block.proposal.draw(rng, len(points)))
            points[:, axes] += drawn - mode.point[axes]
            log_proposals.append(block.proposal.log_density(drawn))
        *targets, rest = blocks.log_targets(points)
        parts = zip(blocks.members, targets, log_proposals, strict=True)
        return [Sample(points[:, axes], *densities) for axes, *densities in parts], rest

    for count in _ADAPTING:
        samples, rest = draw(np.tile(mode.point, (count, 1)))
        for block, sample in zip(samplers, samples, strict=True):
            block.learn(sample)
    if not len(shared):
        centres = np.tile(mode.point, (3 * wanted, 1))
        samples, rest = draw(centres)
        for _ in range(_RETRIES):
            if not (poor := [b for b, sample in enumerate(samples) if not sample.reliable(wanted)]):
                break
            for index in poor:
                samplers[index].learn(samples[index])
            redrawn = draw(centres)[0]
            samples = [redrawn[b] if b in poor else sample for b, sample in enumerate(samples)]
        return _side_by_side(blocks, samples, rest[0], rng)

    # Enough inner draws that the log of the estimated density has a variance of about a half.
    noise = sum(len(s.points) / max(s.effective, 1) - 1 for s in samples)
    inner = int(np.clip(2 * noise, 4, 32))
    reach = 2.5 * np.sqrt(np.diag(mode.covariance))[shared]
    completed: dict[bytes, np.ndarray] = {}

    def marginal(values: np.ndarray) -> np.ndarray:
        """An unbiased estimate of the density of shared `values`, noting a whole point for each."""
        # The regression holds near the mode, and would mislead at another.
        centres = mode.point + np.clip(values - mode.point[shared], -reach, reach) @ slopes[0]
        centres[:, shared] = values
        samples, rest = draw(np.tile(centres, (inner, 1)))
        estimate, heights = rest[: len(values)].copy(), rest[: len(values)].copy()
        for axes, sample in zip(blocks.members, samples, strict=True):
            ratios = (sample.log_target - sample.log_proposal).reshape(inner, -1)
            estimate += log_sum_exp(ratios) - math.log(inner)
            picks = (ratios + rng.gumbel(size=ratios.shape)).argmax(axis=0)
            rows = picks * len(values) + np.arange(len(values))
            centres[:, axes] = sample.points[rows]
            heights += sample.log_target[rows]
        completed.update(zip(map(bytes, values), np.c_[centres, heights], strict=True))
        return estimate

    outer = sampler(shared, covariances).run(marginal, wanted // 2, 256, rounds=3)
    whole = np.array([completed[bytes(values)] for values in outer.points])
    return replace(outer.draws, points=whole[:, :-1], log_target=whole[:, -1])


def _side_by_side(
    blocks: Blocks, samples: list[Sample], constant: float, rng: np.random.Generator
) -> Draws:
    """Independent blocks, each resampled on its own. The worst block's diagnostics stand."""
    count = len(samples[0].points)
    points, heights = np.empty((count, blocks.likelihood.space.size)), np.full(count, constant)
    for axes, sample in zip(blocks.members, samples, strict=True):
        rows = rng.permutation(resample(sample.weights, count, rng))
        points[:, axes] = sample.points[rows]
        heights += sample.log_target[rows]
    return Draws(
        points,
        heights,
        np.full(count, 1 / count),
        min(sample.effective for sample in samples),
        constant + sum(sample.log_evidence for sample in samples),
        math.hypot(*(sample.evidence_error for sample in samples)),
        max(sample.pareto_k for sample in samples),
    )
