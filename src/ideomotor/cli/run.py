from pathlib import Path
from typing import Annotated

import typer

import ideomotor
from ideomotor.errors import InputError

_TASKS = "motion, search, move-and-go, speed-and-stop, dots or eye-hand"


def _flag(name: str, meaning: str) -> object:
    return typer.Option(name, help=meaning)


def run(
    task: Annotated[str | None, typer.Argument(metavar="TASK", help=f"{_TASKS}.")] = None,
    subject: Annotated[str | None, typer.Option(metavar="ID", help="Letters and digits.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The study's folder.")] = None,
    session: Annotated[str, typer.Option(metavar="ID", help="Which visit.")] = "1",
    settings: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Screen, devices, design and wording.")
    ] = None,
    preview: Annotated[bool, _flag("--preview", "Try a few trials, and save nothing.")] = False,
    resume: Annotated[bool, _flag("--resume", "Go on with an unfinished run.")] = False,
    blocks: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="End this sitting after N blocks.")
    ] = None,
    skip_practice: Annotated[bool, _flag("--skip-practice", "Go to the main trials.")] = False,
    webcam: Annotated[bool, _flag("--webcam", "Record the participant on video.")] = False,
    seed: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="With the ids, fixes the schedule.  [default: 0]"),
    ] = None,
    python: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A Python that has PsychoPy, so that none is installed."),
    ] = None,
    write_settings: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write every default to a new file, to edit."),
    ] = None,
) -> None:
    """Run an experiment, and save what fit reads.

    Escape stops it, with exit status 3. At most the current trial is lost.
    """
    if write_settings:
        from ideomotor.lab.settings import template

        if write_settings.exists():
            raise InputError(f"{write_settings} exists. Name a new file.")
        write_settings.write_text(template(), encoding="utf-8")
        print(f"Wrote {write_settings}. Edit it, and give it to --settings.")
        return
    if task is None:
        raise InputError(f"Name a task: {_TASKS}.")
    sitting = ideomotor.run(
        task,
        subject,
        out,
        session=session,
        settings=settings,
        seed=seed,
        resume=resume,
        blocks=blocks,
        practice=not skip_practice,
        webcam=webcam,
        preview=preview,
        python=python,
    )
    print(sitting.summary())
    raise typer.Exit(3 if sitting.stopped else 0)
