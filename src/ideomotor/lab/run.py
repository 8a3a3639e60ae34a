"""Collect data: the checks before a window opens, the record of a run, and resuming it."""

import gc
import os
import platform
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ideomotor import __version__
from ideomotor.errors import InputError, unknown
from ideomotor.lab import settings as configuration
from ideomotor.lab.files import Files, label, read_json, write_json
from ideomotor.lab.settings import Settings
from ideomotor.lab.sitting import Sitting, columns, generator
from ideomotor.lab.stage import Stage, Stopped
from ideomotor.lab.tasks import TASKS, Task
from ideomotor.lab.webcam import Webcam

_PREVIEW_WIDTH = 34.0


@dataclass
class Run:
    """How a sitting ended. `stopped` says why, if it was cut short. A preview has no `path`."""

    task: str
    path: Path | None
    trials: int
    planned: int
    stopped: str = ""
    notes: list[str] = field(default_factory=list)

    @property
    def complete(self) -> bool:
        return self.trials >= self.planned

    def summary(self) -> str:
        lines = [f"{self.stopped}."] * bool(self.stopped)
        if self.path is None:
            return "\n".join([*lines, "A preview saves nothing.", *self.notes])
        lines.append(f"{self.trials:,} of {self.planned:,} trials are saved in {self.path}")
        if self.complete:
            command = TASKS[self.task].analysis.format(self.path.parents[3])
            lines.append(f"Next: ideomotor {command} --out results")
        else:
            lines.append("To go on, give the same command with --resume.")
        return "\n".join([*lines, *self.notes])


def run(
    task: str,
    subject: str | int | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    session: str | int = 1,
    settings: configuration.Source | None = None,
    seed: int | None = None,
    resume: bool = False,
    blocks: int | None = None,
    practice: bool = True,
    webcam: bool = False,
    preview: bool = False,
) -> Run:
    """Run a task on screen, and save each trial under `out` in BIDS layout.

    `settings` is a TOML file, or a dictionary of its sections. The schedule depends on `seed`
    (0 by default), `subject` and `session`. `resume` goes on with an unfinished run, under its own
    seed and design. `blocks` ends the sitting after so many. A `preview` saves nothing.
    """
    name = task.lower().replace("_", "-")
    if name not in TASKS:
        raise unknown("task", task, TASKS)
    if blocks is not None and blocks < 1:
        raise InputError(f"--blocks is at least 1, not {blocks}.")
    given = None if settings is None else configuration.load(settings)
    with ExitStack() as cleanup:
        if preview:
            if resume or webcam:
                raise InputError("A preview saves nothing, so drop --resume and --webcam.")
            subject, out = "preview", cleanup.enter_context(tempfile.TemporaryDirectory())
        if subject is None or out is None:
            raise InputError("Give --subject ID and --out DIR, or try the task with --preview.")
        who = label("--subject", subject, "sub"), label("--session", session, "ses")
        files = Files(Path(out).expanduser(), *who, name)
        cleanup.enter_context(files.lock())

        earlier = _earlier(files, resume)
        chosen, seed = _agreed(files, earlier, given, seed)
        game, identity = TASKS[name](chosen), (seed, *who, name)
        schedule = read_json(files.schedule) if earlier else game.schedule(generator(*identity))
        sitting = Sitting(game, game.preview(schedule) if preview else schedule, files, identity)
        if not sitting.left:
            raise InputError(f"{files.data} is complete. For another visit, add --session 2.")
        record = earlier or _sidecar(game, seed)
        # A resumed run keeps the record of how it began; each sitting notes what was different.
        record.setdefault(
            "Settings", {key: chosen[key] for key in ("screen", "devices", name, "wording")}
        )
        sitting.number = len(record["Sittings"]) + 1

        stage = Stage(chosen, files.clock())
        cleanup.callback(stage.close)
        notes, stopped = [], ""
        try:
            notes += _find_width(stage, game, record, preview)
            devices = game.open(stage, cleanup)
            files.create()
            if webcam:
                camera = Webcam(video := files.next_video(), chosen["devices"], stage.now)
                cleanup.callback(camera.close)
                stage.watchers.append(camera.check)
                devices["Video"] = video.name
            changed = {
                key: chosen[key] for key, was in record["Settings"].items() if chosen[key] != was
            }
            record["Sittings"].append(
                _describe(stage) | devices | {"Practice": practice, "ChangedSettings": changed}
            )
            if not earlier:
                write_json(files.schedule, schedule)
            write_json(files.sidecar, record)
            with _short_collections():
                sitting.play(practice and not preview, blocks)
            with suppress(Stopped):
                sitting.farewell()
        except (Stopped, KeyboardInterrupt) as reason:
            stopped = str(reason) or "Interrupted"
        notes += _timing(stage, sitting)
    done = len(sitting.schedule) - len(sitting.left)
    return Run(name, None if preview else files.data, done, len(sitting.schedule), stopped, notes)


def _earlier(files: Files, resume: bool) -> dict[str, Any]:
    """The sidecar of the run to resume. A run without a single trial just begins again."""
    found = next((path for path in (files.data, files.practice) if path.exists()), None)
    if found and not resume:
        raise InputError(
            f"{found} exists, and is never overwritten. If this is the same person, go on with "
            "--resume, or begin another visit with --session. If not, use another --subject."
        )
    if resume and not (found or files.sidecar.exists()):
        raise InputError(
            f"There is no run to resume: {files.data} does not exist. Check --subject, --session "
            "and --out, or drop --resume."
        )
    if not resume:
        return {}
    record = read_json(files.sidecar)
    if not (isinstance(record, dict) and {"Seed", "Settings", "Sittings"} <= set(record)):
        raise InputError(f"{files.sidecar} is not the record of a run. Restore it.")
    return record


def _agreed(
    files: Files, earlier: dict[str, Any], given: Settings | None, seed: int | None
) -> tuple[Settings, int]:
    """The settings and seed. A resumed run may change its screen, devices and wording only."""
    if not earlier:
        return given or configuration.load(), seed or 0
    latest = earlier["Settings"] | earlier["Sittings"][-1]["ChangedSettings"]
    stored = configuration.load(latest)
    pairs = {
        key: (was, (given or stored)[files.task][key]) for key, was in stored[files.task].items()
    }
    pairs["--seed"] = (earlier["Seed"], earlier["Seed"] if seed is None else seed)
    for key, (was, now) in pairs.items():
        if was != now:
            raise InputError(
                f"{files.sidecar}: this run began with {key} = {was}, not {now}. Resume it without "
                "--settings and --seed, or begin another --session."
            )
    return given or stored, earlier["Seed"]


def _sidecar(task: Task, seed: int) -> dict[str, Any]:
    described = {
        name: {"Description": meaning} | ({"Units": unit} if unit else {})
        for name, (meaning, unit) in columns(task).items()
    }
    return {"TaskName": task.name, "Roles": task.roles, **described, "Seed": seed, "Sittings": []}


def _find_width(stage: Stage, task: Task, record: dict[str, Any], preview: bool) -> list[str]:
    """Give the stage its width in cm, and refuse a screen that cannot hold the task."""
    (width, height), notes = task.extent(), []
    last = record["Sittings"][-1] if record["Sittings"] else {}
    if not stage.width and preview:
        stage.width = max(_PREVIEW_WIDTH, width, 1.01 * height * stage.pixels[0] / stage.pixels[1])
        notes.append("Sizes were not to scale, since the settings give no [screen] width.")
    elif not stage.width and last.get("ScreenPixels") == list(stage.pixels):
        stage.width = last["ScreenWidth"]
    elif not stage.width:
        stage.measure_width()
        notes.append(f"To skip the card next time, set [screen] width = {stage.width:.1f}")
    if width > stage.width or height > stage.height:
        raise InputError(
            f"{task.name} needs {width:.1f} × {height:.1f} cm, and the screen is {stage.width:.1f} "
            f"× {stage.height:.1f}. Check width and distance under [screen] in the settings, or "
            "use a larger screen."
        )
    return notes


def _describe(stage: Stage) -> dict[str, Any]:
    import psychopy

    return {
        "StartTime": round(stage.now(), 6),
        "ScreenPixels": stage.pixels,
        "ScreenWidth": stage.width,
        "FrameRate": round(1 / stage.period, 3),
        "SynchronisedToScreen": stage.synchronised,
        "System": platform.platform(),
        "Versions": {"ideomotor": __version__, "psychopy": psychopy.__version__},
    }


def _timing(stage: Stage, sitting: Sitting) -> list[str]:
    notes = []
    if sitting.frames:
        total = sitting.frames + sitting.dropped
        notes.append(
            f"Dropped {sitting.dropped:,} of {total:,} frames at {1 / stage.period:.1f} Hz."
        )
    if stage.screen["vsync"] and not stage.synchronised:
        notes.append(
            "The screen did not report its refreshes, so frame times may be a refresh early. "
            "Turn on vertical sync in the graphics driver."
        )
    return notes


@contextmanager
def _short_collections() -> Iterator[None]:
    """Keep the libraries' objects from the garbage collector, which takes frames to visit them."""
    gc.collect()
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
