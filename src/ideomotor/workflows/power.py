"""`power`: how many people and trials it takes to detect an effect on a parameter."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from ideomotor.errors import InputError, unknown
from ideomotor.inference.loading import ModelName
from ideomotor.inference.person.fit import generator
from ideomotor.inference.refit import Refit, refit_all
from ideomotor.inference.request import Held, Priors, Request
from ideomotor.inference.simulation import design, draw_coefficients
from ideomotor.inference.space import Space
from ideomotor.report.trust import describe_power
from ideomotor.results import Folder, Result, provenance
from ideomotor.runner import Runner
from ideomotor.stats import detection
from ideomotor.stats.agreement import correlation as correlate
from ideomotor.workflows.simulate import MOST_TRIALS, require_count

MOST_PEOPLE = 10_000
_PER_STRATUM = 21


def power(
    model: ModelName,
    parameter: str,
    *,
    difference: float | None = None,
    effect_size: float | None = None,
    correlation: float | None = None,
    subjects: int | Sequence[int] = (10, 20, 40, 80, 160),
    trials: int | Sequence[int] = (),
    alpha: float = 0.05,
    simulations: int = 100,
    population: Priors | None = None,
    held: Held | None = None,
    priors: Priors | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: Any = None,
    progress: bool = True,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> Result:
    """The chance of a significant two-sided test on people's estimates of `parameter`.

    Give one of `difference`, `effect_size` and `correlation`.

    Args:
        model: As in `fit`, like every argument that is not described here.
        parameter: The one that is tested.
        difference: Between two groups' means, in natural units.
        effect_size: The same, in SDs of the first group's true values.
        correlation: Of the true values with a score.
        subjects: The numbers of people per group to try.
        trials: The numbers of trials to try; by default the design's own.
        alpha: The test's level.
        simulations: How many people per group are simulated and fitted, to draw studies from.
        population: Distributions from which to draw these parameters.

    Returns:
        The table `power`: the chance, its Monte Carlo error, and the `ceiling` that the same test
        would reach on the true values.

    Example:
        >>> ideomotor.power("ddm", "drift", difference=0.4, subjects=[20, 40]).power
    """
    runner = Runner(workers, scheduler, progress)
    request = Request([model], held, priors)
    (space,) = request.spaces()
    given = Request([model], held, population).priors
    if parameter not in space.priors:
        raise unknown("free parameter", parameter, space.priors)
    sizes, lengths = (sorted(set(np.atleast_1d(asked).tolist())) for asked in (subjects, trials))
    _check([difference, effect_size, correlation], sizes, lengths, alpha, simulations)

    # Evenly spaced quantiles make a small pool stand for the population well.
    rng = generator(seed, "quantiles")
    people = (draw_coefficients(space, rng, given) for _ in range(_PER_STRATUM * simulations))
    many = np.sort([person[parameter, ""] for person in people])
    groups = [many[_PER_STRATUM // 2 :: _PER_STRATUM]]
    if effect_size is not None:
        difference = effect_size * groups[0].std()
    if difference is not None:
        groups.append(_shifted(space, parameter, groups[0], difference))

    settings = {
        "models": request.describe([space]),
        "parameter": parameter,
        "mean": groups[0].mean(),
        "sd": groups[0].std(),
        "difference": difference,
        "correlation": correlation,
        "subjects": sizes,
        "trials": lengths,
        "alpha": alpha,
        "simulations": simulations,
        "population": given,
    }
    run = provenance("power", settings, seed=seed)
    folder = None if out is None else Folder(out, run, overwrite)
    tasks = [
        Refit(
            {"subject": str(number), "group": group, "trials": length or _usual_trials(space)},
            space,
            {
                **draw_coefficients(space, generator(seed, number, "values"), given),
                (parameter, ""): float(value),
            },
            [space],
            seed,
            length,
        )
        for length in lengths or [None]
        for group, values in enumerate(groups, 1)
        for number, value in enumerate(values, 1)
    ]
    refits = refit_all(tasks, runner, folder)
    tables = {"power": _power(refits["estimates"], parameter, correlation, sizes, alpha, seed)}
    tables |= refits
    result = Result(
        "power", tables, run, describe_power(tables, run), title=f"Power for {parameter}"
    )
    return folder.finish(result) if folder else result


def _check(
    effects: list[float | None],
    sizes: list[int],
    lengths: list[int],
    alpha: float,
    simulations: int,
) -> None:
    stated = [effect for effect in effects if effect is not None]
    if len(stated) != 1 or not np.isfinite(stated[0]):
        raise InputError("Give one of --difference, --effect-size and --correlation, as a number.")
    if not abs(effects[2] or 0) < 1:
        raise InputError("A correlation lies between -1 and 1.")
    if not 0 < alpha < 1:
        raise InputError("alpha lies between 0 and 1.")
    require_count("simulations", simulations, MOST_PEOPLE, least=10)
    for size in sizes or [0]:
        require_count("subjects", size, MOST_PEOPLE, least=3)
    for length in lengths:
        require_count("trials", length, MOST_TRIALS)


def _usual_trials(space: Space) -> int:
    table = design(space, "1", None, generator(0))
    keys = [name for name in ("session", "block", "trial") if name in table]
    return len(table.drop_duplicates(keys)) if "trial" in keys else len(table)


def _shifted(space: Space, parameter: str, values: np.ndarray, difference: float) -> np.ndarray:
    """`values` moved along the unconstrained scale until their mean has changed by `difference`."""
    prior = space.priors[parameter]
    free = prior.unconstrain(values)

    def excess(shift: float) -> float:
        return float(prior.constrain(free + shift).mean() - values.mean() - difference)

    reach = 2 * abs(difference) + 1 if prior.link == "identity" else 30.0
    if not excess(-reach) < 0 < excess(reach):
        raise InputError(
            f"{parameter} averages {values.mean():.3g} here, and under its prior {prior} no group "
            f"can differ from that by {difference:.3g}. Change the effect, --population or --prior."
        )
    return prior.constrain(free + brentq(excess, -reach, reach))


def _power(
    estimates: pd.DataFrame,
    parameter: str,
    correlation: float | None,
    sizes: list[int],
    alpha: float,
    seed: int,
) -> pd.DataFrame:
    rows = []
    study = detection.difference if correlation is None else detection.association(correlation)
    for trials, part in estimates[estimates["parameter"] == parameter].groupby("trials"):
        wide = part.pivot(index="subject", columns="group", values=["true", "estimate"]).dropna()
        pool = wide.sort_values(("true", 1)).to_numpy().reshape(len(wide), 2, -1)
        true, recovery = pool[:, [0, 0]], correlate(pool[:, 0, 0], pool[:, 1, 0])
        for size in sizes:
            chance, error = detection.chance(study, pool, size, alpha, generator(seed, size))
            ceiling, _ = detection.chance(study, true, size, alpha, generator(seed, size))
            rows.append((size, trials, chance, error, ceiling, recovery, len(wide)))
    if not rows:
        raise InputError("Every simulated person's fit failed. Try more trials.")
    names = ["subjects", "trials", "power", "mc_error", "ceiling", "recovery", "n_simulated"]
    return pd.DataFrame(rows, columns=names)
