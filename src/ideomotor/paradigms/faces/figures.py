"""The report's figures. They are drawn from the tables alone, so no face can appear in one."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ideomotor.model import included
from ideomotor.paradigms.faces.evidence import EMOTIONS, scale_of, scores, spoken
from ideomotor.paradigms.faces.measures import WIDTH, in_task
from ideomotor.plotting import FAINT, GREY, INK, PALETTE, THIRD, colours, panel, shorten
from ideomotor.report import common
from ideomotor.sections import Panels, Plot, count

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_AXES = {
    "evidence": "Evidence (log10 odds)",
    "intensity": "Intensity (0 to 5)",
    "presence": "Presence (share of frames)",
}
_MOST_LINES = 8
_MOST_TRACES = 6
_POINTS = 400


def scored(people: pd.DataFrame) -> list[str]:
    """The emotions and action units that have any value."""
    return [name for name in scores(people) if people[name].notna().any()]


def _kinds(people: pd.DataFrame) -> dict[str, list[str]]:
    """The scores that can share an axis, by the name of their figure."""
    kinds: dict[str, list[str]] = {}
    for name in scored(people):
        kind = "evidence" if name in EMOTIONS else f"action-unit-{scale_of(name)}"
        kinds.setdefault(kind, []).append(name)
    return kinds


def _axis(name: str) -> str:
    return _AXES[scale_of(name)]


def _title(name: str, brief: bool = False) -> str:
    return name.capitalize() if name in EMOTIONS else spoken(name, brief).replace(" (", "\n(")


def _groups(people: pd.DataFrame) -> list[tuple[str, str, pd.DataFrame]]:
    """Each group's name, colour and people."""
    if "group" not in people:
        return [("Everyone", PALETTE[0], people)]
    key = colours(people["group"].cat.categories)
    return [(name, colour, people[people["group"] == name]) for name, colour in key.items()]


def _per_emotion(
    people: pd.DataFrame, draw: Callable[[str, Axes], None], about: str, caption: str
) -> Panels:
    def titled(name: str, axes: Axes) -> None:
        axes.set_title(_title(name))
        draw(name, axes)

    slug = about.lower().replace(" ", "-")
    plots = [
        panel(partial(titled, name), f"{about}: {name}", THIRD, f"{slug}-{name}")
        for name in scored(people)
    ]
    key = {name: colour for name, colour, _ in _groups(people)} if "group" in people else {}
    return Panels(plots, caption, key)


def means(people: pd.DataFrame) -> list[Plot]:
    """Huang's figure 7.2, with the people behind each mean, and the like for action units."""
    return [_means(people, kind, names) for kind, names in _kinds(people).items()]


def _means(people: pd.DataFrame, kind: str, names: list[str]) -> Plot:
    groups = _groups(people)

    def draw(axes: Axes) -> None:
        step = 0.7 / len(groups)
        for place, (label, colour, members) in enumerate(groups):
            x = np.arange(len(names)) + (place - (len(groups) - 1) / 2) * step
            for middle, name in zip(x, names, strict=True):
                common.strip(axes, middle, members[name], colour, step / 2)
            axes.scatter([], [], 12, colour, label=f"{shorten(label)} ({len(members)})")
        axes.set_xticks(range(len(names)), [_title(name, brief=True) for name in names])
        axes.tick_params("x", labelrotation=90 * (len(names) > 12))
        axes.set_ylabel(_axis(names[0]))
        if "group" in people:
            axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, frameon=False)

    caption = f"Each person's mean {scale_of(names[0])}, and their mean with its standard error."
    return panel(draw, caption, (7.5, 3.4), f"mean-{kind}")


def histograms(people: pd.DataFrame, table: pd.DataFrame) -> Panels:
    """Huang's figure 7.4, with every person weighing the same."""

    def draw(name: str, axes: Axes) -> None:
        rows = table[table["emotion"] == name]
        shares = rows.pivot(index="subject", columns="evidence", values="share")
        bins = np.arange(shares.columns.min(), shares.columns.max() + WIDTH / 2, WIDTH)
        shares = shares.reindex(columns=bins).fillna(0)
        edges = np.append(bins - WIDTH / 2, bins[-1] + WIDTH / 2)
        for _, colour, members in _groups(people):
            mean = shares.reindex(members["subject"]).mean().fillna(0)
            axes.stairs(mean, edges, color=colour, fill=True, alpha=0.15)
            axes.stairs(mean, edges, color=colour)
        axes.set(xlabel=_axis(name), ylabel="Share of frames")

    caption = "The distribution of each score over frames: the mean of each person's histogram."
    return _per_emotion(people, draw, "Histogram", caption)


def traces(people: pd.DataFrame, frames: pd.DataFrame) -> Panels:
    """Huang's figure 7.3: the first recording of a few people, taken from each group in turn."""
    seen = people[people["face_found"] > 0]
    turn = seen.groupby("group", observed=True).cumcount() if "group" in seen else seen.index
    chosen = seen.iloc[np.argsort(np.asarray(turn), kind="stable")[:_MOST_TRACES]]
    names = next(iter(_kinds(people).values()))
    varied = frames[names].std().fillna(0).nlargest(_MOST_LINES).index
    names = [name for name in names if name in varied]
    palette = colours(EMOTIONS if names[0] in EMOTIONS else names)
    key = {name: palette[name] for name in names}

    def draw(person: pd.Series, axes: Axes) -> None:
        recording = frames[frames["subject"] == person["subject"]]
        clock = "time" if recording["time"].notna().any() else "frame"
        recording = recording[(recording[clock].diff() < 0).cumsum() == 0]
        values = recording[list(key)].where(pd.Series(included(recording), recording.index), axis=0)
        part = np.arange(len(recording)) // -(-len(recording) // _POINTS)
        x, values = recording[clock].groupby(part).mean(), values.groupby(part).mean()
        for name, colour in key.items():
            axes.plot(x, values[name], color=colour, linewidth=0.9)
        group = f" ({shorten(person['group'])})" if pd.notna(person.get("group")) else ""
        axes.set_title(shorten(person["subject"]) + group)
        axes.set(xlabel="Time (s)" if clock == "time" else "Frame", ylabel=_axis(names[0]))

    plots = [
        panel(partial(draw, row), f"Scores of {row['subject']}", name=f"trace-{number}")
        for number, (_, row) in enumerate(chosen.iterrows(), start=1)
    ]
    everyone = count(len(people), "person", "people")
    caption = (
        f"Scores through a recording, for {len(chosen)} of {everyone}. Long recordings "
        f"are averaged to {_POINTS} points, and a gap is where no face was scored."
    )
    return Panels(plots, caption, {spoken(name): colour for name, colour in key.items()})


def distance(people: pd.DataFrame, table: pd.DataFrame) -> Panels:
    """Evidence against the car's position."""

    def draw(name: str, axes: Axes) -> None:
        axes.axvline(0, color=GREY, linewidth=0.8, linestyle=":")
        for _, colour, members in _groups(people):
            rows = table[table["subject"].isin(members["subject"])]
            bins = rows.pivot(index="subject", columns="position", values=name)
            common.mean_band(axes, bins.loc[:, 2 * bins.count() >= len(bins)], colour)
        axes.set(xlabel="Position (cm from the line)", ylabel=_axis(name))

    caption = (
        "Each score as the car nears the line: the mean over people and its standard error, in the "
        "1 cm bins that at least half of them reached."
    )
    return _per_emotion(people, draw, "By position", caption)


def time_course(people: pd.DataFrame, table: pd.DataFrame) -> Panels:
    """Each score about the events' onsets, by condition if there are few."""
    if table["trial_condition"].nunique() > _MOST_LINES:
        table = table.assign(trial_condition="all trials")
    conditions = dict(list(table.groupby("trial_condition", observed=True)))
    key = colours(conditions)

    def draw(name: str, axes: Axes) -> None:
        axes.axvline(0, color=GREY, linewidth=0.8, linestyle=":")
        for condition, rows in conditions.items():
            bins = rows.pivot_table(name, "subject", "trial_time")
            common.mean_band(axes, bins.loc[:, 2 * bins.count() >= len(bins)], key[condition])
        axes.set(xlabel="Time from onset (s)", ylabel=_axis(name))

    caption = (
        "Each score from half a second before an event to its end: the mean over people and its "
        "standard error, at the times that at least half of them have."
    )
    return replace(_per_emotion(people, draw, "Time course", caption), key=key)


def goals(people: pd.DataFrame) -> Panels:
    """Evidence against the fitted goal."""

    def draw(name: str, axes: Axes) -> None:
        column = in_task(people, name)
        axes.scatter(people["goal"], people[column], s=14, color=FAINT, linewidths=0)
        for _, colour, members in _groups(people):
            axes.scatter(members["goal"], members[column], s=14, color=colour, linewidths=0)
        both = people[["goal", column]].dropna()
        if len(both) > 3 and np.ptp(both["goal"]) > 0:
            ends = [both["goal"].min(), both["goal"].max()]
            line = np.polyval(np.polyfit(both["goal"], both[column], 1), ends)
            axes.plot(ends, line, color=INK, linewidth=0.9)
        axes.set(xlabel="Fitted goal (cm from the line)", ylabel=_axis(name))

    caption = "Each person's mean score against their fitted goal, which is negative if short."
    return _per_emotion(people, draw, "By goal", caption)
