"""Run one of workloads/*.yaml on the Python stack and print its headline scores.

Usage: python -m peers.run WORKLOAD DATA [--booster lightgbm] [--jobs N]
Work is spread over N processes of one thread each.
"""

import argparse
import itertools
import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from peers import steps
from peers.boosters import booster
from peers.job import Array

COST = 5e-4


def stocks(data: Path) -> list[Path]:
    return sorted((data / "stocks").glob("*.csv"))


def complete(x: Array) -> Array:
    return np.asarray(~np.isnan(x).any(axis=1))


def accuracy(predicted: Array, truth: Array) -> float:
    known = ~np.isnan(truth)
    return float(np.mean(predicted[known] == truth[known]))


def long_short_sharpe(bars: pd.DataFrame, up: Array) -> float:
    opens, closes = bars["open"].to_numpy(), bars["close"].to_numpy()
    return steps.sharpe(steps.equity(opens, closes, np.where(up, 1.0, -1.0), COST))


def reduced(x: Array, train_end: int) -> Array:
    """Scale and PCA fitted on the rows before train_end; warm-up rows stay missing."""
    first = int(complete(x).argmax())
    z = make_pipeline(StandardScaler(), PCA(0.95)).fit(x[first:train_end]).transform(x[first:])
    return np.vstack([np.full((first, z.shape[1]), np.nan), z])


def fit_predict(model: Any, z: Array, y: Array, train_end: int, horizon: int) -> Array:
    rows = np.flatnonzero(complete(z[: train_end - horizon]))
    return np.asarray(model.fit(z[rows], y[rows].astype(int)).predict(z[train_end:]))


def direction_of(path: Path, library: str) -> dict[str, float]:
    bars = steps.read_bars(path)
    x, y = steps.classic31(bars).to_numpy(), steps.direction(bars, 1)
    predicted = []
    for start in range(1000, len(x), 250):
        z = reduced(x[: start + 250], start)
        first = int(complete(z).argmax())
        z[first:] = np.apply_along_axis(steps.denoise, 0, z[first:], "db3", 2, 128)
        predicted.append(fit_predict(booster(library), z, y, start, 1))
    up = np.concatenate(predicted)
    return {"accuracy": accuracy(up, y[1000:]), "sharpe": long_short_sharpe(bars[1000:], up)}


def direction(parallel: Parallel, data: Path, library: str) -> pd.Series:
    return pd.DataFrame(parallel(delayed(direction_of)(p, library) for p in stocks(data))).mean()


def tune(parallel: Parallel, data: Path, library: str) -> pd.Series:
    bars = steps.read_bars(data / "markets" / "XOM.csv")
    x, y = steps.classic31(bars).to_numpy(), steps.direction(bars, 1)
    test = len(x) - int(0.2 * len(x))
    validation = test - int(0.25 * test)
    z = reduced(x[:test], validation)
    grid = list(itertools.product([0.03, 0.1, 0.3], [2, 4, 6, 8], [1, 3, 6, 10], [0.6, 0.8, 1.0]))
    trials = parallel(delayed(fit_predict)(booster(library, *g), z, y, validation, 1) for g in grid)
    best = grid[int(np.argmax([long_short_sharpe(bars[validation:test], up) for up in trials]))]
    up = fit_predict(booster(library, *best), reduced(x, test), y, test, 1)
    return pd.Series(
        {"accuracy": accuracy(up, y[test:]), "sharpe": long_short_sharpe(bars[test:], up)}
    )


def policy_of(path: Path) -> dict[str, float]:
    bars = steps.read_bars(path)
    x, y = steps.ratio14(bars).to_numpy(), steps.policy(bars, 20)
    test = len(x) - int(0.2 * len(x))
    train = np.flatnonzero(complete(x[:test]))
    x = StandardScaler().fit(x[train]).transform(x)
    train = train[steps.inliers(x[train])]
    z = PCA(3).fit_transform(x[train])
    bics = [GaussianMixture(k, random_state=0).fit(z).bic(z) for k in range(1, 15)]
    train = train[train < test - 20]
    models = {
        "bayes": GaussianNB(),
        "svm": SVC(),
        "knn": KNeighborsClassifier(5),
        "forest": RandomForestClassifier(100, random_state=0),
    }
    scores = {
        name: accuracy(model.fit(x[train], y[train]).predict(x[test:]), y[test:])
        for name, model in models.items()
    }
    return {"clusters": int(np.argmin(bics)) + 1, **scores}


def policy(parallel: Parallel, data: Path, library: str) -> pd.Series:
    return pd.DataFrame(parallel(delayed(policy_of)(p) for p in stocks(data))).mean()


def vote_on(x: Array, y: Array, day: Array, start: int, library: str) -> tuple[Array, Array]:
    warnings.simplefilter("ignore")  # five epochs do not converge, by design
    window = (day >= start - 1250) & (day < start) & complete(x)
    train = window & (day < start - 20) & ~np.isnan(y)
    test = (day >= start) & (day < start + 250) & complete(x)
    z = StandardScaler().fit(x[window]).transform(x).astype(np.float32)
    models = [
        booster(library),
        LogisticRegression(),
        MLPClassifier((256, 256), batch_size=256, max_iter=5, random_state=0),
    ]
    votes = [m.fit(z[train], y[train].astype(int)).predict_proba(z[test])[:, 1] for m in models]
    return np.mean(votes, axis=0) >= 0.5, y[test]


def ensemble(parallel: Parallel, data: Path, library: str) -> pd.Series:
    every = [steps.read_bars(p) for p in stocks(data)]
    features = pd.concat([steps.ratio14(bars) for bars in every])
    y = np.concatenate([steps.direction(bars, 20) for bars in every])
    day, _ = pd.factorize(features.index, sort=True)
    x, starts = features.to_numpy(), range(1250, day.max() + 1, 250)
    up, truth = zip(*parallel(delayed(vote_on)(x, y, day, s, library) for s in starts))
    return pd.Series({"accuracy": accuracy(np.concatenate(up), np.concatenate(truth))})


if __name__ == "__main__":
    workloads = {w.__name__: w for w in (direction, tune, policy, ensemble)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=workloads)
    parser.add_argument("data", type=Path)
    parser.add_argument("--booster", choices=["xgboost", "lightgbm"], default="xgboost")
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    scores = workloads[args.workload](Parallel(args.jobs), args.data, args.booster)
    print(json.dumps(scores.round(4).to_dict()))
