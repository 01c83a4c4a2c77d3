"""The kernels on scikit-learn. Usage: python -m peers.scikit FOLDER"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.svm import SVC

from peers.job import Job, Kernel, Work, serve

Settings = dict[str, Any]


def predictor(model: Callable[[Settings], Any]) -> Kernel:
    def prepare(job: Job) -> Work:
        x, y, test = job.split()
        return lambda: model(job.settings).fit(x, y).predict(test)

    return prepare


def classifier(model: Callable[[Settings], Any], precision: str = "float64") -> Kernel:
    def prepare(job: Job) -> Work:
        x, y, test = (part.astype(precision, copy=False) for part in job.split())
        settings = job.settings | {"seed": job.seed}
        return lambda: model(settings).fit(x, y).predict_proba(test)[:, 1]

    return prepare


def training(settings: Settings) -> Settings:
    epochs, batch = settings["epochs"], settings["batch"]
    return {
        "max_iter": epochs, "n_iter_no_change": epochs, "batch_size": batch,
        "alpha": 0, "random_state": settings["seed"],
    }  # fmt: skip


def autoencoder(job: Job) -> Work:
    """scikit-learn cannot leave the middle layer linear, so its codes are read before the ReLU."""
    x, _, test = (part.astype(np.float32) for part in job.split())
    layers = job.settings["layers"]
    widths = [*layers, job.settings["latent"], *reversed(layers)]

    def work() -> Any:
        settings = training(job.settings | {"seed": job.seed})
        model = MLPRegressor(hidden_layer_sizes=widths, **settings).fit(x, x)
        values = test
        for depth in range(len(layers) + 1):
            codes = values @ model.coefs_[depth] + model.intercepts_[depth]
            values = np.maximum(codes, 0)
        return codes

    return work


def gmm(job: Job) -> Work:
    x, _, test = job.split()
    fewest, most = job.settings["clusters"]

    def work() -> Any:
        fits = [GaussianMixture(k, random_state=job.seed).fit(x) for k in range(fewest, most + 1)]
        best = fits[0] if fewest == most else min(fits, key=lambda fit: fit.bic(x))
        return best.predict(test)

    return work


def pca(job: Job) -> Work:
    x, _, test = job.split()
    return lambda: PCA(job.settings["variance"]).fit(x).transform(test)


KERNELS: dict[str, Kernel] = {
    "naive_bayes": classifier(lambda _: GaussianNB()),
    "logistic": classifier(lambda s: LogisticRegression(C=s["c"])),
    "linear": predictor(lambda s: Ridge(s["alpha"])),
    "svm": predictor(lambda s: SVC(C=s["c"], cache_size=1000)),
    "knn": classifier(lambda s: KNeighborsClassifier(s["neighbors"])),
    "random_forest": classifier(
        lambda s: RandomForestClassifier(s["trees"], random_state=s["seed"]), "float32"
    ),
    "mlp": classifier(lambda s: MLPClassifier(s["layers"], **training(s)), "float32"),
    "autoencoder": autoencoder,
    "gmm": gmm,
    "pca": pca,
}

if __name__ == "__main__":
    serve(KERNELS)
