"""The kernels to time: their data, sizes, settings, score and peers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from peers.job import Array, Job
from suite import generate, scores

SMALL, MEDIUM, LARGE = 2_500, 50_000, 200_000
QUICK_ROWS = 400
SCIKIT, TORCH = "scikit-learn", "PyTorch"


@dataclass(frozen=True)
class Case:
    kernel: str
    settings: dict[str, Any]
    """Under quantdag's names, from which each peer takes its own."""
    data: Callable[[int, int], generate.Table] = generate.classes
    score: Callable[[Job, Array], float] = scores.log_loss
    peers: tuple[str, ...] = (SCIKIT,)
    rows: int = SMALL
    columns: int = 30
    fitted: bool = True
    threads: int = 1
    seeds: int = 3
    """Each contender runs once for each seed, as a process of its own."""

    def at(self, rows: int, **settings: Any) -> "Case":
        return replace(self, rows=rows, settings=self.settings | settings)

    def job(self, quick: bool) -> Job:
        """A kernel that fits gets a quarter as many rows again, to predict."""
        rows, columns = (QUICK_ROWS, min(self.columns, 30)) if quick else (self.rows, self.columns)
        x, y = self.data(rows + self.fitted * rows // 4, columns)
        brief = {name: 2 for name in ("trees", "epochs") if quick and name in self.settings}
        return Job(self.kernel, self.settings | brief, x, y, rows)


def sizes(case: Case, large: int = LARGE, **large_settings: Any) -> dict[str, Case]:
    return {
        f"{case.kernel}.small": case,
        f"{case.kernel}.large": case.at(large, **large_settings),
    }


TRAINING = {"epochs": 10, "batch": 64}
BOOSTING = Case(
    "boosted_trees",
    {"trees": 100, "max_depth": 6, "learning_rate": 0.1},
    peers=("XGBoost", "LightGBM", "hessboost"),
)
MLP = Case("mlp", {"layers": [256, 256], "epochs": 5, "batch": 256}, peers=(SCIKIT, TORCH), seeds=5)
CNN = Case(
    "cnn",
    {"window": 20, "filters": 32, "kernel": 3, "layers": [32, 16], **TRAINING},
    generate.sequences,
    peers=(TORCH,),
    seeds=5,
)
LSTM = Case(
    "lstm",
    {"window": 28, "units": [32, 32], "layers": [16], **TRAINING, "epochs": 5},
    generate.sequences,
    peers=(TORCH,),
    seeds=5,
)
AUTOENCODER = Case(
    "autoencoder",
    {"latent": 3, "layers": [32], **TRAINING},
    generate.factors,
    scores.variance_explained,
    (SCIKIT, TORCH),
)
GMM = Case("gmm", {"clusters": [5, 5]}, generate.clusters, scores.adjusted_rand_index)
DWT = Case(
    "dwt",
    {"wavelet": "db3", "level": 2, "window": 128},
    generate.walks,
    scores.checksum,
    ("PyWavelets",),
    fitted=False,
)
INDICATORS = Case(
    "indicators",
    {"set": "classic31"},
    generate.trading,
    scores.checksum,
    ("TA-Lib",),
    columns=5,
    fitted=False,
)
ALPHA158 = Case(
    "alpha158",
    {"set": "alpha158"},
    generate.symbols,
    scores.checksum,
    ("KunQuant",),
    rows=4_000,
    columns=5 * 704,
    fitted=False,
    threads=2,
)
NESTED = replace(
    ALPHA158,
    kernel="nested",
    settings={
        "columns": {
            "momentum": "cs_rank(lag(close, 21) / lag(close, 252) - 1)",
            "alpha2": "-corr(cs_rank(diff(log(volume), 2)), cs_rank((close - open) / open), 6)",
            "alpha3": "-corr(cs_rank(open), cs_rank(volume), 10)",
            "alpha4": "-rank(cs_rank(low), 9)",
            "alpha13": "-cs_rank(cov(cs_rank(close), cs_rank(volume), 5))",
            "alpha28": "cs_scale(corr(mean(volume, 20), low, 5) + (high + low) / 2 - close)",
        }
    },
    peers=("KunQuant", "polars"),
)
BACKTEST = Case(
    "backtest",
    {"positions": "long_short", "cost_bps": 5, "slippage_bps": 0, "periods_per_year": 252},
    generate.trading,
    scores.mean_sharpe,
    ("vectorbt",),
    rows=5_000,
    columns=5 + 1_000,
    fitted=False,
)

CASES = {
    **sizes(Case("naive_bayes", {})),
    **sizes(Case("logistic", {"c": 1})),
    **sizes(Case("linear", {"alpha": 1}, generate.values, scores.rmse)),
    **sizes(Case("svm", {"c": 1, "calibrate": False}, score=scores.accuracy), 10_000),
    **sizes(Case("knn", {"neighbors": 5}, score=scores.accuracy), MEDIUM),
    **sizes(Case("random_forest", {"trees": 100}, score=scores.accuracy, seeds=5), trees=10),
    **sizes(BOOSTING),
    **sizes(MLP, MEDIUM),
    **sizes(CNN, MEDIUM, epochs=2),
    **sizes(LSTM, MEDIUM, epochs=1),
    **sizes(AUTOENCODER, MEDIUM, epochs=5),
    **sizes(GMM),
    "gmm.medium": GMM.at(MEDIUM),
    "gmm.search": replace(GMM.at(SMALL, clusters=[1, 14]), columns=3),
    **sizes(Case("pca", {"variance": 0.95}, generate.factors, scores.variance_explained)),
    **sizes(DWT),
    "dwt.medium": replace(DWT.at(MEDIUM), columns=8),
    **sizes(INDICATORS),
    "alpha158": ALPHA158,
    "nested": NESTED,
    "backtest": BACKTEST,
}
