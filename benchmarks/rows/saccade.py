"""One infomax saccade, and one person's whole cold `fit`, beside CasADi with IPOPT.

**A saccade** is the mean over 5, 10, 20, 30, 40 and 50°, from the same first guess. IPOPT gets the
problem by multiple shooting, with exact sparse derivatives, and only its solving is timed: building
the problem and pricing the noise are free. Ours includes the pricing, the first guess and the
feedback gains. On these and the four other scenarios, IPOPT started from our solution must agree
with our cost to one part in a million. From the first guess it may reach another local optimum,
which must not be 1% cheaper than ours.

**The fit** is of 120 simulated saccades of six amplitudes. Ours is the process
`ideomotor fit --model infomax --workers 1` with an empty compilation cache: imports, reading,
finding saccades, compiling, the posterior, the evidence, the held-out comparison and the report.
CasADi is handed the mean profiles, and finds only the chapter's point estimate, by a pattern search
over effort and noise down to steps of 3%. Each amplitude's duration is searched separately, in
whole milliseconds from its last best. No problem is built or solved twice, and building is timed.
Its fitted profiles must lie within 5% of the peak of ours.
"""

import math
from functools import cache
from typing import Any

from benchmarks.harness import Bench, Comparison, Cost, Peer, require, timed

ORDER = 90
AMPLITUDES = (5, 10, 20, 30, 40, 50)
SCENARIOS = ("pursuit", "catch-up", "eye-hand", "eyes-only")
STEP, SLOW, FAST = 0.001, 0.224, 0.013
EFFORT, NOISE = 4e-5, 0.01


def ours() -> dict[str, Any]:
    from ideomotor import find_model
    from ideomotor.paradigms.eye import scenarios

    model = find_model("infomax")
    values = {each.name: each.default for each in model.parameters}
    tasks = [scenarios.named("saccade", 0, None, None, size, None)[1] for size in AMPLITUDES]
    tasks += [scenarios.named(name, 0, None, None, None, None)[1] for name in SCENARIOS]
    plans = [model.planner.plan(task, values) for task in tasks]
    costs, commands = zip(*((each.cost, each.controls[:, 0]) for each in plans), strict=True)
    _, time = timed(lambda: [model.planner.plan(t, values) for t in tasks[: len(AMPLITUDES)]], 1)
    described = [(each.target, each.scored_from, each.objective == "position") for each in tasks]
    return {"tasks": described, "costs": costs, "commands": commands, "time": time}


def profiles() -> list[dict[str, Any]]:
    from ideomotor import find_model
    from ideomotor.tables import Reading

    model = find_model("infomax")
    bins = model.prepare(model.paradigm.read("saccades.csv", Reading()).frame).bins
    names = ("amplitude", "duration", "times", "observed", "grid", "operator")
    return [{name: getattr(each, name) for name in names} for each in bins]


@cache
def _plant() -> tuple[Any, Any]:
    import numpy as np

    rates = -1 / np.array([SLOW, FAST])
    modes = np.array([[1, 1], rates])
    moves = modes * np.exp(rates * STEP) @ np.linalg.inv(modes)
    return moves, (np.eye(2) - moves)[:, 0]


@cache
def _solver(horizon: int, scored_from: int, aiming: bool) -> Any:
    import casadi as ca

    moves, pushes = _plant()
    x, v, variance, u, prices = (ca.SX.sym(name, horizon) for name in ("x", "v", "P", "u", "R"))
    target = ca.SX.sym("z", horizon + 1)
    x0, v0, before = ca.vertcat(0, x[:-1]), ca.vertcat(0, v[:-1]), ca.vertcat(1, variance[:-1])
    q = (0.06 * (x0 - target[:-1])) ** 2
    slope = ca.exp(-q / 2 - 0.01 * (v0 - ca.diff(target) / STEP) ** 2 / 2) * (1 - q)
    gaps = ca.vertcat(
        x - moves[0, 0] * x0 - moves[0, 1] * v0 - pushes[0] * u,
        v - moves[1, 0] * x0 - moves[1, 1] * v0 - pushes[1] * u,
        variance - before / (1 + before * slope**2 * STEP / 0.05**2) - 16 * STEP,
    )
    scored = (float(aiming) * (x - target[1:]) ** 2 + variance)[scored_from - 1 :]
    problem = {
        "x": ca.vertcat(x, v, variance, u),
        "p": ca.vertcat(target, prices),
        "f": STEP * ca.sum1(scored) + ca.dot(prices, u**2),
        "g": gaps,
    }
    quiet = {"print_time": False, "ipopt.print_level": 0, "ipopt.sb": "yes"}
    return ca.nlpsol("saccade", "ipopt", problem, quiet)


def _posed(
    target: Any, scored_from: int, aiming: bool, effort: float, noise: float, u: Any = None
) -> Any:
    """A function that solves the task, from the commands `u` or else a minimum-jerk move."""
    import numpy as np

    moves, pushes = _plant()
    horizon, weight = len(target) - 1, aiming * STEP * np.diag([1.0, 0.0])
    later, prices = weight, np.zeros(horizon)
    for k in reversed(range(horizon)):
        prices[k] = effort * STEP + noise**2 / STEP * pushes @ later @ pushes
        later = (k >= scored_from) * weight + moves.T @ later @ moves
    if u is None:
        r = np.minimum(np.arange(horizon + 1) / scored_from, 1)
        x = target * r**3 * (10 - 15 * r + 6 * r**2)
        v = np.gradient(np.pad(x, 1, "edge"), STEP)[1:-1]
        u = (x[1:] + x[:-1]) / 2 + ((SLOW + FAST) * np.diff(x) + SLOW * FAST * np.diff(v)) / STEP
    states = [np.zeros(2)]
    for command in u:
        states.append(moves @ states[-1] + pushes * command)
    x, v = np.array(states).T
    q = (0.06 * (x - target)) ** 2
    slopes = np.exp(-q / 2 - 0.01 * (v - np.gradient(target, STEP)) ** 2 / 2) * (1 - q)
    variance = [1.0]
    for slope in slopes[:-1].tolist():
        variance.append(variance[-1] / (1 + variance[-1] * slope**2 * STEP / 0.05**2) + 16 * STEP)
    solver = _solver(horizon, scored_from, aiming)
    given = {"x0": np.r_[x[1:], v[1:], variance[1:], u], "p": np.r_[target, prices]}
    return lambda: solver(**given, lbg=0, ubg=0)


def peer_saccades(tasks: list[Any], commands: list[Any]) -> dict[str, Any]:
    import numpy as np

    posed = [_posed(np.array(target), *rest, EFFORT, NOISE) for target, *rest in tasks]
    costs = [float(solve()["f"]) for solve in posed]
    _, time = timed(lambda: [solve() for solve in posed[: len(AMPLITUDES)]], 1)
    pairs = zip(tasks, commands, strict=True)
    again = [_posed(np.array(z), *rest, EFFORT, NOISE, u)() for (z, *rest), u in pairs]
    return {"costs": costs, "polished": [float(each["f"]) for each in again], "time": time}


def _profile(each: dict[str, Any], duration: int, effort: float, noise: float) -> Any:
    import numpy as np

    found = _posed(np.full(duration + 101, each["amplitude"]), duration, True, effort, noise)()
    x = np.r_[0, np.ravel(found["x"])[: duration + 70]]
    time, ends = STEP * np.arange(len(x)), x[[0, -1]]
    for _ in range(3):
        middle = np.interp(ends.mean(), np.maximum.accumulate(x), time)
        ends = np.interp(middle + each["times"][[0, -1]], time, x)
    seen = each["operator"] @ np.interp(middle + each["grid"], time, x)
    return each["amplitude"] * seen[:-1] / seen[-1]


def _pattern_search(bins: list[dict[str, Any]]) -> tuple[list[Any], int]:
    import numpy as np

    @cache
    def profile(index: int, duration: int, point: tuple[float, float]) -> Any:
        effort, noise = EFFORT * math.exp(point[0]), NOISE * math.exp(point[1])
        return _profile(bins[index], duration, effort, noise)

    def settle(point: tuple[float, float], durations: list[int]) -> tuple[float, list[int]]:
        total, found = 0.0, []
        for index, duration in enumerate(durations):

            def error(duration: int, index: int = index) -> float:
                return float(
                    np.mean((profile(index, duration, point) - bins[index]["observed"]) ** 2)
                )

            for way in (1, -1):
                while error(duration + way) < error(duration):
                    duration += way
            total += math.sqrt(error(duration))
            found.append(duration)
        return total, found

    point, size = (0.0, 0.0), 1.0
    best, durations = settle(point, [round(each["duration"] / STEP) for each in bins])
    while size > 0.03:
        for across, up in ((size, 0), (-size, 0), (0, size), (0, -size)):
            tried = (point[0] + across, point[1] + up)
            if (outcome := settle(tried, durations))[0] < best:
                point, (best, durations) = tried, outcome
                break
        else:
            size /= 2
    fitted = [profile(index, duration, point) for index, duration in enumerate(durations)]
    return fitted, profile.cache_info().currsize


def peer_fit(file: str) -> dict[str, Any]:
    import json
    from pathlib import Path

    import casadi  # noqa: F401 (so that the import is not timed)
    import numpy as np

    bins = [
        {k: np.array(v) for k, v in each.items()} for each in json.loads(Path(file).read_text())
    ]
    (fitted, solves), time = timed(lambda: _pattern_search(bins))
    return {"fitted": fitted, "solves": solves, "time": time}


def run(bench: Bench) -> list[Comparison]:
    import json

    import numpy as np
    import pandas as pd

    name, peer = "CasADi 3.8.2 with IPOPT", Peer("casadi")
    mine = bench.call(ours)
    theirs = bench.call(peer_saccades, peer, tasks=mine["tasks"], commands=mine["commands"])
    gaps = np.array(mine["costs"]) / theirs["costs"] - 1
    polish = np.abs(np.array(mine["costs"]) / theirs["polished"] - 1).max()
    require(gaps.max() < 0.01 and polish < 1e-6, f"The costs differ by {gaps}, and {polish}.")

    bench.ideomotor("simulate --model infomax --out saccades.csv")
    whole = bench.ideomotor("fit saccades.csv --model infomax --workers 1 --out saccade-fit")
    (bench.folder / "profiles.json").write_text(json.dumps(bench.call(profiles)))
    fit = bench.call(peer_fit, peer, file="profiles.json")
    fitted = pd.read_csv(bench.folder / "saccade-fit/profiles.csv")["fitted"].to_numpy()
    fitted = fitted.reshape(len(fit["fitted"]), -1)
    apart = (np.abs(fitted - fit["fitted"]).max(axis=1) / fitted.max(axis=1)).max()
    require(apart < 0.05, f"The fitted profiles differ by {apart:.1%} of the peak.")
    return [
        Comparison(
            "One infomax saccade",
            Cost(*mine["time"]) / len(AMPLITUDES),
            name,
            Cost(*theirs["time"]) / len(AMPLITUDES),
            4,
            f"From the same guess, our ten costs were {gaps.min():+.2%} to {gaps.max():+.2%} of "
            f"IPOPT's. From our solutions, IPOPT changed them by at most {polish:.0e}.",
        ),
        Comparison(
            "Whole cold infomax fit of one person",
            whole,
            f"{name}, point estimate",
            Cost(*fit["time"]),
            2,
            f"The pattern search solved {fit['solves']:,} saccades, and its profiles were within "
            f"{apart:.1%} of the peak of ours.",
        ),
    ]
