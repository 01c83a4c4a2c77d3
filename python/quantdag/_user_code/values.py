"""Takes any value apart into simpler ones, the same way in every process."""

import copyreg
import datetime
import hashlib
import os
import sys
import weakref
from collections.abc import MappingView
from types import MappingProxyType
from typing import Any

FEWEST_TIMES = 20
PLAIN = frozenset({type(None), bool, int, float, complex, str, bytes})


def is_instance(value: Any, module: str, *names: str) -> bool:
    """It imports nothing, since a value's class is loaded already."""
    found = (getattr(sys.modules.get(module), name, None) for name in names)
    return isinstance(value, tuple(kind for kind in found if isinstance(kind, type)))


def is_table(value: Any) -> bool:
    tables = "DataFrame", "Series"
    return is_instance(value, "pandas", *tables) or is_instance(value, "polars", *tables)


def is_global_generator(value: Any) -> bool:
    homes = {"random": "_inst", "numpy.random.mtrand": "_rand"}.items()
    return any(value is getattr(sys.modules.get(module), name, None) for module, name in homes)


def is_bulky(value: Any) -> bool:
    return is_table(value) or is_instance(value, "numpy", "ndarray")


def is_by_time(value: Any) -> bool:
    """Whether it is a table or a dict that holds values for times."""
    if isinstance(value, dict):
        return len(value) >= FEWEST_TIMES and isinstance(next(iter(value)), datetime.date)
    return is_table(value) and _has_times(value)


def _has_times(table: Any) -> bool:
    index = getattr(table, "index", None)
    levels = getattr(index, "levels", [index])
    columns = table.dtypes if hasattr(table, "columns") else [table.dtype]
    kinds = [*columns, *(getattr(level, "dtype", "") for level in levels)]
    return any(str(kind).lower().startswith(("date", "period", "timestamp")) for kind in kinds)


def contents(value: Any) -> Any:
    """Lists, tuples and other values that together say all there is to say of `value`."""
    # The generators are seeded for each call, and the variables that code names count apart.
    if is_global_generator(value) or value is os.environ:
        return None
    if isinstance(value, MappingProxyType):
        return dict(value)
    if isinstance(value, MappingView):
        return list(value)  # type: ignore[call-overload]
    if isinstance(value, weakref.WeakKeyDictionary):  # a memo, as in `singledispatch`
        return None
    if isinstance(value, staticmethod | classmethod):
        return value.__func__
    if isinstance(value, property):
        return value.fget, value.fset, value.fdel
    if is_instance(value, "functools", "cached_property"):
        return value.func
    if is_instance(value, "functools", "_lru_cache_wrapper"):
        return value.__wrapped__
    if is_instance(value, "numba.core.dispatcher", "Dispatcher"):
        return value.py_func, value.targetoptions
    if is_instance(value, "torch", "Tensor"):
        return str(value.dtype), value.detach().cpu().double().numpy()
    if is_instance(value, "polars", "LazyFrame"):
        raise TypeError("it may read anything")
    if is_instance(value, "numpy", "ndarray") and not hasattr(value, "mask"):
        return str(value.dtype), value.shape, _elements(value)
    if is_instance(value, "pandas", "DataFrame", "Series", "Index"):
        return _of_pandas(value)
    return _as_pickled(value)


def _elements(array: Any) -> Any:
    if array.dtype.hasobject:
        return array.ravel().tolist()
    flat = sys.modules["numpy"].ascontiguousarray(array).reshape(-1)
    return hashlib.sha256(flat.view("u1")).digest()


def _of_pandas(value: Any) -> Any:
    """Not as it is pickled, which tells how its columns happen to lie in memory."""
    if is_instance(value, "pandas", "DataFrame"):
        return value.index, value.columns, [_column(own) for _, own in value.items()], value.attrs
    if is_instance(value, "pandas", "Series"):
        return value.index, value.name, _column(value), value.attrs
    if is_instance(value, "pandas", "MultiIndex"):
        return list(value.levels), list(value.codes)
    return value.name, _column(value)


def _column(column: Any) -> Any:
    if is_instance(column.dtype, "pandas", "CategoricalDtype"):
        return column.array.codes, column.dtype.categories, column.dtype.ordered
    is_zoned = is_instance(column.dtype, "pandas", "DatetimeTZDtype")
    return str(column.dtype), column.values if is_zoned else column.to_numpy()


def _as_pickled(value: Any) -> Any:
    reducer = copyreg.dispatch_table.get(type(value))
    reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(reduced, str):
        return sys.modules.get(getattr(value, "__module__", "")), reduced
    make, arguments, state, items, entries = (*reduced, None, None, None)[:5]
    if type(state) is dict and all(isinstance(name, str) for name in state):
        state = dict(sorted(state.items()))
    return make, arguments, state, list(items or ()), list(entries or ())
