"""Writes trees.json: what XGBoost, LightGBM and scikit-learn give on the data of tests/e2e/trees.rs."""

import json
from itertools import product
from pathlib import Path

import lightgbm
import numpy as np
import sklearn
import xgboost
from scipy.stats import rankdata, spearmanr
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import ndcg_score

FEATURES = 9
TRAIN, TEST = 3000, 4000
SYMBOLS = 50


def uniform(seed, count):
    """SplitMix64, which both languages can write in a few lines."""
    z = (np.arange(1, count + 1, dtype=np.uint64) + np.uint64(seed << 32)) * 0x9E3779B97F4A7C15
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9
    z = (z ^ z >> 27) * 0x94D049BB133111EB
    return ((z ^ z >> 31) >> 11) / 2.0**53


def generate(seed, rows, classes=0, missing=0.0, levels=None, weighted=False, noise=0.0):
    u = uniform(seed, rows * (2 * FEATURES + 3)).reshape(rows, -1)
    x, gaps, rest = 2 * u[:, :FEATURES] - 1, u[:, FEATURES:-3], u[:, -3:]
    gone = gaps < missing
    y = np.sin(3 * x[:, 0]) + 2 * x[:, 1] * x[:, 2] + abs(x[:, 3]) + (x[:, 8] > 0.3) - 0.85
    y = y + gone[:, 4] + 2 * (rest[:, 0] - rest[:, 1])
    y = y + noise * np.tan(3 * (rest[:, 2] - 0.5))
    if classes:
        y = np.clip(np.floor(y + classes / 2), 0, classes - 1).astype(int)
    if levels:
        x = np.floor(x * levels / 2)
    return np.where(gone, np.nan, x), y, 0.5 + 2 * rest[:, 2] if weighted else None


def model(kind, classes, settings):
    if kind == "boosting":
        names = {"trees": "n_estimators", "lambda": "reg_lambda", "alpha": "reg_alpha"}
        names["colsample"] = "colsample_bytree"
        make = xgboost.XGBClassifier if classes else xgboost.XGBRegressor
        settings = {"learning_rate": 0.1, "n_jobs": 1} | settings
        if "max_leaves" in settings:
            settings["grow_policy"] = "lossguide"
    else:
        names = {"trees": "n_estimators", "min_leaf": "min_samples_leaf"}
        make = RandomForestClassifier if classes else RandomForestRegressor
    return make(random_state=0, **{names.get(key, key): v for key, v in settings.items()})


def predict(kind, data, settings, seed, train, rows):
    x, y, weights = generate(seed, max(train, rows.stop), **data)
    weights = None if weights is None else weights[:train]
    fitted = model(kind, data.get("classes"), settings)
    fitted.fit(x[:train], y[:train], sample_weight=weights)
    return (fitted.predict_proba if data.get("classes") else fitted.predict)(x[rows]), y[rows]


def exact(data, settings):
    """With few distinct values there is no binning, so the very same trees must grow."""
    data, settings = data | {"levels": 40}, {"trees": 5, "max_depth": 4} | settings
    predicted, _ = predict("boosting", data, settings, 0, 1000, slice(0, 12))
    values = [round(float(value), 6) for value in predicted.ravel()]
    return {"data": data, "settings": settings, "predictions": values}


def held_out(kind, data, settings, seeds=4):
    """The mean squared error, or the mean log-loss with probabilities of at least 0.01."""
    losses = []
    for seed in range(seeds):
        p, y = predict(kind, data, settings, seed, TRAIN, slice(TRAIN, TRAIN + TEST))
        terms = (p - y) ** 2 if p.ndim == 1 else -np.log(p[np.arange(TEST), y].clip(0.01))
        losses.append(float(terms.mean()))
    loss = round(float(np.mean(losses)), 6)
    return {"data": data, "settings": settings, "seeds": seeds, "loss": loss}


def explained(data, settings, categories=False):
    """XGBoost's SHAP values on a few rows. With `categories`, the first two features are such."""
    data, settings = data | {"levels": 40}, {"trees": 5, "max_depth": 6} | settings
    # Tiny nodes could be split equally well on several features. With categories, XGBoost would
    # apply this limit to each category alone.
    settings["min_child_weight"] = 1.0 if categories else 10.0
    x, y, weights = generate(0, 1000, **data)
    types = ["c" if categories and feature < 2 else "q" for feature in range(FEATURES)]
    x[:, :2] += 20
    more = {"feature_types": types, "enable_categorical": True}
    fitted = model("boosting", data.get("classes"), settings | more)
    booster = fitted.fit(x, y, sample_weight=weights).get_booster()
    values = booster.predict(xgboost.DMatrix(x[:4], **more), pred_contribs=True)
    # Of three classes, the last one's margin less the first one's.
    values = values[:, -1] - values[:, 0] if values.ndim == 3 else values
    values = [round(float(value), 6) for value in values.ravel()]
    return {"data": data, "settings": settings, "categories": categories, "values": values}


LIGHTGBM = {"learning_rate": 0.1, "num_leaves": 8, "min_data_in_leaf": 1, "lambda_l2": 1}
LIGHTGBM |= {"verbosity": -1, "num_threads": 1}


def huber(noise, delta, seeds=4):
    """LightGBM's mean absolute error against the labels without their heavy tails."""
    errors = []
    for seed in range(seeds):
        x, y, _ = generate(seed, TRAIN + TEST, noise=noise)
        rows = lightgbm.Dataset(x[:TRAIN], y[:TRAIN])
        fitted = lightgbm.train(LIGHTGBM | {"objective": "huber", "alpha": delta}, rows, 100)
        clean = generate(seed, TRAIN + TEST)[1]
        errors.append(abs(fitted.predict(x[TRAIN:]) - clean[TRAIN:]).mean())
    settings = {"objective": "huber", "delta": delta, "max_leaves": 8}
    error = round(float(np.mean(errors)), 6)
    return {"data": {"noise": noise}, "settings": settings, "seeds": seeds, "error": error}


def ranking(noise, seeds=4):
    """The best that LightGBM's two rankers reach on dates of 50 rows, over a grid of settings.

    Its rows have second derivatives of a few hundredths, so its penalties are smaller than ours.
    """
    best = {"rank_ic": 0.0, "ndcg": 0.0}
    for objective, rate, penalty in product(["lambdarank", "rank_xendcg"], [0.1, 0.2], [0, 1, 10]):
        found = []
        for seed in range(seeds):
            x, y, _ = generate(seed, TRAIN + TEST, noise=noise)
            grades = rankdata(y.reshape(-1, SYMBOLS), axis=1) - 1
            dates = TRAIN // SYMBOLS
            fifths = grades[:dates].ravel() // 10
            rows = lightgbm.Dataset(x[:TRAIN], fifths, group=[SYMBOLS] * dates)
            settings = LIGHTGBM | {"objective": objective, "label_gain": list(range(5))}
            settings |= {"learning_rate": rate, "lambda_l2": penalty}
            scores = lightgbm.train(settings, rows, 100).predict(x[TRAIN:]).reshape(-1, SYMBOLS)
            each = [spearmanr(*date).statistic for date in zip(scores, grades[dates:], strict=True)]
            found.append([np.mean(each), ndcg_score(grades[dates:], scores, k=10)])
        means = zip(best, np.mean(found, axis=0), strict=True)
        best = {name: max(best[name], round(float(mean), 6)) for name, mean in means}
    settings = {"objective": "rank", "max_leaves": 8}
    return {"data": {"noise": noise}, "settings": settings, "seeds": seeds} | best


reference = {
    "versions": {library.__name__: library.__version__ for library in [xgboost, lightgbm, sklearn]},
    "exact": [
        exact({}, {}),
        exact({}, {"alpha": 8.0, "lambda": 5.0, "learning_rate": 0.5}),
        exact({"weighted": True}, {"gamma": 12.0, "min_child_weight": 30.0}),
        exact({"classes": 2}, {"lambda": 0.0, "min_child_weight": 4.0}),
        exact({"classes": 2, "missing": 0.2, "weighted": True}, {"alpha": 1.0}),
        exact({"classes": 3, "missing": 0.2, "weighted": True}, {}),
        exact({"missing": 0.2, "weighted": True}, {"max_depth": 10, "trees": 2}),
        exact({}, {"max_leaves": 9, "max_depth": 20}),
        exact({"classes": 3, "missing": 0.2}, {"max_leaves": 6, "max_depth": 3}),
    ],
    "explained": [
        explained({}, {}),
        explained({"classes": 2, "missing": 0.2, "weighted": True}, {}),
        explained({"classes": 3}, {"max_depth": 3}),
        explained({}, {"max_depth": 3}, categories=True),
    ],
    "huber": [huber(2.0, 3.0)],
    "ranking": [ranking(0.0), ranking(1.0)],
    "boosting": [
        held_out("boosting", {"classes": 2}, {}),
        held_out("boosting", {"classes": 4}, {"trees": 40}),
        held_out("boosting", {"classes": 2, "missing": 0.15}, {}),
        held_out("boosting", {"classes": 2}, {"subsample": 0.6, "colsample": 0.7}),
        # One bin fewer moves XGBoost's own loss by 1.7% a seed here, so it takes more seeds.
        held_out("boosting", {}, {}, seeds=24),
    ],
    "forest": [
        held_out("forest", {"classes": 2}, {"trees": 50}),
        held_out("forest", {"classes": 6}, {"trees": 50, "min_leaf": 5, "max_features": 0.5}),
        held_out("forest", {"classes": 4, "weighted": True}, {"trees": 50, "max_depth": 6}),
        held_out("forest", {}, {"trees": 30}),
    ],
}
sections = [
    f'"{name}": [\n  ' + ",\n  ".join(map(json.dumps, cases)) + "\n]"
    if isinstance(cases, list)
    else f'"{name}": {json.dumps(cases)}'
    for name, cases in reference.items()
]
Path(__file__).with_suffix(".json").write_text("{" + ",\n".join(sections) + "}\n")
