"""Scores a contender's answer to a job, so that one piece of code judges them all."""

import numpy as np
from sklearn import metrics

from peers.job import Array, Job


def log_loss(job: Job, answer: Array) -> float:
    return float(metrics.log_loss(job.y[job.train :], answer))


def accuracy(job: Job, answer: Array) -> float:
    return float(np.mean((answer > 0.5) == job.y[job.train :]))


def rmse(job: Job, answer: Array) -> float:
    return float(metrics.root_mean_squared_error(job.y[job.train :], answer))


def adjusted_rand_index(job: Job, answer: Array) -> float:
    return float(metrics.adjusted_rand_score(job.y[job.train :], answer.astype(int)))


def variance_explained(job: Job, answer: Array) -> float:
    """The share of the held-out rows' variance that a linear map of their codes restores."""
    x = job.x[job.train :]
    codes = np.column_stack([answer.reshape(len(x), -1), np.ones(len(x))])
    residuals = x - codes @ np.linalg.lstsq(codes, x)[0]
    return float(1 - residuals.var(0).sum() / x.var(0).sum())


def checksum(job: Job, answer: Array) -> float:
    """The same for the same values in any order, and not ruled by the largest."""
    return float(np.nanmean(np.arcsinh(answer)))


def mean_sharpe(job: Job, answer: Array) -> float:
    return float(answer.mean())
