"""Figures as saved records, and those as tables for the terminal and the manual."""

import datetime
import inspect
import json
import os
import platform
import re
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from types import ModuleType
from typing import Any

from benchmarks.harness import HERE, Comparison, Cost, Limit, Timings

RESULTS = HERE / "results"
PAGE = HERE.parent / "docs" / "benchmarks.md"
MARKER = "<!-- The rest is written by `python -m benchmarks`. -->"
COLUMNS = ("Work", "Ours", "Peer", "Ratio", "Target", "Met")


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _seconds(value: float) -> str:
    for unit, size in [("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)]:
        if value >= size:
            return f"{_number(value / size)} {unit}"
    return f"{_number(value * 1e9)} ns"


def _cost(cost: Cost) -> str:
    return f"{_seconds(cost.cpu)} CPU, {_seconds(cost.wall)} wall"


def _cells(figure: Comparison | Limit) -> dict[str, str]:
    if isinstance(figure, Comparison):
        value, at_least, unit = figure.peer.cpu / figure.ours.cpu, True, "×"
        sides = [_cost(figure.ours), f"{figure.peer_name}: {_cost(figure.peer)}"]
        sides.append(f"{_number(value)}×")
    else:
        value, at_least = figure.value, figure.at_least
        unit = figure.unit if figure.unit == "×" else f" {figure.unit}"
        cost = f" ({_cost(figure.cost)})" if figure.cost else ""
        sides = [f"{_number(value)}{unit}{cost}", "", ""]
    verdict = ["", ""]
    if figure.target is not None:
        met = value >= figure.target if at_least else value <= figure.target
        verdict = [f"{'≥' if at_least else '≤'} {figure.target:g}{unit}", "yes" if met else "no"]
    return dict(zip(COLUMNS, [figure.work, *sides, *verdict], strict=True)) | {"note": figure.note}


def _timings(figure: Timings) -> dict[str, str]:
    seconds = {way[0].upper() + way[1:]: _number(cost.cpu) for way, cost in figure.costs.items()}
    memory = max(cost.memory for cost in figure.costs.values())
    return {"Work": figure.work, "Memory, GB": f"{memory / 1e9:.1f}", **seconds}


def _machine() -> str:
    details = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", details.read_text()) if details.exists() else None
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GiB, "
        f"{platform.system()}, Python {platform.python_version()}, JAX {version('jax')}"
    )


def save(name: str, figures: Sequence[Comparison | Limit | Timings]) -> dict[str, Any]:
    """Write a row's figures to results/NAME.json, with when and where they were measured."""
    record = {
        "date": datetime.date.today().isoformat(),
        "machine": _machine(),
        "load": round(os.getloadavg()[0], 1),
        "figures": [_cells(each) for each in figures if not isinstance(each, Timings)],
        "timings": [_timings(each) for each in figures if isinstance(each, Timings)],
    }
    RESULTS.mkdir(exist_ok=True)
    text = json.dumps(record, indent=2, ensure_ascii=False)
    (RESULTS / f"{name}.json").write_text(text + "\n", encoding="utf-8")
    return record


def _markdown(columns: Sequence[str], rows: Sequence[Mapping[str, str]]) -> str:
    lines = [columns, ["---"] * len(columns), *([row.get(c, "") for c in columns] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""


def table(records: Mapping[str, Any]) -> str:
    """A Markdown table with a line per figure, then each record's table of timings."""
    rows = [{"Benchmark": name, **row} for name, own in records.items() for row in own["figures"]]
    parts = [_markdown(["Benchmark", *COLUMNS], rows)]
    for name, record in records.items():
        if timings := record.get("timings"):
            columns = list(dict.fromkeys(key for row in timings for key in row))
            parts += [f"CPU seconds of [{name}](#{name}):", _markdown(columns, timings)]
    return "\n\n".join(filter(None, parts))


def remarks(record: Mapping[str, Any]) -> str:
    """The figures' notes, and the conditions of the run."""
    notes = [cells["note"] for cells in record["figures"] if cells["note"]]
    conditions = f"Measured on {record['date']}: {record['machine']}; load {record['load']}."
    return " ".join([*notes, conditions])


def write_page(rows: Mapping[str, ModuleType]) -> None:
    """Rewrite the manual's page below its marker, from the saved records and the docstrings."""
    paths = {name: RESULTS / f"{name}.json" for name in rows}
    records = {name: json.loads(path.read_bytes()) for name, path in paths.items() if path.exists()}
    introduction = PAGE.read_text(encoding="utf-8").partition(MARKER)[0]
    parts = [introduction + MARKER, "## Figures", table(records), "## Methods"]
    for name, row in rows.items():
        measured = remarks(records[name]) if name in records else "No figure has been recorded."
        parts += [f"### {name}", inspect.getdoc(row) or "", measured]
    PAGE.write_text("\n\n".join(parts) + "\n", encoding="utf-8")
