"""The work of workloads/factors.yaml on Qlib: Alpha158, LightGBM, the IC and a top-50 backtest.

python -m peers.market convert SP500 STORE   # writes Qlib's own format; not timed
python -m peers.market holdout STORE MODEL   # one fit; prints JSON
python -m peers.market rolling STORE MODEL   # a fit for each year, on the five before it

MODEL is `boosted_trees`, `linear` or `mlp`; the last needs PyTorch.
"""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

START, FIRST_TEST, END = "2008-01-01", "2019-01-01", "2024-03-07"
PRICES = ["open", "high", "low", "close"]
CORES = len(os.sched_getaffinity(0))
BOOSTING = {
    "learning_rate": 0.05, "max_depth": 8, "num_leaves": 256, "colsample_bytree": 0.8879,
    "lambda_l1": 205.7, "lambda_l2": 581.0, "min_data_in_leaf": 1, "verbosity": -1,
    "num_threads": CORES,
}  # fmt: skip
NETWORK: dict[str, Any] = {"layers": [256], "epochs": 10, "batch": 4096, "learning_rate": 0.002}

Predictor = Callable[[Any], Any]


def boosted_trees(x: Any, y: Any) -> Predictor:
    import lightgbm

    predict: Predictor = lightgbm.train(BOOSTING, lightgbm.Dataset(x, y), 200).predict
    return predict


def linear(x: Any, y: Any) -> Predictor:
    from sklearn.linear_model import Ridge

    model = Ridge(alpha=1.0, copy_X=False).fit(x, y)
    return lambda rows: rows @ model.coef_ + model.intercept_


def mlp(x: Any, y: Any) -> Predictor:
    import torch
    from torch import nn

    torch.manual_seed(0)
    torch.set_num_threads(CORES)
    mean, deviation = x.mean(axis=0), x.std(axis=0)

    def scaled(rows: Any) -> Any:
        return torch.from_numpy(np.ascontiguousarray((rows - mean) / deviation, dtype=np.float32))

    inputs, targets = scaled(x), torch.tensor(y, dtype=torch.float32)
    units = NETWORK["layers"][0]
    network = nn.Sequential(nn.Linear(x.shape[1], units), nn.ReLU(), nn.Linear(units, 1))
    optimizer = torch.optim.Adam(network.parameters(), lr=NETWORK["learning_rate"])
    for _ in range(NETWORK["epochs"]):
        for batch in torch.randperm(len(inputs)).split(NETWORK["batch"]):
            optimizer.zero_grad()
            nn.functional.mse_loss(network(inputs[batch])[:, 0], targets[batch]).backward()
            optimizer.step()
    network.requires_grad_(False)
    return lambda rows: torch.cat([network(part) for part in scaled(rows).split(8192)])[
        :, 0
    ].numpy()


MODELS = {model.__name__: model for model in [boosted_trees, linear, mlp]}


def read_bars(file: Path) -> pd.DataFrame:
    """Adjusted bars, with the typical price standing in for the VWAP that daily files lack."""
    bars = pd.read_csv(file, index_col="Date", parse_dates=True).rename(columns=str.lower)
    bars = bars.loc[START:]
    factor = bars["adj close"] / bars["close"]
    adjusted = bars[PRICES].mul(factor, axis=0).assign(volume=bars["volume"] / factor)
    return adjusted.assign(vwap=(adjusted.high + adjusted.low + adjusted.close) / 3)


def convert(folder: Path, root: Path) -> None:
    files = sorted(folder.glob("prices/*"))
    market = {file.name.split(".csv")[0]: read_bars(file) for file in files}
    market = {symbol: bars for symbol, bars in market.items() if len(bars)}
    days = pd.DatetimeIndex(np.unique(np.concatenate([bars.index for bars in market.values()])))
    for part in ["calendars", "instruments"]:
        (root / part).mkdir(parents=True)
    (root / "calendars/day.txt").write_text("\n".join(days.strftime("%Y-%m-%d")))
    for symbol, own in market.items():
        first, last = days.get_loc(own.index[0]), days.get_loc(own.index[-1])
        bars = own.reindex(days[first : last + 1])
        features = root / "features" / symbol.lower()
        features.mkdir(parents=True)
        for field, values in bars.assign(factor=1.0, change=bars.close.pct_change()).items():
            np.r_[first, values].astype("<f4").tofile(features / f"{field}.day.bin")
    names = ["symbol", "from", "to"]
    spells = pd.read_csv(folder / "members.csv", header=0, names=names, keep_default_na=False)
    spells = spells[spells.symbol.isin(market)].replace({"to": {"": "2099-01-01"}})
    spells.to_csv(root / "instruments/all.txt", sep="\t", header=False, index=False)


def folds(scheme: str) -> list[tuple[slice, slice]]:
    """Training ends early enough that no label reaches into the test period."""
    if scheme == "holdout":
        return [(slice(START, "2018-12-27"), slice(FIRST_TEST, END))]
    return [
        (slice(f"{year - 5}-01-01", f"{year - 1}-12-27"), slice(f"{year}-01-01", f"{year}-12-31"))
        for year in range(int(FIRST_TEST[:4]), int(END[:4]) + 1)
    ]


def top_book(score: pd.Series, **exchange: Any) -> tuple[pd.Series, dict[pd.Timestamp, Any]]:
    """The daily returns after costs, and each day's position.

    Unless `codes` lists them, Qlib's exchange quotes symbols only while they are members. One that
    leaves can then never be sold, and takes one of the day's five sales for good.
    """
    from qlib.contrib.evaluate import backtest_daily
    from qlib.contrib.strategy import TopkDropoutStrategy

    costs = {"deal_price": "open", "open_cost": 0.0005, "close_cost": 0.0005, "min_cost": 0}
    costs |= exchange
    strategy = TopkDropoutStrategy(signal=score, topk=50, n_drop=5, risk_degree=1.0)
    days, held = backtest_daily(
        FIRST_TEST, END, strategy, benchmark=["AAPL"], exchange_kwargs=costs
    )
    return days["return"] - days["cost"], held


def sharpe(returns: pd.Series) -> float:
    return float(returns.mean() / returns.std() * 252**0.5)


def run(scheme: str, root: Path, model: str) -> dict[str, float]:
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    import qlib
    from qlib.contrib.data.handler import Alpha158
    from qlib.contrib.eva.alpha import calc_ic
    from qlib.data.dataset import DatasetH

    qlib.init(provider_uri=str(root), region="us", kernels=CORES, logging_level="ERROR")
    label = (["Ref($open, -2) / Ref($open, -1) - 1"], ["LABEL0"])
    handler = Alpha158(instruments="all", start_time=START, end_time=END, label=label)
    data = DatasetH(handler, segments={})

    def predict(training: slice, testing: slice) -> tuple[pd.Series, pd.Series]:
        # The model is called directly, which spares Qlib its experiment tracker.
        train = data.prepare(training, col_set=["feature", "label"], data_key="learn")
        if model != "boosted_trees":
            train = train[np.isfinite(train.values).all(axis=1)]
        fitted = MODELS[model](train["feature"].values, train["label"].values[:, 0])
        test = data.prepare(testing, col_set=["feature", "label"], data_key="infer")
        return pd.Series(fitted(test["feature"].values), test.index), test["label"].iloc[:, 0]

    score, truth = map(pd.concat, zip(*(predict(*fold) for fold in folds(scheme)), strict=True))
    ic, _ = calc_ic(score, truth, dropna=True)
    return {"ic": float(ic.mean()), "sharpe": sharpe(top_book(score)[0])}


if __name__ == "__main__":
    command, *paths = sys.argv[1:]
    if command == "convert":
        convert(*map(Path, paths))
    else:
        print(json.dumps(run(command, Path(paths[0]), paths[1])))
