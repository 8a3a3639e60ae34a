"""Argument parsing and printing, nothing else.

A workflow is imported only when its command runs, so that `--help` is instant.
"""

import errno
import gc
import sys
from typing import Annotated

import typer

from ideomotor import __version__
from ideomotor.cli.commands import COMMANDS
from ideomotor.cli.run import run
from ideomotor.errors import InputError

app = typer.Typer(
    help="Infer what people believed and wanted from their choices and movements.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in [*COMMANDS, run]:
    app.command()(command)


def _version(asked: bool) -> None:
    if asked:
        print(f"ideomotor {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Exit with 0 when done, 2 on bad input, and 3 when a fit failed or is unreliable."""
    # An id must not stop the printing in a terminal that cannot show it.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Our libraries load 200,000 lasting objects. Searching those for garbage, again and again
    # and then at exit, would take a quarter of a short command.
    gc.set_threshold(100_000, 20)
    try:
        app(prog_name="ideomotor")
    except (InputError, OSError) as error:
        full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        remedy = ". Make room for --out, then run the same command: finished fits are kept." * full
        message = error.message if isinstance(error, InputError) else error
        print(f"Error: {message}{remedy}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()
