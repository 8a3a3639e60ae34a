"""Schedules, cars and points in plain NumPy, which the tasks and the simulators share."""
