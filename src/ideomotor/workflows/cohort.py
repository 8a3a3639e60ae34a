"""A simulated cohort of drivers with planted effects of depressed mood (Huang 2014, chapter 6)."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from ideomotor.errors import InputError
from ideomotor.inference.person.fit import generator
from ideomotor.inference.simulation import design
from ideomotor.inference.space import Space
from ideomotor.paradigms import find_model
from ideomotor.paradigms.driving.pushes import TIME_CONSTANTS
from ideomotor.results import write_table
from ideomotor.tables import EXCLUDED, public

BANDS = pd.DataFrame(
    {
        "people": [17, 33, 9, 7],
        "lowest": [0, 6, 20, 29],
        "highest": [5, 19, 28, 39],
        "movement_time": [0.20, 0.27, 0.29, 0.32],
        "sensory_speed": [4.5, 3.0, 2.6, 2.6],
        "motivation": [2.0, 2.0, 2.0, 1.1],
        "goal": [-0.09, -0.20, -0.26, -0.47],
        "change_2": [0.02, 0.0, -0.07, -0.18],
        "change_3": [0.0, 0.0, 0.0, -0.36],
    },
    index=["non-depressed", "mild", "moderate", "severe"],
)
"""Each band's size, BDI-II range and planted means. A change is in the goal, from block 1.

The chapter prints the sizes, ranges, movement times and the goals' differences. It only draws the
sensory speeds and motivations, so those are ours: in its directions, and near the values of the one
real participant whose recording is public.
"""
BLOCKS = (1, 2, 3)


def participants(seed: int) -> pd.DataFrame:
    """A row per person: `bdi`, its `band`, and the `true_` values."""
    rng = generator(seed, "cohort")
    bands = BANDS.loc[BANDS.index.repeat(BANDS["people"])]
    count = len(bands)

    def about(means: pd.Series, spread: float) -> np.ndarray:
        return means.to_numpy() * rng.lognormal(0, spread, count)

    changes = np.c_[np.zeros(count), bands[["change_2", "change_3"]]]
    goals = changes - changes.mean(axis=1, keepdims=True) + rng.normal(0, 0.02, changes.shape)
    goals += rng.normal(bands["goal"], 0.1)[:, None]
    values = {
        "sensory_speed": about(bands["sensory_speed"], 0.15),
        "motor_speed": about(TIME_CONSTANTS / bands["movement_time"], 0.15),
        "motivation": about(bands["motivation"], 0.25),
        **{f"goal_{block}": goals[:, block - 1] for block in BLOCKS},
    }
    return pd.DataFrame(
        {
            "subject": [f"s{number + 1:02}" for number in range(count)],
            "bdi": rng.integers(bands["lowest"], bands["highest"], endpoint=True),
            "band": bands.index,
            **{f"true_{name}": column for name, column in values.items()},
        }
    )


def record(
    model: str, subject: str, values: Mapping[str, float], seed: int, trials: int | None = None
) -> pd.DataFrame:
    """One person's file, to five decimals. Parameters left out are at their defaults."""
    space = Space.default(find_model(model))
    rng = generator(seed, subject, model, *values.values())
    defaults = {parameter.name: parameter.default for parameter in space.model.parameters}
    table = space.model.simulate(defaults | dict(values), design(space, subject, trials, rng), rng)
    return public(table).drop(columns=EXCLUDED).round(5)


def recordings(
    people: pd.DataFrame, seed: int, trials: int = 20
) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    """Each person's id, Move-and-Go table, and Speed-and-Stop table of `trials` a block."""
    for person in people.to_dict("records"):
        subject = person["subject"]
        speeds = {name: person[f"true_{name}"] for name in ("sensory_speed", "motor_speed")}
        pushes = record("move-and-go", subject, speeds | {"detection_threshold": 0.016}, seed)
        blocks = []
        for block in BLOCKS:
            motives = {
                "motivation": person["true_motivation"],
                "goal": person[f"true_goal_{block}"],
            }
            table = record(
                "speed-and-stop:start_delay=0.3", subject, speeds | motives, seed, trials
            )
            blocks.append(table.assign(block=block).drop(columns="condition"))
        yield subject, pushes, pd.concat(blocks, ignore_index=True)


def simulate_cohort(out: str | os.PathLike[str], *, seed: int = 0) -> pd.DataFrame:
    """Write 66 simulated people's files to a new folder `out`, and return their table.

    The effects in `BANDS` are planted.

    Args:
        out: It gets `participants.csv`, with each person's BDI score and true parameters, and a
            file per person in each of `move-and-go/` and `speed-and-stop/`.
        seed: The same seed gives the same people and recordings.

    Example:
        >>> people = ideomotor.simulate_cohort("cohort")
        >>> speeds = ideomotor.fit("cohort/move-and-go", "move-and-go")
    """
    folder = Path(out)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an empty folder. Choose another name.")
    people = participants(seed)
    for subject, *tables in recordings(people, seed):
        for task, table in zip(("move-and-go", "speed-and-stop"), tables, strict=True):
            (folder / task).mkdir(parents=True, exist_ok=True)
            write_table(table, folder / task / f"{subject}.csv")
    write_table(people, folder / "participants.csv")
    return people
