"""Users' functions and estimators as nodes."""

from typing import Any


def refer(value: object, place: tuple[str, ...]) -> Any:
    """The JSON that stands for an object in a pipeline."""
    raise TypeError(f"a pipeline cannot hold a {type(value).__name__}")
