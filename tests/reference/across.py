"""Writes across.json: what pandas makes of formulas across symbols and of events.

The bars are those of features.py, one seed for each symbol. Symbols list on different days, and
one has no sector.
"""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from features import digest, make_bars

SYMBOLS, ROWS = 24, 300
Table = pd.DataFrame


def wide(column: str) -> Table:
    table = Table({s: make_bars(ROWS, s + 1)[column] for s in range(SYMBOLS)})
    for symbol in range(0, SYMBOLS, 5):
        table.iloc[: 2 * symbol, symbol] = np.nan
    return table


open_, high, low, close, volume = map(wide, ["open", "high", "low", "close", "volume"])
returns, vwap = close / close.shift() - 1, (high + low + close) / 3
sector = pd.Series([s % 3 if s < SYMBOLS - 1 else np.nan for s in range(SYMBOLS)])
country = pd.Series([s % 2 for s in range(SYMBOLS)]).where(sector.notna())


def across(x: Table, compare: Callable[[Table], Table], by: "pd.Series[float] | None") -> Table:
    groups = [x] if by is None else [x.loc[:, by == value] for value in by.dropna().unique()]
    return pd.concat(map(compare, groups), axis=1).reindex(columns=x.columns)


def rank(x: Table) -> Table:
    return x.rank(axis=1, pct=True)


def demean(x: Table) -> Table:
    return x.sub(x.mean(axis=1), axis=0)


def zscore(x: Table) -> Table:
    return demean(x).div(x.std(axis=1, ddof=0), axis=0)


def scale(x: Table) -> Table:
    return x.div(x.abs().sum(axis=1), axis=0)


def winsorize(x: Table) -> Table:
    return x.clip(x.quantile(0.1, axis=1), x.quantile(0.9, axis=1), axis=0).where(x.notna())


def on_every_row(statistic: str) -> Callable[[Table], Table]:
    return lambda x: (0 * close[x.columns]).add(x.agg(statistic, axis=1), axis=0)


def residual(x: Table, numbers: list[Table], categories: list["pd.Series[float]"]) -> Table:
    def fit(row: int) -> "pd.Series[float]":
        columns = [x.loc[row], *(number.loc[row] for number in numbers), *categories]
        known = pd.concat(columns, axis=1, ignore_index=True).dropna()
        dummies = list(known.columns[1 + len(numbers) :])
        design = pd.get_dummies(known.iloc[:, 1:], columns=dummies).assign(one=1).to_numpy(float)
        return known[0] - design @ np.linalg.lstsq(design, known[0].to_numpy())[0]

    return Table([fit(row) for row in x.index], index=x.index).reindex(columns=x.columns)


def corr(x: Table, y: Table, n: int) -> Table:
    def own(symbol: int) -> "pd.Series[float]":
        pairs = Table({"x": x[symbol], "y": y[symbol]})
        moves = (pairs.rolling(n).max() > pairs.rolling(n).min()).all(axis=1)
        return pairs.x.rolling(n).corr(pairs.y).where(moves)

    return Table({symbol: own(symbol) for symbol in x.columns})


def decay(x: Table, n: int) -> Table:
    return x.rolling(n).apply(lambda w: np.average(w, weights=np.arange(1, n + 1)), raw=True)


def argmax(x: Table, n: int) -> Table:
    return x.rolling(n).apply(np.argmax, raw=True) + 1


def ts_rank(x: Table, n: int) -> Table:
    return x.rolling(n).rank(pct=True)


def choose(condition: Table, known: Table, a: Table, b: Table) -> Table:
    return a.where(condition, b).where(known.notna())


def cusum(changes: "pd.Series[float]") -> "pd.Series[float]":
    rise, fall, events = 0.0, 0.0, {}
    for row, change in changes.dropna().items():
        rise, fall, events[row] = max(0, rise + change), min(0, fall + change), 0
        if fall < -0.03:
            fall, events[row] = 0, -1
        elif rise > 0.03:
            rise, events[row] = 0, 1
    return pd.Series(events).reindex(changes.index)


def functions() -> dict[str, Table]:
    simple = {
        "cs_rank(returns@)": rank,
        "cs_zscore(returns@)": zscore,
        "cs_demean(returns@)": demean,
        "cs_mean(returns@)": on_every_row("mean"),
        "cs_median(returns@)": on_every_row("median"),
        "cs_scale(returns@)": scale,
        "cs_winsorize(returns, 0.1@)": winsorize,
    }
    groups = {"": None, ', "GICS Sector"': sector}
    rows = (0 * close).add(close.index, axis=0)
    event = rows.where(returns > 0.02).ffill()
    weights = np.cumprod([1, *(-(0.4 - k + 1) / k for k in range(1, 30))])
    size = np.log(volume)
    return {
        **{
            text.replace("@", group): across(returns, compare, by)
            for text, compare in simple.items()
            for group, by in groups.items()
        },
        "cs_rank(floor(close / 10))": rank(close // 10),
        "cs_residual(returns, log(volume), high / low)": residual(returns, [size, high / low], []),
        'cs_residual(returns, country, log(volume), "GICS Sector")': residual(
            returns, [size], [country, sector]
        ),
        "bars_since(returns > 0.02)": rows - event,
        "value_when(returns > 0.02, close)": close.where(returns > 0.02).ffill(),
        "cusum(returns, 0.03)": returns.apply(cusum),
        "fracdiff(close, 0.4, 30)": close.rolling(30).apply(lambda w: w[::-1] @ weights, raw=True),
        "fracdiff(close, 1)": close.diff(),
        "product(1 + returns, 7)": (1 + returns).rolling(7).apply(np.prod, raw=True),
    }


def alphas() -> dict[str, Table]:
    """Numbers 1, 2, 3, 4, 5, 7, 12, 13, 17, 28, 33, 57, 60 and 80 of Kakushadze's 101."""
    adv = {days: volume.rolling(days).mean() for days in (10, 20)}
    calm = choose(returns < 0, returns, returns.rolling(20).std(), close)
    week = close.diff(7)
    flow = ((close - low) - (high - close)) / (high - low) * volume
    blend = across(open_ * 0.868128 + high * 0.131872, demean, sector)
    return {
        "cs_rank(argmax(fill(if(returns < 0, std(returns, 20), close), close) ^ 2, 5)) - 0.5": (
            rank(argmax(calm.fillna(close) ** 2, 5)) - 0.5
        ),
        "-corr(cs_rank(diff(log(volume), 2)), cs_rank((close - open) / open), 6)": -corr(
            rank(np.log(volume).diff(2)), rank((close - open_) / open_), 6
        ),
        "-corr(cs_rank(open), cs_rank(volume), 10)": -corr(rank(open_), rank(volume), 10),
        "-rank(cs_rank(low), 9)": -ts_rank(rank(low), 9),
        "cs_rank(open - sum(vwap, 10) / 10) * -abs(cs_rank(close - vwap))": (
            rank(open_ - vwap.rolling(10).mean()) * -rank(close - vwap).abs()
        ),
        "if(mean(volume, 20) < volume, -rank(abs(diff(close, 7)), 60) * sign(diff(close, 7)), -1)": (
            choose(adv[20] < volume, adv[20], -ts_rank(week.abs(), 60) * np.sign(week), 0 * low - 1)
        ),
        "sign(diff(volume)) * -diff(close)": np.sign(volume.diff()) * -close.diff(),
        "-cs_rank(cov(cs_rank(close), cs_rank(volume), 5) + close / 1e9)": -rank(
            rank(close).rolling(5).cov(rank(volume)) + close / 1e9
        ),
        "-cs_rank(rank(close, 10)) * cs_rank(diff(diff(close))) "
        "* cs_rank(rank(volume / mean(volume, 20), 5))": (
            -rank(ts_rank(close, 10))
            * rank(close.diff().diff())
            * rank(ts_rank(volume / adv[20], 5))
        ),
        "cs_scale(corr(mean(volume, 20), low, 5) + (high + low) / 2 - close)": scale(
            corr(adv[20], low, 5) + (high + low) / 2 - close
        ),
        "cs_rank(-(1 - open / close) ^ 1)": rank(-(1 - open_ / close)),
        "-(close - vwap) / wma(cs_rank(argmax(close, 30)), 2)": (
            -(close - vwap) / decay(rank(argmax(close, 30)), 2)
        ),
        "cs_scale(cs_rank(argmax(close, 10))) "
        "- 2 * cs_scale(cs_rank(((close - low) - (high - close)) / (high - low) * volume))": (
            scale(rank(argmax(close, 10))) - 2 * scale(rank(flow))
        ),
        '-cs_rank(sign(diff(cs_demean(open * 0.868128 + high * 0.131872, "GICS Sector"), 4))) '
        "^ rank(corr(high, mean(volume, 10), 5), 5)": -(
            rank(np.sign(blend.diff(4))) ** ts_rank(corr(high, adv[10], 5), 5)
        ),
    }


def main() -> None:
    listed = close.notna().to_numpy().T
    lines = (
        f"{json.dumps(text)}: {json.dumps(digest(table.to_numpy(float).T[listed]))}"
        for text, table in (functions() | alphas()).items()
    )
    Path(__file__).with_suffix(".json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
