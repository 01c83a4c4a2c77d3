"""One factor's study on alphalens. Usage: python -m peers.study SP500

Reading the files and computing the factor are not timed, and nothing is drawn.
"""

import contextlib
import json
import sys
import time
import warnings
from pathlib import Path

import pandas as pd
from alphalens import performance, utils

from peers.market import read_bars

HORIZONS, GROUPS = [1, 5, 21], 10


def momentum(folder: Path) -> tuple[pd.Series, pd.DataFrame]:
    """The factor on the index's members, and the next opens."""
    files = sorted(folder.glob("prices/*"))
    market = pd.concat({file.name.split(".csv")[0]: read_bars(file) for file in files}, axis=1)
    opens, close = (market.xs(name, axis=1, level=1).sort_index() for name in ["open", "close"])
    is_member = pd.DataFrame(False, close.index, close.columns)
    for symbol, start, end in pd.read_csv(folder / "members.csv").itertuples(index=False):
        if symbol in is_member:
            is_member.loc[start : None if pd.isna(end) else end, symbol] = True
    factor = (close.shift(21) / close.shift(252) - 1).where(is_member)
    return factor.stack().dropna(), opens.shift(-1)


def study(factor: pd.Series, prices: pd.DataFrame) -> float:
    """The tables behind its tear sheets. Returns the rank IC at the first horizon."""
    clean = utils.get_clean_factor_and_forward_returns(
        factor, prices, quantiles=GROUPS, periods=HORIZONS, filter_zscore=None
    )
    ic = performance.factor_information_coefficient(clean)
    performance.mean_return_by_quantile(clean)
    for horizon in HORIZONS:
        performance.factor_rank_autocorrelation(clean, horizon)
        for group in [1, GROUPS]:
            performance.quantile_turnover(clean["factor_quantile"], group, horizon)
    return float(ic.iloc[:, 0].mean())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    inputs = momentum(Path(sys.argv[1]))
    began = time.perf_counter()
    with contextlib.redirect_stdout(sys.stderr):
        rank_ic = study(*inputs)
    print(json.dumps({"seconds": time.perf_counter() - began, "rank_ic": rank_ic}))
