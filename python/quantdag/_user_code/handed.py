"""Objects in a pipeline that is a dict. The engine knows each by a name such as `<momentum>`."""

import re
import threading
from typing import Any

from quantdag._user_code import isolation
from quantdag._user_code.names import readable
from quantdag._user_code.parameters import is_estimator

ROWS = ("data", "path", "source", "input", "labels", "symbols", "universe")

_waiting = threading.local()


def refer(value: object, place: tuple[str, ...]) -> str:
    """The name of an object, which this thread's next call to the engine can resolve."""
    if not callable(value) and not is_estimator(value) and not is_parameter(place):
        raise TypeError(f"a {type(value).__name__} cannot stand here; a table is passed in `data`")
    objects: dict[str, object] = vars(_waiting).setdefault("objects", {})
    # A `$` would be taken for one of the pipeline's params.
    name = re.sub(r"[$<>]", "", readable(value))
    token, count = f"<{name}>", 1
    while objects.setdefault(token, value) is not value:
        count += 1
        token = f"<{name} #{count}>"
    return token


def is_parameter(place: tuple[str, ...]) -> bool:
    """Whether it could be one of some code's, and not where a node finds its rows."""
    keys = ".".join(place).split(".")
    return "params" in keys or len(keys) > 2 and keys[-1] not in ROWS


def take() -> dict[str, object]:
    """Every call to the engine starts with it."""
    if isolation.has_turn():
        raise RuntimeError("a node's code cannot call quantdag; name the other node in `input`")
    objects: dict[str, object] = vars(_waiting).pop("objects", {})
    return objects


def restored(value: Any, objects: dict[str, object]) -> Any:
    """A parameter with objects in place of their names."""
    if isinstance(value, list):
        return [restored(item, objects) for item in value]
    if isinstance(value, dict):
        return {key: restored(item, objects) for key, item in value.items()}
    return objects.get(value, value) if isinstance(value, str) else value
