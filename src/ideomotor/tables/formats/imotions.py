"""iMotions 8 and later describe the respondent and each column above the table, up to `#DATA`."""

import re
from pathlib import Path

import pyarrow as pa

from ideomotor.errors import InputError
from ideomotor.tables.formats import delimited


def read(path: Path, text: str) -> delimited.Loaded:
    """The table, with the respondent's name as `subject`."""
    marker = re.search(r'(?m)(?:^|(?<=\r))"?#DATA\b[^\r\n]*(\r\n?|\n)', text)
    if marker is None:
        raise InputError(f"{path} has no line #DATA. Use the file as iMotions exported it.")
    above = text[: marker.end()]
    table, rows = delimited.parse(path, text[marker.end() :])
    name = re.search(r'#Respondent Name"?[,;\t](?:"([^"]+)"|([^,;\t\r\n]+))', above)
    if name and "subject" not in table.column_names:
        table = table.append_column("subject", pa.repeat(name[1] or name[2], len(table)))
    return table, rows + len(above.splitlines())
