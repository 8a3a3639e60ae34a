"""Facial expression during a task."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from ideomotor.errors import InputError, unknown
from ideomotor.model import Measured, Paradigm, Spread, included, level_names
from ideomotor.options import option
from ideomotor.paradigms.faces import (
    alignment,
    events,
    findings,
    measures,
    reading,
    scoring,
    videos,
)
from ideomotor.paradigms.faces.model_files import ModelFiles, find_models
from ideomotor.paradigms.faces.networks import Classifier, Detector
from ideomotor.sections import listed
from ideomotor.status import Status
from ideomotor.tables import EXCLUDED, FILE, TRIAL, Data, Reading, Table, cells, make_room, public
from ideomotor.tables.instructions import divide, instructed
from ideomotor.tables.matching import spelled
from ideomotor.tables.participants import key_text, near_miss
from ideomotor.tables.schema import set_aside

_MOST_GROUPS = 8


@dataclass
class FaceStudy(Table):
    """A row per frame; or, where `later` holds the instructions that await frames, per video."""

    later: Reading | None = None
    networks: ModelFiles | None = None
    groups: pd.Series | None = None
    task: alignment.Drives | events.Events | None = None
    goals: pd.Series | None = None
    warnings: list[str] = field(default_factory=list)


class Faces(Paradigm):
    """Seven expressions in each frame of a video; those and action units in an export."""

    name = "faces"
    summary = "Facial expression, frame by frame"
    roles = reading.ROLES

    group: str | None = option(None, "The column that names people's groups; by default, `group`.")
    fps: float | None = option(None, "The frame rate of the videos behind py-feat's reading.")
    scale: Literal["evidence", "probability", "percent", "intensity"] | None = option(
        None, "What a plain table's scores are; by default evidence, if they look like it."
    )
    model: str | None = option(None, "Whose goal to use, where the --from fit has several models.")

    def validate(self) -> None:
        if self.fps is not None and self.fps <= 0:
            raise InputError(f"Option fps must be above 0, not {self.fps:g}.")

    def read(self, data: Data, instructions: Reading) -> Table:
        if paths := videos.find(data):
            if self.fps or self.scale:
                raise InputError("Options fps and scale are for tables. Leave them out for videos.")
            later = divide(instructions, scoring.COLUMNS)[1]
            return FaceStudy(**vars(videos.read(paths, instructions)), later=later)
        table = reading.read(data, instructions, self.scale, self.fps, self.group)
        return FaceStudy(**vars(table))

    def situate(
        self, table: Table, models: Path | None, task: Table | None, estimates: pd.DataFrame | None
    ) -> FaceStudy:
        """The study to `measure`, checked before any video is decoded.

        `models` is a folder of networks, `task` the table of what ran during the recording, and
        `estimates` a driving fit's, with each fit's `status`.
        """
        assert isinstance(table, FaceStudy)
        study = replace(table, warnings=[])
        study.groups = self._groups(study)
        if task is not None:
            study.task = (
                alignment.check(study.frame, task.frame)
                if "position" in task.columns
                else events.check(study.frame, task, study.notes)
            )
        if estimates is not None:
            study.goals = self._goals(study, estimates)
        if study.later is not None:
            study.networks = files = find_models(models)
            Detector(files), Classifier(files)  # Unfit models are refused before any work.
            study.inputs |= {str(path): videos.checksum(path) for path in files.inputs}
        elif models is not None:
            raise InputError("--models is for videos, and these are tables. Leave it out.")
        return study

    def measure(self, table: Table, spread: Spread) -> Measured:
        assert isinstance(table, FaceStudy)
        frames, problems = table.frame.drop(columns=TRIAL, errors="ignore"), []
        if table.later is not None:
            tasks = [(Path(name).absolute(), table.networks) for name in frames[FILE]]
            parts, problems = map(list, zip(*spread(scoring.score, tasks), strict=True))
            video = np.repeat(frames.index, [len(part) for part in parts])
            about = frames.drop(columns=EXCLUDED).loc[video].reset_index(drop=True)
            about = make_room(about, scoring.COLUMNS)
            frames = instructed(about.join(pd.concat(parts, ignore_index=True)), table.later)
        if isinstance(table.task, alignment.Drives):
            frames = alignment.align(frames, table.task)
        elif table.task is not None:
            frames = events.align(frames, table.task)
        tables = measures.tabulate(frames, table.groups, table.task, table.goals, problems)
        return Measured(tables, findings.describe(tables, table.networks, table.warnings))

    def _groups(self, study: FaceStudy) -> pd.Series | None:
        """Each person's group, as a categorical."""
        frame = study.frame[included(study.frame)]
        wanted, headings = self.group or "group", list(public(frame))
        names = spelled(wanted, headings) or spelled(set_aside(wanted, ()), headings)
        if not names:
            if self.group:
                raise unknown("group column", self.group, headings)
            return None
        name = names[0]
        rows = frame[["subject", name]].dropna().drop_duplicates().sort_values(name)
        rows["label"] = cells.one_spelling(pd.Series(level_names(rows[name]), rows.index))
        rows = rows.drop_duplicates(["subject", "label"])
        labels, trouble = rows["label"], ""
        levels = list(dict.fromkeys(labels))
        if len(mixed := rows["subject"][rows["subject"].duplicated()]):
            given = cells.listed(labels[rows["subject"] == mixed.iloc[0]], 3)
            trouble = f"Column {name!r} changes within a person ({mixed.iloc[0]!r} has {given})"
        elif len(levels) > _MOST_GROUPS:
            trouble = f"Column {name!r} has {len(levels)} values, and {_MOST_GROUPS} is the most"
        if trouble:
            trouble += ", so groups cannot be compared here. Use `ideomotor groups` on the result."
            if self.group:
                raise InputError(trouble)
            study.warnings.append(trouble)
            return None
        return pd.Series(pd.Categorical(labels, levels), index=rows["subject"]) if levels else None

    def _goals(self, study: FaceStudy, estimates: pd.DataFrame) -> pd.Series:
        """Each person's fitted goal, averaged over any levels."""
        rows = estimates[estimates["parameter"] == "goal"].dropna(subset="estimate")
        models = list(rows["model"].unique())
        if not models:
            raise InputError("The --from result has no estimate of `goal`. Give a driving fit.")
        if self.model:
            named = [label for label in models if label.partition(":")[0] == self.model]
            chosen = [self.model] if self.model in models else named
            if not chosen:
                raise unknown("model", self.model, models)
            models = chosen
        if len(models) > 1:
            raise InputError(
                f"The --from result has a goal from several models ({listed(models)}). Choose "
                f"one, as in faces:model={models[0].partition(':')[0]}, or give a fit of one."
            )
        rows = rows[rows["model"] == models[0]]
        ids = key_text(rows["subject"], "subject")
        ours = key_text(study.frame["subject"].drop_duplicates(), "subject")
        if not ours.isin(ids).any():
            raise InputError(
                f"The --from result has no fit of {listed(ours, 4)}; it has {listed(ids, 4)}."
                f"{near_miss(list(ours), list(ids))} Give the fit of these people's driving."
            )
        if ids.duplicated().any():
            study.notes.append("A person's goal is the mean of their several fitted goals.")
        if len(doubtful := rows["subject"][rows["status"] != Status.OK].unique()):
            study.warnings.append(f"The goals of {listed(doubtful)} come from unreliable fits.")
        return rows["estimate"].groupby(ids).mean()
