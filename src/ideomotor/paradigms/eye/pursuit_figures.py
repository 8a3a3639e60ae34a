"""The report's sections on pursuit."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ideomotor import plotting
from ideomotor.paradigms.eye import pursuit
from ideomotor.paradigms.eye.prediction import Comparison
from ideomotor.sections import Listing, Panels, Plot, Section, count, listed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_TRIALS = 40
"""Drawn behind their mean."""
_MODEL = plotting.PALETTE[1]
_HEADINGS = {
    "n_pursuits": "Motions",
    "pursuit_latency": "Latency (s)",
    "pursuit_acceleration": "Acceleration (deg/s²)",
    "pursuit_gain": "Gain",
    "pursuit_lag": "Steady lag (deg)",
    "catch_up_rate": "Catch-ups a second",
}


def describe(table: pd.DataFrame, subjects: pd.DataFrame) -> Section:
    """From `pursuit.csv` and `subjects.csv`."""
    overall = pursuit.summary(table)
    latency, gain, lag = (overall[f"pursuit_{name}"] for name in ("latency", "gain", "final_lag"))
    slowest, fastest = (f"{speed:.3g}" for speed in table["speed"].agg(["min", "max"]))
    speeds = slowest if slowest == fastest else f"{slowest} to {fastest}"
    sentences = [
        (True, f"The target moved {count(len(table), 'time')}, at {speeds} deg/s."),
        (gain, f"The median gain of pursuit was {gain:.2f}."),
        (latency, f"The median latency was {1000 * latency:.0f} ms."),
        (lag, f"The eye ended {abs(lag):.1f}° {'ahead of' if lag < 0 else 'behind'} the target."),
    ]
    finding = " ".join(text for value, text in sentences if np.isfinite(value))
    if np.isfinite(rate := overall["catch_up_rate"]):
        made = f"{count(table['n_catch_up'].sum(), 'catch-up saccade')}, or {rate:.2f} a second"
        finding += f" It made {made if rate else 'no catch-up saccade'}."
    plots = [
        _histogram(values, name, label, least)
        for name, label, values, least in (
            ("latency", "Latency (ms)", 1000 * table["latency"].dropna(), 100),
            ("gain", "Gain", table["gain"].dropna(), 0.4),
            ("lag", "Steady lag (deg)", table["lag"].dropna(), 1),
        )
        if len(values)
    ]
    timed, gained = table["latency"].count(), table["gain"].count()
    caption = (
        f"Of {count(len(table), 'motion')}, {timed:,} gave a latency, which needs a ramp from rest "
        f"and a start that no saccade or blink hides. {gained:,} gave a gain, which is the eye's "
        "smooth velocity over the target's."
    )
    people = subjects[subjects["n_pursuits"] > 0]
    shown = people[[*people.loc[:, :"n_saccades"].columns[:-1], *_HEADINGS]]
    about = "Each person's medians over motions, and their rate of catch-up saccades."
    listing = Listing(shown.rename(columns=_HEADINGS), about, "subjects.csv")
    return Section("Pursuit", [Panels(plots, caption) if plots else caption, listing], [finding])


def _histogram(values: pd.Series, name: str, label: str, least: float) -> Plot:
    """Over a range that is at `least` so wide, lest rounding errors look like a spread."""

    def draw(axes: Axes) -> None:
        margin = max(least - np.ptp(values), 0) / 2
        edges = np.linspace(values.min() - margin, values.max() + margin, 20)
        axes.hist(values, edges, color=plotting.PALETTE[0])
        axes.set(xlabel=label, ylabel="Motions")
        axes.locator_params(axis="y", integer=True, nbins=5)

    return plotting.panel(draw, label, plotting.THIRD, f"pursuit-{name}")


def beside_infomax(comparison: Comparison) -> Section:
    """The commonest ramp's trials, and the model's prediction for it."""
    mean, predicted = comparison.mean, comparison.predicted
    time = mean["time"]

    def position(axes: Axes) -> None:
        trials = comparison.x[:: len(comparison.x) // MOST_TRIALS + 1, mean.index]
        axes.plot(time, trials.T, color=plotting.FAINT, linewidth=0.6)
        _lines(axes, mean, "x", mean["target"], "Position (deg)")

    def velocity(axes: Axes) -> None:
        low, high = (mean["velocity"] + side * mean["velocity_sd"] for side in (-1, 1))
        axes.fill_between(time, low, high, color=plotting.FAINT, linewidth=0)
        _lines(axes, mean, "velocity", comparison.speed * (time >= 0), "Velocity (deg/s)")
        axes.set_ylim(-0.5 * comparison.speed, 2.2 * comparison.speed)

    ramp = f"{comparison.speed:.1f} deg/s"
    if abs(comparison.step) >= 0.1:
        ramp += f" after a step of {abs(comparison.step):.1f}° "
        ramp += "back" if comparison.step < 0 else "forward"
    caption = (
        f"The {count(len(comparison.trials), 'trial')} nearest the commonest ramp, {ramp}, all "
        "turned to run one way. The eye's mean lies over single trials, and its mean smooth "
        "velocity in a band of one SD."
    )
    key = {"target": plotting.PALETTE[0], "eye": plotting.INK}
    plots = [
        plotting.panel(position, "Position on the commonest ramp", name="pursuit-position"),
        plotting.panel(velocity, "Velocity on the commonest ramp", name="pursuit-velocity"),
    ]
    if predicted is None:
        lacking = "Infomax is not shown: these trials give no latency, or it found no movement."
        return Section("The commonest ramp", [Panels(plots, caption, key), lacking])
    caption += " Any saccade of the model's runs off the scale of velocity."
    eye, model = pursuit.summary(comparison.trials), pursuit.summary(predicted)
    table = pd.DataFrame([eye, model], pd.Index(["eye", "infomax"], name="Source"))
    table = table[list(_HEADINGS)[2:]].rename(columns=_HEADINGS).reset_index()
    about = (
        "The model is a prediction at its default constants, and is given only the eye's median "
        "latency. Both are measured in the same way."
    )
    miss = np.sqrt(((mean["infomax_x"] - mean["x"])[time >= 0] ** 2).mean())
    contrasts = [
        words.format(model[name], eye[name])
        for name, words in (
            ("pursuit_gain", "a gain of {:.2f} (the eye's is {:.2f})"),
            ("pursuit_lag", "a steady lag of {:.2f}° ({:.2f}°)"),
            ("pursuit_acceleration", "a first acceleration of {:.0f} deg/s² ({:.0f})"),
        )
        if np.isfinite(model[name] + eye[name])
    ]
    finding = f"On a ramp of {ramp}, infomax misses the eye's mean path by {miss:.2f}° (RMS)."
    finding += f" It predicts {listed(contrasts)}." * bool(contrasts)
    if (back := -mean["infomax_x"].min()) > 0.2:
        moved = mean["x"][time <= 0].iloc[-1:].sum() - mean["x"][time >= 0].min()
        finding += f" It first goes back {back:.1f}°, where the eye's mean goes back {moved:.1f}°."
    content: list[Panels | Listing] = [
        Panels(plots, caption, key | {"infomax": _MODEL}),
        Listing(table, about, "pursuit_ramp.csv"),
    ]
    return Section("Pursuit beside the infomax model", content, [finding])


def _lines(axes: Axes, mean: pd.DataFrame, name: str, target: pd.Series, label: str) -> None:
    axes.plot(mean["time"], target, color=plotting.PALETTE[0], linewidth=1)
    if f"infomax_{name}" in mean:
        axes.plot(mean["time"], mean[f"infomax_{name}"], color=_MODEL, linewidth=1.3)
    axes.plot(mean["time"], mean[name], color=plotting.INK, linewidth=1.3)
    axes.set(xlabel="Time from the target's moving (s)", ylabel=label)
