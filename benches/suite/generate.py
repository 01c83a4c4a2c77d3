"""Seeded data with planted signal."""

from pathlib import Path

import numpy as np
import pandas as pd

from peers.job import Array

Table = tuple[Array, Array]
"""Rows by columns, and a label for each row."""


def noise(rows: int, columns: int) -> tuple[np.random.Generator, Array]:
    random = np.random.default_rng(0)
    return random, random.normal(size=(rows, columns))


def values(rows: int, columns: int) -> Table:
    random, x = noise(rows, columns)
    curved = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + 0.7 * np.abs(x[:, 3]) - 0.8
    return x, curved + 0.8 * (x[:, 4] > 0.5) - 0.5 * x[:, 5] + random.normal(size=rows)


def classes(rows: int, columns: int) -> Table:
    x, y = values(rows, columns)
    return x, y > 0


def sequences(rows: int, columns: int) -> Table:
    """Classes that depend on the last few rows."""
    random, x = noise(rows, columns)
    now, before, earlier = x[:, 0], np.roll(x[:, 1], 2), np.roll(x[:, 2], 3)
    return x, np.tanh(2 * now) + before + before * earlier + 0.5 * random.normal(size=rows) > 0


def factors(rows: int, columns: int) -> Table:
    """Scaled columns that are bent mixtures of three hidden ones."""
    random, x = noise(rows, columns)
    x = 0.3 * x + np.tanh(random.normal(size=(rows, 3)) @ random.normal(size=(3, columns)))
    return (x - x.mean(0)) / x.std(0), np.zeros(rows)


def clusters(rows: int, columns: int) -> Table:
    """Five clusters that overlap."""
    random, x = noise(rows, columns)
    centres = random.normal(size=(5, columns)) * 4 / np.sqrt(columns)
    cluster = random.integers(5, size=rows)
    return x + centres[cluster], cluster


def walks(rows: int, columns: int) -> Table:
    return noise(rows, columns)[1].cumsum(0), np.zeros(rows)


def trading(rows: int, columns: int) -> Table:
    """Five columns of bars, then any of sides, which flip on one bar in ten."""
    flips = np.random.default_rng(0).random((rows, columns - 5)) < 0.1
    sides = 1 - 2 * (flips.cumsum(0) % 2)
    return np.hstack([bars(rows, seed=1), sides]), np.zeros(rows)


def symbols(rows: int, columns: int) -> Table:
    """Five columns of bars for each symbol."""
    return np.hstack([bars(rows, seed) for seed in range(columns // 5)]), np.zeros(rows)


def bars(count: int, seed: int) -> Array:
    """Open, high, low, close and volume. Each return carries on a little of the one before."""
    random = np.random.default_rng(seed)
    deviation = min(0.015, 1 / np.sqrt(count))
    shocks, gaps, above, below = deviation * random.normal(size=(4, count))
    returns = shocks + 0.2 * np.roll(shocks, 1)
    close = 100 * np.exp(returns.cumsum())
    opens = close * np.exp(0.1 * gaps - returns)
    high = np.maximum(opens, close) * (1 + np.abs(above) / 2)
    low = np.minimum(opens, close) / (1 + np.abs(below) / 2)
    return np.column_stack([opens, high, low, close, random.lognormal(14, 0.3, count).round()])


def write_bars(path: Path, count: int, seed: int, every: str = "B") -> None:
    """In the layout of Yahoo's files."""
    index = pd.date_range("2000-01-03", periods=count, freq=every, name="Date")
    table = pd.DataFrame(bars(count, seed), index, ["Open", "High", "Low", "Close", "Volume"])
    table.insert(4, "Adj Close", table["Close"])
    path.parent.mkdir(parents=True, exist_ok=True)
    table.round(4).astype({"Volume": int}).to_csv(path)


def market(folder: Path, quick: bool) -> Path:
    """The files that the workloads read."""
    stocks, stock_bars, tuned_bars = (2, 1320, 400) if quick else (20, 4820, 6080)
    for number in range(stocks):
        write_bars(folder / "stocks" / f"S{number:02}.csv", stock_bars, seed=number)
    write_bars(folder / "markets" / "XOM.csv", tuned_bars, seed=stocks)
    return folder
