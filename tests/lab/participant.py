"""A scripted participant, who answers a task with real input events.

This file runs under PsychoPy's Python. `screen.play` has the real command line start it, through
`--python`, and it then runs the task's own process.

It acts once a frame on what the stage is showing, so nothing waits on the clock. Keys and the
pointer go through the X server, and the joystick is SDL's virtual one. Its script may have:

    clock       "virtual": time passes only while the stage waits, so runs are quick and exact
    refresh     with that clock, the rate of a screen whose flips wait for it
    stick, card use the joystick; the bank card's length in pixels
    late        with that clock, the share of frames that miss a refresh
    wrong       the [part, block, trial]s to get wrong, and `hasty` those to answer too soon
    stop        [how, block, trial]: "kill", "crash", "escape" or "unplug" during that main trial
    shot        [phase, frames into it, path]: save that picture
    driver      [goal, motivation]
    timed       log the percentiles of the real work per frame, less the participant's own
    log         where to write what was seen: pages, and memory after each trial
"""

import ctypes
import json
import math
import os
import runpy
import signal
import sys
import time
from pathlib import Path

import numpy as np
import psutil
from scipy.linalg import solve_discrete_are
from Xlib import XK, X, display
from Xlib.ext import xtest

from ideomotor_lab import devices, stage
from ideomotor_lab.designs.driving import CARS, DISTANCE, FRAME
from ideomotor_lab.sitting import Sitting
from ideomotor_lab.tasks.driving import SpeedAndStop

PAGES = {"instructions", "block", "rest", "end", "mouse_stick", "mouse_gaze", "stick_again"}
CALIBRATION = {"stick_rest": 0, "stick_push": 10, "stick_pull": -10}


class VirtualClock:
    now = 0.0
    alarm = None

    def perf_counter(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds
        if self.alarm and self.now >= self.alarm[0]:
            self.alarm[1]()
            self.alarm = None


class Stopwatch:
    """The CPU and wall time from each refresh to the next flip, in room that is set aside now."""

    def __init__(self):
        self.laps, self.count = np.ones((500_000, 2)), 0

    def read(self):
        return np.array([time.thread_time(), time.perf_counter()])

    def start(self):
        self.began = self.read()

    def lap(self):
        self.laps[self.count], self.count = self.read() - self.began, self.count + 1

    def without(self, work):
        began = self.read()
        work()
        self.began += self.read() - began


class VirtualStick:
    """A stick without a hat, whose third axis is inverted, off centre and short of its range."""

    def __init__(self):
        import pygame

        pygame.joystick.init()
        self.sdl = sdl = ctypes.CDLL(pygame.joystick.__file__)
        sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
        self.index = sdl.SDL_JoystickAttachVirtual(4, 4, 2, 0)
        self.handle = ctypes.c_void_p(sdl.SDL_JoystickOpen(self.index))

    def set(self, value):
        raw = np.interp(value, [-10, 0, 10], [28000, 2000, -30000])
        self.sdl.SDL_JoystickSetVirtualAxis(self.handle, 2, ctypes.c_int16(round(raw)))

    def unplug(self):
        self.sdl.SDL_JoystickDetachVirtual(self.index)


class Driver:
    """Chapter 6's optimal driver, written apart from the model. The state is (x, c, y), less
    their values at rest at the goal."""

    def __init__(self, goal, motivation, rng):
        phi, psi = math.exp(-12 * FRAME), math.exp(-3 * FRAME)
        car = CARS["leaky"]
        a = np.array([[1 - car.leak * FRAME, car.gain * FRAME, 0], [0, phi, 0], [1 - psi, 0, psi]])
        self.holding = car.leak * (goal - car.rest) / car.gain
        b, c = np.array([[0], [1 - phi], [0]]), np.array([[0, 0, 1.0]])
        cost = solve_discrete_are(a, b, np.diag([motivation, 0, 0]), 1)
        self.gain = (b.T @ cost @ a / (1 + b.T @ cost @ b))[0]
        spread = solve_discrete_are(a.T, c.T, np.diag([0, FRAME, 0]), 0.02**2 / FRAME)
        self.trust = spread[:, 2] / (spread[2, 2] + 0.02**2 / FRAME)
        self.a, self.b, self.goal, self.rng = a, b[:, 0], goal, rng

    def start(self):
        self.state = np.array([1.0, 0, 1]) * (-DISTANCE - self.goal)
        self.state[1] = -self.holding
        self.belief = self.state.copy()

    def step(self, position):
        """Move the joystick one frame on, when the car is seen at `position`."""
        command = np.clip(-self.gain @ self.belief, -10, 10)
        motor, sensory = self.rng.normal(size=2)
        self.state = self.a @ self.state + self.b * command
        self.state[0] = position - self.goal
        self.state[1] += math.sqrt(FRAME) * motor
        self.belief = self.a @ self.belief + self.b * command
        seen = self.state[2] + 0.02 / math.sqrt(FRAME) * sensory
        self.belief += self.trust * (seen - self.belief[2])


class Participant:
    def __init__(self, script):
        self.script, self.server, self.rng = script, display.Display(), np.random.default_rng(0)
        self.clock = VirtualClock() if script.get("clock") == "virtual" else None
        self.stick = VirtualStick() if script.get("stick") else None
        self.driver = Driver(*script.get("driver", (-0.21, 0.43)), np.random.default_rng(1))
        self.watch = Stopwatch() if script.get("timed") else None
        self.log = {"pages": [], "memory": [], "tones": []}
        self.phase, self.frame, self.pending, self.place, self.where = None, 0, 0, None, None

    def attend(self):
        """Watch the stage, and learn each trial's plan as a person would from the screen."""

        def before(owner, name, act):
            original = getattr(owner, name)

            def wrapped(*arguments, **options):
                act(*arguments, **options)
                return original(*arguments, **options)

            setattr(owner, name, wrapped)

        before(stage.Stage, "flip", self.before_flip)
        before(stage.Stage, "page", lambda _, *page: self.log["pages"].append(page))
        before(devices.Tones, "play", lambda _, correct: self.log["tones"].append(correct))
        before(Sitting, "_trial", self.begin)
        before(SpeedAndStop, "_draw", lambda _, plan, at=-DISTANCE: setattr(self, "car", at))
        if self.watch:
            stage._LISTEN = 1.0
            before(stage.Stage, "start_log", lambda _: self.watch.start())
        if self.clock:
            stage.time = self.clock
            before(stage._psychopy().Window, "flip", lambda _: self.await_refresh())

    def begin(self, sitting, part, plan):
        self.task, self.plan, self.phase = sitting.task, plan, None
        self.where = [part, plan["block"], plan["trial"]]
        self.log["memory"].append(psutil.Process().memory_info().rss)

    def before_flip(self, shown):
        if not hasattr(self, "stage"):
            self.stage = shown
            shown.watchers.insert(0, self.act)
            if self.watch:
                flip = shown.window.flip
                shown.window.flip = lambda: (flip(), self.watch.start())
                shown.watchers[0] = lambda: self.watch.without(self.act)
        if self.watch and shown.frames is not None:
            self.watch.lap()
        phase, frame, path = self.script.get("shot", (None, 0, ""))
        if (shown.phase, self.phase, self.frame + 1) == (phase, phase, frame):
            shown.window.getMovieFrame("back").save(path)
            del self.script["shot"]

    def await_refresh(self):
        if rate := self.script.get("refresh"):
            self.clock.sleep(math.floor(self.clock.now * rate + 1 + 1e-6) / rate - self.clock.now)
        if self.rng.random() < self.script.get("late", 0):
            self.clock.sleep(1 / (rate or 60))

    def press(self, name):
        if not self.pending:
            code = self.server.keysym_to_keycode(XK.string_to_keysym(name))
            xtest.fake_input(self.server, X.KeyPress, code)
            xtest.fake_input(self.server, X.KeyRelease, code)
            self.server.sync()
            self.pending = 30
            self.settle()

    def point(self, x, y):
        (width, height), scale = self.stage.pixels, self.stage.scale
        place = round(width / 2 + x * scale), round(height / 2 - y * scale) - 1
        if place != self.place:
            self.place = place
            xtest.fake_input(self.server, X.MotionNotify, x=place[0], y=place[1])
            self.server.sync()
            self.settle()

    def settle(self):
        """A round trip on the window's own connection, so that the event has reached it."""
        from pyglet.libs.x11 import xlib

        xlib.XSync(self.stage.window.winHandle._x_display, False)

    def push(self, value):
        if self.stick:
            self.stick.set(value)
        else:
            self.point(0, value / 10 * devices.MouseStick.travel)

    def act(self):
        shown = self.stage
        self.pending = 0 if shown.keys else max(self.pending - 1, 0)
        self.frame = self.frame + 1 if shown.phase == self.phase else 0
        if shown.phase != self.phase:
            self.phase, self.since = shown.phase, shown.shown
        if shown.keys and shown.phase != "card":
            return  # The screen is about to change.
        if shown.phase in CALIBRATION:
            self.push(CALIBRATION[shown.phase])
        if shown.phase in PAGES | set(CALIBRATION):
            if self.frame >= 2:
                self.press("space")
        elif shown.phase == "card":
            gap = self.script["card"] - round(stage.CARD * shown.scale)
            if not shown.keys:
                self.press("space" if not gap else "Up" if gap >= 10 else "Right")
        elif not self.interrupt():
            getattr(self, self.task.name.replace("-", "_"))(shown.shown - self.since)

    def interrupt(self):
        how, *where = self.script.get("stop", [None])
        if self.where != ["main", *where] or self.phase not in ("stimulus", "moving", "driving"):
            return False
        if how == "kill":
            os.kill(os.getppid(), signal.SIGKILL)
        if how in ("kill", "crash"):
            os.kill(os.getpid(), signal.SIGKILL)
        self.stick.unplug() if how == "unplug" else self.press("Escape")
        return True

    def does(self, what):
        return self.where in self.script.get(what, [])

    def motion(self, seconds):
        delay = 0.02 if self.does("hasty") else 0.253 + 0.051 * (self.plan["trial"] % 4)
        key = "Right" if (self.plan["stimulus"] == "right") != self.does("wrong") else "Left"
        if self.phase == "stimulus" and self.clock:
            self.clock.alarm = self.clock.now + delay - seconds, lambda: self.press(key)
        elif self.phase == "stimulus" and seconds >= delay:
            self.press(key)

    def search(self, seconds):
        """Look at location 1, then at the target, or for an error at the one after it."""
        final = (int(self.plan["target"]) - 1 + self.does("wrong")) % 3
        if self.phase == "start":
            self.point(0, 0)
            self.seen = 0
        elif self.phase == "stimulus":
            wanted = final if self.seen >= 12 else 0
            self.point(*self.task.centres[wanted])
            self.seen += self.task._looked_at() == wanted + 1
            if self.seen >= 24:
                self.press("space")

    def move_and_go(self, seconds):
        reaction = 0.3 + 0.1 / math.sqrt(self.plan["speed"])
        if self.phase == "wait" and self.does("hasty"):
            self.push(10)
        else:
            pushing = max(seconds - reaction, 0) * (self.phase == "moving")
            self.push(10 * -math.expm1(-12 * pushing))

    def speed_and_stop(self, seconds):
        if self.phase != "driving" or not self.frame:
            self.driver.start()
            self.steps = 0
        while self.phase == "driving" and self.steps < round(seconds / FRAME):
            self.driver.step(self.car)
            self.steps += 1
        self.push(self.driver.state[1] + self.driver.holding)

    def glide(self, start, end, share):
        share = min(max(share, 0), 1)
        share = share**3 * (10 - 15 * share + 6 * share**2)
        self.point(*np.add(start, share * np.subtract(end, start)))

    def dots(self, seconds):
        rightward = (self.plan["n_right"] > self.plan["n_left"]) != self.does("wrong")
        target = self.task.targets["right" if rightward else "left"]
        self.glide(self.task.start, target, seconds / 0.5 * (self.phase == "reach"))

    def eye_hand(self, seconds):
        side, share = self.task.side, (seconds - 0.15) / 0.1 * (self.phase == "stimulus")
        if self.phase == "start":
            # ioHub knows of the mouse only from its movements, and may miss the first.
            self.point(-side, self.frame // 10 % 2 / self.stage.scale)
        elif self.phase != "feedback":
            self.glide((-side, 0), (side * (0.5 if self.does("wrong") else 1), 0), share)


def main():
    script, sys.argv = json.loads(sys.argv[1]), sys.argv[2:]
    runpy.run_path(sys.argv[0])  # Its settings must come before SDL and PsychoPy.
    participant = Participant(script)
    participant.attend()
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    finally:
        sockets = len(psutil.Process().net_connections())
        seen = {"jax": "jax" in sys.modules, "sockets": sockets, "cpu": time.process_time()}
        if watch := participant.watch:
            seen["frames"] = watch.count
            seen["work"] = np.percentile(watch.laps[: watch.count], 99, axis=0).tolist()
        Path(script.get("log", os.devnull)).write_text(json.dumps(participant.log | seen))


if __name__ == "__main__":
    main()
