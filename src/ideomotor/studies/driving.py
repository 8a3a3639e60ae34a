"""Chapter 6: the model's own predictions, and 66 simulated people in four bands of BDI score."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ideomotor import plotting
from ideomotor.paradigms.driving import figures
from ideomotor.sections import Panels, Section
from ideomotor.studies.claims import Claim, Reproduction, planted, predicted
from ideomotor.workflows import cohort
from ideomotor.workflows.fit import fit
from ideomotor.workflows.groups import groups

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ideomotor.results import Result

TITLE = "Chapter 6: sensorimotor speed, goal and motivation"

_TRIALS = 5
"""In a block, where the chapter has 20. People differ far more than even these estimates err."""
_SWEEPS = {"motor_speed": (2, 4, 12), "goal": (-2, -1, 0), "motivation": (0.05, 0.4, 2)}
_BANDS = list(cohort.BANDS.index)


def _numbers(values: Iterable[float]) -> str:
    return ", ".join(f"{value:z.2f}" for value in values).replace("-", "−")


def _drive(**values: float) -> pd.DataFrame:
    """One trial without noise."""
    quiet = {"motor_noise": 1e-6, "sensory_noise": 2e-8, "command_noise": 0.0}
    return cohort.record("speed-and-stop", "1", quiet | values, 0, 1).set_index("time")


def _cost(**values: float) -> float:
    path = _drive(**values)
    return float(np.trapezoid(path["joystick"] ** 2, path.index))


def _arrival(path: pd.DataFrame) -> float:
    """When 95% of the way to where the car stops has been covered."""
    left = path["position"].iloc[-1] - path["position"]
    return float((left < 0.05 * left.iloc[0]).idxmax())


def _draw_sweep(name: str, paths: list[pd.DataFrame], column: str, axes: Axes) -> None:
    for value, path in zip(_SWEEPS[name], paths, strict=True):
        axes.plot(path[column], label=f"{value:g}")
    axes.set(xlabel="Time (s)", ylabel=figures.LABELS[column])
    axes.legend(title=figures.LABELS[name])


def _draw_costs(costs: pd.DataFrame, axes: Axes) -> None:
    axes.plot(costs, label=[f"{motivation:g}" for motivation in costs])
    axes.set(xlabel=figures.LABELS["goal"], ylabel=figures.LABELS["action_cost"])
    axes.set_ylim(bottom=0)
    axes.legend(title="Motivation", loc="lower left", ncols=3)


def _predictions() -> tuple[list[Claim], Panels, pd.DataFrame]:
    sweeps = {n: [_drive(**{n: value}) for value in values] for n, values in _SWEEPS.items()}
    plots = [
        plotting.panel(
            partial(_draw_sweep, name, paths, column), name, plotting.THIRD, f"{column}-by-{name}"
        )
        for column in ("position", "joystick")
        for name, paths in sweeps.items()
    ]
    arrivals = {name: [_arrival(path) for path in paths] for name, paths in sweeps.items()}
    stops = {name: [path["position"].iloc[-1] for path in paths] for name, paths in sweeps.items()}
    goals = np.linspace(-1, 0, 5)
    costs = pd.DataFrame(
        {m: [_cost(goal=goal, motivation=m) for goal in goals] for m in (1, 2, 3)}, goals
    )

    def claim(text: str, figure: str, numbers: list[float], unit: str, sign: int) -> Claim:
        obtained = f"{_numbers(numbers)} {unit}"
        return predicted(text, figure, obtained, (sign * np.diff(numbers) > 0).all())

    effort, by_goal = "joystick²·s", costs[2].tolist()[::2]
    claims = [
        claim("A faster hand arrives sooner", "figure 6.4", arrivals["motor_speed"], "s", -1),
        claim("The goal sets the stopping position", "figure 6.4", stops["goal"], "cm", 1),
        claim("More motivation arrives sooner", "figure 6.4", arrivals["motivation"], "s", -1),
        claim("More motivation is closer at 10 s", "figure 6.4", stops["motivation"], "cm", 1),
        claim("A goal nearer the line costs more effort", "section 6.4", by_goal, effort, 1),
        claim("A goal farther from it costs more effort", "section 6.6", by_goal, effort, -1),
        claim("More motivation costs more effort", "figure 6.10", [*costs.iloc[-1]], effort, 1),
    ]
    return claims, Panels(plots, "As in figure 6.4: each parameter's effect, without noise."), costs


def effect(result: Result, text: str, published: str, term: int = 0, absent: bool = False) -> Claim:
    """The claim that a `groups` model's term is there, or is `absent`, at p = 0.05."""
    test = result.tests.iloc[term]
    obtained = f"χ²({test['df']:.0f}) = {test['chisq']:.1f}, p = {test['p']:.2g}"
    return planted(text, published, obtained, bool(test["p"] < 0.05) != absent)


def lower(result: Result, text: str, published: str, expected: list[bool]) -> Claim:
    """The claim that just the `expected` groups lie below the first, by |t| > 2."""
    rows = result.coefficients.iloc[1 : len(expected) + 1]
    obtained = ", ".join(f"{row.estimate:.2g} (t = {row.t:.1f})" for row in rows.itertuples())
    obtained = obtained.replace("-", "−")
    as_expected = np.where(expected, rows["t"] < -2, rows["t"].abs() < 2)
    return planted(text, published, obtained, as_expected.all())


def _statistics(blocks: pd.DataFrame, people: pd.DataFrame) -> list[Claim]:
    blocks, people = (t.assign(band=t["group"].cat.codes) for t in (blocks, people))
    by_band = {
        name: groups(people.drop(columns="group"), f"{name} ~ factor(band)")
        for name in ("sensory_speed", "motor_speed", "goal", "motivation", "action_cost")
    }
    mixed = groups(
        blocks.drop(columns="group"), "goal ~ factor(band) * factor(block) + (1|subject)"
    )
    slope = groups(people.drop(columns="group"), "goal ~ bdi")
    far = people["goal"] < people["goal"].mean()
    weak = people["motivation"] < people["motivation"].mean()
    severe, healthy = (far & weak)[people["band"] == 3].mean(), far[people["band"] == 0].mean()
    every, goals = [True] * 3, "−0.11, −0.17, −0.38"
    costs = by_band["action_cost"].coefficients["estimate"].iloc[1:]
    return [
        lower(
            by_band["sensory_speed"], "Each depressed band senses more slowly", "p < 0.01", every
        ),
        lower(by_band["motor_speed"], "Each depressed band moves more slowly", "p < 0.05", every),
        effect(mixed, "Goals differ between bands", "χ²(3) = 27.6"),
        lower(by_band["goal"], "Each depressed band's goal is farther short", goals, every),
        lower(slope, "The goal falls with BDI score", "−0.009 a point", [True]),
        effect(mixed, "Goals differ between blocks", "χ²(3) = 18.7", 1),
        effect(mixed, "Bands change differently over blocks", "χ²(5) = 104.1", 2),
        lower(
            by_band["motivation"],
            "Only the severe band is less motivated",
            "figure 6.8",
            [False, False, True],
        ),
        planted(
            "Most of the severe band have a far goal and low motivation",
            "71%",
            f"{severe:.0%}",
            severe > 0.5,
        ),
        planted(
            "No one without depression has a goal farther than the mean",
            "0%",
            f"{healthy:.0%}",
            healthy == 0,
        ),
        planted(
            "Each depressed band spends less effort",
            "figure 6.10",
            _numbers(costs),
            (costs < 0).all(),
        ),
    ]


def run(seed: int, workers: int | None) -> Reproduction:
    """The cohort is that of `simulate_cohort`, with fewer driving trials."""
    claims, sweeps, costs = _predictions()
    truth = cohort.participants(seed)
    _, pushes, drives = zip(*cohort.recordings(truth, seed, _TRIALS), strict=True)
    speeds = fit(pd.concat(pushes), "move-and-go", seed=seed, workers=workers)
    driving = fit(
        pd.concat(drives),
        "speed-and-stop",
        held={"sensory_noise": 0.01, "onset_lag": 0},
        vary={"goal": "block"},
        from_result=speeds,
        seed=seed,
        workers=workers,
    )
    estimates = pd.concat([speeds.estimates, driving.estimates])
    truth["group"] = pd.Categorical(truth["band"], _BANDS)
    blocks = figures.wide(estimates, ["subject"]).rename(columns={"level": "block"})
    names = ["sensory_speed", "motor_speed", "goal", "motivation"]
    people = blocks.groupby("subject", as_index=False)[names].mean()
    people["action_cost"] = [_cost(**values) for values in people[names].to_dict("records")]
    blocks, people = (t.merge(truth[["subject", "bdi", "group"]]) for t in (blocks, people))

    key = figures.key(people)
    goals = [figures.by_group(people, "goal"), figures.by_level(blocks, "goal", "block", "Block")]
    efforts = [
        plotting.panel(
            partial(_draw_costs, costs), "Action cost by goal and motivation", name="action-cost"
        ),
        figures.by_group(people, "action_cost"),
    ]
    content = [
        sweeps,
        Panels(
            [figures.by_group(people, n) for n in names[:2]], f"As in figure 6.5. {figures.PEOPLE}"
        ),
        Panels(goals, "As in figures 6.6 and 6.7: goals over all blocks, and in each.", key),
        Panels(
            [figures.by_group(people, "motivation"), figures.plane(people)],
            "As in figures 6.8 and 6.9: motivation, and the plane divided at the two means.",
            key,
        ),
        Panels(
            efforts, "As in figure 6.10: the model's action cost, and that at each person's fit."
        ),
    ]
    return Reproduction(
        claims + _statistics(blocks, people), [Section("Chapter 6: figures", content)]
    )
