"""A saved result comes back exactly, and its text stays text."""

import csv
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from ideomotor import InputError
from ideomotor.results import Result, csv_files, load, provenance, write_table
from ideomotor.sections import Listing, Plot, Section

TEXTS = ["007", "NA", "", None, "nan", "1.0", "-1", "=1+1", "'=1+1", "+a", "-a", "@a", "\t=a"]
TEXTS += ["'", "'-1", " =a", 'a,"b"', "a\r\nb", "<b>$x$</b>", "被试", "true"]


def result(frame=None, **extras):
    frame = pd.DataFrame({"subject": ["007"], "x": [0.1]}) if frame is None else frame
    return Result("fit", {"estimates": frame}, provenance("fit", {}, None, 1), **extras)


def test_every_kind_of_column_returns_exactly(tmp_path):
    n = len(TEXTS)
    frame = pd.DataFrame(
        {
            "=text": TEXTS,
            "float": np.resize([0.1 + 0.2, -1e-310, np.inf, -np.inf, np.nan, 2.0], n),
            "whole floats": np.ones(n),
            "single": np.linspace(0, 1, n, dtype="float32"),
            "int": np.arange(n) + 2**60,
            "nullable": pd.array([2**60 + 1, None, *range(n - 2)], dtype="Int64"),
            "flag": np.arange(n) % 2 == 0,
            "maybe": pd.array([None, *[True] * (n - 1)], dtype="boolean"),
            "empty": np.full(n, np.nan),
            "levels": pd.Categorical(np.resize(["=b", "a", None], n), ["=b", "c", "a"], True),
            "numbered": pd.Categorical(np.resize([2, 1], n)),
            "bands": pd.cut(np.arange(n), 2).rename_categories(str),
            "date": pd.date_range("2020-01-01", periods=n, freq="36h").where(np.arange(n) > 0),
            "mixed": [1, "a", *[None] * (n - 2)],
        }
    )
    saved = result(frame).save(tmp_path)
    pd.testing.assert_frame_equal(load(tmp_path).estimates, saved.estimates, check_exact=True)
    typed = frame.drop(columns="mixed")
    pd.testing.assert_frame_equal(saved.estimates[typed.columns], typed)


@given(st.lists(st.none() | st.text(st.sampled_from("'=+-@\t\r\n ,\"1.ea")), max_size=8))
def test_any_text_returns_unchanged(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "texts.csv"
    frame = pd.DataFrame({"id": pd.Series(texts, dtype="str")})
    write_table(frame, path)
    pd.testing.assert_frame_equal(csv_files.read_table(path, csv_files.schema(frame)), frame)


def test_a_spreadsheet_finds_no_formula_and_negative_numbers_stay_numbers(tmp_path):
    frame = pd.DataFrame({"=id": ["=1+1", "+a", "-2+3", "@a", "-1"], "x": -1.5})
    write_table(frame, tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="", encoding="utf-8") as file:
        ids, numbers = zip(*csv.reader(file), strict=True)
    assert ids == ("'=id", "'=1+1", "'+a", "'-2+3", "'@a", "-1")
    assert set(numbers[1:]) == {"-1.5"}


def test_a_loaded_result_is_whole(tmp_path):
    table = Listing(pd.DataFrame({"Model": ["a"], "Mean": [-1234.56]}), "Key", printed=True)
    plot = Plot(lambda figure: figure.add_subplot().plot([1, 2]), "A line")
    sections = [Section("Part", [table, plot], ["Found."], ["Careful."])]
    saved = result(sections=sections, title="A study").save(tmp_path / "first")
    loaded = load(tmp_path / "first")
    assert (loaded.kind, loaded.title, loaded.run) == ("fit", "A study", saved.run)
    assert (loaded.findings, loaded.warnings) == (["Found."], ["Careful."])
    assert loaded.report == saved.report
    assert loaded.summary() == saved.summary()
    assert "-1,234.6" in repr(loaded)
    loaded.save(tmp_path / "second")
    for file in (tmp_path / "first").iterdir():
        assert (tmp_path / "second" / file.name).read_bytes() == file.read_bytes()
    assert pickle.loads(pickle.dumps(saved)).report == saved.report


def test_arviz_opens_the_draws_and_load_reads_them_on_demand(tmp_path):
    import arviz

    values = np.random.default_rng(0).normal(size=(1, 50, 2))
    draws = xr.Dataset(
        {"drift": (("chain", "draw", "subject"), values)},
        {"chain": [0], "draw": np.arange(50), "subject": ["007", "被试"]},
    )
    result(posterior={"posterior": draws, "my/file.py:Model": draws}).save(tmp_path)
    opened = arviz.from_netcdf(str(tmp_path / "posterior.nc"))
    np.testing.assert_array_equal(opened.posterior["drift"].sel(subject="007"), values[..., 0])
    assert load(tmp_path).posterior["my/file.py:Model"].equals(draws)

    stale = load(tmp_path)
    result(posterior={"posterior": draws + 1}).save(tmp_path)
    with pytest.raises(InputError, match="no longer belongs"):
        stale.posterior["posterior"]


def test_loading_imports_nothing_heavy(tmp_path):
    result().save(tmp_path)
    code = "import sys, ideomotor; ideomotor.load(sys.argv[1]).summary(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True).split()
    assert not {"jax", "matplotlib", "xarray"} & set(loaded)


def test_load_names_what_is_wrong(tmp_path):
    with pytest.raises(InputError, match="no folder"):
        load(tmp_path / "absent")
    (tmp_path / "run.json").write_text("[1]")
    with pytest.raises(InputError, match="not a result folder"):
        load(tmp_path)
    folder = result().save(tmp_path / "out").path
    with pytest.raises(InputError, match="is a file"):
        load(folder / "report.html")
    for text, message in [("subject,x\n", "0 of its 1 rows"), ("subject;x\n7;0,1\n", "no longer")]:
        (folder / "estimates.csv").write_text(text)
        with pytest.raises(InputError, match=message):
            load(folder)
    (folder / "estimates.csv").write_text("subject,x\n7,0.1\n")
    with pytest.warns(UserWarning, match="estimates.csv"):
        load(folder)
    (folder / "estimates.csv").unlink()
    with pytest.raises(InputError, match=r"lacks estimates\.csv"):
        load(folder)
    (folder / "run.json").write_text(json.dumps({"format_version": 3}))
    with pytest.raises(InputError, match="Upgrade"):
        load(folder)


def test_ok_follows_our_status_and_not_a_users_column():
    statuses = pd.DataFrame({"status": ["ok", "unreliable"]})
    assert not Result("fit", {"fits": statuses}, {}).ok
    assert Result("fit", {"fits": statuses[:1], "trials": statuses}, {}).ok


def test_nothing_is_drawn_until_the_report_is_needed():
    drawn = []
    lazy = result(
        sections=[Section("Part", [Plot(lambda f: drawn.append(f.add_subplot()), "Axes")])]
    )
    assert "estimates" in repr(lazy) and "estimates" in lazy._repr_html_()
    assert not drawn
    assert lazy.report == lazy.report
    assert len(drawn) == 1


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_folder_of_format_1_opens_whole():
    """`fit` wrote this folder for two simulated people. Never write it again: users have others."""
    old = load(Path(__file__).parent / "format-1")
    assert (old.kind, old.ok, old.run["format_version"], old.run["seed"]) == ("fit", True, 1, 0)
    rows = {"estimates": 16, "fits": 4, "comparison": 2, "bayes_factors": 2, "trials": 120}
    assert {name: len(table) for name, table in old.tables.items()} == rows
    assert list(old.trials["subject"].unique()) == ["007", "=NA"]
    first = old.estimates.iloc[0]
    assert list(first[:5]) == ["007", "dbm-ddm", "stability", "", 0.4424409220434252]
    assert old.fits["n_trials"].dtype == "int64"
    draws = old.posterior["posterior"]["stability"].sel(subject="007", model="dbm-ddm")
    assert float(draws.mean()) == pytest.approx(first["estimate"], abs=0.03)
    assert "the evidence favours ddm" in old.summary() and "the evidence favours ddm" in old.report


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_folder_of_format_2_opens_whole():
    """`measure` wrote this folder for two simulated people. Never write it again."""
    old = load(Path(__file__).parent / "format-2")
    assert (old.kind, old.run["format_version"], len(old.subjects)) == ("measure", 2, 2)
    assert old.figures and old.findings
    for name, figure in old.figures.items():
        assert figure.axes[0].has_data() and len(old.figures.data(name))
