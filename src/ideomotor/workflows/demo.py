"""`demo`: simulate a small study, fit it and write the report."""

import os

from ideomotor.results import Result
from ideomotor.workflows.fit import fit
from ideomotor.workflows.simulate import simulate


def demo(
    out: str | os.PathLike[str] | None = None, *, seed: int = 0, overwrite: bool = False
) -> Result:
    """Fit the three two-choice models to 8 simulated `dbm-ddm` people of 240 trials each.

    `trials.csv` has each person's true parameters, as `true_stability` and so on.

    Args:
        out: A folder for the result.
        seed: Fixes the people and the fit.
        overwrite: Replace other results that `out` holds.

    Example:
        >>> ideomotor.demo("demo").comparison
    """
    study = simulate("dbm-ddm", subjects=8, trials=240, seed=seed)
    return fit(study, ["dbm-ddm", "fbm-ddm", "ddm"], seed=seed, out=out, overwrite=overwrite)
