"""The one error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy; the command line exits with 2."""


def unknown(kind: str, name: str, known: Iterable[object]) -> InputError:
    """The error for a `name` that is not among `known`, with the nearest one suggested."""
    names = [str(each) for each in known]
    nearest = get_close_matches(name, names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    listed = ", ".join(names[:40]) + (", ..." if len(names) > 40 else "")
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {listed or '(none)'}.")
