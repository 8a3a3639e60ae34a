"""The reach paper's grid, 875 points of 1,200 trials each, beside vectorised NumPy.

Each point needs every ratio's mean path over its correct trials, from lift-off to 99% of the way.
Ours uses the exact solution, with the same random numbers at every point. Its time is for the whole
grid, with drawing those numbers and compiling from a cold cache.

The peer is the paper's recipe written for this row: Euler steps of 1 ms, vectorised over a point's
1,200 trials. It runs every 12th point and its time is scaled up, unless `--full` is given. The two
sides draw their own noise, so their mean paths must agree only to 0.01 targets, as the root mean
square over all that both computed.
"""

import json
from pathlib import Path
from typing import Any

from benchmarks.harness import Bench, Comparison, Cost, require, timed

ORDER = 75
WEBER, PER_RATIO = 0.17, 240


def _trials() -> tuple[Any, Any, Any]:
    """A generator, and each trial's dots (5, 240, 2) and movement time (5, 240)."""
    import numpy as np

    from ideomotor_lab.designs.dots import RATIOS, dot_pairs

    rng = np.random.default_rng(1)
    pairs = np.array([rng.choice(dot_pairs(ratio), PER_RATIO) for ratio in RATIOS])
    return rng, pairs, rng.lognormal(np.log(0.6), 0.2, pairs.shape[:2]).round(3)


def ours(every: int) -> dict[str, Any]:
    from ideomotor.paradigms.reach import grid

    rng, pairs, durations = _trials()
    points = grid.grid_points()

    def work() -> Any:
        ratios = zip(pairs, durations, strict=True)
        return grid.mean_paths(points, [grid.Trials.draw(p, WEBER, d, rng) for p, d in ratios])

    paths, time = timed(work)
    return {"points": points.to_numpy()[::every], "paths": paths[::every], "time": time}


def _euler(point: list[float], rng: Any, pairs: Any, durations: Any) -> Any:
    import numpy as np
    from scipy.special import ndtr

    threshold, interval, recency, uncertainty = point
    every, steps = round(1000 * interval), np.rint(1000 * durations.ravel()).astype(int)
    signal, noise = np.diff(pairs).ravel(), WEBER * np.linalg.norm(pairs, axis=2).ravel()
    memory = rng.normal(signal, noise)
    total = memory.copy()
    for _ in range(5000 // every):
        if not len(own := np.flatnonzero(np.abs(total) < threshold)):
            break
        memory[own] += recency * (rng.normal(signal[own], noise[own]) - memory[own])
        total[own] += memory[own]
    x, (velocity, acceleration) = np.zeros((steps.max() + 1, len(steps))), np.zeros((2, len(steps)))
    for step in range(steps.max()):
        if step % every == 0:
            aim = 2 * ndtr(total / uncertainty) - 1
            memory += recency * (signal + noise * rng.standard_normal(len(steps)) - memory)
            total += memory
        rate, live = 1 / np.maximum(steps - step, 1), step < steps
        jerk = rate * (rate * (rate * 60 * (aim - x[step]) - 36 * velocity) - 9 * acceleration)
        x[step + 1] = x[step] + velocity * live
        velocity, acceleration = (velocity + acceleration) * live, (acceleration + jerk) * live
    size = np.abs(x)
    start = (size > rng.uniform(0.01, 0.1, len(steps)) / 113).argmax(axis=0)
    stop = np.where((size >= 0.99).any(axis=0), (size >= 0.99).argmax(axis=0), steps)
    paths = np.take_along_axis(x, np.rint(np.linspace(start, stop, 101)).astype(int), axis=0)
    correct = (paths[-1] > 0) & ((paths > 0).mean(axis=0) >= 0.5)
    sums = (paths * correct).reshape(101, *durations.shape).sum(axis=2)
    return (sums / correct.reshape(durations.shape).sum(axis=1)).T


def peer() -> dict[str, Any]:
    import numpy as np
    import scipy.special  # noqa: F401  # Importing is not timed.

    trials, mine = _trials(), json.loads(Path("ours.json").read_text())
    found, time = timed(lambda: np.array([_euler(point, *trials) for point in mine["points"]]))
    return {"gap": np.sqrt(np.mean((found - mine["paths"]) ** 2)), "time": time}


def run(bench: Bench) -> list[Comparison]:
    mine = bench.call(ours, every=1 if bench.full else 12)
    # Too long for a command line when the whole grid is run.
    (bench.folder / "ours.json").write_text(json.dumps(mine))
    theirs, count = bench.call(peer), len(mine["points"])
    require(theirs["gap"] < 0.01, f"The mean paths differ by {theirs['gap']:.3f}.")
    return [
        Comparison(
            "The reach paper's 875 × 1,200 grid",
            Cost(*mine["time"]),
            "NumPy" if bench.full else f"NumPy, scaled up from {count} points",
            Cost(*theirs["time"]) * (875 / count),
            10,
            f"The mean paths differed by {theirs['gap']:.4f} targets.",
        )
    ]
