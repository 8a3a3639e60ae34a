"""The process under PsychoPy's Python: the other end of `ideomotor.lab.environment.call`."""

import _thread
import os
import pickle
import signal
import sys
import threading
import time
from pathlib import Path

import psutil

from ideomotor_lab.errors import Refused

FOLDER = Path(__file__).parent
# SDL gets no window, so it must read the stick without focus, and leave signals to Python.
os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ["SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS"] = os.environ["SDL_NO_SIGNAL_HANDLERS"] = "1"
os.environ["PYGAME_HIDE_SUPPORT_PROMPT"] = os.environ["PSYCHOPYNOPACKAGES"] = "1"


def _await_interrupt() -> None:
    """Act as Ctrl-C would, when the launcher asks for it or has been killed."""
    while psutil.pid_exists(int(sys.argv[1])) and not (FOLDER / "interrupt").exists():
        time.sleep(0.1)
    _thread.interrupt_main()


if __name__ == "__main__":
    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=_await_interrupt, daemon=True).start()
        reply = pickle.loads((FOLDER / "call").read_bytes())()
    except (Refused, OSError, ModuleNotFoundError, KeyboardInterrupt) as error:
        reply = error
    (FOLDER / "reply").write_bytes(pickle.dumps(reply))
