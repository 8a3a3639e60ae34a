"""What a model misses, in words."""

import pandas as pd

from ideomotor.sections import listed, number

CHANCE = 0.01
"""The chance allowed that any of a fit's statistics is called a miss by luck."""


def statistic_names(checks: pd.DataFrame) -> pd.Series:
    """Each check's statistic in full, as in "time when correct, 10% quantile"."""
    joint = checks["point"].str.endswith("quantile").map({True: ", ", False: " "})
    return (checks["family"] + joint + checks["point"]).str.rstrip()


def missed(flagged: pd.DataFrame, most: int = 2) -> str:
    """The largest miss of each of the `most` worst kinds, with its size."""
    size = (flagged["observed"] - flagged["predicted"]).abs() / flagged["matters"]
    # A miss in all of the trials is plainer than one in some of them.
    order = flagged.assign(
        size=-size, partial=flagged["level"] != "", name=statistic_names(flagged)
    )
    worst = order.sort_values(["partial", "size"], kind="stable").drop_duplicates("family")
    phrases = []
    for row in worst[:most].to_dict("records"):
        seen, expected = (
            f"{number(row[n])} {row['unit']}".rstrip() for n in ("observed", "predicted")
        )
        where = f" for {row['level']}" if row["level"] else ""
        phrases.append(f"the {row['name']}{where} ({seen} in the data, {expected} predicted)")
    return listed(phrases)
