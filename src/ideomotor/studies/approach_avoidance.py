"""Chapter 5: 39 people in three bands of BDI score drive to a stop sign and to a wall.

The chapter has no model. Its simulated people are optimal drivers of its second-order car, and only
their goals differ by band, so its claims about the joystick ask what a farther goal would explain.
"""

import dataclasses
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ideomotor import plotting
from ideomotor.inference.person.fit import generator
from ideomotor.paradigms.driving import figures
from ideomotor.paradigms.driving.paradigm import Driving
from ideomotor.sections import Panels, Section
from ideomotor.studies.claims import Reproduction, untested
from ideomotor.studies.driving import effect, lower
from ideomotor.tables import Reading
from ideomotor.workflows.cohort import record
from ideomotor.workflows.groups import groups
from ideomotor.workflows.measure import measure
from ideomotor_lab.designs.driving import DISTANCE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TITLE = "Chapter 5: approach and avoidance"

_MODEL = "speed-and-stop:car=second-order,schedule=chapter-5,start_delay=0.3"
_PIXEL = DISTANCE / 465
_BANDS = pd.DataFrame(
    {"people": [13, 14, 12], "lowest": [0, 9, 16], "highest": [8, 15, 40], "pixels": [0, 0, -10.5]},
    index=["non-depressed", "mild", "moderate-severe"],
)
"""The published sizes and ranges, and the mean of the two published differences in stopping."""
_SECOND_BLOCKS = "block > 2"


def _draw_scores(people: pd.DataFrame, axes: Axes) -> None:
    shades = plotting.INK, plotting.FAINT
    for (condition, rows), shade in zip(people.groupby("condition"), shades, strict=True):
        axes.scatter(rows["bdi"], rows["stop_position"], s=12, color=shade, label=condition)
        line = np.polynomial.Polynomial.fit(rows["bdi"], rows["stop_position"], 1)
        axes.plot(*line.linspace(2), color=shade)
    axes.set(xlabel="BDI score", ylabel=figures.LABELS["stop_position"])
    axes.legend()


def run(seed: int, workers: int | None) -> Reproduction:
    """As in the chapter, only each condition's second block is analysed."""
    rng, bands = generator(seed, TITLE), _BANDS.loc[_BANDS.index.repeat(_BANDS["people"])]
    truth = pd.DataFrame(
        {
            "subject": [str(number + 1) for number in range(len(bands))],
            "bdi": rng.integers(bands["lowest"], bands["highest"], endpoint=True),
            "group": pd.Categorical(bands.index, _BANDS.index),
            "band": pd.factorize(bands.index)[0],
            "goal": rng.normal(-0.4 + _PIXEL * bands["pixels"], 0.15),
            "motivation": 0.43 * rng.lognormal(0, 0.15, len(bands)),
        }
    )
    study = pd.concat(
        record(_MODEL, row.subject, {"goal": row.goal, "motivation": row.motivation}, seed)
        for row in truth.itertuples()
    )
    measured = measure("driving", study, where=_SECOND_BLOCKS, workers=workers)
    people = measured.subjects.merge(truth)
    table = people.drop(columns="group")
    mixed = "{} ~ factor(band) * condition + (1 | subject)".format
    stops = groups(table, mixed("stop_position"))
    pushes, pulls = (
        groups(table, mixed(name), where="band != 1")
        for name in ("max_acceleration", "max_deceleration")
    )
    claims = [
        effect(stops, "Stopping position differs between bands", "χ²(2) = 12.6"),
        effect(stops, "It does not differ between sign and wall", "χ²(1) = 2.9", 1, absent=True),
        untested("Band and condition interact", "χ²(4) = 13.0"),
    ]
    for condition, gap, slope in [("stop-sign", "−11.08", "−0.459"), ("wall", "−9.86", "−0.338")]:
        stopped = table[table["condition"] == condition].assign(
            pixels=lambda rows: rows["stop_position"] / _PIXEL
        )
        text = f"At the {condition}, only the moderate-severe band stops farther short"
        claims.append(
            lower(groups(stopped, "pixels ~ factor(band)"), text, f"{gap} pixels", [False, True])
        )
        text = f"At the {condition}, higher scores stop farther short"
        claims.append(
            lower(groups(stopped, "pixels ~ bdi"), text, f"{slope} pixels a point", [True])
        )
    explained = [
        effect(pushes, "Early acceleration does not differ by band", "χ²(1) = 0.10", absent=True),
        lower(pulls, "Given only a farther goal, late braking is harder", "−0.97", [True]),
    ]
    claims += [dataclasses.replace(claim, basis="prediction") for claim in explained]

    samples = Driving().read(study, Reading(where=[_SECOND_BLOCKS])).frame
    samples, key = samples.merge(truth[["subject", "group"]]), figures.key(people)
    stopping = [
        figures.by_level(people, "stop_position", "condition", "Condition"),
        plotting.panel(
            partial(_draw_scores, people), "Stop position by BDI score", name="stop-by-score"
        ),
    ]
    content = [Panels(stopping, "As in figure 5.1: stop position by band, and by score.", key)]
    content += [
        Panels(
            figures.paths(rows, condition), f"As in figure 5.2: mean paths to the {condition}.", key
        )
        for condition, rows in samples.groupby("condition")
    ]
    return Reproduction(claims, [Section("Chapter 5: figures", content)])
