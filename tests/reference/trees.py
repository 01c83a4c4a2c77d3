"""Writes trees.json: what XGBoost and scikit-learn give on the data of tests/e2e/trees.rs."""

import json
from pathlib import Path

import numpy as np
import sklearn
import xgboost
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

FEATURES = 9
TRAIN, TEST = 3000, 4000


def uniform(seed, count):
    """SplitMix64, which both languages can write in a few lines."""
    z = (np.arange(1, count + 1, dtype=np.uint64) + np.uint64(seed << 32)) * 0x9E3779B97F4A7C15
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9
    z = (z ^ z >> 27) * 0x94D049BB133111EB
    return ((z ^ z >> 31) >> 11) / 2.0**53


def generate(seed, rows, classes=0, missing=0.0, levels=None, weighted=False):
    u = uniform(seed, rows * (2 * FEATURES + 3)).reshape(rows, -1)
    x, gaps, rest = 2 * u[:, :FEATURES] - 1, u[:, FEATURES:-3], u[:, -3:]
    gone = gaps < missing
    y = np.sin(3 * x[:, 0]) + 2 * x[:, 1] * x[:, 2] + abs(x[:, 3]) + (x[:, 8] > 0.3) - 0.85
    y = y + gone[:, 4] + 2 * (rest[:, 0] - rest[:, 1])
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


reference = {
    "versions": {"xgboost": xgboost.__version__, "scikit-learn": sklearn.__version__},
    "exact": [
        exact({}, {}),
        exact({}, {"alpha": 8.0, "lambda": 5.0, "learning_rate": 0.5}),
        exact({"weighted": True}, {"gamma": 12.0, "min_child_weight": 30.0}),
        exact({"classes": 2}, {"lambda": 0.0, "min_child_weight": 4.0}),
        exact({"classes": 2, "missing": 0.2, "weighted": True}, {"alpha": 1.0}),
        exact({"classes": 3, "missing": 0.2, "weighted": True}, {}),
        exact({"missing": 0.2, "weighted": True}, {"max_depth": 10, "trees": 2}),
    ],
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
