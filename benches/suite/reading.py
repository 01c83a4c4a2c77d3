"""Reading a large CSV file, against pandas."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from suite import generate, process
from suite.programs import BENCHES, Programs
from suite.table import Row, Rows, Timing, megabytes

ROW_BYTES = 7 * 8  # a time and six numbers


def on_pandas(programs: Programs, path: Path) -> Timing:
    done = process.run([programs.python(), "-m", "peers.reader", path], BENCHES)
    return Timing("pandas.read_csv", float(done.stdout), done.memory)


def reader_alone(programs: Programs, path: Path) -> Timing:
    done = process.run([programs.kernels(), path], BENCHES, process.threads(2))
    return Timing("quantdag", float(done.stdout), done.memory)


def whole_run(programs: Programs, path: Path) -> Timing:
    nodes = {"prices": {"kind": "fetch", "path": str(path)}}
    return programs.cold(programs.write_pipeline("read", {"nodes": nodes}), {}).timing()


def compare(programs: Programs, read: Callable[[Programs, Path], Timing], note: str) -> Row:
    count = programs.sized(5_000_000, 5_000)
    with programs.folder() as folder:
        path = folder / "bars.csv"
        generate.write_bars(path, count, seed=0, every="min")
        ours, other = programs.in_turn(*(partial(own, programs, path) for own in (read, on_pandas)))
        work = f"{count:,} rows ({megabytes(path.stat().st_size)})"
    table = count * ROW_BYTES
    notes = [note, f"memory is {ours.memory / table:.1f}× the table's {megabytes(table)}"]
    return Row(work, ours, other, 2, size=(ours.memory, 3 * table), notes=notes)


def rows(programs: Programs) -> Rows:
    return {
        "call": partial(compare, programs, reader_alone, "the call to the reader, on two threads"),
        "run": partial(compare, programs, whole_run, "a cold run, which also hashes and caches"),
    }
