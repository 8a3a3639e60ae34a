"""Collect data: the checks before a window opens, the record of a run, and resuming it."""

import os
import re
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from filelock import AcquireReturnProxy, FileLock, Timeout

from ideomotor.errors import InputError, unknown
from ideomotor.lab import settings as configuration
from ideomotor.lab.environment import call, interpreter
from ideomotor.lab.settings import Settings
from ideomotor_lab.errors import Refused
from ideomotor_lab.files import Files, Row, read_json
from ideomotor_lab.present import present
from ideomotor_lab.sitting import Sitting, columns, generator
from ideomotor_lab.tasks import TASKS, Task

_CRASHED = "PsychoPy's process ended unexpectedly"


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
    python: str | os.PathLike[str] | None = None,
) -> Run:
    """Run a task on screen, and save each trial under `out` in BIDS layout.

    `settings` is a TOML file, or a dictionary of its sections. The schedule depends on `seed`
    (0 by default), `subject` and `session`. `resume` goes on with an unfinished run, under its own
    seed and design. `blocks` ends the sitting after so many. A `preview` saves nothing.
    `python` is an interpreter that has PsychoPy; without it, the first run installs one.
    """
    name = task.lower().replace("_", "-")
    if name not in TASKS:
        raise unknown("task", task, TASKS)
    if blocks is not None and blocks < 1:
        raise InputError(f"--blocks is at least 1, not {blocks}.")
    given = None if settings is None else configuration.load(settings)
    if preview and (resume or webcam):
        raise InputError("A preview saves nothing, so drop --resume and --webcam.")
    with ExitStack() as cleanup:
        if preview:
            subject, out = "preview", cleanup.enter_context(tempfile.TemporaryDirectory())
        if subject is None or out is None:
            raise InputError("Give --subject ID and --out DIR, or try the task with --preview.")
        who = _label("--subject", subject, "sub"), _label("--session", session, "ses")
        try:
            files = Files(Path(out).expanduser(), *who, name)
            cleanup.enter_context(_lock(files))
            earlier = _earlier(files, resume)
            chosen, seed = _agreed(files, earlier, given, seed)
            game, identity = TASKS[name](chosen), (seed, *who, name)
            game.edition = _edition(files, earlier)
            plans = read_json(files.schedule) if earlier else game.schedule(generator(*identity))
            plans = game.preview(plans) if preview else plans
            sitting = Sitting(game, plans, files, identity)
            if not sitting.left:
                raise InputError(f"{files.data} is complete. For another visit, add --session 2.")
            record = earlier or _sidecar(game, seed, chosen)
            show = partial(present, sitting, chosen, record, practice, blocks, webcam, preview)
            stopped, notes = call(interpreter(python), show) or (_CRASHED, [])
            left = Sitting(game, plans, files, identity).left
        except Refused as error:
            raise InputError(str(error)) from None
    path = None if preview else files.data
    return Run(name, path, len(plans) - len(left), len(plans), stopped, notes)


def _label(option: str, given: object, prefix: str) -> str:
    """A BIDS label, which can name no other folder."""
    text = str(given).removeprefix(f"{prefix}-")
    if not re.fullmatch(r"[A-Za-z0-9]{1,40}", text):
        raise InputError(
            f"{option} {str(given)!r} is no BIDS label. Use up to 40 letters (a to z) and digits, "
            "as in 01 or P07."
        )
    return text


def _lock(files: Files) -> AcquireReturnProxy:
    """Keep other runs out of this session, until the value's context ends."""
    files.source.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(files.source / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another run is writing to {files.data.parent}. End it first.") from None


def _earlier(files: Files, resume: bool) -> Row:
    """The sidecar of the run to resume. A run without a single trial just begins again."""
    saved = next((path for path in (files.data, files.practice) if path.exists()), None)
    if saved and not resume:
        raise InputError(
            f"{saved} exists, and is never overwritten. If this is the same person, go on with "
            "--resume, or begin another visit with --session. If not, use another --subject."
        )
    if resume and not (saved or files.sidecar.exists()):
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


def _edition(files: Files, earlier: Row) -> int:
    """The edition of the design with which this run, or else this study's task, began."""
    if not earlier:
        tables = sorted(files.out.glob(f"sub-*/ses-*/beh/*_task-{files.label}_beh.tsv"))
        sidecars = (table.with_suffix(".json") for table in tables)
        earlier = next((read_json(path) for path in sidecars if path.exists()), {})
    return earlier.get("Edition", 1) if earlier else Task.edition


def _agreed(
    files: Files, earlier: Row, given: Settings | None, seed: int | None
) -> tuple[Settings, int]:
    """The settings and seed. A resumed run may change its screen, devices and wording only."""
    if not earlier:
        return given or configuration.load(), seed or 0
    latest = earlier["Settings"] | earlier["Sittings"][-1]["ChangedSettings"]
    stored = configuration.load(latest)
    design = (given or stored)[files.task]
    pairs = {key: (was, design[key]) for key, was in stored[files.task].items()}
    pairs["--seed"] = (earlier["Seed"], earlier["Seed"] if seed is None else seed)
    for key, (was, now) in pairs.items():
        if was != now:
            raise InputError(
                f"{files.sidecar}: this run began with {key} = {was}, not {now}. Resume it without "
                "--settings and --seed, or begin another --session."
            )
    return given or stored, earlier["Seed"]


def _sidecar(task: Task, seed: int, settings: Settings) -> Row:
    described = {
        name: {"Description": meaning} | ({"Units": unit} if unit else {})
        for name, (meaning, unit) in columns(task).items()
    }
    sections = {key: settings[key] for key in ("screen", "devices", task.name, "wording")}
    progress = {"Seed": seed, "Edition": task.edition, "Sittings": [], "Settings": sections}
    return {"TaskName": task.name, "Roles": task.roles} | described | progress
