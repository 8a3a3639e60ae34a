import numpy as np
import pandas as pd
import pytest
from scipy.linalg import solve_continuous_are

import ideomotor
from ideomotor.inference.likelihood import Likelihood
from ideomotor.inference.request import Request
from ideomotor.inference.space import Space
from ideomotor.paradigms.driving import drives, regression
from ideomotor.tables import Reading
from ideomotor_lab.designs.driving import CARS, Car
from tests.driving import recovery

MODEL = ideomotor.find_model("speed-and-stop")
DEFAULTS = {each.name: each.default for each in MODEL.parameters}
WHITE = {"motivation": 0.43, "motor_noise": 1, "command_noise": 0, "noise_correlation": 0}
WHITE |= {"sensory_noise": 0.02}
SPEEDS = {name: DEFAULTS[name] for name in ("motor_speed", "sensory_speed")}


def simulated(options="", trials=6, **values):
    return ideomotor.simulate(f"speed-and-stop:{options}", 1, trials, held=DEFAULTS | values)


def prepared(table, model=MODEL):
    return model.prepare(model.paradigm.read(table, Reading()).frame)


def driven(car, joystick, time):
    position, velocity, path = -10.62, 0.0, []
    for sample, seconds in zip(joystick, np.diff(time, append=time[-1]), strict=True):
        path.append(position)
        position, velocity = car.step(position, velocity, sample, seconds)
    return pd.DataFrame({"trial": 1, "time": time, "position": path, "joystick": joystick})


def trace(car):
    frame = np.arange(601)
    joystick = 6 * np.exp(-frame / 60) * (1 - np.exp(-frame / 5)) + 0.2 * np.sin(frame / 3)
    return driven(car, joystick, frame / 60)


def test_gains_at_the_defaults():
    data = drives.constants(CARS["first-order"], 1 / 60) | {"second_order": False}
    _, gains = MODEL.controller(DEFAULTS | WHITE, data)
    np.testing.assert_allclose(gains.feedback.entries, [0.650828, 0.082966, 0], atol=5e-7)
    np.testing.assert_allclose(gains.kalman.entries, [0.102196, 0.029012, 0.062056], atol=5e-7)


def test_a_goal_that_varies_scores_each_trial_nearly_as_its_own_goal_would():
    request = Request("speed-and-stop", vary={"goal": "block"})
    study = pd.concat([simulated(goal=-0.6), simulated(goal=-0.2).assign(block=2)])
    frame = request.paradigm.read(study, Reading()).frame
    (space,) = request.spaces(frame)
    rest = [DEFAULTS[name] for name in space.priors if name != "goal"]
    varied = Likelihood(space, MODEL.prepare(frame)).terms_at(np.array([[-0.6, -0.2, *rest]]))
    apart = Likelihood(Space.default(MODEL), MODEL.prepare(frame)).terms_at(
        np.array([[-0.6, *rest], [-0.2, *rest]])
    )
    np.testing.assert_allclose(varied[0], np.r_[apart[0, :6], apart[1, 6:]], atol=0.5)


@pytest.mark.parametrize("later", [0, 1])
@pytest.mark.parametrize("car", [Car(2.0), Car(0.8, 0.6), Car(1, None, 0.2, -5), *CARS.values()])
def test_the_car_is_read_despite_whole_pixels_uneven_frames_and_either_pairing(car, later):
    joystick = trace(car)["joystick"]
    times = np.random.default_rng(0).uniform(0.7, 1.3, (20, len(joystick))).cumsum(axis=1) / 60
    table = pd.concat(driven(car, joystick, t).assign(trial=n) for n, t in enumerate(times))
    table["position"] = (table["position"] / 0.0228).round() * 0.0228
    table["joystick"] = table.groupby("trial")["joystick"].shift(later, fill_value=0.0)
    found = prepared(table).shared
    expected = {"gain": car.gain, "drag": car.drag or np.nan, "leak": car.leak, "rest": car.rest}
    assert {name: found[name] for name in expected} == pytest.approx(
        expected, rel=0.02, nan_ok=True
    )


@pytest.mark.parametrize(
    ("derive", "remedy"),
    [
        ({"joystick": "joystick/10"}, r"10\*joystick"),
        ({"joystick": "joystick*3276.8"}, "beyond the limit"),
        ({"joystick": "-joystick"}, '"joystick": "-joystick"'),
        ({"position": "position+10.62"}, "counts from the line"),
        ({"position": "position*465/10.62"}, "no start in cm"),
        ({"position": "position/100"}, "no start in cm"),
        ({"position": "-position"}, "counts from the line"),
        ({"joystick": "5*(time%2)"}, "fit neither car"),
    ],
)
def test_implausible_recordings_are_refused(derive, remedy):
    with pytest.raises(ideomotor.InputError, match=remedy):
        ideomotor.fit(simulated(), "speed-and-stop", derive=derive)


def test_a_car_that_the_data_contradict_is_refused():
    with pytest.raises(ideomotor.InputError, match="show a second-order car"):
        ideomotor.fit(simulated("car=second-order"), "speed-and-stop:car=first-order")


def test_a_messy_late_recording_gives_the_truth_and_says_what_was_wrong():
    table, rng = simulated("start_delay=0.5", 12), np.random.default_rng(0)
    table.loc[table["trial"] == 3, ["position", "joystick"]] = -10.62, 0.0
    table.loc[rng.random(len(table)) < 0.02, "joystick"] = np.nan
    table["time"] = (table["time"] + rng.uniform(-0.002, 0.002, len(table))).round(3)
    table = table[(rng.random(len(table)) > 0.03) & (table["time"] < 7 + table["trial"] / 4)]
    result = ideomotor.fit(table, ["speed-and-stop", "pd-driver"], held=SPEEDS)
    for word in ("dropped frames", "missing samples", "uneven", "trials last"):
        assert word in result.fits["note"].iloc[0]
    assert result.trials.query("excluded != ''")["trial"].tolist() == [3, 3]
    assert result.trials["start_time"].median() == pytest.approx(0.5, abs=0.01)
    assert result.comparison["n_people"].tolist() == [1, 1]
    for row in result.estimates.query("model == 'speed-and-stop'").itertuples():
        assert abs(row.estimate - DEFAULTS[row.parameter]) < 3.5 * row.sd


def test_a_driver_who_stops_elsewhere_than_the_model_is_flagged():
    study = simulated(trials=12)
    right, wrong = (
        ideomotor.fit(study, "speed-and-stop", held=DEFAULTS | {"goal": goal}).fits.iloc[0]
        for goal in (DEFAULTS["goal"], DEFAULTS["goal"] + 0.2)
    )
    assert not right["misfit"]
    assert "misses the median stopping place" in wrong["note"]


def cautions(result):
    return " ".join(text for section in result.sections for text in section.warnings)


def test_the_report_says_what_rests_on_a_held_motor_speed():
    models = ["speed-and-stop:method=published", "pd-driver"]
    free = {"damping": "Normal(0, 1)"}
    held = cautions(ideomotor.fit(simulated(), models, held=SPEEDS, priors=free))
    assert "took the held motor_speed as exact" in held
    assert "as right as the held motor_speed" in held
    assert "motor_speed" not in cautions(ideomotor.fit(simulated(), models[0]))


def test_the_report_says_if_people_drove_different_cars():
    study = pd.concat([simulated(), simulated("car=second-order").assign(subject="2")])
    assert "cars differ" in cautions(ideomotor.fit(study, "speed-and-stop:method=published"))


def test_damping_is_fitted_only_where_the_car_shows_it():
    request = Request("pd-driver")
    for car, free in [("leaky", False), ("first-order", False), ("second-order", True)]:
        frame = request.paradigm.read(simulated(f"car={car}"), Reading()).frame
        assert ("damping" in request.spaces(frame)[0].priors) == free


@pytest.mark.parametrize("drag", [np.nan, 0.35])
def test_equation_16_inverts_the_regulator(drag):
    dynamics, control = regression.continuous(0.5, drag, 12, 3)
    costs = np.linspace(0.4, 0.1, len(control))
    feedback = control @ solve_continuous_are(dynamics, control[:, None], np.diag(costs), 1)
    found = regression.reward_diagonal(dynamics, control, feedback)
    np.testing.assert_allclose(found, costs, rtol=1e-7)
    assert found[0] + found[-1] == pytest.approx((feedback[0] + feedback[-1]) ** 2)


def test_the_published_regression_finds_a_rough_motor_speed_if_given_none():
    model = ideomotor.find_model("speed-and-stop:method=published")
    found = model.estimate(prepared(simulated(trials=24, **WHITE), model), {})
    assert found["motor_speed"] == pytest.approx(12, rel=0.15)


@pytest.mark.parametrize("car", ["leaky", "first-order"])
def test_the_published_regression_is_a_little_low(car):
    result = ideomotor.fit(
        simulated(f"car={car}", 24, **WHITE), "speed-and-stop:method=published", held=SPEEDS
    )
    found = result.estimates.set_index("parameter")["estimate"]
    assert 0.8 < found["motivation"] / WHITE["motivation"] < 1
    assert found["goal"] == pytest.approx(DEFAULTS["goal"], abs=0.05)


def test_measures_of_a_known_path():
    time = np.arange(61) / 10
    joystick = np.select([time < 1, time < 2, time < 3, time < 3.5], [4.0, 6.0, 1.0, -2.0], -0.2)
    table = driven(Car(1.0), joystick, time)
    row = ideomotor.measure("driving", table).measures.iloc[0]
    expected = {
        "stop_position": -10.62 + 4 + 6 + 1 - 1 - 0.5,
        "stop_velocity": -0.2,
        "max_acceleration": 6,
        "max_deceleration": -2,
        "crossings": 1,
        "action_cost": 16 + 36 + 1 + 2 + 0.1,
    }
    assert row[list(expected)].to_dict() == pytest.approx(expected)
    timed = ideomotor.measure("driving:window=time", table).measures.iloc[0]
    assert timed["max_deceleration"] == -0.2


@pytest.mark.slow
@pytest.mark.parametrize("case", recovery.CASES)
def test_recovery(case):
    found = recovery.recovery(case)
    assert found["ok"] == 1
    assert found["motivation"] < 0.05
    assert found["goal"] < 0.05
    assert min(found["motivation_covered"], found["goal_covered"]) >= 0.88


@pytest.mark.slow
def test_chapters_5_and_6():
    claims = ideomotor.reproduce(["chapter-5", "chapter-6"]).claims
    assert claims.query("verdict == 'does not hold'")["claim"].tolist() == [
        "Given only a farther goal, late braking is harder",
        "A goal farther from it costs more effort",
        "Each depressed band senses more slowly",
        "No one without depression has a goal farther than the mean",
    ]
