import os
import socket
from functools import partial
from unittest.mock import ANY

import numpy as np
import pytest
from action_support import PATTERNS, label_of, stranger, write_clips, write_name

from muxcam.instrument import InputError
from muxcam.instrument.actions import Settings, train
from muxcam.instrument.batch import Job, Task, Workers, Workspace, cluster, fingerprint
from muxcam.instrument.batch.workspace import load


def jobs(folder, names, key="1"):
    return [Job(name, folder / f"{name}.txt", write_name, key) for name in names.split()]


def local_cluster(workers):
    from distributed import LocalCluster

    return LocalCluster(
        host="127.0.0.1",
        protocol="tcp://",
        n_workers=workers,
        threads_per_worker=1,
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=50,
    )


def test_a_bad_job_stops_nothing_and_a_rerun_resumes(tmp_path):
    first = Workers(1).run(jobs(tmp_path, "a bad bug b"))
    assert (first.done, first.failed) == (["a", "b"], {"bad": "It is bad.", "bug": ANY})
    assert first.failed["bug"].startswith("KeyError: 'oops' (action_support.py, line")
    (tmp_path / "b.txt").write_text("cut")
    second = Workers(1).run(jobs(tmp_path, "a bad b c"))
    assert (second.kept, second.done, list(second.failed)) == (["a"], ["b", "c"], ["bad"])
    assert Workers(1).run(jobs(tmp_path, "a", key="changed")).done == ["a"]


def test_an_interrupted_run_keeps_what_it_finished(tmp_path):
    def interrupt(stage, done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Workers(1, progress=interrupt).run(jobs(tmp_path, "a b"))
    report = Workers(1).run(jobs(tmp_path, "a b"))
    assert (report.kept, report.done) == (["a"], ["b"])


def test_local_processes_survive_a_job_that_kills_them(tmp_path):
    with Workers(2) as workers:
        report = workers.run(jobs(tmp_path, "fatal a bad b"))
    assert sorted(report.done) == ["a", "b"]
    assert "died twice" in report.failed["fatal"]
    assert (tmp_path / "a.txt").read_text() != f"a {os.getpid()}"
    assert not list(tmp_path.glob(".partial*"))


def test_a_dask_cluster_finishes_after_a_worker_is_killed_and_trains(tmp_path):
    with local_cluster(2) as dask, Workers(scheduler=dask.scheduler_address) as workers:
        report = workers.run(jobs(tmp_path, "a b kill bad c d"))
        assert (tmp_path / "kill.killed").exists()
        assert (sorted(report.done), report.failed) == (["a", "b", "c", "d", "kill"], {"bad": "It is bad."})
        assert (tmp_path / "a.txt").read_text() != f"a {os.getpid()}"
        assert len(workers.run(jobs(tmp_path, "a b kill c d")).kept) == 5
        clips = write_clips(tmp_path / "clips", ("walk", "wave"), frames=18)
        model = train(clips, PATTERNS, Settings(filters_per_action=1), Workspace(tmp_path / "work", workers)).model
    assert label_of(stranger("wave")[0], model) == "wave"


def test_a_cluster_without_workers_is_not_waited_on_for_ever(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE_S", 0)
    with (
        local_cluster(0) as dask,
        Workers(scheduler=dask.scheduler_address) as workers,
        pytest.raises(InputError, match=r"no workers.*resume"),
    ):
        workers.run(jobs(tmp_path, "a"))


def test_a_scheduler_that_does_not_answer_is_explained(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_S", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            Workers(scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")


def test_a_workspace_computes_each_result_once(tmp_path):
    calls = []

    def square(number):
        calls.append(number)
        return {"square": number**2}

    for numbers in ([1, 2], [2, 3]):
        files = Workspace(tmp_path).run("Squaring", {n: Task(str(n), partial(square, n), (n,)) for n in numbers})
    assert calls == [1, 2, 3]
    assert {number: load(file)["square"] for number, file in files.items()} == {2: 4, 3: 9}


def test_fingerprints_follow_files_and_values(tmp_path):
    seen = {fingerprint(tmp_path), fingerprint(np.zeros(4)), fingerprint(np.zeros((2, 2))), fingerprint(np.ones(4))}
    for text in ("a", "ab"):
        (tmp_path / "frame").write_text(text)
        seen |= {fingerprint(tmp_path), fingerprint(tmp_path / "frame")}
    assert len(seen) == 8
    assert fingerprint(tmp_path) in seen
