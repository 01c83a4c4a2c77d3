"""Time quantdag and its peers side by side, and print a Markdown table."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from threadpoolctl import threadpool_limits

from suite import (
    cores,
    experiments,
    graph,
    kernels,
    market,
    package,
    portfolios,
    production,
    reading,
    scale,
    studies,
    sweeps,
    table,
    upkeep,
)
from suite.process import FAILURES
from suite.programs import Programs
from suite.table import Row, Rows

GROUPS = {
    "experiments": experiments.rows,
    "package": package.rows,
    "graph": graph.rows,
    "sweeps": sweeps.rows,
    "kernels": kernels.rows,
    "reading": reading.rows,
    "cores": cores.rows,
    "scale": scale.rows,
    "market": market.rows,
    "portfolios": portfolios.rows,
    "studies": studies.rows,
    "upkeep": upkeep.rows,
    "production": production.rows,
}
PATHS = {
    "data": "a folder with stocks/, markets/XOM.csv and sp500/ (default: generated bars)",
    "binary": "the quantdag binary (default: built by cargo)",
    "kernels": "the program of benches/kernels (default: built by cargo)",
    "hessboost": "the program of benches/peers/hessboost (default: built by cargo)",
    "kunquant_python": "the interpreter that has KunQuant (default: this one)",
    "qlib_python": "the interpreter that has Qlib and alphalens (default: this one)",
    "torch_python": "the interpreter that has PyTorch (default: this one)",
    "vectorbt_python": "the interpreter that has vectorbt (default: this one)",
}


def existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).absolute()  # resolving a link would leave its virtual environment


def command_line() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    choice = "whole parts of rows' names, such as kernels, svm or svm.small (default: all)"
    parser.add_argument("rows", nargs="*", metavar="ROW", help=choice)
    parser.add_argument("--list", action="store_true", help="print the rows' names and stop")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that rows work")
    for name, purpose in PATHS.items():
        option = "--" + name.replace("_", "-")
        parser.add_argument(option, type=existing, metavar="PATH", help=purpose)
    return parser


def chosen(rows: Rows, words: list[str]) -> Rows:
    return {name: row for name, row in rows.items() if any(f".{w}." in f".{name}." for w in words)}


def print_table(rows: Rows) -> bool:
    """Whether quantdag ran in every row."""
    print(table.line(table.HEADERS), table.line("---" for _ in table.HEADERS), sep="\n", flush=True)
    succeeded = True
    for name, measure in rows.items():
        try:
            row = measure()
        except FAILURES as failure:
            row, succeeded = Row("", notes=[f"**failed** ({failure})"]), False
        print(table.line([name, *row.cells()]), flush=True)
    return succeeded


def main() -> int:
    parser = command_line()
    arguments = parser.parse_intermixed_args()
    if not shutil.which("time"):
        parser.error("peak memory is measured with GNU time; install the package `time`")
    # The limit keeps this process's idle threads off the cores, and NumPy's own rate to one.
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        given = {name: getattr(arguments, name) for name in PATHS}
        programs = Programs(Path(scratch), arguments.quick, given)
        rows = {
            f"{group}.{name}": row
            for group, rows_of in GROUPS.items()
            for name, row in rows_of(programs).items()
        }
        for word in arguments.rows:
            if not chosen(rows, [word]):
                parser.error(f"no row is called {word}; --list prints their names")
        rows = chosen(rows, arguments.rows or list(GROUPS))
        if arguments.list:
            print(*rows, sep="\n")
            return 0
        return 0 if print_table(rows) else 1


if __name__ == "__main__":
    sys.exit(main())
