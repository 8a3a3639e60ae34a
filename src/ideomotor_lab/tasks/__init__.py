"""The six tasks."""

from ideomotor_lab.tasks.base import Task
from ideomotor_lab.tasks.dots import Dots
from ideomotor_lab.tasks.driving import MoveAndGo, SpeedAndStop
from ideomotor_lab.tasks.eye_hand import EyeHand
from ideomotor_lab.tasks.motion import Motion
from ideomotor_lab.tasks.search import Search

TASKS: dict[str, type[Task]] = {
    task.name: task for task in (Motion, Search, MoveAndGo, SpeedAndStop, Dots, EyeHand)
}
