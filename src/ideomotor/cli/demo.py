from pathlib import Path

import ideomotor
from ideomotor.cli.common import Out, Overwrite, Seed, finish


def demo(out: Out = Path("demo"), seed: Seed = 0, overwrite: Overwrite = False) -> None:
    """Simulate a study, fit it and write the report."""
    finish(ideomotor.demo(out, seed=seed, overwrite=overwrite))
