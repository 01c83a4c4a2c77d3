"""The frame that a function is given, and the columns in what it returns."""

from typing import Any

import numpy as np
import pandas as pd

from quantdag._user_code.errors import Mistake
from quantdag._user_code.values import is_instance

# A name, and either numbers, or positions among some texts.
Column = tuple[str, Any, list[str] | None]
KEYS = ["time", "symbol"]
NUMBERS = ("floating", "integer", "mixed-integer-float", "boolean", "decimal", "empty")


def frame_of(
    time: Any, zone: str | None, symbols: list[str], symbol: Any, columns: list[Column]
) -> Any:
    index: Any = pd.DatetimeIndex(time.view("datetime64[us]"), name="time")
    if zone:
        index = index.tz_localize("UTC").tz_convert(zone)
    if symbol is not None:
        codes, times = index.factorize()
        index = pd.MultiIndex([times, symbols], [codes, symbol], names=KEYS)
    cells = {
        name: values if texts is None else pd.Categorical.from_codes(values, texts)
        for name, values, texts in columns
    }
    return pd.DataFrame(cells, index=index)


def columns_of(answer: Any, index: Any, name: str) -> list[Column]:
    """Each has a value for every row of `index`. `name` serves where the answer has none."""
    table = _on_rows(_as_table(answer, index, name), index)
    columns = [_column(_label(label, name), cells) for label, cells in table.items()]
    names = pd.Index([column[0] for column in columns])
    if names.empty:
        raise Mistake("the function returned no columns")
    if names.has_duplicates:
        raise Mistake(f"the function returned two columns named `{names[names.duplicated()][0]}`")
    return columns


def _as_table(answer: Any, index: Any, name: str) -> Any:
    if is_instance(answer, "polars", "DataFrame", "Series") or hasattr(answer, "to_batches"):
        answer = answer.to_pandas()
    if isinstance(answer, dict) and any(np.ndim(own) for own in answer.values()):
        answer = pd.DataFrame(answer)
    if isinstance(answer, pd.Series):
        return answer.to_frame(name if answer.name in (None, "", *KEYS) else answer.name)
    if isinstance(answer, pd.DataFrame):
        is_wide = index.nlevels == 2 and isinstance(answer.index, pd.DatetimeIndex)
        if is_wide and len(answer.columns) and answer.columns.isin(index.levels[1]).all():
            long = answer.rename_axis(index="time", columns="symbol").unstack().swaplevel()
            return long[long.index.isin(index)].to_frame(name)
        return answer
    if answer is None:
        raise Mistake("the function returned None", "end it with `return`")
    if isinstance(answer, tuple | dict) or np.ndim(answer) not in (1, 2):
        raise Mistake(
            f"the function returned a {type(answer).__name__} of shape {np.shape(answer)}",
            "return a frame, a Series or an array, with a row for each row that it was given",
        )
    return pd.DataFrame({name: answer} if np.ndim(answer) == 1 else answer)


def _on_rows(table: Any, index: Any) -> Any:
    """Rows are matched by their labels, and those that the function dropped are missing."""
    keys, levels = list(index.names), list(table.index.names)

    def labels(key: str) -> Any:
        if key in levels:  # `groupby` may add a second level of the name
            return table.index.get_level_values(len(levels) - 1 - levels[::-1].index(key))
        return pd.Index(table[key])

    given = table.index
    if levels != keys and all(key in levels or key in list(table.columns) for key in keys):
        given = pd.MultiIndex.from_arrays(list(map(labels, keys))) if keys[1:] else labels("time")
    table = table.loc[:, [label not in KEYS for label in table.columns]]
    if given.equals(index):
        return table
    if pd.api.types.is_integer_dtype(given.dtype):
        if len(given) != len(index) or not given.sort_values().equals(pd.RangeIndex(len(index))):
            raise Mistake(
                f"the function returned {len(given)} rows without their times for the "
                f"{len(index)} that it was given",
                "keep the frame's index, or return a value for every row",
            )
        return table.sort_index()
    if given.nlevels != index.nlevels:
        raise Mistake(f"the function's answer is not indexed by {' and '.join(keys)}")
    if given.has_duplicates:
        raise Mistake(f"the function returned two rows for {given[given.duplicated()][0]}")
    if (unknown := index.get_indexer(given) < 0).any():
        raise Mistake(
            f"the function returned a row for {given[unknown][0]}, which it was not given",
            "put its answer back on the frame's index, as with `reindex(frame.index, method='ffill')`",
        )
    return table.set_axis(given).reindex(index)


def _label(label: Any, name: str) -> str:
    if isinstance(label, tuple):
        return "_".join(str(part) for part in label if part != "")
    return label if isinstance(label, str) else f"{name}_{label}"


def _column(name: str, cells: Any) -> Column:
    kind = pd.api.types.infer_dtype(cells, skipna=True)
    if kind in NUMBERS:
        return name, np.ascontiguousarray(cells.to_numpy(dtype=float, na_value=np.nan)), None
    if kind in ("string", "categorical"):
        codes, texts = pd.factorize(cells)
        return name, codes.astype(np.int32), [str(text) for text in texts]
    raise Mistake(f"the function's column `{name}` holds {kind} values, not numbers or text")
