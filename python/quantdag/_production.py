"""The commands of daily use. Each takes a pipeline, or a `model` that `export` wrote."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from quantdag import _engine, _frames
from quantdag._call import Options, call
from quantdag._errors import PipelineError, warn
from quantdag._frames import Frame, Library, check_library
from quantdag._source import Path, Pipeline, Source, is_a, source, span

if TYPE_CHECKING:
    from datetime import timedelta

    import pandas as pd
    from typing_extensions import Unpack

ORDER_COLUMNS = "symbol action shares price value before after weight time"


def export(
    pipeline: Pipeline = "pipeline.yaml",
    to: Path = "model.qd",
    *,
    data: Mapping[str, Frame] | None = None,
    set: Mapping[str, Any] | None = None,
    variant: str | None = None,
    **options: Unpack[Options],
) -> dict[str, Any]:
    """Writes one fitted configuration to a file, and describes it as `export --json` does."""
    arguments = source(pipeline, set, variant), os.path.expanduser(to)
    return _answer(call(data, options).make(_engine.export, *arguments))


def predict(
    pipeline: Pipeline | None = None,
    *,
    model: Path | None = None,
    max_age: str | timedelta | None = None,
    data: Mapping[str, Frame] | None = None,
    set: Mapping[str, Any] | None = None,
    variant: str | None = None,
    library: Library = "pandas",
    **options: Unpack[Options],
) -> Frame:
    """Gives and logs each symbol's latest score and target weight.

    With `model`, `data` or `set` gives the bars since the export.

    Raises:
        StaleDataError: A symbol's last bar ended longer ago than `max_age`, such as "3d".
    """
    check_library(library)
    arguments = _predictor(pipeline, model, set, variant), _age(max_age), None
    found = _answer(call(data, options).make(_engine.predict, *arguments))
    return _frames.from_rows(found["predictions"], library)


class Orders(NamedTuple):
    """What brings an account to the latest targets."""

    table: Frame
    """A row for each order; those that close come first."""
    cash: float
    """What is left afterwards, before costs."""


def orders(
    pipeline: Pipeline | None = None,
    *,
    capital: float,
    holdings: Mapping[str, float] | pd.Series | Path | None = None,
    model: Path | None = None,
    max_age: str | timedelta | None = None,
    data: Mapping[str, Frame] | None = None,
    set: Mapping[str, Any] | None = None,
    variant: str | None = None,
    library: Library = "pandas",
    **options: Unpack[Options],
) -> Orders:
    """Predicts as `predict` does, and works out the orders in whole shares.

    `capital` is the cash plus the value of the `holdings`, which are shares by symbol, or a file.
    """
    check_library(library)
    arguments = _predictor(pipeline, model, set, variant), _age(max_age), (capital, _held(holdings))
    found = _answer(call(data, options).make(_engine.predict, *arguments))
    return Orders(_frames.from_rows(found["orders"], library, ORDER_COLUMNS), found["cash"])


def review(
    pipeline: Pipeline | None = None,
    *,
    model: Path | None = None,
    data: Mapping[str, Frame] | None = None,
    set: Mapping[str, Any] | None = None,
    variant: str | None = None,
    **options: Unpack[Options],
) -> list[dict[str, Any]]:
    """Scores the logged predictions against what then happened, and looks for drifted features."""
    predictor = _predictor(pipeline, model, set, variant)
    return list(_answer(call(data, options).make(_engine.review, predictor))["reviews"])


def _predictor(
    pipeline: Pipeline | None,
    model: Path | None,
    overrides: Mapping[str, Any] | None,
    variant: str | None,
) -> tuple[Source, bool]:
    if model is None:
        return source("pipeline.yaml" if pipeline is None else pipeline, overrides, variant), False
    if pipeline is not None or variant is not None:
        raise PipelineError("a `model` holds one configuration, and takes no pipeline or `variant`")
    return source(os.fspath(model), overrides, None), True


def _age(max_age: str | timedelta | None) -> str | None:
    return None if max_age is None else span(max_age)


def _held(holdings: Any) -> str | list[tuple[str, float]]:
    if holdings is None:
        return []
    if isinstance(holdings, str | os.PathLike):
        return os.path.expanduser(os.fsdecode(holdings))
    if isinstance(holdings, Mapping) or is_a(holdings, "pandas", "Series"):
        return [(str(symbol), float(shares)) for symbol, shares in holdings.items()]
    raise TypeError("`holdings` must be a dict or a Series of shares by symbol, or a file's path")


def _answer(text: str) -> dict[str, Any]:
    found: dict[str, Any] = json.loads(text)
    warn(found["warnings"])
    return found
