"""Backtests on vectorbt, scored by Sharpe ratio alone. Usage: python -m peers.portfolios FOLDER"""

from typing import Any

import numpy as np
import pandas as pd
import vectorbt as vbt

from peers.job import Job, Work, serve


def backtest(job: Job) -> Work:
    """The columns are five of bars, then one of scores for each backtest."""
    opens, closes = pd.Series(job.x[:, 0]), pd.Series(job.x[:, 3])
    # A side chosen at a close is taken at the next open.
    sides = np.zeros_like(job.x[:, 5:], order="F")
    sides[1:] = job.x[:-1, 5:]
    longs, shorts = pd.DataFrame(sides > 0), pd.DataFrame(sides < 0)
    fees = job.settings["cost_bps"] / 1e4

    def work() -> Any:
        portfolio = vbt.Portfolio.from_signals(
            closes, longs, shorts, direction="both", price=opens, fees=fees, freq="1D"
        )
        return portfolio.sharpe_ratio(year_freq=f"{job.settings['periods_per_year']}D")

    return work


if __name__ == "__main__":
    serve({"backtest": backtest})
