"""Writes a graph of trivial nodes as a Hamilton program with its cache on.

Each node appends its own parameter to its parent's output, so all outputs differ and an edit
reaches every descendant. Nodes log their executions, so that those can be counted.
"""

import json
from collections.abc import Mapping
from pathlib import Path

LOG = "executed.log"
MAIN = """\
import json
from hamilton import driver
import flow

dag = driver.Builder().with_modules(flow).with_cache(path="cache").build()
with open("params.json") as params:
    dag.execute({leaves!r}, inputs=json.load(params))
"""


def write(root: Path, parents: Mapping[str, str | None]) -> None:
    """Write main.py, which is to be run in `root`."""
    lines = []
    for name, parent in parents.items():
        parent_arg = f"{parent}: str, " if parent else ""
        prefix = f"{parent} + " if parent else ""
        lines += [
            f"def {name}({parent_arg}p_{name}: int) -> str:",
            f"    with open({LOG!r}, 'a') as log:",
            "        print(file=log)",
            f"    return {prefix}f'{name} {{p_{name}}};'",
            "",
        ]
    (root / "flow.py").write_text("\n".join(lines))
    leaves = [name for name in parents if name not in parents.values()]
    (root / "main.py").write_text(MAIN.format(leaves=leaves))


def prepare_run(root: Path, parameters: Mapping[str, int]) -> None:
    named = {f"p_{name}": value for name, value in parameters.items()}
    (root / "params.json").write_text(json.dumps(named))
    (root / LOG).write_text("")


def executed(root: Path) -> int:
    return len((root / LOG).read_text())
