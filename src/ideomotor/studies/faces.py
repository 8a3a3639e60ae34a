"""Chapter 7: 19 controls and 11 depressed people, filmed for 20 minutes at 30 frames a second.

The evidence is simulated. The chapter has no model that predicts it, so both effects are planted.
"""

import numpy as np
import pandas as pd
from scipy import signal, stats

from ideomotor.paradigms.faces.evidence import EMOTIONS
from ideomotor.sections import Section, listed, number
from ideomotor.studies.claims import Reproduction, planted, untested
from ideomotor.workflows.measure import measure

TITLE = "Chapter 7: facial expression while driving"

_BETWEEN, _WITHIN, _MEMORY = 0.3, 0.5, 2.0
_DESIGN = (
    f"Each person's evidence wanders about their own mean with SD {_WITHIN} and a time constant of "
    f"{_MEMORY:g} s, and people's means have SD {_BETWEEN}. In the depressed group joy is 1.5 of "
    "those SDs lower, and fear wanders twice as far about the same mean, which gives more frames "
    "of strong fear. The chapter gives no sizes, so these are assumed."
)


def simulate(
    rng: np.random.Generator, seconds: float = 1200, fps: float = 30, planted: bool = True
) -> pd.DataFrame:
    """A row per frame of the chapter's two groups, with or without its two effects."""
    count, keep = round(seconds * fps), np.exp(-1 / (fps * _MEMORY))
    people = []
    for person in range(30):
        depressed = person >= 19
        steps = rng.normal(size=(count, len(EMOTIONS)))
        steps[1:] *= np.sqrt(1 - keep**2)
        wander = pd.DataFrame(_WITHIN * signal.lfilter([1], [1, -keep], steps, 0), columns=EMOTIONS)
        if planted and depressed:
            wander["joy"] -= 1.5 * _BETWEEN
            wander["fear"] *= 2
        people.append(
            (wander + rng.normal(-1, _BETWEEN, len(EMOTIONS))).assign(
                subject=f"s{person + 1:02}",
                group="depressed" if depressed else "control",
                time_s=np.arange(count) / fps,
            )
        )
    return pd.concat(people, ignore_index=True)


def run(seed: int, workers: int | None) -> Reproduction:
    """The chapter's tests, with people as the unit."""
    frames = simulate(np.random.default_rng(seed))
    result = measure("faces", frames, workers=workers, progress=False)
    tests = result.tests.set_index(["test", "emotion"])
    joy, others = tests.loc["mean", "joy"], tests.loc["mean"].drop("joy")
    claims = [
        planted(
            "Depressed people show less joy on average",
            "p = .006",
            f"difference {number(joy['estimate'])}, p = {number(joy['p'])}",
            joy["estimate"] < 0 and joy["p"] < 0.05,
        ),
        planted(
            "No other expression differs on average",
            "not significant",
            f"least Holm's p = {number(others['p_holm'].min())}",
            others["p_holm"].min() >= 0.05,
        ),
    ]
    for emotion, word, sign in (("joy", "less", -1), ("fear", "more", 1)):
        shown = (frames[emotion] > 0).groupby(frames["group"]).mean()
        p = tests.loc[("distribution", emotion), "p"]
        claims.append(
            planted(
                f"The depressed group's histogram shows {word} {emotion}",
                "p < .001",
                f"evidence above 0 in {shown['depressed']:.1%} of frames against "
                f"{shown['control']:.1%}, p = {number(p)}",
                sign * (shown["depressed"] - shown["control"]) > 0 and p < 0.05,
            )
        )
    claims.append(
        untested(
            "Fear of crossing the line explains the depressed group's farther goal",
            "conjectured",
            "measuring faces beside a fit of the driving tests it",
        )
    )
    alike = [name for name in EMOTIONS if name not in ("joy", "fear")]
    groups = [rows for _, rows in frames.groupby("group")]
    false = [n for n in alike if stats.ks_2samp(*(rows[n] for rows in groups)).pvalue < 0.001]
    unit = (
        "The chapter does not name its test of histograms. Ours permutes people. A test of pooled "
        f"frames (Kolmogorov–Smirnov) gives p < .001 here for {len(false)} of the {len(alike)} "
        f"expressions in which nothing was planted{': ' * bool(false)}{listed(false)}."
    )
    drawn = [
        part for part in result.sections if part.title in ("Expression", "Groups", "Recordings")
    ]
    return Reproduction(claims, [Section("The simulated evidence", [_DESIGN, unit]), *drawn])
