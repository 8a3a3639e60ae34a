"""The one error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches

from ideomotor.remedies import in_python


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy; the command line exits with 2.

    Write options as the command line takes them. Python shows them as keyword arguments.
    """

    @property
    def message(self) -> str:
        """The text as it was written: for the command line, or to quote in another message."""
        return super().__str__()

    def __str__(self) -> str:
        return in_python(self.message)


def unknown(kind: str, name: str, known: Iterable[object]) -> InputError:
    """The error for a `name` that is not among `known`, with the nearest one suggested."""
    names = list(map(str, known))
    nearest = get_close_matches(name, names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    listed = ", ".join(names[:40]) + (", ..." if len(names) > 40 else "")
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {listed or '(none)'}.")
