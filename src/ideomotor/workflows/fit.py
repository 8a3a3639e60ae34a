"""`fit`: from a study's files to each person's estimates, a comparison of models and a report."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from ideomotor.inference import comparison, specify
from ideomotor.inference.fitting import Fitting
from ideomotor.inference.people import as_list, divide, instructions
from ideomotor.inference.person import posterior
from ideomotor.inference.population import sampling as population
from ideomotor.inference.population.effects import build_effects, parse_effects, read_joined
from ideomotor.inference.population.pooling import pool_people, require_population
from ideomotor.inference.space import Space
from ideomotor.model import Fitted
from ideomotor.model.priors import Prior
from ideomotor.report.fit import describe_fit
from ideomotor.report.fit.population import Population
from ideomotor.results import Folder, Result, provenance
from ideomotor.runner import Runner
from ideomotor.sections import Section
from ideomotor.tables import Data, public


def fit(
    data: Data,
    models: specify.ModelNames,
    *,
    columns: Mapping[str, str] | None = None,
    where: str | Sequence[str] = (),
    derive: Mapping[str, str] | None = None,
    by: str | Sequence[str] = (),
    pool: bool = False,
    held: Mapping[str, float | str] | None = None,
    vary: Mapping[str, str] | None = None,
    priors: Mapping[str, Prior | str] | None = None,
    from_result: Result | str | os.PathLike[str] | None = None,
    participants: Data | None = None,
    hierarchical: bool = False,
    effects: str | Sequence[str] = (),
    seed: int = 0,
    workers: int | None = None,
    scheduler: Any = None,
    progress: bool = True,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> Result:
    """Fit each of `models` to each person in `data`: files, folders or DataFrames.

    Args:
        models: Names such as "dbm-ddm:bias=drift", "FILE.py:NAME", or `Model` objects.
        columns: The column that plays each role, where its name does not say.
        where: Expressions that a row must satisfy.
        derive: Columns to compute, by name.
        by: Columns whose levels are fitted separately.
        pool: Fit everyone as one person, called "all".
        held: Parameters to hold at a value, in each model that has them.
        vary: For a parameter, the column at whose levels it takes separate values.
        priors: Replacements for default priors. A prior frees a parameter that is held by default.
        from_result: An earlier fit, at whose estimates each person's shared parameters are held.
        participants: A file or DataFrame with a row per person, or per person and session, whose
            columns `where`, `by`, `vary` and `effects` may then use.
        hierarchical: Also fit the population, and shrink each person's estimates toward it.
        effects: Regressions of parameters on people's columns, such as "drift ~ group + age".
            Any effect makes the fit hierarchical.
        seed: Fixes the result, whatever the workers.
        workers: How many cores to use; all by default.
        scheduler: A Dask scheduler's address, or a `Client`, to run on instead.
        progress: Show a progress bar in a terminal or notebook.
        out: A folder for the result. Each fit is kept there as it finishes, so the same call
            resumes after an interruption.
        overwrite: Replace other results that `out` holds.

    Raises:
        InputError: For bad input. One person's failure raises nothing: see `result.fits`.
    """
    runner = Runner(workers, scheduler, progress)
    spaces = specify.specify(models, held, priors)
    reading = instructions(columns, where, derive)
    paradigm = spaces[0].model.paradigm
    formulas = parse_effects(as_list(effects), spaces)
    hierarchical = hierarchical or bool(formulas)
    used = [
        *as_list(by),
        *(vary or {}).values(),
        *(c for f in formulas.values() for c in f.columns),
    ]
    table, known = read_joined(paradigm, data, reading, participants, used)
    spaces = specify.with_levels(spaces, vary or {}, table.frame)
    people = divide(table.frame, as_list(by), pool)
    fitting = Fitting(table.frame, people, spaces, from_result)
    spaces = fitting.spaces
    if hierarchical:
        require_population(spaces, people, formulas)
    designs = build_effects(formulas, spaces, table.frame, people, known)

    settings = {
        "models": specify.describe(spaces),
        **vars(reading),
        "by": as_list(by),
        "pool": pool,
        "from": fitting.inherited.describe(),
    } | _method(spaces, pool, hierarchical)
    if hierarchical:
        settings["effects"] = {name: formula.text for name, formula in formulas.items()}
    run = provenance("fit", settings, table, seed)
    folder = None if out is None else Folder(out, run, overwrite)
    with runner.held():
        separate = fitting.run(seed, runner, folder, predict=True)
        pooled = pool_people(fitting, separate, designs, seed, runner) if hierarchical else None
    fits = pooled.fits if pooled else separate

    compared, warnings = fits.comparisons()
    tables = {"estimates": fits.estimates(), "fits": fits.fits(), **compared}
    if pooled:
        tables["population"] = public(pooled.table)
    tables["trials"] = fits.trials()
    tables |= (added := fits.added())
    named = {space.label: space.model for space in spaces}
    fitted = Fitted(
        table.frame,
        fits.predicted(),
        tables["trials"],
        # A paradigm's sections treat people as independent, which shrunken estimates are not.
        separate.estimates(),
        tables["fits"],
        named,
        fits.keys,
        added,
    )
    own = [*paradigm.describe(fitted)] if (tables["fits"]["status"] != "failed").any() else []
    if warnings:
        own.append(Section("What is compared", warnings, warnings=warnings))
    shown = Population(pooled.table, pooled.curves, pooled.predictors) if pooled else None
    sections = describe_fit(tables, named, fits.keys, run, own, shown)
    title = f"Fit of {paradigm.name} data"
    result = Result("fit", tables, run, sections, (pooled or fits).posterior(), title)
    return folder.finish(result) if folder else result


def _method(spaces: Sequence[Space], pool: bool, hierarchical: bool) -> dict[str, Any]:
    """The sentences and citations that describe the inference."""
    sampled = [space for space in spaces if space.size and not space.model.bare]
    parts: list[Any] = [posterior] if sampled else []
    if sum(not space.model.bare for space in spaces) > 1:
        parts.append(comparison)
    if hierarchical:
        parts.append(population)
    unit = "All people were fitted as one." if pool else "Each person was fitted separately."
    return {
        "method": " ".join([unit, *(part.METHOD for part in parts)]),
        "references": [each for part in parts for each in part.REFERENCES],
    }
