"""Posteriors of dozens of coordinates, against quadrature and exact answers."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import gammaln, logsumexp

import ideomotor
from ideomotor.inference.likelihood import Likelihood
from ideomotor.inference.person import gradient, hamiltonian, posterior
from ideomotor.inference.person.blocks import Blocks, sample_blocks
from ideomotor.inference.person.modes import Mode
from ideomotor.inference.person.robust import Rescaling
from ideomotor.inference.space import Space
from ideomotor.paradigms.two_choice.models import Ddm
from ideomotor.paradigms.two_choice.reading import SIDE
from ideomotor.theory import diffusion
from tests.inference import toys

LEVELS = 14
TABLE = pd.DataFrame(
    {
        "subject": 1,
        "value": np.random.default_rng(0).normal(2, 1, 6 * LEVELS),
        "level": np.arange(6 * LEVELS) // 6,
    }
)


def fit(model, table=TABLE, **options):
    result = ideomotor.fit(table, model, workers=1, **options)
    return result.fits.iloc[0], result.estimates.set_index("parameter")


@pytest.fixture
def shifted(monkeypatch):
    """The likelihood of `Shifted`, with a mean per level."""
    seen = []

    def keep(likelihood, *_):
        seen.append(likelihood)
        raise ideomotor.InputError("only the likelihood is wanted")

    monkeypatch.setattr(posterior, "_search", keep)
    ideomotor.fit(TABLE, toys.Shifted(), vary={"mean": "level"}, workers=1)
    monkeypatch.undo()
    return seen[0]


def moments(values, log_heights):
    """The mean and SD of `values` (grid,) under each column of `log_heights` (grid, ...)."""
    weights = np.exp(log_heights - logsumexp(log_heights, axis=0))
    return values @ weights, np.sqrt(values**2 @ weights - (values @ weights) ** 2)


def test_twelve_cells_of_a_diffusion_match_quadrature():
    rng, cells, trials = np.random.default_rng(1), 12, 20
    count = cells * trials
    time, correct = diffusion.sample_passages(rng, *(np.full(count, x) for x in (2.0, 1.3, 0.5)))
    rt, stimulus = time + 0.3, rng.integers(2, size=count)
    rt[[3, 50]] = 0.2, 0.27  # Fast guesses, which give their cells a second mode.
    table = pd.DataFrame(
        {"stimulus": stimulus, "response": np.where(correct, stimulus, 1 - stimulus), "rt": rt}
    ).assign(subject=1, cell=[f"c{index // trials:02}" for index in range(count)])
    model = Ddm(plain="yes", cutoff="no")
    priors = Space.default(model).priors
    row, estimates = fit(model, table, vary=dict.fromkeys(priors, "cell"))

    axes = np.linspace(-4.5, 3, 24), np.linspace(-0.8, 2.4, 30), np.linspace(-3.4, -0.7, 90)
    grid = dict(zip(priors, np.reshape(np.meshgrid(*axes), (3, -1)), strict=True))
    natural = {name: priors[name].constrain(free) for name, free in grid.items()}
    drift, boundary, nondecision = (values[:, None] for values in natural.values())
    heights = []
    for times, right in zip(rt.reshape(cells, -1), correct.reshape(cells, -1), strict=True):
        decided = diffusion.log_density(times - nondecision, (1 - 2 * right) * drift, boundary, 0.5)
        heights.append(np.log(0.98 * np.exp(np.asarray(decided)) + 0.01 / rt.max()).sum(axis=1))
    heights = (heights + sum(priors[name].log_density(free) for name, free in grid.items())).T
    volume = np.prod([axis[1] - axis[0] for axis in axes])

    assert row["status"] == "ok"
    exact = (logsumexp(heights, axis=0) + np.log(volume)).sum()
    assert row["log_evidence"] == pytest.approx(exact, abs=0.15)
    for name, values in natural.items():
        mean, sd = moments(values, heights)
        np.testing.assert_array_less(np.abs(estimates.loc[name, "estimate"] - mean), 0.1 * sd)
        np.testing.assert_allclose(estimates.loc[name, "sd"], sd, rtol=0.15)


def test_blocks_that_share_a_coordinate_match_quadrature():
    """Each level has two modes, so there are 16,384 in all."""
    row, estimates = fit(toys.Shifted(), vary={"mean": "level"})
    shifts, means = np.linspace(-4, 4, 161), np.linspace(-4, 4, 321)
    values = TABLE["value"].to_numpy().reshape(LEVELS, -1)
    centres = (means[:, None] ** 2 + shifts)[..., None, None]
    joint = stats.norm.logpdf(values, centres).sum(axis=3)
    joint += stats.norm.logpdf(means, 0.5, 1)[:, None, None]
    by_level = logsumexp(joint, axis=0) + np.log(0.025)
    heights = by_level.sum(axis=1) + stats.norm.logpdf(shifts)

    assert row["status"] == "ok"
    assert row["log_evidence"] == pytest.approx(logsumexp(heights) + np.log(0.05), abs=0.15)
    exact = moments(shifts, heights)
    assert [*estimates.loc["shift", ["estimate", "sd"]]] == pytest.approx(
        exact, abs=0.15 * exact[1]
    )
    mean, sd = moments(means, logsumexp(joint - by_level + heights[:, None], axis=1))
    order = estimates.loc["mean", "level"].astype(int)
    np.testing.assert_array_less(
        abs(estimates.loc["mean", "estimate"] - mean[order]), 0.15 * sd[order]
    )
    np.testing.assert_allclose(estimates.loc["mean", "sd"], sd[order], rtol=0.1)


def test_blocks_that_do_not_add_up_give_no_sample(shifted: Likelihood):
    point = np.ones(LEVELS + 1)
    modes = [Mode(point, 0.0, 0.1 * np.eye(LEVELS + 1))]
    true = Blocks.find(shifted, point)
    assert (true.shared.tolist(), len(true.members)) == ([LEVELS], LEVELS)
    mistaken = Blocks(shifted, true.shared, true.members, np.roll(true.owners, 1))
    with np.errstate(all="ignore"):
        assert not list(sample_blocks(mistaken, modes, 200, np.random.default_rng(0)))


def test_chains_find_a_skewed_and_correlated_posterior_and_its_evidence():
    """The logarithms of 24 gamma variables, mixed linearly."""
    rng, size, shape = np.random.default_rng(0), 24, 3.0
    mixing = np.eye(size) + rng.normal(0, 0.1, (size, size))

    def slope(points):
        logs = points @ mixing
        return (shape * logs - np.exp(logs)).sum(axis=1), (shape - np.exp(logs)) @ mixing.T

    starts = rng.normal(size=(hamiltonian.CHAINS, size))
    with np.errstate(all="ignore"):
        sample = hamiltonian.sample_chains(
            lambda points: slope(points)[0], slope, starts, np.eye(size), 400, rng
        )
    assert not sample.fault(400)
    exact = size * gammaln(shape) - np.linalg.slogdet(mixing)[1]
    assert sample.log_evidence == pytest.approx(exact, abs=min(4 * sample.evidence_error, 0.2))
    logs, known = sample.points @ mixing, stats.loggamma(shape)
    np.testing.assert_allclose(logs.mean(axis=0), known.mean(), atol=0.15 * known.std())
    np.testing.assert_allclose(logs.std(axis=0), known.std(), rtol=0.12)


def test_chains_that_never_mix_stop_and_say_so():
    rng, calls = np.random.default_rng(0), []

    def slope(points):
        calls.append(len(points))
        offsets = points - 20 * np.sign(points)
        return -0.5 * (offsets**2).sum(axis=1), -offsets

    starts = 20.0 * rng.choice([-1, 1], (hamiltonian.CHAINS, 2))
    with np.errstate(all="ignore"):
        sample = hamiltonian.sample_chains(
            lambda points: slope(points)[0], slope, starts, np.eye(2), 100, rng
        )
    assert "R-hat" in sample.fault(100)
    assert sum(calls) < 200_000


def test_the_gradient_matches_differences_through_links_and_widening():
    model = Ddm(plain="yes", cutoff="no")
    table = pd.DataFrame({"rt": [0.5, 0.7, 0.9], "correct": [1.0, 0.0, 1.0], SIDE: 1.0})
    space, rng = Space.default(model), np.random.default_rng(0)
    likelihood = Likelihood(space, model.prepare(table))
    rescaling = Rescaling(space.centre, 0.7 * np.eye(3) + rng.normal(0, 0.1, (3, 3)))

    def density(points):
        return likelihood(rescaling(points)) + space.log_prior(points)

    points = space.centre + rng.normal(0, 0.3, (5, 3))
    heights, gradients = gradient.posterior_slope(likelihood, rescaling, 4)(points)
    differences = [density(points + step) - density(points - step) for step in 1e-5 * np.eye(3)]
    np.testing.assert_allclose(heights, density(points))
    np.testing.assert_allclose(gradients.T, np.array(differences) / 2e-5, atol=1e-4)


def test_a_gradient_that_would_take_too_much_memory_is_not_run(shifted, monkeypatch):
    monkeypatch.setattr(gradient, "MOST_BYTES", -1)
    assert gradient.posterior_slope(shifted, Rescaling.none(LEVELS + 1), 16) is None


@pytest.mark.parametrize("model", [toys.Rough(), toys.Looping()], ids=lambda model: model.name)
def test_many_levels_need_no_gradient(model):
    row, _ = fit(model, TABLE.assign(level=np.arange(84) // 4), vary={"mean": "level"})
    exact = stats.multivariate_normal(cov=np.eye(4) + 4).logpdf(
        TABLE["value"].values.reshape(-1, 4)
    )
    assert row["status"] == "ok"
    assert row["log_evidence"] == pytest.approx(exact.sum(), abs=0.2)
