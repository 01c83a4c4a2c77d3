"""A pipeline and its overrides, from Python values to the JSON that the engine reads."""

from __future__ import annotations

import datetime
import enum
import json
import math
import numbers
import os
import sys
from collections.abc import Iterable, KeysView, Mapping, ValuesView
from typing import Any, NamedTuple, TypeAlias

from quantdag._errors import PipelineError

Path: TypeAlias = "str | os.PathLike[str]"
Pipeline: TypeAlias = "Path | Mapping[str, Any]"
Place: TypeAlias = tuple[str, ...]

DEEPEST = 64
MOST_VALUES = 1_000_000
UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


class Source(NamedTuple):
    path: str | None
    json: str
    overrides: list[str]
    variant: str | None
    only: list[str]
    objects: list[object]
    """The functions and estimators that it refers to, which are kept alive with it."""


def source(
    pipeline: Pipeline,
    overrides: Mapping[str, Any] | None,
    variant: str | None,
    only: str | Iterable[str] = (),
) -> Source:
    if not isinstance(overrides, Mapping | None):
        raise TypeError('`set` must be a dict, such as {"model.max_depth": 4}')
    values = _Values(pipeline)
    if isinstance(pipeline, Mapping):
        path, text = None, values.text(pipeline, ())
    elif isinstance(pipeline, str | os.PathLike):
        path, text = os.path.expanduser(pipeline), ""
    else:
        raise TypeError(f"a pipeline is a dict or a path, not a {type(pipeline).__name__}")
    settings = [
        f"{key}={values.text(value, ('set', key))}" for key, value in (overrides or {}).items()
    ]
    nodes = [only] if isinstance(only, str) else list(only)
    return Source(path, text, settings, variant, nodes, values.objects)


def span(length: str | datetime.timedelta) -> str:
    """A length of time as pipelines write it, such as `3d`."""
    if isinstance(length, str):
        return length
    seconds = length.total_seconds()
    unit = next((unit for unit, size in UNITS.items() if seconds % size == 0), "s")
    return f"{seconds / UNITS[unit]:.15g}{unit}"


class _Values:
    def __init__(self, pipeline: object) -> None:
        self.nodes = pipeline.get("nodes") if isinstance(pipeline, Mapping) else None
        self.objects: list[object] = []
        self.count = 0

    def text(self, value: object, place: Place) -> str:
        return json.dumps(self.plain(value, place), ensure_ascii=False)

    def plain(self, value: object, place: Place) -> Any:
        self.count += 1
        if len(place) > DEEPEST:
            raise _fault(place[:4], f"it holds itself, or is nested more than {DEEPEST} deep")
        if self.count + (len(value) if isinstance(value, list | range) else 0) > MOST_VALUES:
            raise _fault(place[:4], f"a pipeline holds at most {MOST_VALUES:,} values")
        if type(value) in (str, int, bool):
            return value
        if self.is_argument(value, place):
            return self.name(value, place)
        value = _built_in(value)
        if isinstance(value, float) and not math.isfinite(value):
            raise _fault(place, f"{value} is not a finite number; for the default, give None")
        if isinstance(value, str | int | float | None):
            return value
        if isinstance(value, Mapping):
            named = ((str(_built_in(key)), item) for key, item in value.items())
            return {key: self.plain(item, (*place, key)) for key, item in named}
        if isinstance(value, list | tuple | range | KeysView | ValuesView):
            return [self.plain(item, (*place, str(at))) for at, item in enumerate(value)]
        return self.name(value, place)

    def is_argument(self, value: object, place: Place) -> bool:
        """Whether it is among a `python` node's `params`, which JSON would turn into another type."""
        keys = ".".join(place[1:]).split(".")
        if place[:1] not in (("nodes",), ("set",)) or keys[1:2] != ["params"] or not keys[2:]:
            return False
        node = self.nodes.get(keys[0]) if isinstance(self.nodes, Mapping) else None
        if not isinstance(node, Mapping) or node.get("kind") != "python":
            return is_a(value, "pandas", "Series")
        is_number = isinstance(value, int | float) or is_a(value, "numpy", "number", "bool_")
        if is_number and not isinstance(value, enum.Enum):
            return isinstance(value, float) and not math.isfinite(value)
        return value is not None and type(value) not in (str, list, dict)

    def name(self, value: object, place: Place) -> str:
        from quantdag import _user_code

        self.objects.append(value)
        try:
            return _user_code.refer(value, place)
        except TypeError as error:
            raise _fault(place, str(error)) from error


def _built_in(value: Any) -> Any:
    """What a value of numpy, pandas, polars or the standard library would be in a file."""
    if isinstance(value, enum.Enum):
        return _built_in(value.value)
    if is_a(value, "numpy", "datetime64", "timedelta64"):
        return _built_in(value.astype(f"{value.dtype.kind}8[us]").item())
    if is_a(value, "numpy", "floating") or is_a(value, "decimal", "Decimal"):
        # A float32 of 0.1 means 0.1, and not 0.10000000149.
        return float(str(value))
    if is_a(value, "numpy", "generic"):
        return value.item()
    if is_a(value, "numpy", "ndarray"):
        return list(value) if value.ndim else _built_in(value[()])
    if is_a(value, "pandas", "Series", "Index") or is_a(value, "polars", "Series"):
        return list(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, datetime.datetime):
        # A bare date stands for the whole day.
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return span(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, datetime.tzinfo):
        return str(value)
    if isinstance(value, numbers.Real) and not isinstance(value, int):
        return float(value)
    return value


def is_a(value: object, module: str, *classes: str) -> bool:
    """As `isinstance`, with no import: a module that is not loaded has made no value."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, c) for c in classes))


def _fault(place: Place, message: str) -> PipelineError:
    return PipelineError(f"`{'.'.join(place)}`: {message}")
