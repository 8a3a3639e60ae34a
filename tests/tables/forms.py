"""The messy forms in which a clean table is really saved, and a check that each reads the same.

    @pytest.mark.parametrize("form", FORMS)
    def test_form(form, tmp_path):
        assert_reads_alike(paradigm, clean_frame, form, tmp_path)

The clean frame has the roles' own names and a `subject`, as `simulate` writes them. Each form
takes it, the paradigm's roles and a folder, and gives the data to read.
"""

import csv
import gzip

import numpy as np
import pandas as pd

from ideomotor.tables import EXCLUDED, RUN, UNSEEN, Reading

FORMS = {}


def form(function):
    FORMS[function.__name__] = function
    return function


def _saved(folder, content, name="study.csv", encoding="utf-8"):
    path = folder / name
    path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
    return path


def _csv(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def _text_form(name, change=lambda text: text, file="study.csv", encoding="utf-8", **options):
    def write(frame, roles, folder):
        text = _csv(frame.assign(remark="café – naïve’s"), **options)
        return _saved(folder, change(text), file, encoding)

    FORMS[name] = write


_text_form("plain")
_text_form("tabs", file="study.tsv", sep="\t")
_text_form("semicolons_and_decimal_commas", sep=";", decimal=",")
_text_form("tabs_and_decimal_commas", sep="\t", decimal=",")
_text_form("all_quoted", quoting=csv.QUOTE_ALL)
_text_form("bom", encoding="utf-8-sig")
_text_form("utf16", file="study.txt", encoding="utf-16", sep="\t")
_text_form("windows_encoding", encoding="cp1252")
_text_form("crlf", lineterminator="\r\n")
_text_form("cr", lineterminator="\r")
_text_form("no_final_newline", str.rstrip)
_text_form("title", lambda text: "My study, wave 2\n\n" + text)
_text_form("padded_title", lambda text: "My study,,,\n,,,\n" + text)
_text_form("excel_sep_line", lambda text: "sep=;\n" + text, sep=";")
_text_form("empty_rows", lambda text: text.replace("\n", "\n\n", 3) + ",,,\n\n")
_text_form("stray_spaces", lambda text: text.replace(",", " , "))
_text_form("trailing_commas", lambda text: text.replace("\n", ",\n"))
_text_form("row_names", index=True)
_text_form("gzip", lambda text: gzip.compress(text.encode()), file="study.csv.gz")
for _word in ("NA", "n/a", "null", "None", "undefined", "NaN"):
    _text_form(f"missing_as_{_word.replace('/', '_')}", na_rep=_word)


def _people(frame):
    return [rows for _, rows in frame.groupby("subject", sort=False)]


def _names(roles, frame, *kinds):
    return [role.name for role in roles if role.kind in kinds and role.name in frame]


@form
def upper_case_headings(frame, roles, folder):
    return _saved(folder, _csv(frame.rename(columns=str.upper)))


@form
def participant_heading(frame, roles, folder):
    return _saved(folder, _csv(frame.rename(columns={"subject": "Participant ID"})))


@form
def true_and_false(frame, roles, folder):
    flags = {
        name: frame[name].map({1: "True", 0: "False"}) for name in _names(roles, frame, "flag")
    }
    return _saved(folder, _csv(frame.assign(**flags)))


@form
def whole_numbers_as_floats(frame, roles, folder):
    return _saved(folder, _csv(frame.astype(dict.fromkeys(frame.select_dtypes(int), float))))


@form
def milliseconds(frame, roles, folder):
    times = {name: frame[name] * 1000 for name in _names(roles, frame, "duration", "clock")}
    return _saved(folder, _csv(frame.assign(**times)))


@form
def file_per_person_in_another_column_order(frame, roles, folder):
    for number, rows in enumerate(_people(frame)):
        shuffled = rows[np.random.default_rng(number).permutation(rows.columns)]
        shuffled = shuffled.rename(columns=str.title) if number % 2 else shuffled
        _saved(folder, _csv(shuffled, sep=",\t"[number % 2]), f"person {number}.csv")
    _saved(folder, "About these data, at length.\n", "README.txt")
    _saved(folder, b"\x80\x04\x00", "person 0.psydat")
    return folder


@form
def files_pasted_together(frame, roles, folder):
    return _saved(folder, "".join(_csv(rows) for rows in _people(frame)))


@form
def json_records(frame, roles, folder):
    return _saved(folder, frame.to_json(orient="records", double_precision=15), "study.json")


@form
def xlsx(frame, roles, folder):
    frame.to_excel(folder / "study.xlsx", index=False, startrow=1)
    return folder / "study.xlsx"


@form
def parquet(frame, roles, folder):
    frame.to_parquet(folder / "study.parquet")
    return folder / "study.parquet"


@form
def frame_per_person(frame, roles, folder):
    return _people(frame)


@form
def lists_in_cells(frame, roles, folder):
    series = [role.name for role in roles if role.series and role.name in frame]
    if not series:
        return frame
    keys = frame[[name for name in ("subject", "session", "block", "trial") if name in frame]]
    trials = frame.groupby((keys != keys.shift()).any(axis=1).cumsum())
    varying = [name for name in frame if name in series or trials[name].nunique().max() > 1]
    lists = {name: trials[name].agg(lambda each: str(each.tolist())) for name in varying}
    return _saved(folder, _csv(trials.first().assign(**lists)))


def assert_reads_alike(paradigm, clean, form, folder, instructions=None):
    """Check that the named form of `clean` gives the table that `clean` itself gives."""
    instructions = instructions or Reading()
    expected = paradigm.read(clean, instructions).frame
    found = paradigm.read(FORMS[form](clean, paradigm.roles, folder), instructions).frame
    wanted = {"subject", "session", "block", "condition", EXCLUDED, RUN, UNSEEN}
    names = [name for name in expected if name in wanted | {role.name for role in paradigm.roles}]
    pd.testing.assert_frame_equal(found[names], expected[names], rtol=1e-9, atol=1e-12)
