"""The infomax model's movements, against known values and a plain statement of its cost."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.signal import cont2discrete

import ideomotor
from ideomotor import InputError
from ideomotor.paradigms.eye import scenarios
from ideomotor.paradigms.eye.infomax import Planner
from ideomotor.studies.eye import SHARP_FOVEA, shape

DEFAULTS = {each.name: each.default for each in ideomotor.find_model("infomax").parameters}
SLOW, FAST, DT = 0.224, 0.013, 0.001
_RATES = np.array([[0, 1], [-1 / SLOW / FAST, -1 / SLOW - 1 / FAST]])
A, B, *_ = cont2discrete((_RATES, np.array([[0], [1 / SLOW / FAST]]), np.eye(2), 0), DT)


def trace(options, **held):
    return ideomotor.simulate(f"infomax:{options}", held=held).set_index("time")


def expected_cost(commands, task):
    """Equation 8 for rows of commands, carrying the eye's covariance forward."""
    state, spread = np.zeros((len(commands), 2)), np.zeros((len(commands), 2, 2))
    variance, total = 1.0, 4e-5 * DT * np.sum(commands**2, axis=1)
    for k, u in enumerate(commands.T, start=1):
        q = (0.06 * (state[:, 0] - task.target[0])) ** 2
        slope = np.exp(-q / 2 - 0.01 * state[:, 1] ** 2 / 2) * (1 - q)
        variance = variance / (1 + variance * slope**2 * DT / 0.05**2) + 16 * DT
        state = state @ A.T + u[:, None] * B.T
        spread = A @ spread @ A.T + (0.01 * u[:, None, None]) ** 2 / DT * (B @ B.T)
        if k >= task.scored_from:
            total += DT * ((state[:, 0] - task.target[0]) ** 2 + spread[:, 0, 0] + variance)
    return total


def test_plan_is_an_optimum_of_the_exact_expected_cost():
    task = scenarios.saccade(10.0, 50)
    plan = Planner().plan(task, DEFAULTS)

    def with_gradient(u):
        costs = expected_cost(u + 1e-20j * np.eye(len(u)), task)
        return costs[0].real, costs.imag / 1e-20

    assert plan.cost == pytest.approx(expected_cost(plan.controls.T, task)[0], rel=1e-10)
    options = {"maxiter": 20, "ftol": 0, "gtol": 0}
    polished = minimize(
        with_gradient, plan.controls[:, 0], jac=True, method="L-BFGS-B", options=options
    )
    assert polished.fun == pytest.approx(plan.cost, rel=1e-7)


@pytest.mark.parametrize(
    ("amplitude", "peak", "duration", "skew", "cost"),
    [
        (5, 203, 34, 0.49, 0.04010),
        (10, 292, 47, 0.48, 0.05908),
        (20, 363, 74, 0.41, 0.09673),
        (30, 399, 100, 0.34, 0.13847),
        (40, 423, 127, 0.29, 0.18565),
        (-50, 448, 153, 0.25, 0.23910),
    ],
)
def test_main_sequence(amplitude, peak, duration, skew, cost):
    found = trace(f"scenario=saccade,amplitude={amplitude}")
    assert found["cost"].iloc[0] == pytest.approx(cost, rel=0.01)
    assert found["x"].iloc[-1] == pytest.approx(amplitude, abs=0.06)
    own = shape(found["velocity"].abs().to_numpy())
    assert own.peak == pytest.approx(peak, rel=0.08)
    assert own.duration == pytest.approx(duration / 1000, abs=0.005)
    assert own.skew == pytest.approx(skew, abs=0.03)


def test_pursuit_and_catch_up():
    pursuit, late = trace("scenario=pursuit"), trace("scenario=catch-up")
    assert pursuit["cost"].iloc[0] == pytest.approx(0.11974, rel=0.01)
    assert (pursuit["velocity"] >= 18).idxmax() == pytest.approx(0.021, abs=0.002)
    assert pursuit["velocity"].max() < 21
    assert pursuit.at[0.3, "velocity"] == pytest.approx(19.8, abs=0.1)
    assert pursuit.at[0.3, "target"] - pursuit.at[0.3, "x"] == pytest.approx(0.25, abs=0.05)
    assert late["cost"].iloc[0] == pytest.approx(0.12349, rel=0.01)
    assert late["velocity"].max() == pytest.approx(163, rel=0.08)
    assert late.at[0.3, "target"] - late.at[0.3, "x"] == pytest.approx(1.4, abs=0.1)


def test_the_eye_undershoots_only_when_it_serves_the_hand():
    both, alone = trace("scenario=eye-hand"), trace("scenario=eyes-only")
    assert both["cost"].iloc[0] == pytest.approx(0.14435, rel=0.01)
    assert alone["cost"].iloc[0] == pytest.approx(0.30137, rel=0.01)
    assert both.at[0.3, "x"] == pytest.approx(22.56, abs=0.05)
    assert alone.at[0.3, "x"] == pytest.approx(24.99, abs=0.01)
    assert both.at[0.55, "hand"] == pytest.approx(25, abs=0.05)
    informed = trace("scenario=eye-hand,objective=information")
    np.testing.assert_array_equal(both["x"], informed["x"])
    dearer = trace("scenario=eye-hand", effort_cost=8e-5)
    assert 25 - dearer.at[0.3, "x"] == pytest.approx(4.1, abs=0.1)


def test_a_sharp_fovea_gives_both_the_catch_up_and_the_undershoot():
    late = trace("scenario=catch-up", **SHARP_FOVEA)
    assert abs(late.at[0.15, "target"] - late.at[0.15, "x"]) < 0.15
    assert 25 - trace("scenario=eye-hand", **SHARP_FOVEA).at[0.3, "x"] == pytest.approx(
        2.5, abs=0.1
    )


def test_closed_loop_pricing():
    task, planner = scenarios.saccade(50.0, 158), Planner(closed_loop=True)
    assert shape(planner.plan(task, DEFAULTS).states[:, 1]).skew == pytest.approx(0.67, abs=0.02)
    noisy = planner.plan(scenarios.saccade(50.0, 164), DEFAULTS | {"motor_noise": 0.1})
    assert shape(noisy.states[:, 1]).peak == pytest.approx(458, rel=0.02)


@pytest.mark.parametrize(("amplitude", "duration"), [(8, 26), (8, 28), (21, 25), (21, 38)])
def test_a_hurried_saccade_lands_when_that_is_cheapest(amplitude, duration):
    model = ideomotor.find_model("infomax")
    values = {each.name: each.default for each in model.parameters} | {"motor_noise": 0.008}
    task = scenarios.saccade(amplitude, duration)
    plain, searched = (model.planner.plan(task, values, search) for search in (False, True))
    assert plain.cost < 1.01 * searched.cost


@pytest.mark.slow
def test_no_constants_tried_give_the_skew_under_closed_loop_pricing():
    rng, planner, drops = np.random.default_rng(0), Planner(closed_loop=True), []
    ranges = {"motor_noise": (-2.3, -0.5), "effort_cost": (-7, -3), "motion_blur": (-5, -1)}
    for _ in range(3000):
        values = DEFAULTS | {"sensory_noise": 10 ** rng.uniform(-2.5, 0)}
        values |= {name: 10 ** rng.uniform(*ends) for name, ends in ranges.items()}
        small, large = (
            shape(planner.plan(scenarios.saccade(*each), values).states[:-30, 1])
            for each in ((5.0, 36), (50.0, 158))
        )
        drops.append((small.skew - large.skew) * (abs(small.skew - 0.5) < 0.08))
    print(f"The largest fall in skew from a symmetric 5° saccade: {np.nanmax(drops):.3f}")
    assert np.nanmax(drops) < 0.1


def test_latency_delays_the_same_saccade():
    prompt, late = trace("scenario=saccade"), trace("scenario=saccade,latency=0.2")
    assert (late["x"].iloc[:201] == 0).all()
    np.testing.assert_allclose(late["x"].iloc[200:], prompt["x"])
    assert trace("scenario=pursuit,latency=0.15")["velocity"].max() > 60


def test_noisy_movements_scatter_about_the_plan():
    noisy = ideomotor.simulate("infomax:scenario=saccade,noise=true", trials=400)
    x = noisy["x"].to_numpy().reshape(400, -1)
    np.testing.assert_allclose(x.mean(axis=0), trace("scenario=saccade")["x"], atol=0.1)
    assert 0.1 < x[:, 50].std() < 0.5


def test_a_path_of_ones_own(tmp_path):
    time = np.arange(0, 571, 10)
    pd.DataFrame({"time": time, "target": time / 50}).to_csv(tmp_path / "ramp.csv", index=False)
    own, usual = trace(f"path={tmp_path / 'ramp.csv'}"), trace("scenario=pursuit")
    np.testing.assert_allclose(own["x"], usual["x"], atol=0.01)
    (tmp_path / "long.csv").write_text("time_s,target\n0,0\n600,5\n")
    with pytest.raises(InputError, match="lasts 600 s"):
        trace(f"path={tmp_path / 'long.csv'}")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("amplitude=10", "need a scenario"),
        ("scenario=saccade,latency=150", "seconds"),
        ("scenario=sacade", "pursuit"),
        ("acuity_shape=3", "2, 4, 6 or 8"),
        ("edges=4/2", "rising"),
        ("edges=0/2/x", "rising"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        trace(options)
