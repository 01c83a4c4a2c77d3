"""Writes features.json: what TA-Lib, pandas, scikit-learn and PyWavelets make of generated bars.

A series is kept as its count of missing values, its last value and a weighted sum.
tests/e2e/features/reference.rs generates the same bars.
"""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pywt
import talib as ta
from numpy.lib.stride_tricks import sliding_window_view
from scipy import stats
from sklearn import feature_selection, impute, preprocessing
from talib import abstract

ROWS, TRAINING = 400, 300


def make_bars(rows, state):
    def draw():
        nonlocal state
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        return (state >> 11) / 2**53

    bars, close = [], 100.0
    for _ in range(rows):
        first = close * (1 + (draw() - 0.5) * 0.01)
        close = first * (1 + (draw() - 0.5) * draw() * 0.08)
        high = max(first, close) * (1 + draw() * 0.01)
        low = min(first, close) * (1 - draw() * 0.01)
        bars.append([first, high, low, close, 1000 / (draw() + 0.05)])
    return pd.DataFrame(bars, columns=["open", "high", "low", "close", "volume"])


def digest(values):
    values = np.asarray(values, dtype=float)
    present = np.isfinite(values)
    total = (values * (1 + np.arange(len(values)) % 7))[present].sum()
    last = values[present][-1] if present.any() else 0
    return [int((~present).sum()), float(f"{last:.11g}"), float(f"{total:.11g}")]


def digests(columns):
    return {name: digest(values) for name, values in columns.items()}


def talib_functions(bars):
    """Every function with its default parameters, and each of its outputs in order."""
    inputs = {**{name: bars[name].to_numpy() for name in bars}, "periods": bars.low.to_numpy() / 10}
    for name in ta.get_functions():
        function = abstract.Function(name)
        outputs = np.atleast_2d(function(inputs)).astype(float)
        outputs[:, : function.lookback] = np.nan
        series = np.hstack(list(function.input_names.values()))
        arguments = ", ".join(series).replace("periods", "low / 10")
        yield name.lower(), {"arguments": arguments, "outputs": [digest(o) for o in outputs]}


def pandas_formulas(bars):
    c, v = bars.close, bars.volume
    gappy = c.where(v < 5000)
    steps = np.arange(12)

    def of_line(statistic):
        return c.rolling(12).apply(lambda y: statistic(stats.linregress(steps, y)), raw=True)

    return {
        "lag(close, 3)": c.shift(3),
        "diff(close)": c.diff(),
        "pct_change(close, 5)": c.pct_change(5),
        "log(close) + log1p(volume)": np.log(c) + np.log1p(v),
        "abs(diff(close)) * sign(diff(volume))": c.diff().abs() * np.sign(v.diff()),
        "clip(close, 95, open)": np.minimum(np.maximum(c, 95), bars.open),
        "greatest(open, close) - least(open, close)": (c - bars.open).abs(),
        "mean(close, 10)": c.rolling(10).mean(),
        "std(close, 10)": c.rolling(10).std(),
        "zscore(close, 10)": (c - c.rolling(10).mean()) / c.rolling(10).std(),
        "skew(volume, 20)": v.rolling(20).skew(),
        "rank(floor(close), 20)": np.floor(c).rolling(20).rank(pct=True),
        "corr(close, volume, 20)": c.rolling(20).corr(v),
        "cov(close, volume, 20)": c.rolling(20).cov(v),
        "quantile(close, 20, 0.3)": c.rolling(20).quantile(0.3),
        "argmax(floor(close), 20)": np.floor(c).rolling(20).apply(np.argmax, raw=True) + 1,
        "argmin(floor(close), 20)": np.floor(c).rolling(20).apply(np.argmin, raw=True) + 1,
        "slope(close, 12)": of_line(lambda line: line.slope),
        "rsquare(close, 12)": of_line(lambda line: line.rvalue**2),
        "residual(close, 12)": c - of_line(lambda line: line.intercept + 11 * line.slope),
        "sma(if(volume < 5000, close, 0 / 0), 5)": gappy.dropna()
        .rolling(5)
        .mean()
        .reindex(c.index),
    }


def classic31(bars):
    _, h, lo, c, v = (bars[name].to_numpy() for name in bars)
    out = dict(bars.items())
    for n in (20, 50, 100):
        out[f"sma{n}"], out[f"ema{n}"] = ta.SMA(c, n), ta.EMA(c, n)
    out["bb_upper"], out["bb_middle"], out["bb_lower"] = ta.BBANDS(c, 5, 2, 2)
    out["stoch_k"], out["stoch_d"] = ta.STOCH(h, lo, c, 5, 3, 0, 3, 0)
    out["macd"], out["macd_signal"], out["macd_hist"] = ta.MACD(c, 12, 26, 9)
    out.update(
        rsi=ta.RSI(c, 14), ppo=ta.PPO(c, 12, 26, 0), adx=ta.ADX(h, lo, c, 14),
        mom=ta.MOM(c, 10), cci=ta.CCI(h, lo, c, 14), roc=ta.ROC(c, 10),
        willr=ta.WILLR(h, lo, c, 14), sar=ta.SAR(h, lo, 0.02, 0.2), obv=ta.OBV(c, v),
        adosc=ta.ADOSC(h, lo, c, v, 3, 10), mfi=ta.MFI(h, lo, c, v, 14), atr=ta.ATR(h, lo, c, 14),
    )  # fmt: skip
    return pd.DataFrame(out)


def ratio14(bars):
    _, h, lo, c, v = (bars[name].to_numpy() for name in bars)
    upper, middle, _ = ta.BBANDS(c, 5, 2, 2)
    out = {
        "rsi": ta.RSI(c, 14),
        "ultosc": ta.ULTOSC(h, lo, c, 7, 14, 28),
        "bb_width": (upper - middle) / c,
        "adosc": ta.ADOSC(h, lo, c, v, 3, 10),
        "natr": ta.NATR(h, lo, c, 14),
        "sar": ta.SAR(h, lo, 0.02, 0.2) / c,
        "willr": ta.WILLR(h, lo, c, 14),
        "apo": ta.APO(c, 12, 26, 0) / c,
    }
    for n in (5, 20, 100):
        out[f"sma{n}"], out[f"rocp{n}"] = ta.SMA(c, n) / c, ta.ROCP(c, n)
    return pd.DataFrame(out)


def trailing(x, wavelet, level, window, output):
    """The last value of each window, after shrinking its details or for each band."""
    windows = sliding_window_view(x, window).copy()
    if output == "bands":
        return [band[:, -1] for band in pywt.mra(windows, wavelet, level, -1, "dwt", "symmetric")]
    threshold, mode = output.split()
    approximation, *details = pywt.wavedec(windows, wavelet, "symmetric", level)
    noise = (np.median(np.abs(details[-1]), axis=1, keepdims=True) / 0.6744897501960817) ** 2
    shrunk = []
    for d in details:
        signal = np.maximum(np.mean(d * d, axis=1, keepdims=True) - noise, np.finfo(float).eps)
        limit = noise / np.sqrt(signal)
        if threshold == "universal":
            limit = np.sqrt(2 * noise * np.log(window))
        soft = np.sign(d) * np.maximum(np.abs(d) - limit, 0)
        shrunk.append(soft if mode == "soft" else pywt.threshold(d, limit, "hard"))
    return [pywt.waverec([approximation, *shrunk], wavelet, "symmetric")[:, window - 1]]


def wavelet_settings():
    for name in ["haar", *(f"{f}{n}" for f in ("db", "sym") for n in (3, 6, 9, 15, 20))]:
        for level in (2, 5, 7):
            needed = (pywt.Wavelet(name).dec_len - 1) << level
            yield name, level, max(256, 1 << (needed - 1).bit_length()), "bayes soft"
    outputs = ["bands", "bayes hard", "universal soft", "universal hard", "bayes soft"]
    names = [f"db{n}" for n in range(1, 21)] + [f"sym{n}" for n in range(2, 21)]
    for number, name in enumerate(names):
        yield name, 1 + number % 4, 41 + 3 * number, outputs[number % 5]
    for name, level, window in [("haar", 1, 2), ("haar", 1, 3), ("db2", 2, 4), ("db20", 5, 40)]:
        yield name, level, window, "bayes soft"


def wavelets():
    returns = make_bars(8300, 1).close.diff().to_numpy()[1:]
    for name, level, window, output in wavelet_settings():
        results = trailing(returns[: window + 39], name, level, window, output)
        yield f"{name} {level} {window} {output}", [digest(result) for result in results]


def prepared(bars):
    """Nodes that read `x`: a few indicators, one of them with gaps."""
    x = pd.DataFrame({"move": bars.close.diff(), "volume": bars.volume})
    x["gappy"] = bars.close.where(bars.volume < 5000)
    train = x[x.dropna().index[0] : TRAINING]

    def fitted(transformer, rows=train):
        return transformer.set_output(transform="pandas").fit(rows).transform(x)

    def bucket(column):
        edges = train[column.name].quantile([0.25, 0.5, 0.75])
        return pd.cut(column, [-np.inf, *edges, np.inf], labels=False)

    q1, q3 = train.quantile(0.25), train.quantile(0.75)
    low, high = q1 - 1.5 * (q3 - q1), q3 + 1.5 * (q3 - q1)
    outside = (x < low) | (x > high)
    far = (x - train.mean()).abs() > 2 * train.std(ddof=0)
    distance = ((x - train.mean()) ** 2).sum(axis=1, skipna=False) ** 0.5
    d1, d3 = distance[train.index].quantile([0.25, 0.75])
    pulled = train.mean() + (x - train.mean()).mul((d3 + 1.5 * (d3 - d1)) / distance, axis=0)
    return {
        "scale": fitted(preprocessing.StandardScaler()),
        "scale, method: robust": fitted(preprocessing.RobustScaler()),
        "scale, method: minmax, columns: '*v*'": fitted(preprocessing.MinMaxScaler()).assign(
            gappy=x.gappy
        ),
        "scale, method: quantile, buckets: 4": x.apply(bucket),
        "impute": x.ffill(),
        "impute, method: zero": x.fillna(0),
        "impute, method: mean": fitted(impute.SimpleImputer(), x[:TRAINING]),
        "impute, method: median": fitted(impute.SimpleImputer(strategy="median"), x[:TRAINING]),
        "detrend": x / x.shift() - 1,
        "detrend, method: difference": x.diff(),
        "detrend, method: log": np.log(x).diff(),
        "outliers, action: clip": x.clip(low, high, axis=1),
        "outliers, action: median": x.mask(outside, train.mask(outside).median(), axis=1),
        "outliers, method: zscore, factor: 2, action: mean": x.mask(
            far, train.mask(far).mean(), axis=1
        ),
        "outliers, method: bounds, min: 0, max: 3000, action: clip": x.clip(0, 3000),
        "outliers, method: distance_iqr, action: clip": x.mask(
            distance > d3 + 1.5 * (d3 - d1), pulled, axis=0
        ),
        "select, min_variance: 5": fitted(feature_selection.VarianceThreshold(5)),
    }


def selections(bars):
    train = classic31(bars)[:TRAINING].dropna()
    for method in ("pearson", "spearman"):
        sizes, kept = train.corr(method).abs(), []
        for name in train:
            if not (sizes.loc[name, kept] > 0.8).any():
                kept.append(name)
        yield f"max_correlation: 0.8, correlation: {method}", kept
        forward = bars.close[:TRAINING].pct_change(5).shift(-5)
        sizes = train.corrwith(forward, method=method).abs()
        parameters = f"labels: forward, min_correlation: 0.15, correlation: {method}"
        yield parameters, list(sizes.index[sizes >= 0.15])


def policy(bars, horizon, capture=0.5):
    h, lo, c = (sliding_window_view(bars[name], horizon + 1) for name in ["high", "low", "close"])
    first, last, peak, trough = c[:, 0], c[:, -1], h.max(1), lo.min(1)
    buy, sell = first + capture * (trough - first), first + capture * (peak - first)
    profits = [
        last - first,
        first - last,
        np.where(lo.argmin(1) < h.argmax(1), capture * (peak - buy), last - buy),
        np.where(h.argmax(1) < lo.argmin(1), capture * (sell - trough), sell - last),
    ]
    return np.concatenate([np.argmax(profits, axis=0), np.full(horizon, np.nan)])


def barrier(bars, row, horizon, gain, loss):
    top, bottom = bars.close[row] * (1 + gain), bars.close[row] * (1 - loss)
    for bar in bars[row + 1 : row + 1 + horizon].itertuples():
        if bar.low <= bottom and bar.open < top:
            return 0
        if bar.high >= top:
            return 2
    return 1 if row + horizon < len(bars) else np.nan


def labels(bars):
    """Classes are positions: down, up; down, flat, up; or the four policies."""
    ahead = bars.close.shift(-5) / bars.close - 1
    return {
        "method: direction, horizon: 5": (ahead >= 0).where(ahead.notna()),
        "method: direction, horizon: 5, band: 0.01": 1 + np.sign(ahead) * (ahead.abs() > 0.01),
        "method: return, horizon: 5": ahead,
        "method: return, horizon: 3, from: next_open": bars.open.pct_change(3).shift(-4),
        "method: policy": policy(bars, 20),
        "method: policy, horizon: 44, capture: 0.8": policy(bars, 44, 0.8),
        "method: barrier, horizon: 10, take_profit: 0.03, stop_loss: 0.02": [
            barrier(bars, row, 10, 0.03, 0.02) for row in range(len(bars))
        ],
    }


def main():
    warnings.simplefilter("ignore")  # short windows and logarithms of negatives are on purpose
    bars = make_bars(ROWS, 1)
    sections = {
        "talib": dict(talib_functions(bars)),
        "formulas": digests(pandas_formulas(bars)),
        "sets": {"classic31": digests(classic31(bars)), "ratio14": digests(ratio14(bars))},
        "wavelets": dict(wavelets()),
        "prepared": {node: digests(frame) for node, frame in prepared(bars).items()},
        "selections": dict(selections(bars)),
        "labels": digests(labels(bars)),
    }

    def lines(section):
        return ",\n".join(f"{json.dumps(key)}: {json.dumps(v)}" for key, v in section.items())

    text = ",\n".join(f'"{name}": {{\n{lines(section)}\n}}' for name, section in sections.items())
    Path(__file__).with_suffix(".json").write_text(f"{{\n{text}\n}}\n")


if __name__ == "__main__":
    main()
