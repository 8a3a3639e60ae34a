"""Do groups differ? Mixed models of any table or result."""

import os
from collections.abc import Mapping, Sequence

import pandas as pd
from threadpoolctl import threadpool_limits

from ideomotor.joining import caveats
from ideomotor.joining.correction import correct
from ideomotor.joining.gathering import gather
from ideomotor.joining.sources import Tables, read_sources
from ideomotor.report.groups import FromFits, describe_groups
from ideomotor.report.reading import describe_reading
from ideomotor.results import Folder, Result, provenance
from ideomotor.results.record import fingerprint
from ideomotor.stats.mixed import cautions
from ideomotor.stats.mixed.analysis import Analysis
from ideomotor.stats.mixed.model import MixedModel
from ideomotor.tables import Data, make_room
from ideomotor.tables.formulas.parsing import parse
from ideomotor.tables.participants import read_participants


def groups(
    tables: Tables,
    formula: str,
    *,
    participants: Data | None = None,
    where: str | Sequence[str] = (),
    derive: Mapping[str, str] | None = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> Result:
    """Fit a linear or logistic mixed model by maximum likelihood, and test each of its terms.

    Findings, contrasts and means use cluster-robust errors. A fit's estimates are freed of their
    priors' pull, and count as much as their precision allows.

    Args:
        tables: Files, result folders, DataFrames or Results, joined by person. A fit gives a
            column per parameter.
        formula: In lme4's notation: `"goal ~ cut(bdi, 5, 19, 28) * block + (1 | subject)"`.
        participants: A row per person, or per person and session, with groups and scores.
        where: Expressions such as `"rt > 0.2"`. Rows are kept where all of them hold.
        derive: Columns to compute before filtering, such as `{"fast": "rt < 0.4"}`.
        out: A folder for the tables and the report. Without it nothing is written.
        overwrite: Replace other results that `out` holds.

    Returns:
        A result with the tables `tests`, `coefficients`, `contrasts`, `means`, `variances`, `fits`
        and `data`.

    Raises:
        InputError: For bad input, or a design that cannot answer the question.

    Examples:
        >>> import ideomotor
        >>> trials = ideomotor.simulate("ddm", subjects=6, seed=1)
        >>> result = ideomotor.groups(trials, "log(rt) ~ stimulus + (1 | subject)")
        >>> list(result.tests["term"])
        ['stimulus']
    """
    parsed = parse(formula)
    where, derive = [where] if isinstance(where, str) else list(where or ()), dict(derive or {})
    pieces, record = read_sources(tables)
    people = None if participants is None else read_participants(participants)
    gathered = gather(pieces, parsed, people, where, derive)
    record.notes = list(dict.fromkeys(record.notes + gathered.notes))
    if people:
        record.notes += people.notes
        record.inputs |= people.inputs or {"participants": fingerprint([people.frame])}
    run = provenance("groups", {"formula": formula, "where": where, "derive": derive}, record)

    frame = gathered.frame
    model = MixedModel(parsed, frame, frame.get("subject"))
    cautions.refuse_repeats(model)
    folder = None if out is None else Folder(out, run, overwrite)
    # The matrices are mostly too small for threads to help.
    with threadpool_limits(1 if model.effects.matrix.shape[1] < 2_000 else None):
        corrected = correct(model, gathered)
        analysis = Analysis(corrected.model, corrected.stretches, corrected.settled)
        results = analysis.tables
    before = corrected.before.add_suffix("_uncorrected").reset_index(drop=True)
    results["data"] = pd.concat([make_room(results["data"], list(before)), before], axis=1)
    rows = corrected.model.values.index
    warnings = [analysis.doubt] * bool(analysis.doubt) + gathered.warnings
    warnings += caveats.notes(gathered, rows) + corrected.warnings
    warnings += cautions.missing(model, frame) + cautions.cautions(analysis)
    from_fits = FromFits(corrected.outcome, corrected.predictors, caveats.misfits(gathered, rows))
    sections = describe_groups(analysis, from_fits, list(dict.fromkeys(warnings)))
    result = Result("groups", results, run, sections + describe_reading(run), title=parsed.text)
    return folder.finish(result) if folder else result
