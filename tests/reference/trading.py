"""Writes trading.json: what vectorbt, SciPy and pandas make of seeded bars and scores.

Run it in this folder, with vectorbt 1.2 installed.
"""

import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import vectorbt as vbt
from scipy import stats
from vectorbt.portfolio import nb

BARS, SYMBOLS, YEAR, RISK_FREE = 96, list("ABCD"), 252, 0.02
# vectorbt cannot overdraw its cash by a commission, so one case keeps this much aside.
RESERVE = 10.0

random = np.random.default_rng(7)
days = pd.date_range("1970-01-01", periods=BARS)


def noise(scale):
    return pd.DataFrame(random.normal(0, scale, (BARS, len(SYMBOLS))), days, SYMBOLS)


close = (100 * np.exp(noise(0.02).cumsum())).round(2)
open_ = (close.shift(1).fillna(100) * np.exp(noise(0.012))).round(2)
high = (np.maximum(open_, close) * np.exp(noise(0.01).abs())).round(2)
low = (np.minimum(open_, close) / np.exp(noise(0.01).abs())).round(2)
score = noise(1).ewm(alpha=0.3).mean().round(3)


def returns_of(equity):
    return equity.pct_change().iloc[1:].vbt.returns(freq="1D", year_freq=f"{YEAR}D")


def summary(portfolio, reserve=0.0):
    equity = portfolio.value() - reserve
    equity.iloc[0] = 1.0
    returns, trades = returns_of(equity), portfolio.positions
    # vectorbt's own drawdown of returns does not count the start as a peak.
    drawdown = (1 - equity / equity.cummax()).max()
    market = close["B"].pct_change().iloc[1:]
    return {
        "equity": equity.round(12).tolist(),
        "metrics": {
            "total_return": returns.total(),
            "cagr": returns.annualized(),
            "volatility": returns.annualized_volatility(),
            "sharpe": returns.sharpe_ratio(risk_free=RISK_FREE / YEAR),
            "sortino": returns.sortino_ratio(required_return=RISK_FREE / YEAR),
            "calmar": returns.annualized() / drawdown,
            "max_drawdown": drawdown,
            "trades": int(trades.count()),
            "win_rate": trades.win_rate(),
            "profit_factor": trades.profit_factor(),
        },
        "against_b": {
            "beta": returns.beta(market),
            "information_ratio": returns.information_ratio(market) * np.sqrt(YEAR),
        },
    }


def long_short_with_commission():
    weights = np.where(score["A"] >= 0, 1.0, -1.0)
    opens = open_["A"].to_numpy()

    def order(c):
        if c.i == 0 or (c.i > 1 and weights[c.i - 1] == weights[c.i - 2]):
            return nb.order_nothing_nb()
        equity = c.cash_now + c.position_now * opens[c.i] - RESERVE
        shares = weights[c.i - 1] * equity / opens[c.i]
        return nb.order_nb(shares - c.position_now, opens[c.i], fees=0.002)

    portfolio = vbt.Portfolio.from_order_func(
        close["A"], order, init_cash=1 + RESERVE, use_numba=False
    )
    result = summary(portfolio, RESERVE)
    result["metrics"]["costs"] = portfolio.orders.fees.sum()
    return result


def stops(wanted, direction, **levels):
    entries = wanted & ~wanted.shift(1, fill_value=False)
    portfolio = vbt.Portfolio.from_signals(
        close["A"], entries, ~wanted, direction=direction, init_cash=1.0,
        open=open_["A"], high=high["A"], low=low["A"], slippage=0.001,
        stop_entry_price="fillprice", stop_exit_price="stopmarket", **levels,
    )  # fmt: skip
    return summary(portfolio)


def best_two():
    weights = (score.rank(axis=1, ascending=False, method="first") <= 2) / 2
    weights[np.arange(BARS) % 5 != 0] = np.nan
    portfolio = vbt.Portfolio.from_orders(
        close, weights.shift(1), size_type="targetpercent", price=open_, val_price=open_,
        group_by=True, cash_sharing=True, call_seq="auto", init_cash=1.0,
    )  # fmt: skip
    return summary(portfolio)


def weighted(scale, most_shares=np.inf):
    """Each score times `scale` is a weight, long or short."""
    weights, opens, equity = scale * score.to_numpy(), open_.to_numpy(), [1.0]

    def order(c):
        if c.i == 0:
            return nb.order_nothing_nb()
        if c.call_idx == 0:
            equity[0] = c.cash_now + c.last_position @ opens[c.i] - RESERVE
        price = opens[c.i, c.col]
        shares = weights[c.i - 1, c.col] * equity[0] / price
        return nb.order_nb(shares - c.position_now, price, fees=0.002, max_size=most_shares)

    portfolio = vbt.Portfolio.from_order_func(
        close, order, init_cash=1 + RESERVE, group_by=True, cash_sharing=True, use_numba=False
    )
    result = summary(portfolio, RESERVE)
    result["metrics"]["costs"] = portfolio.orders.fees.sum()
    result["orders"] = int(portfolio.orders.count())
    held = (portfolio.assets() * close).div(portfolio.value() - RESERVE, axis=0)
    result["held"] = held["C"].round(12).tolist()
    return result


def luck():
    """The trials are the symbols' returns, and A is the one deflated."""
    returns = close.pct_change().iloc[1:].to_numpy()
    excess = returns - RISK_FREE / YEAR

    def sharpes(rows):
        return excess[rows].mean(0) / excess[rows].std(0, ddof=1)

    own, trials = sharpes(slice(None))[0], 10
    expected = (1 - np.euler_gamma) * stats.norm.ppf(1 - 1 / trials)
    expected += np.euler_gamma * stats.norm.ppf(1 - 1 / (trials * np.e))
    hurdle = expected / np.sqrt(len(returns) - 1)
    skewness, kurtosis = stats.skew(returns[:, 0]), stats.kurtosis(returns[:, 0], fisher=False)
    spread = np.sqrt((1 - skewness * own + (kurtosis - 1) / 4 * own**2) / (len(returns) - 1))

    blocks = np.arange(len(returns) % 16, len(returns)).reshape(16, -1)
    logits = []
    for half in itertools.combinations(range(16), 8):
        best = sharpes(blocks[list(half)].ravel()).argmax()
        rank = stats.rankdata(sharpes(np.delete(blocks, half, 0).ravel()))[best]
        logits.append(np.log(rank / (len(SYMBOLS) + 1 - rank)))
    return {
        "deflated": stats.norm.cdf((own - hurdle) / spread),
        "overfitting": np.mean(np.array(logits) <= 0),
    }


def explore():
    """All symbols' rows together, with the opens above 100 and the highs below 90 blanked."""
    columns = {"open": open_.mask(open_ > 100), "high": high.mask(high < 90), "low": low}
    rows = pd.DataFrame({name: prices.to_numpy().ravel() for name, prices in columns.items()})
    return {
        "summary": rows.describe().T.to_numpy().tolist(),
        "correlation": rows.corr().to_numpy().tolist(),
    }


ranges = (high["A"] - low["A"]) / close["A"]
tables = {"open": open_, "high": high, "low": low, "close": close, "score": score}
reference = {
    "bars": {s: {name: table[s].tolist() for name, table in tables.items()} for s in SYMBOLS},
    "long_short": long_short_with_commission(),
    "long_stops": stops(score["A"] >= 0, "longonly", sl_stop=0.02, tp_stop=0.03),
    "short_stops": stops(score["A"] < 0, "shortonly", sl_stop=0.02, tp_stop=0.03),
    "long_trailing": stops(score["A"] >= 0, "longonly", sl_stop=0.03, sl_trail=True),
    "short_trailing": stops(score["A"] < 0, "shortonly", sl_stop=0.03, sl_trail=True),
    "formula_stops": stops(score["A"] >= 0, "longonly", sl_stop=ranges, tp_stop=2 * ranges),
    "levered": weighted(1.0),
    # Small enough that no purchase has to wait for a sale, which vectorbt would not do.
    "limited": weighted(0.25, most_shares=0.0005),
    "best_two": best_two(),
    "luck": luck(),
    "explore": explore(),
}
Path("trading.json").write_text(json.dumps(reference, separators=(",", ":")) + "\n")
