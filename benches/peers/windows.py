"""A sweep of a crossover rule on vectorbt. Usage: python -m peers.windows FILE FAST SLOW

FAST and SLOW are JSON lists of windows. It prints the seconds after its imports, and the highest
total return.
"""

import json
import sys
import time

import numpy as np
import pandas as pd
import vectorbt as vbt

FEES = 5e-4


def sweep(path: str, fast: list[int], slow: list[int]) -> pd.DataFrame:
    bars = pd.read_csv(path, index_col="Date", parse_dates=True)
    close = bars["Adj Close"]
    opens = bars["Open"] * close / bars["Close"]
    # Each average is computed once, and a side chosen at a close is taken at the next open.
    quick, lagging = (vbt.MA.run(close, own).ma.shift().to_numpy().T for own in (fast, slow))
    longs = (quick[:, np.newaxis] > lagging).reshape(-1, len(close)).T
    portfolio = vbt.Portfolio.from_signals(close, longs, ~longs, price=opens, fees=FEES, freq="1D")
    sharpe = portfolio.sharpe_ratio(year_freq="252D")
    return pd.DataFrame({"sharpe": sharpe, "total_return": portfolio.total_return()})


if __name__ == "__main__":
    start = time.perf_counter()
    scores = sweep(sys.argv[1], *map(json.loads, sys.argv[2:]))
    best = scores["total_return"].max()
    print(json.dumps({"seconds": time.perf_counter() - start, "total_return": best}))
