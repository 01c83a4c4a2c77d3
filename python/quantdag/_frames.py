"""Frames to Arrow and back. What their columns mean is for the engine's reader to say."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from quantdag._errors import PipelineError
from quantdag._source import is_a

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Library: TypeAlias = Literal["pandas", "polars", "arrow"]
Frame: TypeAlias = Any
"""A table of pandas, polars or Arrow."""
Rows: TypeAlias = "pa.Table | list[tuple[str, pa.Table]]"

# An index of smaller whole numbers counts rows. One of larger numbers holds dates, as 20240308.
FEWEST_PACKED = 10_000_000


def tables(data: Mapping[str, Frame] | None, kept: list[object]) -> list[tuple[str, Rows]]:
    """Each node's rows. They share memory with the objects that this adds to `kept`."""
    if not isinstance(data, Mapping | None):
        raise TypeError('`data` must be a dict of tables by node, such as {"prices": frame}')
    return [(node, _rows(rows, f"data[{node!r}]", kept)) for node, rows in (data or {}).items()]


def _rows(rows: Frame, place: str, kept: list[object]) -> Rows:
    if not isinstance(rows, Mapping):
        return _table(rows, place, kept)
    return [(str(key), _table(own, f"{place}[{key!r}]", kept)) for key, own in rows.items()]


def _table(frame: Frame, place: str, kept: list[object]) -> pa.Table:
    import pyarrow as pa

    if is_a(frame, "pandas", "Series"):
        frame = frame.to_frame("value" if frame.name is None else frame.name)
    if is_a(frame, "pandas", "DataFrame"):
        # A later edit must not reach a result. pandas 3 copies shared memory before it writes.
        own = frame.copy(deep=sys.modules["pandas"].__version__.startswith("2."))
        kept.append(own)
        return _from_pandas(own)
    if is_a(frame, "polars", "LazyFrame"):
        frame = frame.collect()
    if not hasattr(frame, "__arrow_c_stream__"):
        raise TypeError(
            f"{place} is a {type(frame).__name__}; give a table of pandas, polars or Arrow, "
            "or a dict of them by symbol"
        )
    try:
        return pa.table(frame)
    except pa.ArrowInvalid as error:
        raise PipelineError(f"{place} is not a table: {error}") from error


def _from_pandas(frame: pd.DataFrame) -> pa.Table:
    """The index comes first, and two rows of names become one, as in `('Close', 'AAPL')`."""
    import pyarrow as pa

    columns = [*_index(frame.index), *((_name(n), _array(c)) for n, c in frame.items())]
    return pa.Table.from_arrays([array for _, array in columns], [name for name, _ in columns])


def _name(label: object) -> str:
    if not isinstance(label, tuple):
        return str(label)
    # `reset_index` leaves the lower rows of a name empty.
    parts = tuple(str(part) for part in label if part != "")
    return parts[0] if len(parts) == 1 else str(parts)


def _index(index: pd.Index) -> list[tuple[str, pa.Array]]:
    import pandas as pd
    import pyarrow as pa

    if isinstance(index, pd.MultiIndex):
        levels = []
        for level, codes in zip(index.levels, index.codes):
            values, keys = _array(level), pa.array(codes, mask=codes < 0 if -1 in codes else None)
            is_text = level.inferred_type == "string" and isinstance(values, pa.Array)
            array = pa.DictionaryArray.from_arrays(keys, values) if is_text else values.take(keys)
            levels.append((level, array))
    else:
        levels = [] if _counts_rows(index) else [(index, _array(index))]

    def name(level: pd.Index) -> str:
        if level.name is not None:
            return str(level.name)
        values = level.categories if isinstance(level, pd.CategoricalIndex) else level
        is_symbol = len(levels) > 1 and values.inferred_type == "string"
        return "symbol" if is_symbol and not _are_dates(values) else ""

    return [(name(level), array) for level, array in levels if not _counts_rows(level)]


def _counts_rows(index: pd.Index) -> bool:
    is_whole = index.name is None and index.dtype.kind in "iu"
    return is_whole and (index.empty or bool(index.max() < FEWEST_PACKED))


def _are_dates(texts: pd.Index) -> bool:
    return bool(texts.str.match(r"\d+[-/.]\d+|\d{8}").all())


def _array(values: pd.Series | pd.Index) -> pa.Array:
    import numpy as np
    import pandas as pd
    import pyarrow as pa

    kind = values.dtype
    if isinstance(kind, np.dtype) and kind.kind == "f":
        # NaN stays as it is, so that the engine can use the memory without a copy.
        return pa.array(values.to_numpy())
    named = kind.categories.dtype if isinstance(kind, pd.CategoricalDtype) else kind
    if not isinstance(named, pd.IntervalDtype):
        try:
            return pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError):
            pass
    # Intervals, and objects of several types, are read as their text in a file would be.
    return pa.array(values.astype("string"), from_pandas=True)


def check_library(library: Library) -> Library:
    if library not in ("pandas", "polars", "arrow"):
        raise PipelineError(f'`library` is "pandas", "polars" or "arrow", not {library!r}')
    return library


def frame(table: pa.Table, library: Library) -> Frame:
    if check_library(library) == "pandas":
        return table.to_pandas(date_as_object=False)
    if library == "polars":
        import polars as pl

        return pl.from_arrow(table)
    return table


def from_rows(rows: list[dict[str, Any]], library: Library, names: str = "") -> Frame:
    """`names` are the columns that it has even with no rows."""
    import pyarrow as pa

    empty: dict[str, list[object]] = {name: [] for name in names.split()}
    return frame(pa.Table.from_pylist(rows) if rows else pa.table(empty), library)
