"""Move-and-Go and Speed-and-Stop (Huang 2014, sections 5.2 and 6.2).

A sample is a frame: its time, the car's position then, and the joystick as read just after it.
"""

import math
from typing import ClassVar

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ideomotor_lab.designs import driving
from ideomotor_lab.devices import MouseStick, Stick
from ideomotor_lab.errors import Refused
from ideomotor_lab.files import Row
from ideomotor_lab.tasks.base import Columns, Outcome, Task, rows, series

LINE = 4.8
"""The stop line's height on the screen, in cm."""
_CAR = 1.6
_AT_REST = 1.0
_JOYSTICK = {"joystick": ("From −10 (pulled) to 10 (pushed)", ""), "input": ("stick or mouse", "")}


def _pictures() -> tuple[Image.Image, Image.Image]:
    """A car whose nose is 1/8 from the top, and a stop sign.

    The car's clear margin lets it move by less than a pixel, as the slowest must for seconds.
    """
    car = Image.new("RGBA", (256, 256), (70, 130, 220, 0))
    pen = ImageDraw.Draw(car)
    pen.rounded_rectangle((76, 32, 179, 223), 28, fill=(70, 130, 220, 255))
    pen.rounded_rectangle((88, 76, 167, 108), 8, fill=(200, 225, 250, 255))
    pen.rounded_rectangle((92, 172, 163, 194), 8, fill=(200, 225, 250, 255))
    sign = Image.new("RGBA", (256, 256), (255, 255, 255, 0))
    pen = ImageDraw.Draw(sign)
    pen.regular_polygon((128, 128, 126), 8, fill=(200, 20, 20), outline="white", width=8)
    pen.text((128, 128), "STOP", "white", ImageFont.load_default(72), "mm", stroke_width=2)
    return car, sign


class _Driving(Task):
    stick: Stick | MouseStick
    mouse_may_stand_in = False

    def extent(self) -> tuple[float, float]:
        return 13, 2 * (driving.DISTANCE - LINE + _CAR)

    def open(self) -> Row:
        stage, self.stick = self.stage, MouseStick(self.stage)
        if stage.devices["joystick"] != "mouse":
            try:
                self.stick = Stick(stage)
            except Refused:
                if not self.mouse_may_stand_in:
                    raise
        car, sign = _pictures()
        # A texture larger than its place on the screen would flicker as it moved.
        car = car.resize((2 ** int(math.log2(max(_CAR * stage.scale, 16))),) * 2)
        self._car, self._sign = stage.sprite(car, _CAR, _CAR), stage.sprite(sign, 1.8, 1.8)
        return {"Joystick": self.stick.calibrate()}

    def preview(self, main: list[Row]) -> list[Row]:
        self.mouse_may_stand_in = True
        return main[:2]

    def _draw(self, plan: Row, position: float = -driving.DISTANCE) -> None:
        stage = self.stage
        if plan.get("condition") == "stop-sign":
            stage.box(0, LINE + 0.075, 3, 0.15)
            self._sign(2.7, LINE + 0.4)
        self._car(0, LINE + position - 3 / 8 * _CAR)
        if plan.get("condition") == "wall":
            stage.box(0, LINE + 0.4, 5, 0.8, "firebrick")
        self.stick.draw()

    def _count_down(self, plan: Row) -> None:
        stage = self.stage
        stage.phase = "centre"
        while abs(self.stick.value) > _AT_REST:
            self._draw(plan)
            stage.text(stage.words("stick_centre"))
            stage.flip()
        stage.phase, end = "countdown", stage.upcoming + self.design.countdown
        while stage.before(end):
            self._draw(plan)
            stage.text(str(math.ceil(end - stage.upcoming - stage.period / 2)), size=3)
            stage.flip()


class MoveAndGo(_Driving):
    name = "move-and-go"
    analysis = "fit {} --model move-and-go"
    roles = ("time", "speed", "joystick")
    columns: ClassVar[Columns] = {
        "speed": ("The car's speed once it moves", "cm/s"),
        "wait": ("From the countdown's end to the car's moving, as scheduled", "s"),
        "false_start": ("1 if the joystick was fully pushed before the car moved", ""),
        "time": ("From the moment that the car moves", "s"),
        **_JOYSTICK,
    }

    def schedule(self, rng: np.random.Generator) -> list[Row]:
        return rows(driving.move_and_go_trials(rng, self.design.trials, wide=self.edition == 1))

    def preview(self, main: list[Row]) -> list[Row]:
        pairs = zip(super().preview(main), (0.3, 0.05), strict=False)
        return [plan | {"speed": speed} for plan, speed in pairs]

    def trial(self, plan: Row, rng: np.random.Generator) -> Outcome:
        stage = self.stage
        self._count_down(plan)
        onset = stage.upcoming + plan["wait"]
        times, sticks = [], [0.0]
        while sticks[-1] < driving.PUSHED and stage.before(onset + self.design.timeout):
            moving = max(stage.upcoming - onset, 0)
            stage.phase = "moving" if moving else "wait"
            self._draw(plan, plan["speed"] * moving - driving.DISTANCE)
            times.append(stage.flip() - onset)
            sticks.append(self.stick.value)
        stage.clear()
        values = {"false_start": times[-1] <= 0, "input": self.stick.name}
        return Outcome(onset, values, {"time": times, "joystick": sticks[1:]})

    def feedback(self, row: Row, total: float) -> None:
        stage = self.stage
        if row["false_start"]:
            stage.hold(stage.now() + 1.5, lambda: stage.text(stage.words("too_early")))


class SpeedAndStop(_Driving):
    name = "speed-and-stop"
    analysis = "fit {} --model speed-and-stop"
    roles = ("time", "position", "joystick")
    columns: ClassVar[Columns] = {
        "condition": ("stop-sign or wall", ""),
        "time": ("From the countdown's end", "s"),
        "position": ("The car's nose from the line, negative before it", "cm"),
        **_JOYSTICK,
    }

    def schedule(self, rng: np.random.Generator) -> list[Row]:
        return rows(driving.speed_and_stop_trials(self.design.trials, self.design.schedule))

    def preview(self, main: list[Row]) -> list[Row]:
        return super().preview(main) + [plan for plan in main if plan["condition"] == "wall"][:1]

    @property
    def car(self) -> driving.Car:
        """The one that the settings name, or else the schedule's own."""
        if self.design.car != "published":
            return driving.CARS[self.design.car]
        if self.design.schedule == "chapter-5":
            return driving.CARS["second-order"]
        return driving.CARS["first-order" if self.edition == 1 else "leaky"]

    def prepare_block(self, first: Row) -> str:
        return self.stage.words(first["condition"].replace("-", "_"))

    def trial(self, plan: Row, rng: np.random.Generator) -> Outcome:
        stage, car = self.stage, self.car
        self._count_down(plan)
        stage.phase = "driving"
        self._draw(plan)
        onset = last = stage.flip()
        position, velocity, stick = -driving.DISTANCE, 0.0, self.stick.value
        samples = [(0.0, position, stick)]
        while last - onset < plan["duration"] - stage.period / 2:
            # The picture is drawn for when the frame is due; the record is for when it came.
            self._draw(plan, car.step(position, velocity, stick, stage.upcoming - last)[0])
            shown = stage.flip()
            position, velocity = car.step(position, velocity, stick, shown - last)
            last, stick = shown, self.stick.value
            samples.append((last - onset, position, stick))
        stage.clear()
        values = {"input": self.stick.name}
        return Outcome(onset, values, series(samples, "time", "position", "joystick"))
