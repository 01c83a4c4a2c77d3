"""Nested formulas on polars. Usage: python -m peers.polars_factors FOLDER"""

import numpy as np
import polars as pl

from peers.job import Array, Job, Work, serve

BARS = ["open", "high", "low", "close", "volume"]


def across(name: str) -> pl.Expr:
    return (pl.col(name).rank() / pl.col(name).count()).over("day")


def correlation(x: str, y: str, window: int) -> pl.Expr:
    value = pl.rolling_corr(x, y, window_size=window)
    return pl.when(value.is_finite()).then(value)


def alphas(bars: pl.LazyFrame) -> pl.LazyFrame:
    """In stages, since a window over days cannot hold one over symbols."""
    opens, high, low, close, volume = map(pl.col, BARS)
    flow = pl.when(volume > 0).then(volume).log().diff(2)
    staged = bars.with_columns(
        past=(close.shift(21) / close.shift(252) - 1).over("symbol"),
        flow=flow.over("symbol"),
        body=(close - opens) / opens,
        usual=volume.rolling_mean(20).over("symbol"),
    )
    ranked = ["past", "flow", "body", "open", "low", "close", "volume"]
    staged = staged.with_columns(across(name).alias(f"{name}_rank") for name in ranked)
    staged = staged.with_columns(
        alpha2=-correlation("flow_rank", "body_rank", 6).over("symbol"),
        alpha3=-correlation("open_rank", "volume_rank", 10).over("symbol"),
        alpha4=-(pl.col("low_rank").rolling_rank(9) / 9).over("symbol"),
        joint=pl.rolling_cov("close_rank", "volume_rank", window_size=5).over("symbol"),
        gap=correlation("usual", "low", 5).over("symbol") + (high + low) / 2 - close,
    )
    return staged.select(
        "day",
        "past_rank",
        "alpha2",
        "alpha3",
        "alpha4",
        alpha13=-across("joint"),
        alpha28=pl.col("gap") / pl.col("gap").abs().sum().over("day"),
    )


def nested(job: Job) -> Work:
    days, symbols = len(job.x), job.x.shape[1] // len(BARS)
    columns = {name: job.x[:, place :: len(BARS)].T.ravel() for place, name in enumerate(BARS)}
    keys = {"symbol": np.arange(symbols).repeat(days), "day": np.tile(np.arange(days), symbols)}
    bars = pl.DataFrame(keys | columns).drop_nans("close").set_sorted("symbol")

    def last_rows() -> Array:
        every = alphas(bars.lazy()).collect()
        return np.asarray(every.filter(day=days - 1).drop("day").to_numpy())

    return last_rows


if __name__ == "__main__":
    serve({"nested": nested})
