"""`reproduce`: the papers' results, from their designs simulated and our ordinary commands.

Each is a module of `studies` with a `TITLE` and `run(seed, workers) -> Reproduction`.
"""

import dataclasses
import os
from collections.abc import Sequence
from importlib import import_module

import pandas as pd

from ideomotor.errors import unknown
from ideomotor.inference.people import as_list
from ideomotor.results import Folder, Result, provenance
from ideomotor.sections import Listing, Section, count

STUDIES = {
    "search": "chapter-2",
    "two-choice": "chapter-3",
    "eye": "chapter-4",
    "approach-avoidance": "chapter-5",
    "driving": "chapter-6",
    "faces": "chapter-7",
    "reach": "alonso-diaz",
}
"""Each study's name, and the other name that it answers to."""

_BASIS = (
    "The papers' recordings are not at hand, so every result here comes from simulated people. "
    "A prediction follows from the model at the stated parameters. A planted effect was put into "
    "the simulation: finding it again shows that the analysis works, not that the effect is real."
)


def reproduce(
    studies: str | Sequence[str] = (),
    *,
    seed: int = 0,
    workers: int | None = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> Result:
    """Simulate the published studies, and set each claim beside our result in `claims`.

    Args:
        studies: Names such as "search" or "chapter-2"; all by default.
        seed: Fixes the result, whatever the workers.
        workers: How many cores to use; all by default.
        out: A folder for the result.
        overwrite: Replace other results that `out` holds.

    Example:
        >>> ideomotor.reproduce("search").claims
    """
    names = {name: name for name in STUDIES} | {other: name for name, other in STUDIES.items()}
    for name in as_list(studies):
        if name not in names:
            raise unknown("study", name, names)
    chosen = list(dict.fromkeys(names[name] for name in as_list(studies) or STUDIES))
    run = provenance("reproduce", {"studies": chosen}, seed=seed)
    folder = None if out is None else Folder(out, run, overwrite)

    tables, sections = [], [Section("What this shows", [_BASIS], warnings=[_BASIS])]
    for name in chosen:
        module = import_module(f"ideomotor.studies.{name.replace('-', '_')}")
        reproduction = module.run(seed, workers)
        table = pd.DataFrame(
            [
                dataclasses.asdict(claim) | {"verdict": claim.verdict}
                for claim in reproduction.claims
            ]
        ).drop(columns="holds")
        tally = ", ".join(f"{v}: {n}" for v, n in table["verdict"].value_counts().items())
        finding = f"{module.TITLE}. {count(len(table), 'claim')} ({tally})."
        shown = table[["claim", "verdict", "published", "obtained", "basis"]]
        listing = Listing(shown.rename(columns=str.capitalize), "Claims.", source="claims.csv")
        sections.append(Section(module.TITLE, [listing], findings=[finding]))
        sections += map(_quiet, reproduction.sections)
        table.insert(0, "study", name)
        tables.append(table)
    claims = {"claims": pd.concat(tables, ignore_index=True)}
    result = Result("reproduce", claims, run, sections, title="The published results, reproduced")
    return folder.finish(result) if folder else result


def _quiet(section: Section) -> Section:
    """The section's content alone: its findings are of simulated people, and its files not kept."""
    content = [
        dataclasses.replace(part, printed=False, source="") if isinstance(part, Listing) else part
        for part in section.content
    ]
    return Section(section.title, content)
