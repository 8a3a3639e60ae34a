"""What the fits behind a table's estimates said of themselves: their notes, and who misfits."""

from collections.abc import Iterator

import pandas as pd

from ideomotor.joining.draws import Estimates
from ideomotor.joining.gathering import Gathered
from ideomotor.sections import count
from ideomotor.tables import cells

_MOST_NOTES = 5


def _used(
    gathered: Gathered, rows: pd.Index
) -> Iterator[tuple[Estimates, pd.Index, pd.MultiIndex]]:
    """For each column and source: those of `rows` that it gave, and the fit behind each."""
    for origins in gathered.origins.values():
        for source, taken in origins.items():
            taken = taken[taken.index.isin(rows)]
            yield source, taken.index, source.whose(source.table.loc[taken])


def notes(gathered: Gathered, rows: pd.Index) -> list[str]:
    """The notes on the fits behind `rows`, commonest first. Those alike but for numbers are one."""
    tables = []
    for source, _, fits in _used(gathered, rows):
        # Format 1 has no notes.csv, and a fit's notes share one cell.
        table = next((t for t in map(source.of, ("notes", "fits")) if "note" in t), None)
        if table is not None:
            tables.append(table.loc[source.whose(table).isin(fits), ["subject", "model", "note"]])
    if not tables:
        return []
    table = pd.concat(tables).dropna().astype("str").drop_duplicates()
    table = table[table["note"] != ""]
    pattern = table["note"].str.replace(r"\d[\d.,]*", "#", regex=True)
    kinds = sorted((kind for _, kind in table.groupby(["model", pattern])), key=len, reverse=True)
    said = []
    for kind in kinds[:_MOST_NOTES]:
        first, people = kind.iloc[0], kind["subject"].unique()
        example = f" (here for {first['subject']!r})" * (kind["note"].nunique() > 1)
        said.append(
            f"The fit of {first['model']} noted of {cells.listed(people)}{example}: "
            f"{first['note'].rstrip('.')}."
        )
    more = len(kinds) - len(said)
    return said + [f"See the fit's report for {count(more, 'more kind')} of note."] * bool(more)


def misfits(gathered: Gathered, rows: pd.Index) -> pd.Series:
    """Whether each of `rows` has an estimate from a model that misfits that person's data."""
    marked = pd.Series(False, index=rows)
    for source, taken, fits in _used(gathered, rows):
        if "misfit" in (table := source.of("fits")):
            bad = source.whose(table[table["misfit"].isin([True])])
            marked.loc[taken[fits.isin(bad)]] = True
    return marked
