"""Monthly optimisation of a market: a whole cold process, against cvxpy's and skfolio's solving."""

from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from peers import optimisers
from peers.job import Array
from suite import process
from suite.programs import BENCHES, JOBS, Programs
from suite.table import Row, Rows, Timing

SECTORS = 11


@dataclass(frozen=True)
class Market:
    folder: Path
    closes: pd.DataFrame
    rows: Array
    """Those that decide: the first with a score, and then the first of each month."""
    months: list[optimisers.Month]

    def utility(self, weights: Array) -> str:
        each = [month.utility(own) for month, own in zip(self.months, weights, strict=True)]
        return f"{np.mean(each):.6f}"


def generate(folder: Path, symbols: int, years: int) -> Market:
    """Returns have a market factor, one for each sector, and noise. One more year is warm-up."""
    random = np.random.default_rng(0)
    dates = pd.bdate_range("2000-01-03", f"{2000 + years}-12-20", name="date")
    sector = np.arange(symbols) % SECTORS
    market, by_sector, own = (random.normal(size=(len(dates), n)) for n in (1, SECTORS, symbols))
    common = market * random.uniform(0.5, 1.5, symbols) + 0.6 * by_sector[:, sector]
    moves = 0.0004 + 0.01 * (common + own * random.uniform(0.8, 2.5, symbols))
    names = pd.Index([f"S{number:03}" for number in range(symbols)], name="symbol")
    closes = pd.DataFrame(100 * (1 + moves).cumprod(0), dates, names).round(4)

    folder.mkdir()
    closes.T.stack().rename("close").to_csv(folder / "prices.csv")
    pd.Series([f"K{code}" for code in sector], names, name="sector").to_csv(folder / "sectors.csv")
    starts = np.flatnonzero(np.diff(dates.month)) + 1
    rows = np.union1d([optimisers.WINDOW], starts[starts > optimisers.WINDOW])
    problem = {"closes": closes.to_numpy(), "rows": rows, "sectors": np.eye(SECTORS)[sector].T}
    np.savez(folder / "problem.npz", **problem)
    return Market(folder, closes, rows, optimisers.months(**problem))


def pipeline(market: Market, book: optimisers.Book) -> dict[str, Any]:
    neutral = {"net": 0, "categories": "sectors", "bounds": {"sector": 0}}
    nodes = {
        "prices": {"kind": "fetch", "path": str(market.folder / "prices.csv")},
        "sectors": {"kind": "table", "path": str(market.folder / "sectors.csv")},
        "signal": {
            "kind": "rule",
            "input": "prices",
            "score": "lag(close, 21) / lag(close, 252) - 1",
        },
        "book": {
            "kind": "portfolio",
            "input": "signal",
            "method": "mean_variance",
            "rebalance": "1mo",
            "max_weight": book.max_weight,
            "periods_per_year": optimisers.YEAR,
            **(neutral if book.is_neutral else {}),
        },
    }
    return {"nodes": nodes}


def monthly(programs: Programs, market: Market, name: str) -> Row:
    file = programs.write_pipeline(name, pipeline(market, optimisers.BOOKS[name]))

    def on_quantdag() -> Timing:
        with programs.folder() as folder:
            show = ["show", str(file), "book", "--to=weights.parquet", f"--jobs={JOBS}"]
            done = process.run([programs.binary(), *show], folder)
            shown = pd.read_parquet(folder / "weights.parquet")["score"].to_numpy()
        weights = shown.reshape(market.closes.T.shape).T[market.rows]
        return Timing("quantdag", done.seconds, done.memory, market.utility(weights))

    def on(peer: str) -> Timing:
        arguments = ["-m", "peers.optimisers", peer, name, str(market.folder)]
        done = process.run([programs.python(), *arguments], BENCHES, process.threads(1))
        utility = market.utility(np.load(market.folder / "weights.npy"))
        return Timing(peer, float(done.stdout), done.memory, utility)

    ours = programs.repeated(on_quantdag)
    other, notes = programs.against({peer: partial(on, peer) for peer in optimisers.PEERS})
    work = f"{len(market.rows)} monthly {name} portfolios of {market.closes.shape[1]} stocks"
    return Row(work, ours, other, 3, notes=["mean utility", *notes])


def rows(programs: Programs) -> Rows:
    @cache
    def market() -> Market:
        return generate(programs.scratch / "months", programs.sized(500, 44), programs.sized(10, 1))

    def row(name: str) -> Row:
        return monthly(programs, market(), name)

    return {name: partial(row, name) for name in optimisers.BOOKS}
