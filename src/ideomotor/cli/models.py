from typing import Annotated

import typer

import ideomotor


def models(name: Annotated[str | None, typer.Argument(metavar="[NAME]")] = None) -> None:
    """List the models, or one's parameters, options and columns."""
    print(ideomotor.models(name).summary(shell=True))
