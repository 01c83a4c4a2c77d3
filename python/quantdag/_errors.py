"""The exceptions and the warning. Their messages are those of the command line."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from quantdag._results import Comparison

# Of more warnings or failures than this, only the count is shown.
MOST_MESSAGES = 30


class Error(Exception):
    """The base of quantdag's exceptions."""

    __module__ = "quantdag"

    result: Comparison | None = None
    """What `run` or `compare` found all the same."""

    def __reduce__(self) -> tuple[Any, ...]:
        # A result cannot be pickled, and must not keep the error from leaving a worker process.
        return type(self), self.args


class PipelineError(Error, ValueError):
    """The pipeline or the call is wrong."""

    __module__ = "quantdag"


class TaskError(Error):
    """Tasks have failed. If your own code raised an exception, that is the `__cause__`."""

    __module__ = "quantdag"

    def __init__(self, failures: list[str]) -> None:
        super().__init__(failures)
        self.failures = failures

    def __str__(self) -> str:
        return "\n".join(_first(self.failures))


class StaleDataError(Error):
    """The last bars are older than `max_age`."""

    __module__ = "quantdag"


class StorageError(Error, OSError):
    """The cache, a record or an output file cannot be read or written."""

    __module__ = "quantdag"


class RunWarning(UserWarning):
    """Something about the data or the pipeline that bears on the result."""

    __module__ = "quantdag"


def warn(messages: Sequence[str]) -> None:
    """Shows the messages at the first line outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    for message in _first(messages):
        warnings.warn(message, RunWarning, stacklevel=level)


def _first(messages: Sequence[str]) -> list[str]:
    more = len(messages) - MOST_MESSAGES
    return [*messages[:MOST_MESSAGES], *([f"and {more} more"] if more > 0 else [])]
