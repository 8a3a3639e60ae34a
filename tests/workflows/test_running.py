"""Processes, clusters and interruptions give the numbers of a plain run."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest

import ideomotor
from ideomotor import runner as tasks
from ideomotor.inference.person import task as fit_task
from tests.support import command

OWN = f"{Path(__file__).parents[2] / 'docs' / 'examples' / 'logistic.py'}:Logistic"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    file = tmp_path_factory.mktemp("study") / "study.csv"
    ideomotor.simulate("ddm:plain=yes", subjects=40, trials=60, out=file)
    return file, ideomotor.fit(file, "ddm:plain=yes", workers=1)


def assert_same(found, expected):
    for name, table in expected.tables.items():
        pd.testing.assert_frame_equal(found.tables[name], table, check_exact=True)


def test_a_long_job_moves_to_processes(monkeypatch):
    monkeypatch.setattr(tasks._Cores, "_LONG", 0.0)
    places = tasks.Runner(2).map(lambda _: time.sleep(0.02) or os.getpid(), range(30), 30, "")
    assert places[0] == os.getpid()
    assert len(set(places)) == 2
    data = ideomotor.simulate(OWN, subjects=16)
    fit = partial(ideomotor.fit, data, OWN, hierarchical=True)
    assert_same(fit(workers=2), fit(workers=1))


def test_held_workers_serve_every_pass_and_then_stop(monkeypatch):
    monkeypatch.setattr(tasks._Cores, "_LONG", 0.0)
    runner = tasks.Runner(2)
    with runner.held():
        passes = [
            set(runner.map(lambda _: time.sleep(0.02) or os.getpid(), range(30), 30, ""))
            for _ in range(2)
        ]
    assert passes[0] == passes[1]
    (worker,) = passes[0] - {os.getpid()}
    assert worker not in [child.pid for child in multiprocessing.active_children()]


def test_a_cluster_gives_the_same_even_if_a_worker_is_killed(study, monkeypatch):
    distributed = pytest.importorskip("distributed")
    file, expected = study
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        cluster.get_client() as client,
    ):
        victim = next(iter(client.run(os.getpid).values()))
        each = tasks.Runner.each

        def killing(self, *arguments):
            for count, answer in enumerate(each(self, *arguments)):
                if count == 5:
                    os.kill(victim, signal.SIGKILL)
                yield answer

        with monkeypatch.context() as patch:
            patch.setattr(tasks.Runner, "each", killing)
            assert_same(
                ideomotor.fit(file, "ddm:plain=yes", scheduler=cluster.scheduler_address), expected
            )
        assert victim not in client.run(os.getpid).values()
        data = ideomotor.simulate(OWN, subjects=4)
        for work in (
            partial(ideomotor.fit, data, OWN, hierarchical=True),
            partial(ideomotor.recover, OWN, 4),
            partial(ideomotor.measure, "driving", ideomotor.simulate("pd-driver", 3, 4)),
            partial(ideomotor.power, OWN, "bias", correlation=0.5, subjects=20, simulations=10),
        ):
            assert_same(work(scheduler=client), work())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_the_same_command_resumes(study, tmp_path, monkeypatch, stop):
    file, expected = study
    arguments = ["fit", file, "--model", "ddm:plain=yes", "--workers", "1", "--out", tmp_path]
    # A test run in the background would otherwise pass on its deafness to Ctrl-C.
    code = "import signal as s, ideomotor.cli as c; s.signal(2, s.default_int_handler); c.main()"
    running = subprocess.Popen([sys.executable, "-c", code, *arguments], stderr=subprocess.PIPE)
    while running.poll() is None and len(list(tmp_path.rglob("*.npz"))) < 5:
        time.sleep(0.01)
    running.send_signal(stop)
    assert b"Traceback" not in running.communicate()[1]
    assert not (tmp_path / "estimates.csv").exists()
    assert command(*arguments, "--seed", 1).returncode == 2

    fresh, fit_person = [], fit_task.fit_person
    monkeypatch.setattr(fit_task, "fit_person", lambda *a: fresh.append(1) or fit_person(*a))
    resumed = ideomotor.fit(file, "ddm:plain=yes", out=tmp_path)
    assert 0 < len(fresh) <= 36
    assert_same(resumed, expected)
    assert_same(ideomotor.load(tmp_path), expected)


def test_a_disk_that_fills_while_draws_are_written_loses_nothing(tmp_path):
    pytest.importorskip("resource")
    code = """if True:
        import resource, sys, numpy, pytest, xarray, ideomotor
        draws = xarray.Dataset({name: (("chain", "draw"), numpy.ones((4, 9999))) for name in "ab"})
        result = ideomotor.Result("fit", {}, {"command": "fit"}, posterior={"posterior": draws})
        result.report = ""
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        for size in (1_000, 5_000, 100_000):
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
            with pytest.raises(OSError):
                result.save(sys.argv[1])
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        result.save(sys.argv[1])
    """
    ended = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")
    assert ideomotor.load(tmp_path).posterior["posterior"]["b"].shape == (4, 9999)


def test_a_notebook_gets_a_bar_without_widgets(monkeypatch):
    notebook = mock.Mock()
    monkeypatch.setitem(sys.modules, "IPython.display", notebook)
    monkeypatch.setattr(tasks, "Console", lambda **_: mock.Mock(is_jupyter=True))
    assert tasks.Runner(1).map(abs, [-1, -2], 2, "Fitting") == [1, 2]
    *_, full, cleared = notebook.display().update.call_args_list
    assert 'value="2" max="2"' in full.args[0]["text/html"]
    assert cleared.args[0] == {"text/plain": ""}
