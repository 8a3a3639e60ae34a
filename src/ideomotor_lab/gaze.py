"""Gaze in cm from the screen's centre: an ioHub tracker's, or the mouse in its place."""

import copy
import math
from typing import Any

from ideomotor_lab.errors import Refused, Stopped
from ideomotor_lab.stage import Stage

Sample = tuple[float, float, float]
"""The time on the task's clock, x and y. A lost eye is at NaN."""

_SILENCE = 5.0
"""Seconds without a sample, after which the tracker has gone."""


class MouseGaze:
    """A sample a frame, wherever the pointer is."""

    name = "mouse"

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.position = (math.nan, math.nan)
        self.fresh: list[Sample] = []
        """The samples that came during the last frame."""
        stage.watchers.append(self._poll)

    def _poll(self) -> None:
        self.position = (self.stage.pointer.x, self.stage.pointer.y)
        self.fresh = [(self.stage.shown, *self.position)]

    def calibrate(self) -> None:
        pass

    def draw(self) -> None:
        self.stage.cursor()


class Tracker(MouseGaze):
    """Every sample of a tracker, with its own time stamp. Starts ioHub, in another process."""

    name = "tracker"

    def __init__(self, stage: Stage) -> None:
        import esprima  # noqa: F401  # Without it, ioHub's gaze would freeze with no error.
        from psychopy import iohub, monitors, plugins

        plugins.activatePlugins()  # Each maker's tracker is a plugin.
        devices = stage.devices
        # ioHub's process learns the geometry from a saved monitor.
        monitor = monitors.Monitor("ideomotor", stage.width, stage.screen["distance"])
        monitor.setSizePix(stage.pixels)
        monitor.save()
        stage.window.monitor = monitor
        options = {**copy.deepcopy(devices["tracker"]), "name": "tracker"}
        failure = (
            f"ioHub could not start {devices['gaze']}. Check that the tracker is connected, that "
            "its PsychoPy plugin is installed, and [devices] tracker in the settings."
        )
        try:
            self._hub = iohub.launchHubServer(window=stage.window, **{devices["gaze"]: options})
        except (RuntimeError, OSError) as error:
            raise Refused(f"{failure} ({error})") from None
        stage.cleanup.callback(self._hub.quit)
        self._tracker = self._hub.getDevice("tracker")
        if self._tracker is None:
            raise Refused(failure)
        self._offset = stage.now() - iohub.Computer.getTime()
        self._tracker.setRecordingState(True)
        self._heard = stage.now()
        super().__init__(stage)

    def calibrate(self) -> None:
        from psychopy.iohub.util import hideWindow, showWindow

        if self.stage.devices["calibrate_gaze"]:
            self._tracker.setRecordingState(False)
            hideWindow(self.stage.window)
            self._tracker.runSetupProcedure()
            showWindow(self.stage.window)
            self.stage.window.winHandle.activate()
            self.stage.window.winHandle.dispatch_events()  # Its Escape must not end the run.
            self._tracker.setRecordingState(True)
            self._heard = self.stage.now()

    def _poll(self) -> None:
        scale = self.stage.scale
        self.fresh = [
            (event.time + self._offset, x / scale, y / scale)
            for event in self._tracker.getEvents()
            if "Sample" in type(event).__name__
            for x, y in [gaze_of(event)]
        ]
        if self.fresh:
            self.position, self._heard = self.fresh[-1][1:], self.stage.now()
        elif self.stage.now() - self._heard > _SILENCE:
            raise Stopped("The eye tracker stopped sending samples")

    def draw(self) -> None:
        pass


def gaze_of(sample: Any) -> tuple[float, float]:
    """An ioHub sample's gaze in pixels: the mean of the eyes that were seen, or NaN.

    `status` is 0 where all is well. With two eyes, 20 is the left one lost and 2 the right.
    """
    if hasattr(sample, "left_gaze_x"):
        eyes = {0: ("left_", "right_"), 20: ("right_",), 2: ("left_",)}.get(sample.status, ())
    else:
        eyes = () if sample.status else ("",)
    if not eyes:
        return math.nan, math.nan
    x, y = (sum(getattr(sample, f"{eye}gaze_{axis}") for eye in eyes) / len(eyes) for axis in "xy")
    return x, y
