"""Reading a large CSV file, against pandas."""

from functools import partial
from pathlib import Path

from suite import generate, process
from suite.programs import BENCHES, Programs
from suite.table import Row, Rows, Timing, fastest_peer, megabytes, quickest

ROW_BYTES = 7 * 8  # a time and six numbers


def on_pandas(programs: Programs, path: Path) -> Timing:
    done = process.run([programs.python(), "-m", "peers.reader", path], BENCHES)
    return Timing("pandas.read_csv", float(done.stdout), done.memory)


def compare(programs: Programs) -> Row:
    count = programs.sized(5_000_000, 5_000)
    with programs.folder() as folder:
        path = folder / "bars.csv"
        generate.write_bars(path, count, seed=0, every="min")
        nodes = {"prices": {"kind": "fetch", "path": str(path)}}
        pipeline = programs.write_pipeline("read", {"nodes": nodes})
        ours = quickest(programs.cold(pipeline, {}).timing() for _ in range(2))
        other, notes = fastest_peer({"pandas": partial(on_pandas, programs, path)})
        work = f"{count:,} rows ({megabytes(path.stat().st_size)}), cold"
    table = count * ROW_BYTES
    notes = [
        f"memory is {ours.memory / table:.1f}× the table's {megabytes(table)}",
        "a whole process that also hashes and caches, against the one call",
        *notes,
    ]
    return Row(work, ours, other, 2, size=(ours.memory, 3 * table), notes=notes)


def rows(programs: Programs) -> Rows:
    return {"csv": partial(compare, programs)}
