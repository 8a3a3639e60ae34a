"""An output folder loses nothing."""

import errno
import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ideomotor import InputError
from ideomotor.results import Folder, Result, csv_files, load, provenance

RUN = provenance("fit", {"models": ["ddm"]}, None, 1) | {"inputs": {"data/a.csv": "1f"}}
OTHER = RUN | {"seed": 2}
ALWAYS = ("report.html", "run.json", "sections.json.gz")


def result(run=RUN, names=("estimates", "fits")):
    return Result("fit", {name: pd.DataFrame({"seed": [run["seed"]]}) for name in names}, run)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def visible(folder):
    return {file.name for file in folder.iterdir()} - {".ideomotor.lock"}


@pytest.mark.parametrize(
    ("change", "word"),
    [
        ({"seed": 2}, "seed"),
        ({"command": "measure"}, "command"),
        ({"settings": {}}, "settings"),
        ({"inputs": {"data/a.csv": "2e"}}, "data"),
    ],
)
def test_other_results_are_not_replaced_unasked(tmp_path, change, word):
    result().save(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"not the same {word}.*overwrite=True"):
        Folder(tmp_path, RUN | change)
    assert contents(tmp_path) == before


def test_the_same_run_may_be_redone_from_anywhere_unless_its_files_were_edited(tmp_path):
    result().save(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    result(RUN | {"inputs": {"../elsewhere/a.csv": "1f"}}).save(tmp_path)
    assert visible(tmp_path) == {
        "estimates.csv",
        "fits.csv",
        *ALWAYS,
        "notes.txt",
    }
    (tmp_path / "fits.csv").write_text("seed,my remark\n1,odd\n")
    with pytest.raises(InputError, match=r"edited.*fits\.csv"):
        Folder(tmp_path, RUN)


def test_overwrite_touches_only_what_was_written(tmp_path):
    (tmp_path / "data.csv").write_text("mine")
    with pytest.raises(InputError, match=r"other files \(data\.csv\)"):
        Folder(tmp_path, RUN)
    assert [file.name for file in tmp_path.iterdir()] == ["data.csv"]
    result(names=["estimates", "fits", "comparison"]).save(tmp_path, overwrite=True)
    (tmp_path / "fits.csv").write_text("now mine")
    result(OTHER, ["estimates"]).save(tmp_path, overwrite=True)
    assert visible(tmp_path) == {"data.csv", "estimates.csv", "fits.csv", *ALWAYS}
    assert (tmp_path / "fits.csv").read_text() == "now mine"
    assert list(load(tmp_path).tables) == ["estimates"]


@pytest.mark.parametrize("name", ["run.json", "report.html", "trials.csv", "unusual.csv"])
def test_a_users_file_is_safe_even_from_overwrite(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="did not write"):
        result(names=["trials", "unusual"]).save(tmp_path, overwrite=True)
    assert visible(tmp_path) == {name}
    assert (tmp_path / name).read_text() == "mine"


def test_a_record_cannot_name_files_outside_its_folder(tmp_path):
    folder = result().save(tmp_path / "out").path
    record = json.loads((folder / "run.json").read_text())
    record["result"]["files"]["../data.csv"] = ""
    (folder / "run.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match="did not write"):
        Folder(folder, OTHER, overwrite=True)


def test_kept_tasks_are_recalled_by_the_same_run_only(tmp_path):
    draws = np.arange(6, dtype="float32").reshape(2, 3)
    record = {"draws": draws, "more": {"ids": np.array(["007"]), "k": np.float64("nan")}, "n": None}
    Folder(tmp_path, RUN).keep("../<odd>:key", record)
    with pytest.raises(InputError, match="unfinished"):
        load(tmp_path)
    with pytest.raises(InputError, match="unfinished"):
        Folder(tmp_path, OTHER)
    assert Folder(tmp_path, OTHER, overwrite=True).recall("../<odd>:key") is None
    assert Folder(tmp_path, RUN | {"versions": {"jax": "99"}}).recall("../<odd>:key") is None

    resumed = Folder(tmp_path, RUN)
    np.testing.assert_equal(resumed.recall("../<odd>:key"), record)
    assert resumed.recall("../<odd>:key")["draws"].dtype == "float32"
    assert resumed.recall("another") is None
    resumed.finish(result())
    assert ".ideomotor" not in visible(tmp_path)


@pytest.mark.parametrize("length", [0, 3, 200])
def test_a_task_cut_short_is_done_again(tmp_path, length):
    folder = Folder(tmp_path, RUN)
    folder.keep("a", {"draws": np.ones(100)})
    (file,) = tmp_path.rglob("*.npz")
    file.write_bytes(file.read_bytes()[:length])
    assert folder.recall("a") is None


def test_a_full_disk_keeps_the_earlier_result_and_the_tasks(tmp_path, monkeypatch):
    result().save(tmp_path)
    folder = Folder(tmp_path, OTHER, overwrite=True)
    folder.keep("a", {"n": 1})
    before = contents(tmp_path)

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(csv_files.csv, "write_csv", full)
    with pytest.raises(OSError, match="No space"):
        folder.finish(result(OTHER))
    assert contents(tmp_path) == before


def test_a_crash_at_any_step_leaves_one_whole_result(tmp_path, monkeypatch):
    survivors = []
    for step in itertools.count():
        folder = result(names=["estimates", "fits", "comparison"]).save(tmp_path / str(step)).path
        steps = itertools.count()

        def crashing(real, step=step, steps=steps):
            def act(*arguments, **options):
                if next(steps) >= step:
                    raise KeyboardInterrupt
                return real(*arguments, **options)

            return act

        with monkeypatch.context() as patch:
            for name in ("replace", "rename", "unlink"):
                patch.setattr(Path, name, crashing(getattr(Path, name)))
            try:
                result(OTHER).save(folder, overwrite=True)
                break
            except KeyboardInterrupt:
                pass
        found = load(folder)
        assert {table["seed"][0] for table in found.tables.values()} == {found.run["seed"]}
        survivors.append(found.run["seed"])
        result(OTHER).save(folder, overwrite=True)
        assert visible(folder) == {"estimates.csv", "fits.csv", *ALWAYS}
    assert survivors == sorted(survivors) and set(survivors) == {1, 2}


def test_of_two_different_runs_at_once_the_later_is_refused_and_keeps_its_work(tmp_path):
    first, second = Folder(tmp_path, RUN), Folder(tmp_path, OTHER)
    second.keep("a", {"n": 2})
    assert first.recall("a") is None
    first.finish(result())
    with pytest.raises(InputError, match="another run"):
        second.finish(result(OTHER))
    assert load(tmp_path).run["seed"] == 1
    assert Folder(tmp_path, OTHER, overwrite=True).recall("a") == {"n": 2}


def test_simultaneous_writers_leave_one_whole_result(tmp_path):
    def work(seed):
        run = RUN | {"seed": seed % 3}
        folder = Folder(tmp_path, run, overwrite=True)
        for task in range(20):
            folder.keep(str(task), {"draws": np.full(9, run["seed"])})
        folder.finish(result(run))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(12)))
    found = load(tmp_path)
    assert {table["seed"][0] for table in found.tables.values()} == {found.run["seed"]}
