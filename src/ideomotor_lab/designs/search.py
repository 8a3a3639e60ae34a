"""The search task's blocks and its points."""

import itertools
import math

import numpy as np

from ideomotor_lab.designs import numbered

BLOCK_LENGTH = 90


def block_rates(locations: int = 3) -> np.ndarray:
    """Each block's target rates: six arrangements of the odds 1:3:9, then two blocks of 1:1:1."""
    odds = itertools.islice(itertools.cycle(itertools.permutations(3.0 ** np.arange(locations))), 6)
    rates = np.array([*odds, *np.ones((2, locations))])
    return rates / rates.sum(axis=1, keepdims=True)


def schedule(
    rng: np.random.Generator, trials: int | None, locations: int = 3
) -> dict[str, np.ndarray]:
    """Blocks of 90 in random order: all eight, or as many of `block_rates` as `trials` need."""
    rates = block_rates(locations)
    trials = trials or len(rates) * BLOCK_LENGTH
    rates = rates[rng.permutation(math.ceil(trials / BLOCK_LENGTH)) % len(rates)]
    numbers = numbered(trials, BLOCK_LENGTH)
    return numbers | targets(rates[numbers["block"] - 1], rng)


def targets(rates: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Each trial's `condition` and `target` (from 1), given its rates: (trials, locations)."""
    condition = np.where(np.ptp(rates, axis=1) > 0, "biased", "uniform")
    return {"condition": condition, "target": draw(rates, rng) + 1}


def draw(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One location (from 0) per row of `weights`, in proportion to them."""
    total = weights.cumsum(axis=1)
    return (total <= rng.random((len(weights), 1)) * total[:, -1:]).sum(axis=1)


def points(seconds: float, switches: int, correct: bool) -> float:
    """A trial's score. The chapter prints +25 a switch, but describes a penalty."""
    return 100 - 12.5 * seconds - 25 * switches + (50 if correct else -50)
