"""The commands on one pipeline. Each hands its arguments to the engine, and wraps the answer."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from quantdag import _engine, _frames
from quantdag._call import Options, call, fold_number, within
from quantdag._errors import PipelineError, warn
from quantdag._frames import Frame, Library, check_library
from quantdag._results import Result
from quantdag._source import Path, Pipeline, source

if TYPE_CHECKING:
    from typing_extensions import Unpack

MOST_CUTS = 1000


def run(
    pipeline: Pipeline = "pipeline.yaml",
    *,
    data: Mapping[str, Frame] | None = None,
    set: Mapping[str, Any] | None = None,
    variant: str | None = None,
    only: str | Iterable[str] = (),
    tag: str | None = None,
    out: Path | None = None,
    audit: bool = True,
    library: Library = "pandas",
    **options: Unpack[Options],
) -> Result:
    """Runs what is out of date, records the run, and counts its configurations as trials.

    Args:
        pipeline: A dict with the shape of a pipeline file, or the path of one.
        data: For `fetch` and `table` nodes, by name, a frame to read in place of files, or a dict
            of frames by symbol.
        set: Overrides, such as `{"model.max_depth": 4}`.
        variant: Take only this variant.
        only: Run only these nodes and what they need.
        tag: A name for the run's record.
        out: A folder in which to write the report, as `index.html`.
        audit: Audit the Python functions that no audit has seen.
        library: Whose tables come back: "pandas", "polars" or "arrow".
        **options: `cache`, `jobs`, `memory`, `cache_size`, `refresh` and `allow_commands`, as on
            the command line; and `progress`, which is False to hide the bar.

    Raises:
        PipelineError: The pipeline or the call is wrong.
        TaskError: Tasks have failed. Its `result` holds what the others found.
    """
    if tag == "":
        raise PipelineError("`tag` cannot be empty")
    check_library(library)
    made, subjects = call(data, options), [(None, source(pipeline, set, variant, only))]
    folder = None if out is None else os.path.expanduser(out)
    compared = made.make(_engine.compare, subjects, audit, tag, folder)
    return Result(compared, made, library, subjects)._concluded()


class Plan(NamedTuple):
    """What a run would compute."""

    nodes: dict[str, dict[str, Any]]
    """For each node, its `status` (`cached`, `will_run` or `may_run`) and `why`."""
    problems: list[str]
    """What stood in the way, such as bars that are not downloaded yet."""
    memory: dict[str, Any]
    """In bytes, the estimated `peak`, the `least` and the `limit`; and the `node` that needs most."""


def plan(
    pipeline: Pipeline = "pipeline.yaml",
    *,
    data: Mapping[str, Frame] | None = None,
    set: Mapping[str, Any] | None = None,
    variant: str | None = None,
    **options: Unpack[Options],
) -> Plan:
    """Says what `run` would compute, and why. It reads the data, and writes nothing."""
    found = json.loads(call(data, options).make(_engine.plan, source(pipeline, set, variant)))
    warn(found["problems"])
    return Plan(*(found[field] for field in Plan._fields))


def show(
    pipeline: Pipeline,
    node: str,
    table: str | None = None,
    *,
    fold: int | None = None,
    data: Mapping[str, Frame] | None = None,
    set: Mapping[str, Any] | None = None,
    variant: str | None = None,
    library: Library = "pandas",
    **options: Unpack[Options],
) -> Frame:
    """A node's output, or one of its tables. It runs only what that needs.

    `fold`, from 0, gives all that one fold sees, with a column `part` of `train` or `test`.
    """
    check_library(library)
    rows, warnings = call(data, options).make(
        _engine.show, source(pipeline, set, variant), node, table, fold_number(fold)
    )
    warn(warnings)
    return _frames.frame(rows, library)


class Audit(NamedTuple):
    """What an audit found. It is true if it found no look-ahead."""

    sentence: str
    leak: dict[str, Any] | None
    """The first value that moved: its `node`, `column`, `symbol`, `time` and `cut`."""
    cuts: list[str]
    """The last bar that was left as it is, for each cut of the whole pipeline."""

    def __bool__(self) -> bool:
        return self.leak is None

    def __repr__(self) -> str:
        return self.sentence


def audit(
    pipeline: Pipeline = "pipeline.yaml",
    *,
    cuts: int = 4,
    data: Mapping[str, Frame] | None = None,
    set: Mapping[str, Any] | None = None,
    variant: str | None = None,
    **options: Unpack[Options],
) -> Audit:
    """Rewrites the future at several points, and checks that nothing before them moves."""
    arguments = source(pipeline, set, variant), within("cuts", cuts, 1, MOST_CUTS)
    found = json.loads(call(data, options).make(_engine.audit, *arguments))
    return Audit(*(found[field] for field in Audit._fields))
