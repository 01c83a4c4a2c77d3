"""The cost of the engine itself: chains of trivial nodes, against Hamilton."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from peers import hamilton_flow
from suite import process
from suite.programs import Programs
from suite.table import Row, Rows, Timing, fastest_peer, median

DEPTH = 10
EDITED = f"n0_{DEPTH // 2}"
Parents = Mapping[str, str | None]
Parameters = Mapping[str, int]


def on_quantdag(programs: Programs, parents: Parents, folder: Path, values: Parameters) -> Timing:
    nodes: dict[str, object] = {"prices": {"kind": "fetch", "source": "synthetic", "bars": 10}}
    for name, parent in parents.items():
        columns = {"close": f"close + {values[name]}"}
        nodes[name] = {"kind": "indicators", "input": parent or "prices", "columns": columns}
    run = programs.run(folder, programs.write_pipeline("graph", {"nodes": nodes}), {})
    return run.timing(str(run.count("ran")))


def on_hamilton(programs: Programs, parents: Parents, folder: Path, values: Parameters) -> Timing:
    if not (folder / "main.py").exists():
        hamilton_flow.write(folder, parents)
    hamilton_flow.prepare_run(folder, values)
    quiet = {"HAMILTON_TELEMETRY_ENABLED": "false"}
    done = process.run([programs.python(), "main.py"], folder, quiet)
    return Timing("Hamilton", done.seconds, done.memory, str(hamilton_flow.executed(folder)))


def compare(programs: Programs, edits: bool) -> Row:
    parents = {
        f"n{chain}_{depth}": f"n{chain}_{depth - 1}" if depth else None
        for chain in range(programs.sized(20, 2))
        for depth in range(DEPTH)
    }

    def rerun(tool: Callable[[Programs, Parents, Path, Parameters], Timing]) -> Timing:
        values = {name: position for position, name in enumerate(parents, 1)}
        timings = []
        with programs.folder() as folder:
            for _ in range(1 + programs.sized(3, 1)):
                timings.append(tool(programs, parents, folder, values))
                values[EDITED] += 1000 * edits
        return median(timings[1:])

    ours = rerun(on_quantdag)
    other, notes = fastest_peer({"Hamilton": partial(rerun, on_hamilton)})
    work = f"{len(parents)} trivial nodes again, {'one change' if edits else 'no change'}"
    return Row(work, ours, other, 10, notes=["nodes that ran", *notes])


def rows(programs: Programs) -> Rows:
    return {
        "unchanged": partial(compare, programs, edits=False),
        "changed": partial(compare, programs, edits=True),
    }
