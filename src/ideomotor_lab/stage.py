"""The window: its clock and frames, the keys and pointer, and drawing in cm from its centre."""

import math
import re
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL.Image import Image

from ideomotor_lab.errors import Refused, Stopped
from ideomotor_lab.files import Row

PLACEHOLDER = re.compile(r"\{(\w+)\}")
CARD = 8.56
"""The long side of a bank card, in cm (ISO/IEC 7810 ID-1)."""
_MARGIN = 0.006
"""Seconds before a refresh at which listening stops, so that the frame is not late."""
_LISTEN = 0.0005


class Frame(NamedTuple):
    """When a frame appeared, the seconds spent preparing it, and the refreshes missed before it."""

    time: float
    work: float
    dropped: int


@dataclass
class Pointer:
    """The mouse or finger, in cm, and how often it has been pressed and released."""

    x: float = math.nan
    y: float = math.nan
    presses: int = 0
    releases: int = 0


def _psychopy() -> ModuleType:
    from psychopy import logging, prefs

    prefs.connections["allowUsageStats"] = prefs.connections["checkForUpdates"] = False
    logging.console.setLevel(logging.ERROR)
    from psychopy import visual

    return visual


class Stage:
    """A full-screen window. Draw, then `flip`; after it, `keys` and `pointer` are fresh.

    Times are on the task's clock, which read `elapsed` when the stage was made.
    `cleanup` closes the window and the devices.
    """

    def __init__(self, settings: dict[str, Row], cleanup: ExitStack, elapsed: float = 0.0) -> None:
        self._origin = time.perf_counter() - elapsed
        self.screen, self.wording = settings["screen"], settings["wording"]
        self.devices, self.cleanup = settings["devices"], cleanup
        try:
            self.visual = _psychopy()
            self.window = self.visual.Window(
                fullscr=True,
                screen=self.screen["number"],
                units="pix",
                color="black",
                allowGUI=False,
                checkTiming=False,
                autoLog=False,
            )
        except Exception as error:  # Each platform's OpenGL layer has errors of its own.
            raise Refused(
                f"Could not open a window ({type(error).__name__}: {error}). A task needs a "
                "screen with OpenGL 2."
            ) from error
        cleanup.callback(self.window.close)
        self._handle = self.window.winHandle
        self.pixels = (int(self._handle.width), int(self._handle.height))
        self.width: float = self.screen["width"]
        """In cm. Where the settings give none, it must be set before anything is drawn."""
        self.keys: list[tuple[str, float]] = []
        """The keys pressed during the last flip, each with its time."""
        self.pointer = Pointer()
        self.watchers: list[Callable[[], None]] = []
        """What devices do after every flip."""
        self.frames: list[Frame] | None = None
        self.phase = ""
        """What is on the screen, for whatever watches the stage."""
        self._shapes: dict[tuple[object, ...], Any] = {}
        self._closed = False
        self._listen()
        self.period, self.synchronised = self._refresh()
        self.keys = []
        self.shown = self._beat = self._woke = self.now()
        """When the last frame appeared."""

    def now(self) -> float:
        return time.perf_counter() - self._origin

    def _listen(self) -> None:
        """Take the window's events. Returning True keeps them out of PsychoPy's own buffers."""
        from pyglet.window.key import symbol_string

        def on_key_press(symbol: int, _: int) -> bool:
            self.keys.append((symbol_string(symbol).lower(), self.now()))
            return True

        def on_mouse_motion(x: float, y: float, *_: int) -> bool:
            scale = self.width / self.pixels[0] or math.nan
            self.pointer.x = (x - self.pixels[0] / 2) * scale
            self.pointer.y = (y - self.pixels[1] / 2) * scale
            return True

        def on_mouse_press(x: float, y: float, *_: int) -> bool:
            self.pointer.presses += 1
            return on_mouse_motion(x, y)

        def on_mouse_release(x: float, y: float, *_: int) -> bool:
            self.pointer.releases += 1
            return on_mouse_motion(x, y)

        def on_close() -> bool:
            self._closed = True
            return True

        handlers = (on_key_press, on_mouse_motion, on_mouse_press, on_mouse_release, on_close)
        self._handle.push_handlers(*handlers, on_mouse_drag=on_mouse_motion)

    def _refresh(self) -> tuple[float, bool]:
        """The time between frames, and whether the screen sets it. If not, the clock does."""
        if self.screen["vsync"]:
            times = []
            for _ in range(70):
                self.window.flip()
                times.append(self.now())
            low, period, high = np.percentile(np.diff(times[10:]), [25, 50, 75])
            if 1 / 400 < period < 1 / 20 and high - low < 0.2 * period:
                return float(period), True
        self._handle.set_vsync(False)
        return 1 / 60, False

    @property
    def upcoming(self) -> float:
        """When the frame now being drawn should appear."""
        return self._beat + self.period * max(1, math.ceil((self.now() - self._beat) / self.period))

    def before(self, moment: float) -> bool:
        """Whether the next frame comes before the one nearest to `moment`."""
        return self.upcoming < moment - self.period / 2

    def flip(self) -> float:
        """Show what was drawn, and give the time at which it appeared.

        A flip blocks until the refresh, so a key would be timed only to the frame. The wait is
        spent listening instead.
        """
        work, due = self.now() - self._woke, self.upcoming
        self.keys = []
        while (left := due - _MARGIN * self.synchronised - self.now()) > 1e-6:
            self._handle.dispatch_events()
            time.sleep(min(left, _LISTEN))
        self.window.flip()
        previous, self.shown = self.shown, self.now()
        on_time = not self.synchronised and self.shown - due < self.period / 4
        self._beat, self._woke = due if on_time else self.shown, self.shown
        if self.frames is not None:
            dropped = round((self.shown - previous) / self.period) - 1 if self.frames else 0
            self.frames.append(Frame(self.shown, work, max(dropped, 0)))
        self._handle.dispatch_events()
        if self._closed or self.pressed("escape"):
            raise Stopped("The window was closed" if self._closed else "Escape was pressed")
        for watch in self.watchers:
            watch()
        return self.shown

    def clear(self) -> float:
        """End a trial's stimulus with an empty frame, and give the time at which it went."""
        self.phase = "feedback"
        return self.flip()

    def start_log(self) -> None:
        """Begin a trial's list of frames."""
        self.frames, self._woke = [], self.now()

    def end_log(self) -> list[Frame]:
        frames, self.frames = self.frames or [], None
        return frames

    def pressed(self, *names: str, since: float = -math.inf) -> tuple[str, float] | None:
        """The first of these keys that came during the last flip, with its time."""
        return next((key for key in self.keys if key[0] in names and key[1] >= since), None)

    def hold(self, until: float, *layers: Callable[[], None]) -> None:
        """Show a picture, drawn in `layers`, up to the frame nearest to `until`."""
        while self.before(until):
            for draw in layers:
                draw()
            self.flip()

    def words(self, name: str, **values: object) -> str:
        """The wording of this name, filled in."""
        return PLACEHOLDER.sub(lambda match: str(values[match[1]]), self.wording[name])

    def page(self, phase: str, *paragraphs: str) -> None:
        """Show text, by default the wording named `phase`, until the space bar is pressed."""
        paragraphs = paragraphs or (self.words(phase),)
        self.phase, text = phase, "\n\n".join(filter(None, (*paragraphs, self.words("next"))))
        while True:
            self.text(text)
            self.flip()
            if self.pressed("space"):
                return

    def measure_width(self) -> None:
        """Find the screen's width from a bar matched to a bank card. The bar must be adjusted."""
        steps = {"left": -1, "right": 1, "down": -10, "up": 10}
        first = length = self.pixels[0] // 6
        self.phase = "card"
        while length == first or not self.pressed("space"):
            length = max(length + sum(steps.get(key, 0) for key, _ in self.keys), 20)
            self.width = CARD * self.pixels[0] / length
            self.text(f"{self.words('card')}\n\n{self.words('next')}", y=0.3 * self.height)
            self.box(0, -0.15 * self.height, CARD, 0.2 * self.height, "steelblue")
            self.flip()
        self.pointer = Pointer()

    @property
    def scale(self) -> float:
        """Pixels to the cm."""
        return self.pixels[0] / self.width

    @property
    def height(self) -> float:
        return self.pixels[1] / self.scale

    def _draw(
        self, kind: str, x: float, y: float, size: tuple[float, float], **style: object
    ) -> None:
        key = (kind, *style.items())
        if key not in self._shapes:
            self._shapes[key] = getattr(self.visual, kind)(self.window, autoLog=False, **style)
        shape, scale = self._shapes[key], self.scale
        shape.pos, shape.size = (x * scale, y * scale), (size[0] * scale, size[1] * scale)
        shape.draw()

    def box(self, x: float, y: float, width: float, height: float, colour: str = "white") -> None:
        self._draw("Rect", x, y, (width, height), fillColor=colour, lineColor=None)

    def disc(self, x: float, y: float, radius: float, colour: str = "white") -> None:
        self._draw("Circle", x, y, (2 * radius,) * 2, edges=48, fillColor=colour, lineColor=None)

    def ring(self, x: float, y: float, radius: float, colour: str = "white") -> None:
        style = {"fillColor": None, "lineColor": colour, "lineWidth": 2}
        self._draw("Circle", x, y, (2 * radius,) * 2, edges=48, **style)

    def cross(self) -> None:
        self.box(0, 0, 0.6, 0.08)
        self.box(0, 0, 0.08, 0.6)

    def cursor(self) -> None:
        if math.isfinite(self.pointer.x):
            self.disc(self.pointer.x, self.pointer.y, 0.15, "gold")

    def text(self, text: str, x: float = 0, y: float = 0, size: float = 1) -> None:
        """Plain text. Its size goes by the screen's height, so that a page always fits."""
        if ("text", size) not in self._shapes:
            self._shapes["text", size] = self.visual.TextStim(
                self.window,
                text,
                font=self.screen["font"],
                height=size * self.pixels[1] / 28,
                wrapWidth=0.8 * self.pixels[0],
                languageStyle=self.screen["script"],
                autoLog=False,
            )
        stimulus = self._shapes["text", size]
        if self._shapes.setdefault(("written", size), text) != text:  # Laying out text is slow.
            stimulus.text = self._shapes["written", size] = text
        stimulus.pos = (x * self.scale, y * self.scale)
        stimulus.draw()

    def field(self, capacity: int, mask: str | None = None) -> Callable[..., None]:
        """A function that draws up to `capacity` dots, given centres (n, 2) and widths in cm."""
        style = {"elementTex": None, "elementMask": mask, "texRes": 128, "autoLog": False}
        # Left to scatter the dots itself, PsychoPy now and then places too few, and fails.
        origin = np.zeros((capacity, 2))
        dots = self.visual.ElementArrayStim(self.window, nElements=capacity, xys=origin, **style)

        def draw(centres: np.ndarray, widths: ArrayLike) -> None:
            places, sizes = np.zeros((capacity, 2)), np.zeros((capacity, 2))
            places[: len(centres)], sizes[: len(centres)] = centres, np.reshape(widths, (-1, 1))
            dots.xys, dots.sizes = places * self.scale, sizes * self.scale
            dots.draw()

        return draw

    def sprite(self, image: Image, width: float, height: float) -> Callable[[float, float], None]:
        """A function that draws a picture at a place, which may lie between pixels."""
        size = (width * self.scale, height * self.scale)
        picture = self.visual.ImageStim(
            self.window, image, size=size, interpolate=True, autoLog=False
        )

        def draw(x: float, y: float) -> None:
            picture.pos = (x * self.scale, y * self.scale)
            picture.draw()

        return draw
