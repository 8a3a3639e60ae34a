"""Trial designs, cars and the tasks on screen.

This package runs under PsychoPy's Python (3.10 to 3.12), so it imports nothing from `ideomotor`.
"""

__version__ = "0.3.0"
