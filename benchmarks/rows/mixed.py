"""240 linear mixed models by maximum likelihood, beside statsmodels' MixedLM.

There are 120 simulated studies of three groups of 13 people, each with 4 trials in each of two
conditions. People's intercepts and slopes vary by 0 to 1 residual SD, so many fits are singular or
nearly so. Each study is fitted as `y ~ factor(group) * condition` twice: with a random intercept
by person, and with a correlated slope too. Both sides go from a DataFrame and a formula to
coefficients and standard errors, on one thread, at their default settings. Imports are not timed.

A fit misses if it raises an error, or ends more than 0.01 below the other side's log-likelihood.
"""

import warnings
from collections.abc import Callable
from typing import Any

from benchmarks.harness import Bench, Comparison, Cost, Limit, Peer, require, timed

ORDER = 45
STUDIES = 120


def _fit_all(fit: Callable[[Any, str], float]) -> dict[str, Any]:
    import numpy as np
    import pandas as pd

    rng, studies = np.random.default_rng(0), []
    person, condition = np.repeat(range(39), 8), np.tile([0, 1], 39 * 4)
    for _ in range(STUDIES):
        intercepts, slopes = rng.choice([0, 0.1, 0.3, 1], (2, 1)) * rng.normal(size=(2, 39))
        noise = intercepts[person] + slopes[person] * condition + rng.normal(size=len(person))
        columns = {"person": person, "group": person % 3, "condition": condition}
        studies.append(pd.DataFrame(columns | {"y": 130 - 4 * (person % 3) + 8 * noise}))
    found, time = timed(lambda: [fit(study, by) for study in studies for by in ("1", "condition")])
    return {"log_likelihoods": found, "time": time}


def ours() -> dict[str, Any]:
    from ideomotor.stats.mixed.model import MixedModel
    from ideomotor.tables.formulas.parsing import parse

    def fit(study: Any, varying: str) -> float:
        formula = parse(f"y ~ factor(group) * condition + ({varying} | person)")
        return MixedModel(formula, study, study["person"]).best.log_likelihood

    return _fit_all(fit)


def peer() -> dict[str, Any]:
    import numpy as np
    from statsmodels.formula.api import mixedlm

    def fit(study: Any, varying: str) -> float:
        model = mixedlm("y ~ C(group) * condition", study, groups="person", re_formula=varying)
        try:
            return float(np.nan_to_num(model.fit(reml=False).llf, nan=-np.inf, posinf=-np.inf))
        except np.linalg.LinAlgError:
            return -np.inf

    warnings.simplefilter("ignore")
    return _fit_all(fit)


def run(bench: Bench) -> list[Comparison | Limit]:
    mine, theirs = bench.call(ours), bench.call(peer, Peer("statsmodels"))
    pairs = zip(mine["log_likelihoods"], theirs["log_likelihoods"], strict=True)
    gains = [own - other for own, other in pairs]
    require(sum(abs(gain) <= 0.01 for gain in gains) > STUDIES / 2, "The two fit different models.")
    return [
        Comparison(
            f"{len(gains)} mixed models",
            Cost(*mine["time"]),
            "statsmodels 0.15.0",
            Cost(*theirs["time"]),
            5,
            f"statsmodels missed {sum(gain > 0.01 for gain in gains)} of the {len(gains)}.",
        ),
        Limit("Mixed models that we missed", sum(gain < -0.01 for gain in gains), "fits", 0),
    ]
