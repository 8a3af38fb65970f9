import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from distributed import LocalCluster

import maxprod
from maxprod.protein.batch import cluster
from maxprod.protein.batch.planning import Plan, Targets
from maxprod.protein.batch.running import run_batch


@pytest.fixture
def scheduler(tmp_path_factory):
    """A real scheduler's address, and its two workers: processes with a working folder of their own."""
    with ExitStack() as stack:
        local = stack.enter_context(
            LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0", silence_logs=50)
        )
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
        command += ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
        workers = []
        for _ in range(2):
            worker = subprocess.Popen(
                command, cwd=tmp_path_factory.mktemp("worker"), stderr=subprocess.DEVNULL
            )
            stack.enter_context(worker)
            stack.callback(worker.kill)
            workers.append(worker)
        local.wait_for_workers(2, timeout=120)
        yield local.scheduler_address, workers


def test_a_batch_on_dask_survives_a_killed_worker_and_a_bad_file(cli, copies, summary, scheduler):
    (address, workers), folder = scheduler, copies(12)
    (folder / "7.pdb").write_text("no structure\n")
    jobs = Plan([Path("in")], Targets(Path("out")), {}).batch()
    workers[0].send_signal(signal.SIGSTOP)  # so that it is sure to die with jobs in hand
    outcomes = run_batch(jobs, summary=None, resume=False, threads=None, scheduler=address)
    early = [next(outcomes) for _ in range(3)]
    workers[0].kill()
    assert len(list(Path("out").glob("*.pdb"))) < 11
    assert len([*early, *outcomes]) == 12
    assert [row["output"] for row in summary() if row["status"] != "packed"] == ["7.pdb"]
    expected = maxprod.pack("in/0.pdb").text("pdb")
    assert [path.read_text() for path in Path("out").glob("*.pdb")] == [expected] * 11

    Path("in/7.pdb").write_bytes(Path("in/0.pdb").read_bytes())
    assert "1 packed, 11 resumed" in cli(f"pack in -o out --resume --scheduler {address}").stderr


def test_a_scheduler_that_does_not_answer_is_one_line(cli, copies, monkeypatch):
    copies(1)
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:  # ours, and not listening
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        (message,) = cli(f"pack in -o out --scheduler {address}", status=1).stderr.splitlines()
    assert f"{address}: no Dask scheduler answers" in message


def test_without_dask_the_error_names_the_extra(cli, copies, monkeypatch):
    copies(1)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "`cluster` extra" in cli("pack in -o out --scheduler unused", status=1).stderr
