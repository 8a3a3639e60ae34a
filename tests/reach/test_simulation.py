import numpy as np
import pandas as pd
import pytest
from scipy.special import erf

import ideomotor
from ideomotor.engine import jax, jnp
from ideomotor.inference.request import Request
from ideomotor.inference.simulation import design
from ideomotor.paradigms.reach import grid, moments
from ideomotor.paradigms.reach.controller import aim_at
from ideomotor.paradigms.reach.models import from_paper
from ideomotor.paradigms.reach.movements import Approach, Movements
from ideomotor.paradigms.reach.paths import Paths
from ideomotor_lab.designs import dots

PURE = {"motor_noise": 0, "lapse": 0}


def simulated(name, trials, **changes):
    (space,), rng = Request(name).spaces(), np.random.default_rng(0)
    values = {each.name: each.default for each in space.model.parameters} | changes
    return space.model, values, space.model.simulate(values, design(space, "1", trials, rng), rng)


def by_ratio(name, trials, **changes):
    paths = Paths.of(simulated(name, trials, **PURE, **changes)[2])
    found = Approach.of(paths)
    right = np.where(found.correct == 1, 1, np.nan)
    columns = {
        "accuracy": 100 * found.correct,
        "position": found.x.mean(axis=1) / 113 * right,
        "changes": 100 * found.changes,
        "rt": 1000 * found.initiation * right,
    }
    groups = pd.DataFrame(columns).groupby(paths.trials["condition"])
    return groups.mean().assign(rt_sd=groups["rt"].std())


def test_schedule_is_balanced():
    trials = pd.DataFrame(dots.schedule(np.random.default_rng(0)))
    assert [len(dots.dot_pairs(ratio)) for ratio in dots.RATIOS] == [2, 6, 12, 6, 2]
    counts = trials[["n_left", "n_right"]]
    np.testing.assert_allclose(counts.min(axis=1) / counts.max(axis=1), trials["condition"])
    side = trials["n_right"] > trials["n_left"]
    assert set(trials.groupby(["condition", side, "equal_area"]).size()) == {21}
    assert set(trials.groupby(["block", "condition"]).size()) == {21}
    assert len(dots.schedule(np.random.default_rng(0), 1)["trial"]) == 1


def test_quick_erf():
    z = np.linspace(-12, 12, 4001)
    np.testing.assert_allclose(jax.jit(aim_at)(z), erf(z / np.sqrt(2)), atol=1e-13, rtol=0)


@pytest.mark.slow
def test_expected_numbers():
    found = by_ratio("reach", 100_000)
    print(found)
    assert found["accuracy"].tolist() == pytest.approx([100, 100, 99.8, 90.5, 69.2], abs=1)
    assert found["position"].tolist() == pytest.approx(
        [0.457, 0.45, 0.435, 0.409, 0.395], abs=0.005
    )
    assert found["changes"].tolist() == pytest.approx([0, 0, 0.08, 2.1, 1.3], abs=0.4)
    assert found["rt"].tolist() == pytest.approx([30, 33, 39, 47, 50], abs=1)
    assert found["rt_sd"].tolist() == pytest.approx([7, 9, 13, 21, 24], abs=1.5)


@pytest.mark.slow
def test_expected_numbers_of_the_later_variant():
    found = by_ratio("reach:variant=certainty", 40_000)
    print(found)
    assert found["accuracy"].tolist() == pytest.approx([100, 100, 100, 94.6, 73.8], abs=1.5)
    assert found["rt"].tolist() == pytest.approx([53, 68, 99, 156, 187], rel=0.03)


@pytest.mark.parametrize(("threshold", "gradient"), [(0, 0.064), (10, 0.046), (100, 0.001)])
def test_a_threshold_removes_the_gradient(threshold, gradient):
    position = by_ratio("reach", 4000, threshold=threshold)["position"]
    assert position.iloc[0] - position.iloc[-1] == pytest.approx(gradient, abs=0.008)


def test_memory_extremes():
    assert by_ratio("reach", 2000, memory_time=0.005)["accuracy"].iloc[-1] > 99
    assert not by_ratio("reach", 2000, memory_time=1e12)["changes"].any()


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("reach", {"lapse": 0.1, "motor_noise": 0.1, "memory_time": 0.2}),
        ("reach-conflict", {"pull": 0.4}),
        ("reach-conflict", {"pull": -0.4, "drift": 2, "delay": 0.1, "horizon": 0.6}),
        ("reach-conflict", {"drift": 25, "delay": 0.55, "horizon": 0.15}),
        ("reach-conflict:fading=true", {"pull": -0.4, "drift": 4, "locking": 0, "horizon": 9}),
    ],
)
def test_the_likelihood_predicts_what_the_samples_give(name, changes):
    model, values, table = simulated(name, 5000, **changes)
    data = model.prepare(table).arrays
    expected = jax.jit(lambda d: moments.expected(model.mind(values, d, jnp), model.rules, d))(data)
    whitened = np.einsum("cij,cj->ci", data["whitening"], expected - data["observed"])
    assert np.abs(whitened).max() < 3.5


@pytest.mark.parametrize(
    ("point", "raw"),
    [((0, 0.005, 0.005, 45), False), ((10, 0.05, 0.25, 30), False), ((10, 0.01, 0, 100), True)],
)
def test_the_grid_agrees_with_the_simulator(point, raw):
    changes = from_paper(*point[1:]) | {"threshold": point[0]} | PURE
    paths = Paths.of(simulated("reach:accumulate=raw" if raw else "reach", 3600, **changes)[2])
    found, rng = Approach.of(paths), np.random.default_rng(1)
    own = (paths.trials["condition"] == 0.75) & (found.correct == 1)
    trials = [
        grid.Trials.draw(
            rng.choice(dots.dot_pairs(0.75), 240), 0.17, rng.lognormal(np.log(0.6), 0.2, 240), rng
        )
        for _ in range(3)
    ]
    expected = grid.mean_paths(pd.DataFrame([point], columns=list(grid.GRID)), trials, raw)
    assert (
        np.sqrt(np.mean((found.x[own].mean(axis=0) / 113 - expected[0].mean(axis=0)) ** 2)) < 0.012
    )


@pytest.mark.parametrize("name", ["reach", "reach-conflict"])
def test_own_trials_keep_their_timing_and_sides(name):
    model, values, table = simulated(name, 60)
    before = Movements.of(table)
    after = Movements.of(model.simulate(values, table, np.random.default_rng(5)))
    np.testing.assert_allclose(after.start, before.start, atol=1e-5)
    np.testing.assert_allclose(after.duration, before.duration, atol=1e-5)
    np.testing.assert_array_equal(after.goal, before.goal)
    assert not np.allclose(after.x, before.x)


def test_rest_and_jitter_around_a_hand_movement_are_cut_off():
    table = simulated("reach", 100)[2]
    clean, rng, parts = Movements.of(table), np.random.default_rng(0), []
    for (_, trial), rest in zip(table.groupby("trial"), rng.uniform(0.3, 0.6, 100), strict=True):
        time = np.arange(0, 2, 0.005)
        x = np.interp(time - rest, trial["time"], trial["x"]) + rng.normal(0, 0.03, len(time))
        parts.append(trial.iloc[np.zeros(len(time), int)].assign(time=time, x=x))
    padded = pd.concat(parts, ignore_index=True)
    assert np.median(Movements.of(padded).duration / clean.duration) == pytest.approx(1, abs=0.05)
    assert 0.3 < np.median(Approach.of(Paths.of(padded)).initiation) < 0.65


def test_simulated_conflict_has_a_pull_for_each_condition():
    truth = ideomotor.simulate("reach-conflict", 3, 8).groupby("condition")["true_pull"].mean()
    assert truth["congruent"] > truth["incongruent"]
