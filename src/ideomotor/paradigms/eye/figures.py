"""Report sections for eye movements."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ideomotor import plotting
from ideomotor.model import Fitted, included, level_names
from ideomotor.paradigms.eye import measures, saccades
from ideomotor.report import common
from ideomotor.sections import Listing, Panels, Plot, Section, count, listed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_POINTS = 3000
_NONE = "No saccade of 1° or more was found."
LARGEST_GRID_ERROR = 0.04
LARGEST_MISFIT = 1.5
BASELINE = "minimum jerk"


def describe_measures(
    tables: Mapping[str, pd.DataFrame], example: pd.DataFrame, window: int, blurred: Sequence[str]
) -> list[Section]:
    """The report of `measure`, from one person's samples and the people recorded too sparsely."""
    measured, subjects = tables["measures"], tables["subjects"]
    large = measured[included(measured) & (measured["amplitude"] >= measures.SMALLEST)]
    trace = max(saccades.traces(example), key=lambda stretch: len(stretch.gaze), default=None)
    warnings = []
    if blurred:
        warnings.append(
            f"The recordings of {listed(blurred)} have under {saccades.SLOWEST_RATE} samples a "
            "second, too few to show a saccade's shape. Peak velocity, duration, skew and counts "
            "of catch-up saccades are left empty. Amplitudes, undershoot and gain are sound."
        )
    # Good pursuit needs no saccade, so there their absence is no cause for a warning.
    expected = large.empty and "pursuit" in tables
    sections = [
        Section("Saccades", [_NONE], [], warnings) if expected else _main_sequence(large, warnings)
    ]
    if len(tables.get("targets", ())):
        sections.append(_undershoot(subjects))
    if trace:
        detected = pd.DataFrame(saccades.find(trace, window), columns=list(saccades.COLUMNS))
        caption = "Up to 5 s of the first person's gaze, with the saccades that were found shaded."
        draw = partial(_draw_trace, trace, detected)
        plot = plotting.panel(draw, caption, (7.5, 2.8), "recording")
        sections.append(Section("A recording", [plot]))
    caption = "In degrees and seconds. Saccades count if they are of 1° or more."
    return [*sections, common.each_person(subjects, caption)]


def _draw_trace(trace: saccades.Trace, detected: pd.DataFrame, axes: Axes) -> None:
    shown = trace.time <= trace.start + 5
    for name, values, colour in zip("xy", trace.gaze.T, plotting.PALETTE, strict=False):
        if np.nan_to_num(values).any():
            axes.plot(trace.time[shown], values[shown], color=colour, label=name, linewidth=1.1)
    for onset, duration in detected[["onset", "duration"]].to_numpy():
        if onset < trace.start + 5:
            axes.axvspan(onset, onset + duration, color=plotting.FAINT, linewidth=0)
    axes.set(xlabel="Time (s)", ylabel="Gaze (deg)")
    if axes.lines:
        axes.legend()


def _main_sequence(large: pd.DataFrame, warnings: list[str]) -> Section:
    if large.empty:
        return Section("Saccades", warnings=[*warnings, _NONE])
    finding = (
        f"Found {count(len(large), 'saccade')} of 1° or more, with a median amplitude of "
        f"{large['amplitude'].median():.1f}°."
    )
    large = large.dropna(subset="peak_velocity")
    if large.empty:
        return Section("Saccades", [finding], [finding], warnings)
    line, shown = measures.main_sequence(large), large.iloc[:: len(large) // MOST_POINTS + 1]
    sizes = np.linspace(large["amplitude"].min(), large["amplitude"].max())
    # A least-squares power law passes through the geometric means.
    size, peak = np.exp(np.log(large[["amplitude", "peak_velocity"]]).mean())
    curves = {
        "peak_velocity": peak * (sizes / size) ** line["peak_exponent"],
        "duration": line["duration_intercept"] + line["duration_slope"] * sizes,
    }

    def plot(column: str, label: str, scale: float = 1) -> Plot:
        def draw(axes: Axes) -> None:
            values = scale * shown[column]
            axes.plot(shown["amplitude"], values, ".", color=plotting.INK, ms=3, alpha=0.4)
            if column in curves:
                axes.plot(sizes, scale * curves[column], color=plotting.PALETTE[0])
            axes.set(xlabel="Amplitude (deg)", ylabel=label, xlim=(0, None))
            axes.set_ylim(0, 1.1 * values.max())

        name = f"main-sequence-{column.replace('_', '-')}"
        return plotting.panel(draw, label, plotting.THIRD, name)

    plots = [
        plot("peak_velocity", "Peak velocity (deg/s)"),
        plot("duration", "Duration (ms)", 1000),
        plot("skew", "Time to peak / duration"),
    ]
    if np.isfinite(line["duration_slope"]):
        quoted = 10 if np.isfinite(line["peak_at_10"]) else round(size, 1)
        finding += (
            f" Over everyone, a {quoted:g}° saccade peaks at "
            f"{peak * (quoted / size) ** line['peak_exponent']:.0f} deg/s. From {sizes[0]:.1f} to "
            f"{sizes[-1]:.1f}°, each degree adds {1000 * line['duration_slope']:.1f} ms."
        )
    panels = Panels(plots, "The main sequence: a point per saccade, and least-squares curves.")
    return Section("Saccades", [panels], [finding], warnings)


def _undershoot(subjects: pd.DataFrame) -> Section:
    names = level_names(subjects["condition"]) if "condition" in subjects else "all trials"
    columns = [name for name in subjects if name.endswith("undershoot")]
    people = subjects.assign(condition=names).groupby(["condition", "subject"], sort=False)
    people = people[columns].mean().dropna(subset="undershoot")
    if people.empty:
        return Section("Undershoot", ["The eye never came halfway to a target."])
    groups = people.groupby("condition", sort=False)
    table = groups.mean().assign(se=groups["undershoot"].sem(), people=groups.size())
    table = table[["people", "undershoot", "se", *columns[1:]]].dropna(axis=1, how="all")

    def draw(axes: Axes) -> None:
        axes.axhline(0, color=plotting.GREY, linewidth=0.8)
        for place, (_, undershoots) in enumerate(groups["undershoot"]):
            common.strip(axes, place, undershoots, plotting.PALETTE[0], 0.3)
        common.name_places(axes, table.index, 16, 0.6)
        axes.set_ylabel("Undershoot (deg)")

    means = [
        f"{abs(value):.2f}° {'beyond' if value < 0 else 'short of'} the target in {name}"
        for name, value in table["undershoot"].items()
    ]
    caption = (
        "Degrees short of the target: where the eye ended, and where its first saccade landed."
    )
    listing = Listing(table.reset_index().rename(columns=lambda n: n.replace("_", " ")), caption)
    about = "Each person's mean undershoot, and the mean with its SE."
    plot = plotting.panel(draw, about, name="undershoot")
    finding = f"On average the eye ended {listed(means)}."
    return Section("Undershoot", [plot, listing], [finding])


def describe_fit(fitted: Fitted) -> list[Section]:
    """The profiles beside each model's, and the errors on held-out amplitudes."""
    table, colours = fitted.tables["profiles"], plotting.colours(fitted.models)
    keys = [*fitted.person, "level"]
    table = table.assign(point=table.groupby([*keys, "model", "amplitude_bin"]).cumcount())
    sizes = table.groupby("amplitude_bin")["amplitude"].mean().sort_values().index
    plots = [_profile(name, table[table["amplitude_bin"] == name], colours) for name in sizes]
    many = len(table[keys].drop_duplicates()) > 1
    caption = "Mean velocity profiles by amplitude, and each model at its best fit" + (
        ", averaged over the fits."
        if many
        else ". Bars are the errors that the likelihood assumes."
    )
    panels = Panels(plots, caption, common.data_key(colours))
    return [Section("Velocity profiles", [panels], warnings=_cautions(fitted)), _held_out(fitted)]


def _profile(name: str, rows: pd.DataFrame, colours: Mapping[str, str]) -> Plot:
    def draw(axes: Axes) -> None:
        for number, (label, profiles) in enumerate(rows.groupby("model", sort=False)):
            mean = profiles.groupby("point")[["time", "observed", "error", "fitted"]].mean()
            axes.plot(1000 * mean["time"], mean["fitted"], color=colours[label], linewidth=1.3)
            if not number:
                error = mean["error"] if len(profiles) == len(mean) else None
                plotting.observed(axes, 1000 * mean["time"], mean["observed"], error, markersize=2)
        axes.set(title=name, xlabel="Time from midpoint (ms)", ylabel="Velocity (deg/s)")

    slug = "profile-" + name.rstrip("°").replace(" to ", "-").replace(".", "p")
    return plotting.panel(draw, f"Velocity profiles of saccades of {name}.", plotting.THIRD, slug)


def _cautions(fitted: Fitted) -> list[str]:
    table, warnings = fitted.tables["profiles"], []
    misses = ((table["fitted"] - table["observed"]) / table["error"]) ** 2
    if (least := misses.groupby(table["model"]).mean().min() ** 0.5) > LARGEST_MISFIT:
        warnings.append(
            f"Every model misses the profiles, by at least {least:.1f} times their errors. The "
            "intervals are widened for that, but evidence only says which model is least wrong."
        )
    for label, fits in fitted.fits.groupby("model", sort=False):
        if rough := (fits["grid_error"] > LARGEST_GRID_ERROR).sum():
            warnings.append(
                f"In {count(rough, 'fit')} of {label}, the interpolated profiles are off by up to "
                f"{fits['grid_error'].max():.0%} of the peak. Narrower priors make a finer grid."
            )
        if pressed := (fits["beyond_grid"] > 0.02).sum():
            warnings.append(
                f"In {count(pressed, 'fit')} of {label}, the best values lie at the end of the "
                "range that was solved, far into a prior's tail. Those estimates lean on the prior."
            )
    return warnings


def _held_out(fitted: Fitted) -> Section:
    title, fits = "Amplitudes left out", fitted.fits.dropna(subset="held_out_peak_error")
    if fits.empty:
        return Section(title, ["Predicting one amplitude from the others needs three of them."])
    means = fits.groupby("model", sort=False).mean(numeric_only=True)
    rows = [(n, m.held_out_peak_error, m.held_out_profile_error) for n, m in means.iterrows()]
    first = means.iloc[0]
    rows.append((BASELINE, first.minimum_jerk_peak_error, first.minimum_jerk_profile_error))
    table = pd.DataFrame(rows, columns=["Model", "Peak error (%)", "Profile error (deg/s)"])
    table["Peak error (%)"] *= 100
    caption = (
        "Each amplitude's profile as predicted from the others: the mean error of its peak, and "
        "its root mean squared error. A minimum-jerk curve, with no theory of the eye, is the "
        "baseline."
    )
    best = table.iloc[table.iloc[:-1, 2].argmin()]
    finding = (
        f"On amplitudes left out of the fit, {best.iloc[0]} missed the profile by "
        f"{best.iloc[2]:.1f} deg/s and the peak by {best.iloc[1]:.0f}%; a minimum-jerk curve "
        f"missed by {table.iloc[-1, 2]:.1f} deg/s and {table.iloc[-1, 1]:.0f}%."
    )
    return Section(title, [Listing(table, caption, "fits.csv", printed=True)], [finding])
