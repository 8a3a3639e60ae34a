"""`models`: what can be fitted, with its parameters, options and columns."""

import html
import shutil
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from ideomotor.inference.loading import ModelName, resolve_model
from ideomotor.paradigms import find_model, model_names
from ideomotor.remedies import in_python


@dataclass(frozen=True, repr=False)
class Description:
    """A heading and tables by name, which print as text and display in a notebook."""

    heading: str
    tables: Mapping[str, pd.DataFrame]

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.tables[name]

    def summary(self, shell: bool = False) -> str:
        """All of it as text. With `shell`, commands are named as the command line takes them."""
        blocks = [f"{name.capitalize()}\n{_text(t)}" for name, t in self.tables.items() if len(t)]
        return "\n\n".join([self.heading if shell else in_python(self.heading), *blocks])

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        tables = (
            f"<h4>{n.capitalize()}</h4>{t.to_html(index=False)}" for n, t in self.tables.items()
        )
        return f"<p>{html.escape(in_python(self.heading))}</p>{''.join(tables)}"


def _text(table: pd.DataFrame) -> str:
    """Aligned columns, with the last, a sentence, wrapped beneath its row if it does not fit."""
    cells = [list(table.columns), *table.astype(str).to_numpy().tolist()]
    widths = [max(len(row[index]) for row in cells) for index in range(table.shape[1])]
    room = min(shutil.get_terminal_size((100, 0)).columns, 110)
    beside = sum(widths) + 2 * len(widths) <= room
    lines = []
    for number, (*short, sentence) in enumerate(cells):
        line = "  " + "  ".join(map(str.ljust, short, widths, strict=False))
        lines.append(f"{line}  {sentence}".rstrip() if beside else line.rstrip())
        if number and not beside:
            lines += textwrap.wrap(
                sentence, room, initial_indent=" " * 6, subsequent_indent=" " * 6
            )
    return "\n".join(lines)


def models(name: ModelName | None = None) -> Description:
    """The built-in models, or one model's `parameters`, `options` and `columns`.

    Args:
        name: A model's name, "FILE.py:NAME", or a `Model`.

    Example:
        >>> ideomotor.models("dbm-ddm")["parameters"]
    """
    if name is None:
        built_in = {label: find_model(label) for label in model_names()}
        rows = [(label, model.paradigm.name, model.summary) for label, model in built_in.items()]
        table = pd.DataFrame(rows, columns=["model", "paradigm", "summary"])
        return Description("`ideomotor models NAME` describes one in full.", {"models": table})
    label, model = resolve_model(name)
    parameters = [
        (p.name, p.symbol, p.unit, f"{p.default:g}", "held" if p.held else str(p.prior), p.meaning)
        for p in model.parameters
    ]
    options = [
        (option.name, str(getattr(model, option.name)), option.allowed, option.meaning)
        for option in model.options()
    ]
    columns = [
        (role.name, "yes" if role.required else "no", role.unit, role.meaning)
        for role in model.paradigm.roles
    ]
    return Description(
        f"{label} ({model.paradigm.name}): {model.summary}",
        {
            "parameters": pd.DataFrame(
                parameters, columns=["parameter", "symbol", "unit", "default", "prior", "meaning"]
            ),
            "options": pd.DataFrame(options, columns=["option", "value", "takes", "meaning"]),
            "columns": pd.DataFrame(columns, columns=["role", "required", "unit", "meaning"]),
        },
    )
