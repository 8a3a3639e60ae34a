"""Whether the numerics of a fit settled."""

from enum import StrEnum


class Status(StrEnum):
    """The `status` column of a result's tables. It says nothing of how well a model fits."""

    OK = "ok"
    UNRELIABLE = "unreliable"
    FAILED = "failed"
