"""XGBoost and LightGBM with like settings. Usage: python -m peers.boosters LIBRARY FOLDER"""

import sys
from typing import Any

from peers.job import Job, Work, serve


def booster(
    library: str,
    learning_rate: float = 0.1,
    max_depth: int = 6,
    min_child_weight: float = 1,
    subsample: float = 1.0,
    trees: int = 100,
) -> Any:
    shared: dict[str, Any] = {
        "n_estimators": trees, "learning_rate": learning_rate, "max_depth": max_depth,
        "min_child_weight": min_child_weight, "subsample": subsample, "reg_lambda": 1,
        "n_jobs": 1, "random_state": 0,
    }  # fmt: skip
    if library == "xgboost":
        from xgboost import XGBClassifier

        return XGBClassifier(tree_method="hist", **shared)
    from lightgbm import LGBMClassifier

    return LGBMClassifier(
        num_leaves=2**max_depth, min_child_samples=1, subsample_freq=1, verbose=-1, **shared
    )


def boosted_trees(job: Job) -> Work:
    x, y, test = job.split()
    return lambda: booster(sys.argv[1], **job.settings).fit(x, y).predict_proba(test)[:, 1]


if __name__ == "__main__":
    serve({"boosted_trees": boosted_trees})
