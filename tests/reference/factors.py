"""Write factors.json: generated bars, and what alphalens and statsmodels make of two factors.

Run with alphalens-reloaded, which brings statsmodels:  python tests/reference/factors.py
"""

import contextlib
import io
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from alphalens import performance, utils

SYMBOLS, DAYS, GROUPS = 22, 90, 4
HORIZONS = [1, 5]
LATE = {"S03": 20, "S10": 41}


def market() -> dict[str, pd.DataFrame]:
    """Weekday bars across a new year. A volume above 5,000 marks the second of two sectors."""
    rng = np.random.default_rng(16)
    dates = pd.bdate_range("2020-11-02", periods=DAYS)
    names = [f"S{number:02}" for number in range(SYMBOLS)]
    close = 100 * np.exp(np.cumsum(rng.normal(0, 0.015, (DAYS, SYMBOLS)), axis=0))
    opens = np.vstack([close[:1], close[:-1]]) * np.exp(rng.normal(0, 0.004, close.shape))
    volume = np.array([rng.permutation(4000)[:SYMBOLS] for _ in dates]) + 1000.0
    volume[:, SYMBOLS // 2 :] += 5000
    tables = {"open": opens.round(4), "close": close.round(4), "volume": volume}
    frames = {name: pd.DataFrame(table, dates, names) for name, table in tables.items()}
    for frame in frames.values():
        for symbol, first in LATE.items():
            frame.loc[dates[:first], symbol] = np.nan
    return frames


def newey_west_t(series: pd.Series, horizon: int) -> float:
    lags = int(4 * (len(series) / 100) ** (2 / 9)) + 3 * (horizon - 1)
    fit = sm.OLS(series.to_numpy(), np.ones(len(series)))
    return float(fit.fit(cov_type="HAC", cov_kwds={"maxlags": lags}).tvalues[0])


def study(factor: pd.DataFrame, prices: pd.DataFrame, horizon: int) -> dict[str, Any]:
    """One horizon at a time, since alphalens drops a row that lacks the return of any."""
    with contextlib.redirect_stdout(io.StringIO()):
        clean = utils.get_clean_factor_and_forward_returns(
            factor.stack().dropna(), prices, quantiles=GROUPS, periods=[horizon], filter_zscore=None
        )
    earned = clean.columns[0]
    rank_ic = performance.factor_information_coefficient(clean)[earned].dropna()
    ic = clean.groupby("date").apply(lambda date: date["factor"].corr(date[earned]))
    by_date = performance.mean_return_by_quantile(clean, by_date=True)[0][earned]
    spread = by_date.xs(GROUPS) - by_date.xs(1)
    turnover = [
        performance.quantile_turnover(clean["factor_quantile"], group, horizon).mean()
        for group in range(1, GROUPS + 1)
    ]
    return {
        "summary": {
            "ic": ic.mean(),
            "rank_ic": rank_ic.mean(),
            "icir": ic.mean() / ic.std(),
            "rank_icir": rank_ic.mean() / rank_ic.std(),
            "t": newey_west_t(rank_ic, horizon),
            "top_less_bottom": spread.mean(),
            "top_less_bottom_t": newey_west_t(spread, horizon),
            "turnover": (turnover[0] + turnover[-1]) / 2,
            "autocorrelation": performance.factor_rank_autocorrelation(clean, horizon).mean(),
            "dates": len(rank_ic),
        },
        "groups": {
            "return": list(performance.mean_return_by_quantile(clean, demeaned=False)[0][earned]),
            "excess_return": list(performance.mean_return_by_quantile(clean)[0][earned]),
            "turnover": turnover,
        },
        "ic": {"rank_ic": list(rank_ic)},
        "by_year": {"rank_ic": list(rank_ic.groupby(rank_ic.index.year).mean())},
    }


def main() -> None:
    bars = market()
    factors = {"momentum": bars["close"] / bars["close"].shift(5) - 1, "size": bars["volume"]}
    starts = {"next_open": bars["open"].shift(-1).iloc[:-1], "close": bars["close"]}
    sectors = [bars["close"].columns[: SYMBOLS // 2], bars["close"].columns[SYMBOLS // 2 :]]
    cases = []
    for start, prices in starts.items():
        for name, factor in factors.items():
            for horizon in HORIZONS:
                own = factor.loc[prices.index]
                tables = study(own, prices, horizon)
                parts = [study(own[names], prices[names], horizon)["summary"] for names in sectors]
                tables["by_category"] = {key: [part[key] for part in parts] for key in parts[0]}
                tables["summary"] = {key: [value] for key, value in tables["summary"].items()}
                cases.append({"from": start, "factor": name, "horizon": horizon, "tables": tables})
    rows = pd.concat({name: frame.stack() for name, frame in bars.items()}, axis=1).dropna()
    text = rows.rename_axis(["date", "symbol"]).to_csv(float_format="%.10g", lineterminator="\n")
    Path(__file__).with_suffix(".json").write_text(
        json.dumps({"bars": text, "cases": cases}) + "\n"
    )


if __name__ == "__main__":
    main()
