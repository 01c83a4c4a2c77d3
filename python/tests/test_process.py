"""The package as a guest in a Python process: imports, signals, threads, forks and exits."""

import multiprocessing
import os
import pty
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import quantdag as qd
from support import ENDLESS, bars, command, experiment, finish, start, write_project


class Enough(Exception):
    pass


def sharpe(cost):
    result = qd.run(experiment(), data={"prices": bars()}, set={"trade.cost_bps": cost})
    assert len(result.table("trade")) > 0
    return result.metrics["trade"]["sharpe"]


def test_importing_loads_no_library_of_frames():
    code = "import sys, quantdag; print(*sys.modules)"
    loaded = command("-c", code, program=[sys.executable]).stdout.split()
    assert "quantdag._engine" in loaded
    assert not {"numpy", "pandas", "polars", "pyarrow", "cloudpickle"} & set(loaded)


def test_ctrl_c_stops_a_run_and_the_next_one_works():
    process = start("""
        import signal
        signal.alarm(60)
        try:
            tell = once_under_way(lambda: print("running", flush=True))
            qd.run(experiment(), data={"prices": bars()}, set=ENDLESS, progress=tell)
        except KeyboardInterrupt:
            print("records:", len(qd.runs()))
        print("fits:", qd.run(experiment(), data={"prices": bars()}).nodes["model"]["fits"])
    """)
    assert process.stdout.readline() == "running\n"
    process.send_signal(signal.SIGINT)
    out, errors = finish(process)
    assert out.endswith("records: 0\nfits: 4\n"), errors
    assert process.returncode == 0


def test_other_threads_run_meanwhile_and_outlive_an_interruption():
    started, done = threading.Event(), threading.Event()

    def watch(share, ran, cached):
        assert 0 <= share <= 1
        started.set()
        if done.is_set():
            raise Enough

    with ThreadPoolExecutor(4) as threads:
        options = {"data": {"prices": bars()}, "set": ENDLESS, "progress": watch, "jobs": 1}
        endless = threads.submit(qd.run, experiment(), **options)
        try:
            assert started.wait(60)
            together = [threads.submit(sharpe, cost) for cost in (1, 2, 1)]
            together[0].result()
        finally:
            done.set()
        assert isinstance(endless.exception(), Enough)
    assert [future.result() for future in together] == [sharpe(1), sharpe(2), sharpe(1)]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_can_run():
    expected = [sharpe(1), sharpe(2)]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        found = pool.map_async(sharpe, [1, 2, 3]).get(120)
    assert found == [*expected, sharpe(3)]


def test_the_interpreter_exits_cleanly_during_a_run():
    process = start("""
        import threading
        started = threading.Event()
        options = {"data": {"prices": bars()}, "set": ENDLESS, "progress": once_under_way(started.set)}
        threading.Thread(target=lambda: qd.run(experiment(), **options), daemon=True).start()
        started.wait()
    """)
    assert finish(process) == ("", "")
    assert process.returncode == 0


def test_a_terminal_gets_a_bar_that_is_cleared():
    write_project()
    terminal, device = pty.openpty()
    process = start("import signal; signal.alarm(60); qd.run(set=ENDLESS)", stderr=device)
    os.close(device)
    shown = b""
    while b"cached" not in shown:
        shown += os.read(terminal, 4096)
    process.send_signal(signal.SIGINT)
    while b"KeyboardInterrupt" not in shown:
        shown += os.read(terminal, 4096)
    finish(process)
    os.close(terminal)
    assert "░".encode() in shown
    assert b"\r\x1b[KTraceback" in shown
