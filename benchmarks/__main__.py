"""Run benchmarks, print and save their figures, and rewrite docs/benchmarks.md."""

import argparse
import pkgutil
import sys
import tempfile
import traceback
from importlib import import_module
from pathlib import Path
from types import ModuleType

from rich.console import Console
from rich.markdown import Markdown

from benchmarks import report, rows
from benchmarks.harness import Bench, BenchmarkError


def discover() -> dict[str, ModuleType]:
    """Every row by name, in the order of their `ORDER`."""
    names = [each.name for each in pkgutil.iter_modules(rows.__path__) if each.name[0] != "_"]
    found = {name: import_module(f"{rows.__name__}.{name}") for name in names}
    return dict(sorted(found.items(), key=lambda item: item[1].ORDER))


def main() -> int:
    """Exit with 1 if a row failed to run or its sides disagreed. A missed target is a result."""
    found = discover()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(found)}; or all")
    parser.add_argument("--full", action="store_true", help="give slow peers all of the work")
    parser.add_argument("--docs", action="store_true", help="only rewrite the page")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in found]:
        parser.error(f"no benchmark {unknown[0]!r}: choose from {', '.join(found)}")

    records, status = {}, 0
    for name in [] if options.docs else options.names or found:
        print(f"Running {name}", file=sys.stderr)
        try:
            with tempfile.TemporaryDirectory() as folder:
                records[name] = report.save(
                    name, found[name].run(Bench(Path(folder), options.full))
                )
        except Exception as error:
            cause = error if isinstance(error, BenchmarkError) else traceback.format_exc()
            print(f"{name} failed: {cause}", file=sys.stderr)
            status = 1
    report.write_page(found)
    if records:
        notes = [f"{name}: {report.remarks(record)}" for name, record in records.items()]
        text = "\n\n".join([report.table(records), *notes])
        Console().print(Markdown(text)) if sys.stdout.isatty() else print(text)
    return status


if __name__ == "__main__":
    sys.exit(main())
