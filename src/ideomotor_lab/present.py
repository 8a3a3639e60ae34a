"""A sitting from the window's opening to its closing, and what is recorded about it."""

import gc
import platform
from contextlib import ExitStack, suppress
from importlib import import_module

from ideomotor_lab import __version__
from ideomotor_lab.errors import Refused, Stopped
from ideomotor_lab.files import Row, write_json
from ideomotor_lab.sitting import Sitting
from ideomotor_lab.stage import Stage
from ideomotor_lab.tasks import Task

_PREVIEW_WIDTH = 34.0


def present(
    sitting: Sitting,
    settings: dict[str, Row],
    record: Row,
    practice: bool,
    blocks: int | None,
    webcam: bool,
    preview: bool,
) -> tuple[str, list[str]]:
    """Play a sitting and add it to the sidecar's `record`. Gives any reason to stop, and notes."""
    task, files, earlier = sitting.task, sitting.files, record["Sittings"]
    sitting.number, notes, stopped = len(earlier) + 1, [], ""
    with ExitStack() as cleanup:
        stage = task.stage = Stage(settings, cleanup, files.clock())
        try:
            notes += _find_width(task, earlier[-1] if earlier else {}, preview)
            devices = task.open()
            files.create()
            if webcam:
                from ideomotor_lab.webcam import Webcam

                Webcam(video := files.next_video(), stage)
                devices["Video"] = video.name
            # A resumed run keeps the record of how it began; each sitting notes what was different.
            began = record["Settings"]
            changed = {key: settings[key] for key in began if settings[key] != began[key]}
            if not earlier:
                write_json(files.schedule, sitting.schedule)
            options = {"Practice": practice, "ChangedSettings": changed}
            earlier.append(_describe(stage) | devices | options)
            write_json(files.sidecar, record)
            gc.collect()
            gc.freeze()  # The collector would take frames to visit the libraries' objects.
            sitting.play(practice and not preview, blocks)
            with suppress(Stopped):
                sitting.farewell()
        except (Stopped, KeyboardInterrupt) as reason:
            stopped = str(reason) or "Interrupted"
    if sitting.frames:
        total, rate = sitting.frames + sitting.dropped, 1 / stage.period
        notes.append(f"Dropped {sitting.dropped:,} of {total:,} frames at {rate:.1f} Hz.")
    if stage.screen["vsync"] and not stage.synchronised:
        notes.append(
            "The screen did not report its refreshes, so frame times may be a refresh early. "
            "Turn on vertical sync in the graphics driver."
        )
    return stopped, notes


def _find_width(task: Task, last: Row, preview: bool) -> list[str]:
    """Give the stage its width in cm, and refuse a screen that cannot hold the task."""
    stage, (width, height), notes = task.stage, task.extent(), []
    if not stage.width and preview:
        stage.width = max(_PREVIEW_WIDTH, width, 1.01 * height * stage.pixels[0] / stage.pixels[1])
        notes.append("Sizes were not to scale, since the settings give no [screen] width.")
    elif not stage.width and last.get("ScreenPixels") == list(stage.pixels):
        stage.width = last["ScreenWidth"]
    elif not stage.width:
        stage.measure_width()
        notes.append(f"To skip the card next time, set [screen] width = {stage.width:.1f}")
    if width > stage.width or height > stage.height:
        raise Refused(
            f"{task.name} needs {width:.1f} × {height:.1f} cm, and the screen is {stage.width:.1f} "
            f"× {stage.height:.1f}. Check width and distance under [screen] in the settings, or "
            "use a larger screen."
        )
    return notes


def _describe(stage: Stage) -> Row:
    return {
        "StartTime": round(stage.now(), 6),
        "ScreenPixels": stage.pixels,
        "ScreenWidth": stage.width,
        "FrameRate": round(1 / stage.period, 3),
        "SynchronisedToScreen": stage.synchronised,
        "System": platform.platform(),
        "Versions": {"ideomotor": __version__, "psychopy": import_module("psychopy").__version__},
    }
