"""Whether the numerics of a fit settled, and what else there is to say of it."""

from dataclasses import dataclass
from enum import StrEnum


class Status(StrEnum):
    """The `status` column of a result's tables. It says nothing of how well a model fits."""

    OK = "ok"
    UNRELIABLE = "unreliable"
    FAILED = "failed"


class Topic(StrEnum):
    """What a note is about: the `topic` column of `notes.csv`."""

    DATA = "data"
    SAMPLING = "sampling"
    MODEL = "model"
    MISFIT = "misfit"
    PRIOR = "prior"
    FAILURE = "failure"
    EARLIER = "earlier fit"


@dataclass(frozen=True)
class Note:
    """Something that the user should know of one fit."""

    topic: Topic
    text: str
