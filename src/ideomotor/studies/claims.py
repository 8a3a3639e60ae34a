"""What the reproduction of one published study gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from ideomotor.results import Result
from ideomotor.sections import Section

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True)
class Claim:
    """A published statement beside what we obtain.

    The basis is `prediction` where the result follows from the model, and `planted` where we put
    the effect into simulated people and only its recovery is shown. `holds` is computed from the
    obtained numbers; it is None where simulation cannot test the claim.
    """

    claim: str
    published: str
    obtained: str
    basis: Literal["prediction", "planted", "needs the recordings"]
    holds: bool | None

    @property
    def verdict(self) -> str:
        """As `claims.csv` gives it."""
        return "untested" if self.holds is None else "holds" if self.holds else "does not hold"


def predicted(claim: str, published: str, obtained: str, holds: bool | np.bool) -> Claim:
    """A claim that follows from the model, if it `holds`."""
    return Claim(claim, published, obtained, "prediction", bool(holds))


def planted(claim: str, published: str, obtained: str, holds: bool | np.bool) -> Claim:
    """A claim whose effect was put into the simulated people."""
    return Claim(claim, published, obtained, "planted", bool(holds))


def untested(claim: str, published: str, remark: str = "") -> Claim:
    """A claim that only the paper's recordings could test."""
    return Claim(claim, published, remark, "needs the recordings", None)


@dataclass(frozen=True)
class Reproduction:
    """A study's claims, and the report sections that hold its figures."""

    claims: Sequence[Claim]
    sections: Sequence[Section]


def drawn(result: Result, study: str, *titles: str) -> list[Section]:
    """The sections of an ordinary report whose titles begin so, retitled for the `study`."""
    chosen = (section for section in result.sections if section.title.startswith(titles))
    return [Section(f"{study}: {section.title.lower()}", section.content) for section in chosen]
