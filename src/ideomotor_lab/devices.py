"""Joysticks and tones, through SDL. PsychoPy's joystick class fails on sticks without a hat."""

import numpy as np

from ideomotor_lab.designs.driving import FULL
from ideomotor_lab.errors import Refused, Stopped
from ideomotor_lab.files import Row
from ideomotor_lab.stage import Stage

_TRAVEL = 0.3
"""How far an axis, which runs from −1 to 1, must move each way to be the joystick's."""
_RATE = 44_100


class MouseStick:
    """The pointer's height as a joystick: at rest mid-screen, and full 4 cm above or below."""

    name = "mouse"
    travel = 4.0

    def __init__(self, stage: Stage) -> None:
        self.stage = stage

    def calibrate(self) -> Row:
        self.stage.page("mouse_stick")
        return {"Name": self.name}

    @property
    def value(self) -> float:
        return float(np.clip(np.nan_to_num(self.stage.pointer.y) / self.travel, -1, 1) * FULL)

    def draw(self) -> None:
        """A gauge, since a mouse has no spring to show where rest is."""
        self.stage.box(6, 0, 0.1, 2 * self.travel, "dimgray")
        self.stage.box(6, 0, 0.8, 0.06, "dimgray")
        self.stage.disc(6, self.value / FULL * self.travel, 0.2, "gold")


class Stick:
    """A joystick, from −10 (pulled) through 0 (at rest) to 10 (pushed) once it is calibrated."""

    name = "stick"

    def __init__(self, stage: Stage) -> None:
        import pygame

        self.stage, self._pygame, number = stage, pygame, stage.devices["joystick_number"]
        pygame.display.init()
        pygame.joystick.init()
        if number >= (count := pygame.joystick.get_count()):
            raise Refused(
                f"Joystick {number} was not found ({count} plugged in). Plug it in, or write "
                'joystick = "mouse" under [devices] in the file given to --settings.'
            )
        self._stick = pygame.joystick.Joystick(number)
        self._id = self._stick.get_instance_id()
        self._axis, self._known, self._units = 0, [-1.0, 0.0, 1.0], [-FULL, 0.0, FULL]
        stage.watchers.append(self._poll)

    def _poll(self) -> None:
        for event in self._pygame.event.get():
            if event.type == self._pygame.JOYDEVICEREMOVED and event.instance_id == self._id:
                raise Stopped("The joystick was unplugged")

    def _held(self, name: str) -> np.ndarray:
        self.stage.page(name)
        return np.array([self._stick.get_axis(axis) for axis in range(self._stick.get_numaxes())])

    def calibrate(self) -> Row:
        """Find the axis, its direction, its rest and both of its ends."""
        while True:
            rest, push, pull = map(self._held, ("stick_rest", "stick_push", "stick_pull"))
            travel = np.minimum(abs(push - rest), abs(pull - rest))
            travel *= (push - rest) * (pull - rest) < 0
            if travel.max(initial=0) > _TRAVEL:
                break
            self.stage.page("stick_again")
        self._axis = axis = int(travel.argmax())
        pairs = sorted([(pull[axis], -FULL), (rest[axis], 0.0), (push[axis], FULL)])
        self._known, self._units = map(list, zip(*pairs, strict=True))
        readings = {"Pulled": pull[axis], "Rest": rest[axis], "Pushed": push[axis]}
        return {"Name": self._stick.get_name(), "Axis": axis, **readings}

    @property
    def value(self) -> float:
        return float(np.interp(self._stick.get_axis(self._axis), self._known, self._units))

    def draw(self) -> None:
        pass


class Tones:
    """A crisp high beep for right, and a longer low one for wrong."""

    def __init__(self) -> None:
        import pygame

        try:
            pygame.mixer.init(_RATE, -16, 1, 256, allowedchanges=0)
        except pygame.error as error:
            raise Refused(
                f"The feedback tones cannot be played ({error}). Connect a speaker, or write "
                "sound = false under [devices] in the file given to --settings."
            ) from None
        self._sounds = {
            correct: pygame.mixer.Sound(buffer=_tone(hertz, seconds))
            for correct, hertz, seconds in ((True, 1200, 0.08), (False, 250, 0.2))
        }

    def play(self, correct: bool) -> None:
        self._sounds[correct].play()


def _tone(hertz: float, seconds: float) -> bytes:
    time = np.arange(round(seconds * _RATE)) / _RATE
    ramp = np.minimum(np.minimum(time, seconds - time) / 0.005, 1)
    return (12_000 * ramp * np.sin(2 * np.pi * hertz * time)).astype(np.int16).tobytes()
