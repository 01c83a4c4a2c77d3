"""Code and its parameters as people read them, with no addresses, so alike in every process."""

import functools
import inspect
import math
from typing import Any

from quantdag._user_code.parameters import changed, is_estimator

LONGEST = 160


def readable(value: Any) -> str:
    try:
        text = _spelled(value)
    except Exception:  # loading it meets the same fault, and reports it in its place
        text = type(value).__name__
    return text if len(text) <= LONGEST else text[: LONGEST - 1] + "…"


def shown(value: Any) -> Any:
    """A parameter as JSON."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    return value if value is None or isinstance(value, str | int) else readable(value)


def _spelled(value: Any) -> str:
    if value is None or isinstance(value, str | int | float):
        return repr(str(value)) if isinstance(value, str) else str(value)
    if isinstance(value, list | tuple):
        items = ", ".join(_spelled(item) for item in value[:LONGEST])
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_spelled(k)}: {_spelled(v)}" for k, v in value.items()) + "}"
    if isinstance(value, functools.partial):
        return _call(_spelled(value.func), value.keywords)
    if is_estimator(value):
        return _call(type(value).__name__, changed(value))
    if callable(value) or inspect.ismodule(value):
        return str(getattr(value, "__name__", type(value).__name__)).strip("<>")
    return type(value).__name__


def _call(name: str, arguments: dict[str, Any]) -> str:
    return f"{name}({', '.join(f'{key}={_spelled(own)}' for key, own in arguments.items())})"
