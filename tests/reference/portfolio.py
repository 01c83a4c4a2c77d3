"""Writes portfolio.json: weights from cvxpy 1.10 and skfolio 1.12 on generated prices.

Each case has the settings of a `portfolio` node, and its weights on the rows in DECISIONS.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import NDArray
from skfolio.cluster import HierarchicalClustering, LinkageMethod
from skfolio.distance import CovarianceDistance
from skfolio.moments import LedoitWolf
from skfolio.optimization import HierarchicalRiskParity, MeanRisk, RiskBudgeting
from skfolio.prior import EmpiricalPrior
from skfolio.seriation import HierarchicalSeriation
from sklearn.covariance import empirical_covariance, ledoit_wolf, shrunk_covariance

Array = NDArray[np.float64]
Decide = Callable[[Array, Array, Array | None], Array]
"""From the window's returns, the scores and the drifted weights to new weights."""

SYMBOLS, SECTORS, WINDOW, YEAR = 45, 3, 30, 252
DECISIONS = (30, 40, 50)
TIGHT = {"tol_gap_abs": 1e-10, "tol_gap_rel": 1e-10, "tol_feas": 1e-10}
PRIOR = EmpiricalPrior(covariance_estimator=LedoitWolf())

random = np.random.default_rng(0)
sector = np.arange(SYMBOLS) % SECTORS
beta = random.uniform(0.5, 1.5, SYMBOLS).round(2)
market, by_sector, own = (random.normal(size=(51, n)) for n in (1, SECTORS, SYMBOLS))
moves = 0.01 * (market * beta + 0.6 * by_sector[:, sector] + own * random.uniform(0.6, 2, SYMBOLS))
prices = (100 * (1 + moves).cumprod(0)).round(2)
scores = random.uniform(0.001, 0.02, (len(DECISIONS), SYMBOLS)).round(5)


def covariance(returns: Array) -> Array:
    return np.asarray(YEAR * ledoit_wolf(returns)[0])


def three_factors(returns: Array) -> Array:
    sample = empirical_covariance(returns)
    values, vectors = np.linalg.eigh(sample)
    common = vectors[:, -3:] * values[-3:] @ vectors[:, -3:].T
    return np.asarray(YEAR * shrunk_covariance(common + np.diag(np.diag(sample - common)), 0.1))


def solve(objective: Any, constraints: list[Any], w: cp.Variable) -> Array:
    cp.Problem(cp.Minimize(objective), constraints).solve(solver="CLARABEL", **TIGHT)
    return np.asarray(w.value)


def mean_variance(
    limits: Callable[[cp.Variable, Array], list[Any]],
    aversion: float = 5,
    expected: Callable[[Array], Array] = lambda score: 0.02 * score / score.std(),
    risk: Callable[[Array], Array] = covariance,
    max_turnover: float = 100,
    penalty: float = 0,
) -> Decide:
    def decide(returns: Array, score: Array, held: Array | None) -> Array:
        w, sigma = cp.Variable(SYMBOLS), risk(returns)
        objective = aversion / 2 * cp.quad_form(w, sigma) - expected(score) @ w
        if held is None:
            return solve(objective, limits(w, sigma), w)
        traded = cp.norm1(w - held)
        return solve(objective + penalty * traded, [*limits(w, sigma), traded <= max_turnover], w)

    return decide


def skfolio(model: Any) -> Decide:
    """Returns are in percent, which suits the solver's tolerances."""
    return lambda returns, _score, _held: np.asarray(model.fit(100 * returns).weights_)


def invested(w: cp.Variable, _sigma: Array) -> list[Any]:
    return [w >= 0, cp.sum(w) == 1]


def by_sectors(w: cp.Variable) -> Any:
    return np.eye(SECTORS)[sector].T @ w


def volatility(w: cp.Variable, sigma: Array) -> Any:
    return cp.norm2(np.linalg.cholesky(sigma).T @ w)


def scaled_to(target: float, decide: Decide) -> Decide:
    def scaled(returns: Array, score: Array, held: Array | None) -> Array:
        w = decide(returns, score, held)
        return np.asarray(w * target / np.sqrt(w @ covariance(returns) @ w))

    return scaled


def capped_proportional(_returns: Array, score: Array, held: Array | None) -> Array:
    w, ideal = cp.Variable(SYMBOLS), score / score.sum()
    limits = [w >= 0, w <= 0.03, cp.sum(w) == 1]
    traded = [] if held is None else [cp.norm1(w - held) <= 0.3]
    return solve(cp.sum(cp.square(w - ideal) / ideal), limits + traded, w)


def neutral_proportional(_returns: Array, score: Array, _held: Array | None) -> Array:
    return np.asarray((score - score.mean()) / np.abs(score - score.mean()).sum())


min_variance = skfolio(MeanRisk(prior_estimator=PRIOR, solver_params=TIGHT))
risk_parity = skfolio(RiskBudgeting(prior_estimator=PRIOR, solver_params=TIGHT))
single_linkage = HierarchicalSeriation(
    hierarchical_clustering_estimator=HierarchicalClustering(linkage_method=LinkageMethod.SINGLE),
    optimal_ordering=False,
)
CASES: dict[str, Decide] = {
    "method: min_variance": min_variance,
    "method: min_variance, min_weight: -0.02, max_weight: 0.1, gross: 3": skfolio(
        MeanRisk(prior_estimator=PRIOR, min_weights=-0.02, max_weights=0.1, solver_params=TIGHT)
    ),
    "method: min_variance, target_volatility: 0.04": scaled_to(0.04, min_variance),
    "method: risk_parity": risk_parity,
    "method: risk_parity, target_volatility: 0.08": scaled_to(0.08, risk_parity),
    "method: hrp": skfolio(
        HierarchicalRiskParity(
            prior_estimator=PRIOR,
            distance_estimator=CovarianceDistance(LedoitWolf()),
            distance_from_prior=False,
            seriation_estimator=single_linkage,
        )
    ),
    "method: mean_variance": mean_variance(invested),
    "method: mean_variance, factors: 3, shrinkage: 0.1, min_weight: 0.005": mean_variance(
        lambda w, _: [w >= 0.005, cp.sum(w) == 1], risk=three_factors
    ),
    "method: mean_variance, horizon: 21, risk_aversion: 20, max_weight: 0.1": mean_variance(
        lambda w, s: [*invested(w, s), w <= 0.1], 20, lambda score: score * YEAR / 21
    ),
    "method: mean_variance, target_volatility: 0.16": mean_variance(
        lambda w, s: [*invested(w, s), volatility(w, s) <= 0.16], 0
    ),
    "method: mean_variance, max_turnover: 0.4": mean_variance(invested, max_turnover=0.4),
    "method: mean_variance, net: [0.9, 1], gross: 1.6, turnover_penalty: 0.01": mean_variance(
        lambda w, _: [cp.sum(w) >= 0.9, cp.sum(w) <= 1, cp.norm1(w) <= 1.6], penalty=0.01
    ),
    "method: mean_variance, categories: about, bounds: {sector: {K0: [0.5, 1], '*': 0.27}}": (
        mean_variance(
            lambda w, s: [*invested(w, s), by_sectors(w)[0] >= 0.5, by_sectors(w)[1:] <= 0.27]
        )
    ),
    "method: mean_variance, net: 0, max_weight: 0.05, categories: about, "
    "bounds: {sector: 0, beta: 0.01}": mean_variance(
        lambda w, _: [
            cp.abs(w) <= 0.05,
            cp.norm1(w) <= 1,
            by_sectors(w) == 0,
            cp.abs(beta @ w) <= 0.01,
        ]
    ),
    "method: proportional, net: 0": neutral_proportional,
    "method: proportional, max_weight: 0.03, max_turnover: 0.3": capped_proportional,
}


def decisions(decide: Decide) -> list[list[float]]:
    returns, held, decided = prices[1:] / prices[:-1] - 1, None, []
    for row, score in zip(DECISIONS, scores, strict=True):
        w = decide(returns[row - WINDOW : row], score, held)
        decided.append((w.round(6) + 0).tolist())
        growth = prices[min(row + 10, len(prices) - 1)] / prices[row]
        held = w * growth / (1 + w @ (growth - 1))
    return decided


def main() -> None:
    content = {
        "prices": prices.T.tolist(),
        "scores": scores.T.tolist(),
        "beta": beta.tolist(),
        "cases": {settings: decisions(decide) for settings, decide in CASES.items()},
    }
    Path(__file__).with_suffix(".json").write_text(
        json.dumps(content, separators=(",", ":")) + "\n"
    )


if __name__ == "__main__":
    main()
