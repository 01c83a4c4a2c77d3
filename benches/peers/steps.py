"""quantdag's features, labels and ledger, written on the usual Python libraries."""

from pathlib import Path

import numpy as np
import pandas as pd
import pywt
import talib as ta
from talib._ta_lib import MA_Type

from peers.job import Array

PRICES = ["open", "high", "low", "close"]
SIMPLE = MA_Type.SMA


def read_bars(path: Path) -> pd.DataFrame:
    """Read a Yahoo CSV and adjust its prices, anchored at the first bar."""
    bars = pd.read_csv(path, index_col="Date", parse_dates=True).rename(columns=str.lower)
    factor = bars.pop("adj close") / bars["close"]
    bars[PRICES] = bars[PRICES].mul(factor / factor.iloc[0], axis=0)
    return bars[[*PRICES, "volume"]].astype(float)


def classic31(bars: pd.DataFrame) -> pd.DataFrame:
    columns = classic31_columns(*(bars[name].to_numpy() for name in [*PRICES, "volume"]))
    return pd.DataFrame(columns, index=bars.index)


def classic31_columns(o: Array, h: Array, lo: Array, c: Array, v: Array) -> dict[str, Array]:
    out = {"open": o, "high": h, "low": lo, "close": c, "volume": v}
    for n in (20, 50, 100):
        out[f"sma{n}"], out[f"ema{n}"] = ta.SMA(c, n), ta.EMA(c, n)
    out["bb_upper"], out["bb_middle"], out["bb_lower"] = ta.BBANDS(c, 5, 2, 2)
    out["stoch_k"], out["stoch_d"] = ta.STOCH(h, lo, c, 5, 3, SIMPLE, 3, SIMPLE)
    out["macd"], out["macd_signal"], out["macd_hist"] = ta.MACD(c, 12, 26, 9)
    out.update(
        rsi=ta.RSI(c, 14), ppo=ta.PPO(c, 12, 26, SIMPLE), adx=ta.ADX(h, lo, c, 14),
        mom=ta.MOM(c, 10), cci=ta.CCI(h, lo, c, 14), roc=ta.ROC(c, 10),
        willr=ta.WILLR(h, lo, c, 14), sar=ta.SAR(h, lo, 0.02, 0.2), obv=ta.OBV(c, v),
        adosc=ta.ADOSC(h, lo, c, v, 3, 10), mfi=ta.MFI(h, lo, c, v, 14), atr=ta.ATR(h, lo, c, 14),
    )  # fmt: skip
    return out


def ratio14(bars: pd.DataFrame) -> pd.DataFrame:
    h, lo, c, v = (bars[name].to_numpy() for name in ["high", "low", "close", "volume"])
    upper, middle, _ = ta.BBANDS(c, 5, 2, 2)
    out = {
        "rsi": ta.RSI(c, 14),
        "ultosc": ta.ULTOSC(h, lo, c, 7, 14, 28),
        "bb_width": (upper - middle) / c,
        "adosc": ta.ADOSC(h, lo, c, v, 3, 10),
        "natr": ta.NATR(h, lo, c, 14),
        "sar": ta.SAR(h, lo, 0.02, 0.2) / c,
        "willr": ta.WILLR(h, lo, c, 14),
        "apo": ta.APO(c, 12, 26, SIMPLE) / c,
    }
    for n in (5, 20, 100):
        out[f"sma{n}"], out[f"rocp{n}"] = ta.SMA(c, n) / c, ta.ROCP(c, n)
    return pd.DataFrame(out, index=bars.index)


def denoise(x: Array, wavelet: str, level: int, window: int) -> Array:
    """Soft BayesShrink on each row's trailing window, keeping the last sample."""
    approx, *details = pywt.wavedec(
        np.lib.stride_tricks.sliding_window_view(x, window), wavelet, "symmetric", level
    )
    noise = (np.median(np.abs(details[-1]), axis=1, keepdims=True) / 0.6744897501960817) ** 2
    shrunk = []
    for d in details:
        signal = np.maximum(np.mean(d * d, axis=1, keepdims=True) - noise, np.finfo(float).eps)
        shrunk.append(np.sign(d) * np.maximum(np.abs(d) - noise / np.sqrt(signal), 0))
    last = pywt.waverec([approx, *shrunk], wavelet, "symmetric")[:, window - 1]
    return np.concatenate([np.full(window - 1, np.nan), last])


def direction(bars: pd.DataFrame, horizon: int) -> Array:
    change = bars["close"].shift(-horizon) - bars["close"]
    return np.asarray((change >= 0).astype(float).where(change.notna()))


def policy(bars: pd.DataFrame, horizon: int, capture: float = 0.5) -> Array:
    """The best of long_hold, short_hold, long_swing and short_swing over bars t..t+horizon."""
    h, lo, c = (
        np.lib.stride_tricks.sliding_window_view(bars[name].to_numpy(), horizon + 1)
        for name in ["high", "low", "close"]
    )
    first, last, peak, trough = c[:, 0], c[:, -1], h.max(1), lo.min(1)
    buy, sell = first + capture * (trough - first), first + capture * (peak - first)
    profits = [
        last - first,
        first - last,
        np.where(lo.argmin(1) < h.argmax(1), capture * (peak - buy), last - buy),
        np.where(h.argmax(1) < lo.argmin(1), capture * (sell - trough), sell - last),
    ]
    return np.concatenate([np.argmax(profits, axis=0), np.full(horizon, np.nan)])


def inliers(x: Array, factor: float = 1.5) -> Array:
    """The rows whose distance to the centre lies inside the IQR fences."""
    distance = np.linalg.norm(x - x.mean(0), axis=1)
    q1, q3 = np.percentile(distance, [25, 75])
    reach = factor * (q3 - q1)
    return np.asarray((distance >= q1 - reach) & (distance <= q3 + reach))


def equity(opens: Array, closes: Array, weights: Array, cost: float) -> Array:
    """One account's value at each close; a weight decided at a close fills at the next open."""
    cash, shares, held, curve = 1.0, 0.0, 0.0, [1.0]
    for price, close, weight in zip(opens[1:].tolist(), closes[1:].tolist(), weights.tolist()):
        if weight != held:
            traded = weight * (cash + shares * price) / price - shares
            cash -= traded * price + cost * abs(traded) * price
            shares, held = shares + traded, weight
        curve.append(cash + shares * close)
    return np.array(curve)


def sharpe(curve: Array, periods_per_year: float = 252) -> float:
    returns = curve[1:] / curve[:-1] - 1
    return float(returns.mean() / returns.std(ddof=1) * np.sqrt(periods_per_year))
