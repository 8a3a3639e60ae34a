"""What `groups` is given (files, result folders, DataFrames), as pieces that can be joined."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from ideomotor.errors import InputError
from ideomotor.joining.draws import Estimates
from ideomotor.results import Result, load
from ideomotor.results.folder import WORK
from ideomotor.results.record import RECORD, fingerprint, read_record
from ideomotor.sections import count, listed
from ideomotor.status import Status
from ideomotor.tables import EXCLUDED, FILE, ROW, Source, Table, cells, public, read_plain
from ideomotor.tables.participants import role_column

type Tables = Source | Result | Sequence[Source | Result]

ROLES = ("subject", "session", "block", "condition")
_ESTIMATES = {"subject", "model", "parameter", "level", "estimate"}
ORDER = ("subjects", "fits", "trials", "measures")
"""A result's main tables, coarsest first: where it has both, its measures are of frames."""


def identifier(label: str) -> str:
    """A label as it can stand in a formula without backticks: dbm-ddm is dbm_ddm."""
    return re.sub(r"^(?=\d)", "_", re.sub(r"\W+", "_", label).strip("_"))


@dataclass
class Piece:
    """One table, or one model's share of it, or one parameter's estimates.

    `keys` are the columns that say what a row is about, and `table` is the label of the source.
    `parameter` names the column of estimates, if it has one. `warnings` and `notes` are for the
    user if the piece is used. `shrunken` is None for separate fits; after a hierarchical fit, it
    says whether estimates were drawn toward values that depend on a group or level. A piece of
    estimates has the index of its `source`'s table. `spellings` maps a name to the column that
    differs from it only in capitals.
    """

    frame: pd.DataFrame
    keys: list[str]
    table: str
    part: str = ""
    model: str = ""
    parameter: str = ""
    shrunken: bool | None = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    source: Estimates | None = None
    spellings: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """For messages."""
        return f"{self.table}/{self.part}.csv" if self.part else self.table

    def find(self, name: str) -> str | None:
        """The column that `name` means: itself, or what follows the table, part or model."""
        name = self.spellings.get(name, name)
        for label in ("", self.table, self.part, self.model):
            for spelling in (label, identifier(label)):
                if label and name.startswith(f"{spelling}."):
                    name = name.removeprefix(f"{spelling}.")
                    break
            if name in self.frame:
                return name
        return None


def read_sources(tables: Tables) -> tuple[list[Piece], Table]:
    """Every piece, each source's coarser ones first, and a record of what was read."""
    sources = list(tables) if isinstance(tables, list | tuple) else [tables]
    if not sources:
        raise InputError("Give at least one table or result folder.")
    pieces: list[Piece] = []
    record = Table(pd.DataFrame())
    for source, label in zip(sources, _labels(sources), strict=True):
        result, only = _result(source)
        if result is None:
            table = read_plain(source)
            record.notes += table.notes
            record.inputs |= table.inputs or {label: fingerprint([public(table.frame)])}
            pieces += _from_plain(table.frame, label)
        else:
            record.inputs[label] = fingerprint(list(result.tables.values()))
            pieces += [piece for piece in _from_result(result, label) if only in (None, piece.part)]
    if not pieces:
        raise InputError("These results have no table with a row per person or trial.")
    if not any("subject" in piece.frame for piece in pieces):
        _name_people_by_file(pieces)
    return pieces, record


def _name_people_by_file(pieces: Sequence[Piece]) -> None:
    """Without ids, each file is one person; but a file or two more likely hold a row for each."""
    files = list(dict.fromkeys(file for piece in pieces for file in piece.frame[FILE].unique()))
    if len(files) > 2:
        people = dict(zip(files, _labels(files), strict=True))
        for piece in pieces:
            piece.frame["subject"] = piece.frame[FILE].map(people).astype("str")
            piece.keys.insert(0, "subject")
            piece.notes.append("No column holds ids, so each file is one person.")


def _labels(sources: Sequence[object]) -> list[str]:
    """Each source's name; with its folder's, or else its position, where two would be the same."""
    given = [source.path if isinstance(source, Result) else source for source in sources]
    paths = [Path(p).resolve() if isinstance(p, str | os.PathLike) else None for p in given]
    numbered = [f"table{at + 1}" for at in range(len(paths))]
    for depth in (1, 2):
        labels = [
            "_".join((path if path.is_dir() else path.with_suffix("")).parts[-depth:])
            if path and path.name
            else other
            for path, other in zip(paths, numbered, strict=True)
        ]
        if len(set(labels)) == len(labels):
            return labels
    return numbered


def _result(source: object) -> tuple[Result | None, str | None]:
    """The result that a source is, or is a file of; and then that file's table."""
    if isinstance(source, Result):
        return source, None
    if not isinstance(source, str | os.PathLike):
        return None, None
    path = Path(source).expanduser()
    if (path / WORK).exists() or read_record(path / RECORD):
        return load(path), None
    record = read_record(path.parent / RECORD)
    if record and path.suffix == ".csv" and path.stem in record["result"]["tables"]:
        result = load(path.parent)
        if "subject" in result.tables[path.stem]:
            return result, path.stem
    return None, None


def _with_roles(frame: pd.DataFrame, *more: str) -> tuple[pd.DataFrame, list[str]]:
    """`frame`, whose ids, sessions and so on also answer to those names; and keys, with `more`."""
    columns = {role: role_column(frame, role) for role in ROLES}
    frame = frame.assign(**{role: frame[name] for role, name in columns.items() if name})
    keys = [name for name in (*ROLES, "trial") if name in frame]
    return frame, list(dict.fromkeys([*keys, *more]))


def _from_plain(frame: pd.DataFrame, label: str) -> Iterator[Piece]:
    if set(frame) >= _ESTIMATES:
        yield from _parameters(public(frame), label, None)
    notes = []
    if (ids := role_column(frame, "subject")) not in (None, "subject"):
        notes.append(f"In {label}, {ids!r} tells people apart, and also answers to 'subject'.")
    frame, keys = _with_roles(frame)
    yield Piece(frame, keys, label, notes=notes)


def _split_by(estimates: pd.DataFrame) -> list[str]:
    """The `--by` columns of a fit, which stand between subject and model."""
    names = list(estimates)
    return names[names.index("subject") + 1 : names.index("model")]


def _sound(
    frame: pd.DataFrame, result: Result | None, model: str
) -> tuple[pd.DataFrame, list[str]]:
    """The rows of one model's table that do not come from a failed or unreliable fit."""
    fits = result.tables.get("fits") if result else None
    if fits is None or "model" not in fits:
        return frame, []
    bad = fits[(fits["model"] == model) & (fits["status"] != Status.OK)]
    if bad.empty:
        return frame, []
    keys = [name for name in ("subject", *_split_by(fits)) if name in frame]
    ours, theirs = (
        pd.MultiIndex.from_arrays([cells.as_text(table[name], keep=("NA",)) for name in keys])
        for table in (frame, bad)
    )
    names = bad[keys].astype(str).agg(", ".join, axis=1)
    warning = (
        f"Left out, because their fit of {model} failed or is unreliable: "
        f"{cells.listed(names, 20)}."
    )
    return frame[~ours.isin(theirs)], [warning]


def _sources(estimates: pd.DataFrame, result: Result | None) -> dict[str, Estimates]:
    """Each model's share of the estimates."""
    keys = ["subject", *_split_by(estimates)]
    shares = estimates.groupby("model")
    return {str(model): Estimates(rows, keys, str(model), result) for model, rows in shares}


def _parameters(estimates: pd.DataFrame, label: str, result: Result | None) -> Iterator[Piece]:
    """A piece per model and parameter, with a `--vary` level under its modelled column's name."""
    by, estimates = _split_by(estimates), estimates.reset_index(drop=True)
    sources = _sources(estimates, result)
    if "scale" in estimates:
        # A slope is an outcome of its own, as boundary_theta, and no level of its parameter.
        slope = estimates["scale"].fillna("") != ""
        names = (estimates["parameter"] + "_" + estimates["level"]).map(identifier, "ignore")
        estimates = estimates.assign(
            parameter=names.where(slope, estimates["parameter"]),
            level=estimates["level"].mask(slope, ""),
        )
    described = result.run.get("settings", {}).get("models", {}) if result else {}
    population = result.tables.get("population") if result else None
    for (model, parameter), rows in estimates.groupby(["model", "parameter"], sort=False):
        rows, warnings = _sound(rows, result, model)
        frame = rows[["subject", "model"]].assign(**{key: cells.natural(rows[key]) for key in by})
        varied = []
        if cells.as_text(rows["level"], keep=("NA", "None")).notna().any():
            varied = [described.get(model, {}).get("vary", {}).get(parameter, "level")]
            frame["level"] = frame[varied[0]] = cells.natural(rows["level"])
        frame[parameter] = rows["estimate"]
        shrunken = None
        if population is not None and (modelled := population["model"] == model).any():
            effects = not population.loc[modelled, "term"].isin(["mean", "sd"]).all()
            shrunken = effects or bool(by or varied)
        frame, keys = _with_roles(frame, *by, *varied)
        about = label, "estimates", model, parameter, shrunken
        yield Piece(frame, keys, *about, warnings=warnings, source=sources[str(model)])


def _from_result(result: Result, label: str) -> Iterator[Piece]:
    tables = {name: frame for name, frame in result.tables.items() if "subject" in frame}
    by: list[str] = []
    sources: dict[str, Estimates] = {}
    if set(tables.get("estimates", ())) >= _ESTIMATES:
        tables["estimates"] = tables["estimates"].reset_index(drop=True)
        by, sources = _split_by(tables["estimates"]), _sources(tables["estimates"], result)
        yield from _parameters(tables["estimates"], label, result)
    for name in sorted(tables, key=lambda name: (*ORDER, name).index(name)):
        frame = tables[name].assign(**{key: cells.natural(tables[name][key]) for key in by})
        frame = frame.assign(**{FILE: f"{label}/{name}.csv", ROW: range(2, len(frame) + 2)})
        modelled = result.kind == "fit" and "model" in frame
        for model, rows in frame.groupby("model", sort=False) if modelled else [("", frame)]:
            rows, warnings = _sound(rows, result, model)
            notes = []
            if EXCLUDED in rows and (out := rows[EXCLUDED].fillna("") != "").any():
                reasons = listed(rows.loc[out, EXCLUDED].value_counts().index, 3)
                notes.append(
                    f"Left out {count(out.sum(), 'row')} that {label}/{name}.csv marks "
                    f"as excluded ({reasons})."
                )
                rows = rows[~out]
            # A model's share of a table has no values in the columns of other models.
            rows, keys = _with_roles(rows.dropna(axis=1, how="all") if len(rows) else rows, *by)
            source = sources.get(model) if name == "estimates" else None
            pooled = name == "estimates" and "population" in result.tables
            yield Piece(rows, keys, label, name, model, "", pooled or None, notes, warnings, source)
