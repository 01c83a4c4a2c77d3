"""The options that every command takes, and one call on the engine."""

from __future__ import annotations

import atexit
import os
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any, NamedTuple, TypeAlias, TypedDict, TypeVar

from quantdag import _engine, _frames
from quantdag._errors import PipelineError
from quantdag._progress import Bar
from quantdag._source import Path

T = TypeVar("T")
Listener: TypeAlias = Callable[[float, int, int], object]

MOST_JOBS = 4096

atexit.register(_engine.stop_all)


class Options(TypedDict, total=False):
    """How a call is carried out. None of them changes a result."""

    cache: Path
    """The folder of cached results, downloads and run records. The default is `cache`."""
    jobs: int | None
    """Worker threads. The default is one for each core."""
    memory: int | str | None
    """The memory to fit in: bytes, or a size such as `8GB`."""
    cache_size: int | str | None
    """The size beyond which old results are removed. The default is `4GB`."""
    refresh: bool
    """Extend downloads."""
    allow_commands: bool
    """Let the pipeline start programs, and import the Python code that it names."""
    progress: bool | Listener
    """False hides the bar. A function is told the share done, and the tasks run and cached."""


class Call(NamedTuple):
    cache: str
    jobs: int
    memory: str | None
    cache_size: str | None
    refresh: bool
    allow_commands: bool
    progress: Listener | None
    shows_bar: bool
    data: list[tuple[str, _frames.Rows]]
    kept: list[object]

    def make(self, function: Callable[..., T], *arguments: Any) -> T:
        """Calls a function of the extension, under a progress bar."""
        if not self.shows_bar:
            return function(self, *arguments)
        with closing(Bar()) as bar:
            return function(self._replace(progress=bar.update), *arguments)


def call(data: Mapping[str, _frames.Frame] | None, options: Options) -> Call:
    for name in sorted(options.keys() - Options.__annotations__.keys()):
        raise TypeError(f"there is no option `{name}`; see help() of this function")
    jobs, progress = options.get("jobs"), options.get("progress", True)
    memory, cache_size = options.get("memory"), options.get("cache_size")
    kept: list[object] = []
    return Call(
        cache=os.path.abspath(os.path.expanduser(options.get("cache", "cache"))),
        jobs=0 if jobs is None else within("jobs", jobs, 1, MOST_JOBS),
        memory=None if memory is None else str(memory),
        cache_size=None if cache_size is None else str(cache_size),
        refresh=options.get("refresh", False),
        allow_commands=options.get("allow_commands", False),
        progress=progress if callable(progress) else None,
        shows_bar=progress is True,
        data=_frames.tables(data, kept),
        kept=kept,
    )


def within(name: str, number: int, least: int, most: int) -> int:
    if not least <= number <= most:
        raise PipelineError(f"`{name}` must be from {least} to {most}, not {number}")
    return number


def fold_number(fold: int | None) -> int | None:
    if fold is not None and fold < 0:
        raise PipelineError(f"there is no fold {fold}; they go from 0")
    return fold
