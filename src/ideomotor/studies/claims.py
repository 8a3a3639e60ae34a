"""What the reproduction of one published study gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ideomotor.results import Result
from ideomotor.sections import Section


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


@dataclass(frozen=True)
class Reproduction:
    """A study's claims, and the report sections that hold its figures."""

    claims: Sequence[Claim]
    sections: Sequence[Section]


def drawn(result: Result, study: str, *titles: str) -> list[Section]:
    """The sections of an ordinary report whose titles begin so, retitled for the `study`."""
    chosen = (each for each in result.sections if each.title.startswith(titles))
    return [Section(f"{study}: {each.title.lower()}", each.content) for each in chosen]
