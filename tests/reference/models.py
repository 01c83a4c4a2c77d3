"""Write models.json: small seeded data, and what scikit-learn and SciPy make of it."""

import json
from pathlib import Path

import numpy as np
from scipy.stats import pearsonr, spearmanr
from sklearn import metrics
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.mixture import GaussianMixture
from sklearn.multiclass import OneVsOneClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR
from sklearn.utils.class_weight import compute_sample_weight

TRAIN, TEST = 600, 30
rng = np.random.default_rng(0)
mixing = np.array([[1, 0.5, 0, 0], [0, 1, 0.3, 0], [0, 0, 2, -0.4], [0.2, 0, 0, 0.5]])
x = (rng.normal(size=(TRAIN + TEST, 4)) @ mixing + [0, 3, -1, 0]).round(3)
value = x[:, 0] * (x[:, 1] - 2.5) + np.sin(x[:, 2]) + x[:, 3] + 0.5 * rng.normal(size=len(x))
value = value.round(3)
labels = {
    "value": value,
    "two": (value > 0.8).astype(int),
    "three": np.digitize(value, [-0.5, 1.2]),
}


def vote_shares(decisions):
    votes = np.zeros((len(decisions), 3))
    for column, (first, second) in enumerate([(0, 1), (0, 2), (1, 2)]):
        votes[:, first] += decisions[:, column] > 0
        votes[:, second] += decisions[:, column] <= 0
    return votes / 3


def case(name, settings, model, within):
    """The node's settings beside the predictions of scikit-learn's model on the test rows."""
    y, test = labels[name][:TRAIN], x[TRAIN:]
    if isinstance(model, GaussianNB) and "class_weight" in settings:
        model.fit(x[:TRAIN], y, compute_sample_weight("balanced", y))
    else:
        model.fit(x[:TRAIN], y)
    if name == "value":
        expected = model.predict(test)[:, None]
    elif isinstance(model, OneVsOneClassifier):
        decisions = [-pair.decision_function(test) for pair in model.estimators_]
        expected = vote_shares(np.column_stack(decisions))
    elif isinstance(model, SVC):
        expected = vote_shares(model.decision_function(test))
    else:
        expected = model.predict_proba(test)
    return {"labels": name, "settings": settings, "within": within, "expected": expected}


def supervised():
    exact = {"tol": 1e-10, "max_iter": 10_000}
    # liblinear penalises the intercept, unless its feature is made large.
    plane = {"dual": False, "intercept_scaling": 1000, **exact}
    pairs = {"decision_function_shape": "ovo", "tol": 1e-6}
    votes = {"model": "svm", "calibrate": False}
    balanced = {"class_weight": "balanced"}
    tenth = 0.1 * value[:TRAIN].std()
    return [
        case("two", {"model": "naive_bayes"}, GaussianNB(), 1e-7),
        case("three", {"model": "naive_bayes", **balanced}, GaussianNB(), 1e-7),
        case("two", {"model": "logistic"}, LogisticRegression(**exact), 2e-4),
        case(
            "three",
            {"model": "logistic", "c": 0.05, **balanced},
            LogisticRegression(C=0.05, **balanced, **exact),
            2e-4,
        ),
        case("three", {"model": "knn"}, KNeighborsClassifier(), 1e-8),
        case(
            "two",
            {"model": "knn", "neighbors": 9, "weights": "distance"},
            KNeighborsClassifier(9, weights="distance"),
            1e-6,
        ),
        case("three", votes, SVC(**pairs), 1e-8),
        case(
            "three",
            {**votes, "c": 30, "gamma": "auto", **balanced},
            SVC(C=30, gamma="auto", **balanced, **pairs),
            1e-8,
        ),
        case("three", {**votes, "kernel": "linear"}, OneVsOneClassifier(LinearSVC(**plane)), 1e-8),
        case("value", {"model": "linear", "alpha": 50}, Ridge(50), 1e-8),
        case("value", {"model": "linear", "alpha": 0}, LinearRegression(), 1e-8),
        case("value", {"model": "knn", "neighbors": 7}, KNeighborsRegressor(7), 1e-8),
        case("value", {"model": "svm"}, SVR(epsilon=tenth, tol=1e-6), 3e-3),
        case(
            "value",
            {"model": "svm", "c": 20, "gamma": 0.3, "epsilon": 0},
            SVR(C=20, gamma=0.3, epsilon=0, tol=1e-6),
            1e-2,
        ),
        case(
            "value",
            {"model": "svm", "kernel": "linear", "epsilon": 0.5},
            LinearSVR(loss="squared_epsilon_insensitive", epsilon=0.5, **plane),
            1e-3,
        ),
    ]


def scores(name):
    """Metrics of probabilities with many ties. The first class is long and the last short."""
    y = labels[name]
    p = KNeighborsClassifier(7).fit(x[:100], y[:100]).predict_proba(x[100:200])
    y, predicted, score = y[100:200], p.argmax(1), p[:, 0] - p[:, -1]
    average = {"pos_label": 0} if name == "two" else {"average": "macro"}
    auc = metrics.roc_auc_score(y, p[:, 1] if name == "two" else p, multi_class="ovr")
    expected = {
        "accuracy": metrics.accuracy_score(y, predicted),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, predicted),
        "precision": metrics.precision_score(y, predicted, **average),
        "recall": metrics.recall_score(y, predicted, **average),
        "f1": metrics.f1_score(y, predicted, **average),
        "auc": auc,
        "log_loss": metrics.log_loss(y, p),
        "ic": pearsonr(score, value[100:200])[0],
        "rank_ic": spearmanr(score, value[100:200])[0],
    }
    return {"labels": name, "votes": (7 * p).round(), "expected": expected}


def components():
    pca = PCA(0.9, svd_solver="full").fit(x[:TRAIN])
    return {"share": pca.explained_variance_ratio_.sum(), "expected": pca.transform(x[TRAIN:])}


def mixture(blobs, covariance):
    kind = {"full": "full", "diagonal": "diag"}[covariance]
    model = GaussianMixture(3, covariance_type=kind, random_state=0).fit(blobs)
    return {
        "covariance": covariance,
        "bic": model.bic(blobs),
        "aic": model.aic(blobs),
        "silhouette": metrics.silhouette_score(blobs, model.predict(blobs)),
        "means": model.means_[np.argsort(model.means_[:, 0])],
    }


def plain(item):
    """Ten significant digits keep the file small."""
    return np.vectorize(lambda number: float(f"{number:.10g}"))(item).tolist()


blobs = (x[:200, :3] + np.repeat([[0, 0, 0], [9, -4, 3], [-8, 5, 9]], [90, 70, 40], 0)).round(3)
reference = {
    "train": TRAIN,
    "x": x,
    "labels": labels,
    "supervised": supervised(),
    "scores": [scores("two"), scores("three")],
    "pca": components(),
    "blobs": blobs,
    "mixtures": [mixture(blobs, "full"), mixture(blobs, "diagonal")],
}
text = json.dumps(reference, default=plain, separators=(",", ":"))
Path(__file__).with_suffix(".json").write_text(text + "\n")
