import os
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
from invented import patients

import bayeside
from bayeside.cli import main
from bayeside.core import parallel, progress

distributed = pytest.importorskip("distributed")
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two workers: their address, and the workers' process ids."""
    address, dask = free_address(), [sys.executable, "-m", "dask"]
    scheduler = [*dask, "scheduler", "--port", address.rpartition(":")[2], *LOOPBACK]
    worker = [*dask, "worker", address, "--no-nanny", "--nthreads", "1", *LOOPBACK]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": tmp_path}
    started = [subprocess.Popen(command, **quiet) for command in (scheduler, worker, worker)]
    try:
        with distributed.Client(address, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, [process.pid for process in started[1:]]
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_losing_a_worker_mid_run_gives_the_serial_result(cluster, tmp_path):
    address, workers = cluster
    frame = patients(150, gaps=0.1)[0]
    serial = bayeside.cohort(frame, "died", quick=True)

    def report_process(_, item):
        time.sleep(0.05)
        return os.getpid()

    alive = list(workers)

    def killing_after_two_results(steps, label, total):
        for done, step in enumerate(steps):
            if done == 2 and len(alive) == 2:
                os.kill(alive.pop(), getattr(signal, "SIGKILL", signal.SIGTERM))
            yield step

    with bayeside.cluster(address):
        assert set(parallel.spread(report_process, None, range(40))) == set(workers)
        with progress.shown_by(killing_after_two_results):
            remote = bayeside.cohort(frame, "died", quick=True)
        assert set(parallel.spread(report_process, None, range(4))) == set(alive) != set(workers)
    assert remote.summary == serial.summary
    saved = [r.model.save(tmp_path / f"{n}.json") for n, r in enumerate((serial, remote))]
    assert saved[0].read_bytes() == saved[1].read_bytes()


def test_an_unreachable_scheduler_is_a_clear_error(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(parallel, "SECONDS_TO_CONNECT", 1)
    address = free_address()
    assert main(["demo", "--cluster", address, "--out", str(tmp_path / "out")]) == 2
    assert f"Cannot use the Dask cluster at '{address}'" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_worker_processes_give_the_serial_result(monkeypatch):
    monkeypatch.setattr(parallel, "SECONDS_WORTH_WORKERS", 0)

    def draw(scale, seed):
        return scale * np.random.default_rng(seed).random(), os.getpid()

    serial, spread = (parallel.spread(draw, 2, parallel.seeds(1, 8), jobs=n) for n in (1, 2))
    assert [value for value, _ in serial] == [value for value, _ in spread]
    assert {process for _, process in spread} != {os.getpid()}


def test_a_slow_import_is_not_taken_for_slow_work(monkeypatch):
    clock = iter([0, 100, *[100] * 20])
    monkeypatch.setattr(parallel.time, "perf_counter", lambda: next(clock))

    def work(_, item):
        monkeypatch.setitem(sys.modules, "invented_library", sys)
        return os.getpid()

    assert set(parallel.spread(work, None, range(8), jobs=2)) == {os.getpid()}


FIRST_RUN = """
from numba.core import event
import bayeside, pandas
from bayeside.fitting.precompiling import precompile
def compiled(work):
    with event.install_recorder("numba:compile") as recorder:
        work()
    functions = {each.data["dispatcher"].py_func for _, each in recorder.buffer}
    return " ".join(f.__name__ for f in functions if f.__module__.startswith("bayeside"))
frame = pandas.read_csv(bayeside.__path__[0] + "/workflows/demos/support2.csv").head(124)
print(compiled(lambda: precompile(2)))
print(compiled(lambda: bayeside.cohort(frame, "death", quick=True, accept=True)))
"""


def test_a_first_run_shares_out_its_compiling(tmp_path):
    cold = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    ran = subprocess.run(
        [sys.executable, "-c", FIRST_RUN], env=cold, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    here, later = map(str.split, ran.stdout.splitlines())
    assert {"separate_pairs", "climb"} <= set(here) and not {"g_test", "expectations"} & set(here)
    assert later == []


def test_workers_start_whatever_the_temporary_folder_is_called(monkeypatch, tmp_path):
    monkeypatch.setattr(parallel, "SECONDS_WORTH_WORKERS", 0)
    monkeypatch.setenv("JOBLIB_TEMP_FOLDER", str(tmp_path / "Hélène"))
    rows = np.arange(1_000_000)
    assert parallel.spread(np.take, rows, [3, 2, 1], jobs=2) == [3, 2, 1]
    assert list(tmp_path.iterdir()) == []


KILLED = """
import time
from bayeside.core import parallel
parallel.SECONDS_WORTH_WORKERS = 0
parallel.spread(lambda _, n: (print(flush=True), time.sleep(n)), None, [0, 100, 100], jobs=2)
"""


def test_workers_end_with_a_run_that_is_killed():
    run = subprocess.Popen([sys.executable, "-c", KILLED], stdout=subprocess.PIPE)
    assert run.stdout.read(3) == b"\n" * 3
    run.kill()
    # The output ends only once no worker holds it.
    assert run.communicate(timeout=30)[0] == b""


@pytest.mark.parametrize("address", ["127.0.0.1:port", "foo://127.0.0.1:1", "tls://127.0.0.1:1"])
def test_an_unusable_address_is_refused_before_connecting(address, monkeypatch):
    monkeypatch.setattr(distributed, "Client", None)
    with pytest.raises(bayeside.DataError, match="Cannot use"), bayeside.cluster(address):
        pass


def test_no_processes_are_refused_in_words_on_a_first_run_too():
    with pytest.raises(bayeside.DataError) as refused:
        parallel.side_by_side([int, int], 0)
    assert refused.value.messages[0].code == "core.no_processes"
