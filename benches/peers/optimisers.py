"""Monthly mean-variance portfolios on cvxpy and skfolio, with dates shared between two processes.

Usage: python -m peers.optimisers PEER BOOK FOLDER. FOLDER holds problem.npz and gets weights.npy.
It prints the seconds spent estimating and solving, without imports or reading.
"""

import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from multiprocessing import Pool
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.covariance import ledoit_wolf

from peers.job import Array

WINDOW, YEAR, RISK_AVERSION, PROCESSES = 252, 252, 5, 2


@dataclass(frozen=True)
class Book:
    """Long only and fully invested, or neutral within each sector with a gross of at most 1."""

    max_weight: float
    is_neutral: bool


BOOKS = {"long": Book(0.05, is_neutral=False), "neutral": Book(0.02, is_neutral=True)}


@dataclass(frozen=True)
class Month:
    returns: Array
    scores: Array
    sectors: Array
    """A row of 0 and 1 for each sector."""

    def expected(self) -> Array:
        return np.asarray(0.02 * self.scores / self.scores.std())

    def covariance(self) -> Array:
        return np.asarray(YEAR * ledoit_wolf(self.returns)[0])

    def utility(self, weights: Array) -> float:
        variance = weights @ self.covariance() @ weights
        return float(self.expected() @ weights - RISK_AVERSION / 2 * variance)


def months(closes: Array, rows: Array, sectors: Array) -> list[Month]:
    """The score is the return over a year, less the last month."""
    returns = closes[1:] / closes[:-1] - 1
    return [
        Month(returns[row - WINDOW : row], closes[row - 21] / closes[row - 252] - 1, sectors)
        for row in rows
    ]


def with_cvxpy(solver: str, book: Book, month: Month) -> Any:
    cp = import_module("cvxpy")  # untyped, as its own annotations are incomplete
    w = cp.Variable(len(month.scores))
    limits = [w >= 0, cp.sum(w) == 1]
    if book.is_neutral:
        limits = [w >= -book.max_weight, cp.norm1(w) <= 1, month.sectors @ w == 0]
    variance = cp.quad_form(w, cp.psd_wrap(month.covariance()))
    utility = month.expected() @ w - RISK_AVERSION / 2 * variance
    cp.Problem(cp.Maximize(utility), [*limits, w <= book.max_weight]).solve(solver=solver)
    return w.value


def with_skfolio(book: Book, month: Month) -> Any:
    from skfolio.moments import BaseMu, LedoitWolf
    from skfolio.optimization import MeanRisk, ObjectiveFunction
    from skfolio.prior import EmpiricalPrior

    class Given(BaseMu):  # type: ignore[misc]
        def __init__(self) -> None:
            pass

        def fit(self, _returns: Array, _y: None = None) -> "Given":
            self.mu_ = month.expected() / YEAR
            return self

    limits: dict[str, Any] = {}
    if book.is_neutral:
        limits = {
            "min_weights": -book.max_weight,
            "budget": 0,
            "max_long": 0.5,
            "add_constraints": lambda w: [month.sectors @ w == 0],
        }
    model = MeanRisk(
        objective_function=ObjectiveFunction.MAXIMIZE_UTILITY,
        risk_aversion=RISK_AVERSION / 2,
        prior_estimator=EmpiricalPrior(Given(), LedoitWolf(nearest=False)),
        max_weights=book.max_weight,
        **limits,
    )
    return model.fit(month.returns).weights_


PEERS: dict[str, Callable[[Book, Month], Any]] = {
    "cvxpy with OSQP": partial(with_cvxpy, "OSQP"),
    "cvxpy with Clarabel": partial(with_cvxpy, "CLARABEL"),
    "skfolio": with_skfolio,
}


def main() -> None:
    warnings.simplefilter("ignore")
    solve, folder = partial(PEERS[sys.argv[1]], BOOKS[sys.argv[2]]), Path(sys.argv[3])
    problems = months(**np.load(folder / "problem.npz"))
    solve(problems[0])  # the workers inherit its imports
    with Pool(PROCESSES) as pool:
        start = time.perf_counter()
        weights = pool.map(solve, problems, chunksize=1)
        print(time.perf_counter() - start)
    np.save(folder / "weights.npy", weights)


if __name__ == "__main__":
    main()
