"""The six tasks."""

from ideomotor.lab.tasks.base import Task
from ideomotor.lab.tasks.dots import Dots
from ideomotor.lab.tasks.driving import MoveAndGo, SpeedAndStop
from ideomotor.lab.tasks.eye_hand import EyeHand
from ideomotor.lab.tasks.motion import Motion
from ideomotor.lab.tasks.search import Search

TASKS: dict[str, type[Task]] = {
    task.name: task for task in (Motion, Search, MoveAndGo, SpeedAndStop, Dots, EyeHand)
}
