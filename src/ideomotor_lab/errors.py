"""The two ways in which a run ends early. Each message says why."""


class Refused(ValueError):
    """Bad input, which the launcher raises again as its `InputError`."""


class Stopped(Exception):
    """The run cannot go on, and the current trial is given up."""
