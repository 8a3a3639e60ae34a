"""What a model misses, in one person and over many, in words."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ideomotor.sections import count, listed, number

CHANCE = 0.01
"""The chance allowed that any of a fit's statistics is called a miss by luck."""
_FEWEST_PEOPLE = 5
_CELL = ["family", "point", "unit", "level"]
_NUMBERS = ["observed", "predicted", "matters"]


def statistic_names(checks: pd.DataFrame) -> pd.Series:
    """Each check's statistic in full, as in "time when correct, 10% quantile"."""
    joint = np.where(checks["point"].str.endswith("quantile"), ", ", " ")
    return (checks["family"] + joint + checks["point"]).str.rstrip()


def shared_misses(checks: pd.DataFrame) -> pd.DataFrame:
    """The statistics whose mean over people a model misses, beyond chance and by what matters.

    One person's trials are often too few to show a miss that everyone shares.
    """
    from scipy.special import stdtr

    cell = ["model", *_CELL]
    people = checks.groupby([*cell, "subject"], sort=False)[_NUMBERS].mean()
    groups = people.assign(gap=people["observed"] - people["predicted"]).groupby(cell, sort=False)
    means, sizes = groups.mean(), groups.size()
    p = 2 * stdtr(sizes - 1, -means["gap"].abs() / groups["gap"].sem())
    beyond = p * sizes.groupby("model").transform("size") < CHANCE
    large = means["gap"].abs() > means["matters"]
    return means[beyond & large & (sizes >= _FEWEST_PEOPLE)].reset_index()


def missed(flagged: pd.DataFrame, most: int = 2) -> str:
    """The largest miss of each of the `most` worst kinds, with its size."""
    size = (flagged["observed"] - flagged["predicted"]).abs() / flagged["matters"]
    # A miss in all of the trials is plainer than one in some of them.
    order = flagged.assign(size=-size, partial=flagged["level"] != "")
    worst = order.sort_values(["partial", "size"], kind="stable").drop_duplicates("family")
    return listed(map(_phrase, worst[:most].to_dict("records")))


def commonest(flagged: pd.DataFrame) -> str:
    """The miss that most people share, in the same direction, with its mean size among them."""
    groups = flagged.assign(over=flagged["observed"] > flagged["predicted"]).groupby(
        [*_CELL, "over"]
    )
    means = groups[_NUMBERS].mean().assign(people=groups["subject"].nunique()).reset_index()
    most = means["people"].max()
    whom = count(most, "person", "people")
    return f"In {whom} it misses {missed(means[means['people'] == most], 1)}"


def _phrase(row: Mapping) -> str:
    seen, expected = (f"{number(row[name])} {row['unit']}".rstrip() for name in _NUMBERS[:2])
    name = f"{row['family']} {row['point']}".rstrip()
    if row["point"].endswith("quantile"):
        name = f"{row['point']} of the {row['family']}".replace("50% quantile of the", "median")
    where = f" for {row['level']}" if row["level"] else ""
    return f"the {name}{where} ({seen} in the data, {expected} predicted)"
