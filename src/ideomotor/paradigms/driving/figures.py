"""Figures of the driving tasks. Most take a `group` column, and colour by it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ideomotor import plotting
from ideomotor.model import Fitted, included, level_names
from ideomotor.report.common import listings, mean_points, name_places, strip
from ideomotor.sections import Panels, Plot, Section, count, number
from ideomotor.series import courses, plot_name, time_course
from ideomotor.tables import EXCLUDED, TRIAL

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LABELS = {
    "stop_position": "Stop position (cm)",
    "max_acceleration": "Greatest push, early",
    "max_deceleration": "Greatest pull, late",
    "action_cost": "Action cost (joystick²·s)",
    "position": "Position (cm)",
    "joystick": "Joystick",
    "goal": "Goal (cm)",
    "motivation": "Motivation",
    "drive": "Drive",
    "sensory_speed": "Sensory speed (1/s)",
    "motor_speed": "Motor speed (1/s)",
}
PEOPLE = "A point per person; black marks are means with their standard errors."
_VAGUE = 3.0
"""An interval whose ends differ by more than this factor says little."""


def _groups(table: pd.DataFrame) -> list[tuple[str, pd.DataFrame, str]]:
    """Each group's label, rows and colour, in a categorical's order or else as they come."""
    if "group" not in table:
        return [("everyone", table, plotting.PALETTE[0])]
    ordered = isinstance(table["group"].dtype, pd.CategoricalDtype)
    parts = list(table.groupby("group", sort=ordered, observed=True))[: len(plotting.PALETTE)]
    colours = zip(parts, plotting.PALETTE, strict=False)
    return [(plotting.shorten(label, 16), rows, colour) for (label, rows), colour in colours]


def key(table: pd.DataFrame) -> dict[str, str]:
    """The legend of `table`'s groups."""
    return {label: colour for label, _, colour in _groups(table)} if "group" in table else {}


def by_group(people: pd.DataFrame, name: str) -> Plot:
    """Each person's value, with their group's mean and its standard error."""

    def draw(axes: Axes) -> None:
        groups = _groups(people)
        for place, (_, rows, colour) in enumerate(groups):
            strip(axes, place, rows[name], colour)
        name_places(axes, [label for label, _, _ in groups], width=16, margin=0.6)
        axes.set_ylabel(LABELS[name])

    return plotting.panel(draw, f"{LABELS[name]} by group", name=plot_name(name, "by group"))


def by_level(people: pd.DataFrame, name: str, level: str, title: str, prefix: str = "") -> Plot:
    """Each group's mean and standard error at each value of the column `level`."""

    def draw(axes: Axes) -> None:
        levels = list(people[level].dropna().unique())
        for _, rows, colour in _groups(people):
            cells = rows[name].groupby(pd.Categorical(rows[level], levels), observed=False)
            mean_points(axes, cells, range(len(levels)), color=colour, fmt="o-")
        name_places(axes, levels, margin=0.4)
        axes.set(xlabel=title, ylabel=LABELS[name])

    caption = f"{LABELS[name]} by {title.lower()}"
    return plotting.panel(draw, caption, name=plot_name(prefix, name, "by", level))


def plane(people: pd.DataFrame, vigour: str = "motivation", prefix: str = "") -> Plot:
    """A point per person at their goal and `vigour`, with lines at the two means."""

    def draw(axes: Axes) -> None:
        for _, rows, colour in _groups(people):
            axes.scatter(rows["goal"], rows[vigour], s=16, color=colour, linewidths=0)
        axes.axvline(people["goal"].mean(), color=plotting.FAINT, zorder=0)
        axes.axhline(people[vigour].mean(), color=plotting.FAINT, zorder=0)
        axes.set(xlabel=LABELS["goal"], ylabel=LABELS[vigour])

    caption = f"{LABELS[vigour]} against goal (cm)"
    return plotting.panel(draw, caption, name=plot_name(prefix, vigour, "by goal"))


def paths(samples: pd.DataFrame, prefix: str = "") -> list[Plot]:
    """Each group's position over time, its last two seconds, and its joystick by position."""
    means: list[tuple] = [
        (colour, *(time_course(rows, name).mean(axis=1) for name in ("position", "joystick")))
        for _, rows, colour in _groups(samples[included(samples)])
    ]

    def over_time(last: float, axes: Axes) -> None:
        for colour, position, _ in means:
            axes.plot(position[position.index >= position.index.max() - last], color=colour)
        axes.axhline(0, color=plotting.GREY, linewidth=0.8)
        axes.set(xlabel="Time (s)", ylabel=LABELS["position"])

    def by_position(axes: Axes) -> None:
        for colour, position, joystick in means:
            axes.plot(*position.align(joystick), color=colour)
        axes.axhline(0, color=plotting.FAINT, zorder=0)
        axes.set(xlabel=LABELS["position"], ylabel=LABELS["joystick"])

    drawings: dict[str, Callable[[Axes], None]] = {
        "Position over time": partial(over_time, np.inf),
        "The last two seconds": partial(over_time, 2.0),
        "Joystick by position": by_position,
    }
    return [
        plotting.panel(draw, title, plotting.THIRD, plot_name(prefix, title))
        for title, draw in drawings.items()
    ]


def _by_condition(table: pd.DataFrame) -> pd.DataFrame:
    table = table.drop(columns="group", errors="ignore")
    if "condition" not in table:
        return table
    # Sorted, so that a condition has one colour in every figure.
    return table.assign(group=pd.Categorical(table["condition"]))


def describe_measures(
    samples: pd.DataFrame, trials: pd.DataFrame, subjects: pd.DataFrame
) -> list[Section]:
    """The report of `measure driving`."""
    kept, people = trials[included(trials)], _by_condition(subjects)
    if kept.empty:
        return [Section("Driving", warnings=["No trial can be measured."])]
    needed = ["subject", "condition", "time", "position", "joystick", TRIAL, EXCLUDED]
    samples = _by_condition(samples.filter(needed))
    names = ("stop_position", "max_acceleration", "max_deceleration", "action_cost")
    caption = "Means over trials, then over people: the whole trial, its end, and the joystick."
    if "group" in people and people["group"].nunique() > len(plotting.PALETTE):
        caption += f" Figures show only the first {len(plotting.PALETTE)} conditions."
    content = [
        Panels(paths(samples), caption, key(samples)),
        Panels([by_group(people, name) for name in names], PEOPLE),
    ]
    finding = (
        f"People stopped at {number(subjects['stop_position'].mean())} cm from the line on "
        f"average, and crossed it on {(kept['crossings'] > 0).mean():.0%} of trials."
    )
    return [Section("Driving", content, [finding]), *listings(trials, subjects)]


def _reactions(trials: pd.DataFrame, expected: Mapping[str, pd.DataFrame]) -> Plot:
    def draw(axes: Axes) -> None:
        edges = np.geomspace(trials["speed"].min(), trials["speed"].max(), 13)[1:-1]

        def binned(table: pd.DataFrame, name: str) -> list[pd.Series]:
            logs = np.log(table[["speed", name]])
            means = np.exp(logs.groupby(np.digitize(table["speed"], edges)).mean())
            return [means["speed"], means[name]]

        plotting.observed(axes, *binned(trials, "reaction_time"))
        for label, colour in plotting.colours(expected).items():
            axes.plot(*binned(expected[label], "expected_reaction_time"), color=colour)
        axes.set(xscale="log", xlabel="The car's speed (cm/s)", ylabel="Reaction time (s)")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")

    caption = "Reaction time by the car's speed, as geometric means: points for the data"
    caption += ", lines for the best fits." if expected else "."
    return plotting.panel(draw, caption, name="reaction-times")


def describe_pushes(trials: pd.DataFrame, subjects: pd.DataFrame) -> list[Section]:
    """The report of `measure move-and-go`."""
    kept = trials[included(trials)]
    if kept.empty:
        return [Section("Pushes", warnings=["No trial has a push."]), *listings(trials, subjects)]
    times = [number(subjects[f"{name}_time"].mean()) for name in ("reaction", "movement")]
    finding = f"The mean reaction time is {times[0]} s, and the mean movement time {times[1]} s."
    return [Section("Pushes", [_reactions(kept, {})], [finding]), *listings(trials, subjects)]


def wide(estimates: pd.DataFrame, person: Sequence[str]) -> pd.DataFrame:
    """One model's estimates with a column per parameter, and a row per fit and level."""
    keys = [*person, "level"]
    table = estimates.pivot_table("estimate", keys, "parameter", sort=False).reset_index()
    common, levels = table[table["level"] == ""], table[table["level"] != ""]
    if levels.empty:
        return common
    varied = levels.dropna(axis=1, how="all")
    return varied.merge(
        common.drop(columns=varied.columns.difference(person)), "left", list(person)
    )


def describe_speeds(fitted: Fitted) -> list[Section]:
    """The report of a Move-and-Go fit, with a warning where the design leaves γ open."""
    trials = fitted.trials[included(fitted.trials)]
    if "expected_reaction_time" not in trials:
        return []
    expected = {str(label): rows for label, rows in trials.groupby("model", sort=False)}
    speeds = fitted.estimates[fitted.estimates["parameter"] == "sensory_speed"]
    vague, warnings = speeds[speeds["upper"] > _VAGUE * speeds["lower"]], []
    if len(vague):
        warnings.append(
            f"For {count(vague['subject'].nunique(), 'person', 'people')}, the interval of "
            f"sensory_speed spans more than a factor of {_VAGUE:g}: these trials hardly tell it "
            "from nondecision. total_lag, their joint delay, is better known."
        )
    plot = _reactions(next(iter(expected.values())), expected)
    return [Section("Reaction times", [plot], warnings=warnings)]


def _title(fitted: Fitted, levels: pd.Series) -> str:
    """The column's name; for `--vary`'s levels, that of the one column which has just those."""
    same = [n for n, column in fitted.trials.items() if {*level_names(column)} == {*levels}]
    named = same[0] if levels.name == "level" and len(same) == 1 else levels.name
    return plotting.shorten(named).capitalize()


def _cautions(fitted: Fitted) -> list[str]:
    """What a reader of these estimates cannot see in their intervals."""
    cars, cautions = fitted.fits.reindex(columns=["car_order", "car_gain", "car_leak"]).dropna(), []
    for label, estimates in fitted.estimates.groupby("model", sort=False):
        free = {*estimates["parameter"]}
        held = {parameter.name for parameter in fitted.models[str(label)].parameters} - free
        if "motor_speed" in held and fitted.models[str(label)].bare:
            cautions.append(
                f"{label} took the held motor_speed as exact. If it is not the speed at which "
                "people moved in this task, motivation is badly biased. The default method does "
                "not depend on it."
            )
        elif {"drive", "damping"} <= free and (cars["car_order"] == 1).any():
            given = "held" if "motor_speed" in held else "prior of"
            cautions.append(
                f"A first-order car cannot tell {label}'s damping from motor speed, so it and "
                f"drive are only as right as the {given} motor_speed."
            )
    gains = cars["car_gain"]
    leaks = cars["car_leak"].max() - cars["car_leak"].min()
    if cars["car_order"].nunique() > 1 or gains.max() > 1.1 * gains.min() or leaks > 0.05:
        cautions.append(
            "The cars differ between fits (see the columns car_… in fits.csv). Motivation, "
            "drive and damping are comparable only within one car."
        )
    return cautions


def describe_drivers(fitted: Fitted) -> list[Section]:
    """The data beside each driver's predictions; then goals, by block where they were fitted so."""
    content = [courses(fitted, {n: LABELS[n] for n in ("position", "joystick")})]
    sections = [Section("Data and predictions", content, warnings=_cautions(fitted))]
    for label, estimates in fitted.estimates.groupby("model", sort=False):
        people = wide(estimates, fitted.person)
        vigour = "motivation" if "motivation" in people else "drive"
        if not {"goal", vigour} <= {*people}:
            continue
        means = people.groupby("subject", sort=False)[["goal", vigour]].mean()
        prefix = str(label) * (len(fitted.models) > 1)
        plots = [plane(means, vigour, prefix)]
        caption = "A point per person, with lines at the means."
        for column in [*fitted.person[1:], "level"]:
            if people.groupby(column)["goal"].mean().nunique() > 1:
                cells = people.assign(**{column: level_names(people[column])})
                cells = cells.groupby(["subject", column], sort=False)["goal"].mean().reset_index()
                plots.append(by_level(cells, "goal", column, _title(fitted, cells[column]), prefix))
        caption += " Then the mean goal at each level, with its standard error." * (len(plots) > 1)
        sections.append(Section(f"Goal and {vigour}: {label}", [Panels(plots, caption)]))
    return sections
