"""A whole market: Alpha158, boosted trees and a top-50 portfolio, beside Qlib."""

import json
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from peers.market import NETWORK
from suite import generate, kernels, process
from suite.catalogue import NESTED
from suite.programs import BENCHES, WORKLOADS, Programs
from suite.scale import GIGABYTE, GROWTH_LIMIT
from suite.table import Row, Rows, Timing

ROLLING = {"train": "5y", "test": "1y", "window": "rolling", "first_test": "2019-01-01"}
REGRESSOR: dict[str, Any] = {"kind": "regressor", "labels": "target"}
LINEAR = {"model": REGRESSOR | {"input": "alpha", "model": "linear"}}
MLP = {
    "scaled": {"kind": "scale", "input": "alpha"},
    "model": REGRESSOR | {"input": "scaled", "model": "mlp"} | NETWORK,
}


def growth(programs: Programs) -> Row:
    symbols = programs.sized(6_700, 100)

    def cold(count: int) -> Timing:
        run = programs.cold(WORKLOADS / "market.yaml", {"prices.symbols": count})
        return run.timing(name=f"{count:,} symbols")

    tenth, whole = (programs.repeated(partial(cold, count)) for count in (symbols // 10, symbols))
    return Row(
        f"market.yaml on {symbols:,} symbols",
        whole,
        tenth,
        at_most=GROWTH_LIMIT,
        size=(whole.memory, 6 * GIGABYTE),
    )


def nested(programs: Programs) -> Row:
    files = sorted((programs.data / "sp500/prices").glob("*.csv.gz"))
    if not files:
        return Row("Nested formulas on the S&P 500", notes=["it needs sp500/ under --data"])

    def bars(rows: int, columns: int) -> generate.Table:
        names = ["Open", "High", "Low", "Close", "Volume"]
        symbols = (pd.read_csv(file, index_col="Date")[names] for file in files[: columns // 5])
        x = pd.concat([own.dropna() for own in symbols], axis=1).sort_index().to_numpy()[-rows:]
        return x, np.zeros(len(x))

    return kernels.compare(programs, replace(NESTED, data=bars, columns=5 * len(files)))


def rows(programs: Programs) -> Rows:
    peer: list[str | Path] = [programs.python("qlib"), "-m", "peers.market"]

    @cache
    def store() -> Path:
        process.run([*peer, "convert", programs.data / "sp500", programs.scratch / "qlib"], BENCHES)
        return programs.scratch / "qlib"

    def qlib(scheme: str, model: str) -> Timing:
        done = process.run([*peer, scheme, store(), model], BENCHES)
        return Timing("Qlib", done.seconds, done.memory, f"{json.loads(done.stdout)['ic']:.4f}")

    def factors(scheme: str, work: str, changes: dict[str, Any]) -> Row:
        sp500 = programs.data / "sp500"
        if not sp500.is_dir():
            return Row(work, notes=["it needs sp500/ under --data"])
        files = {
            "prices.path": str(sp500 / "prices/*.csv.gz"),
            "prices.universe": str(sp500 / "members.csv"),
        }

        def cold() -> Timing:
            run = programs.cold(WORKLOADS / "factors.yaml", files | changes)
            return run.timing(f"{run.metrics('model')['overall']['ic']:.4f}")

        ours = programs.repeated(cold)
        model = changes.get("model", {}).get("model", "boosted_trees")
        other, notes = programs.against({"Qlib": partial(qlib, scheme, model)})
        if model == "boosted_trees":
            ratio, size = 5, (ours.memory, 2 * GIGABYTE)
        else:
            ratio, size = 3, (ours.memory, other.memory // 2 if other else 2 * GIGABYTE)
        return Row(work, ours, other, ratio, size=size, notes=["IC", *notes])

    yearly = "factors.yaml, refitted every year on five years"
    return {
        "factors": partial(factors, "holdout", "factors.yaml, cold", {}),
        "rolling": partial(factors, "rolling", yearly, {"split": ROLLING}),
        "linear": partial(factors, "holdout", "factors.yaml with linear", LINEAR),
        "mlp": partial(factors, "holdout", "factors.yaml with scale and mlp", MLP),
        "nested": partial(nested, programs),
        "growth": partial(growth, programs),
    }
