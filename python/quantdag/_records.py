"""The commands on recorded runs, beside which pipelines may stand."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from quantdag import _engine, _frames
from quantdag._call import Call, Options, call
from quantdag._errors import PipelineError, warn
from quantdag._frames import Frame, Library, check_library
from quantdag._results import Comparison, Result
from quantdag._source import Path, Pipeline, Source, source

if TYPE_CHECKING:
    from typing_extensions import Unpack

RUN_COLUMNS = (
    "format id pipeline created version configurations best_sharpe best_accuracy leaky unverified "
    "failures tags previous changes"
)


def compare(
    *subjects: Pipeline | Result,
    labels: Iterable[str] | None = None,
    data: Mapping[str, Frame] | None = None,
    set: Mapping[str, Any] | None = None,
    variant: str | None = None,
    audit: bool = True,
    library: Library = "pandas",
    **options: Unpack[Options],
) -> Comparison:
    """Puts pipelines, results, and the tags or ids of recorded runs on one leaderboard.

    The pipelines are run first, with `data`, `set` and `variant`. `labels` gives a name for each
    subject. The default cache is that of the first result. The other arguments are those of `run`.
    """
    check_library(library)
    own_names = (own._outcomes[0]["label"] if isinstance(own, Result) else None for own in subjects)
    names = list(own_names if labels is None else labels)
    if not subjects or len(names) != len(subjects):
        raise PipelineError("give at least one subject, and with `labels` one label for each")
    made, named = _prepare(subjects, data, set, variant, options)
    compared = made.make(_engine.compare, list(zip(names, named)), audit, None, None)
    return Comparison(compared, made, library, named)._concluded()


class Difference(dict[str, Any]):
    """What differs between two runs, as `quantdag diff --json` prints it. It prints as text."""

    __module__ = "quantdag"

    text = ""

    def __repr__(self) -> str:
        return self.text


def diff(
    before: Pipeline | Result,
    after: Pipeline | Result,
    *,
    data: Mapping[str, Frame] | None = None,
    set: Mapping[str, Any] | None = None,
    variant: str | None = None,
    **options: Unpack[Options],
) -> Difference:
    """Says what changed between two runs, and how the scores moved. Each is as for `compare`."""
    made, named = _prepare([before, after], data, set, variant, options)
    found, text = made.make(_engine.diff, *named)
    difference = Difference(json.loads(found))
    difference.text = text.rstrip()
    return difference


def runs(*, cache: Path = "cache", library: Library = "pandas") -> Frame:
    """The recorded runs, oldest first. `compare` opens one by its tag or id."""
    found = json.loads(call(None, {"cache": cache}).make(_engine.runs))
    warn(found["problems"])
    return _frames.from_rows(found["runs"], library, RUN_COLUMNS)


def reproduce(run: str | Result, **options: Unpack[Options]) -> str:
    """The text of a pipeline file that reproduces a result, or the run with this tag or id."""
    made, _ = _prepare([run], None, None, None, options)
    found = json.loads(made.make(_engine.reproduce, run if isinstance(run, str) else _record(run)))
    warn(found["warnings"])
    return str(found["yaml"])


def _prepare(
    subjects: Sequence[Pipeline | Result],
    data: Mapping[str, Frame] | None,
    overrides: Mapping[str, Any] | None,
    variant: str | None,
    options: Options,
) -> tuple[Call, list[str | Source]]:
    """The call, and for each subject the name of its record or else its pipeline."""

    def named(subject: Pipeline | Result) -> str | Source:
        if isinstance(subject, Result):
            return _record(subject)
        if isinstance(subject, str) and not _is_file(subject):
            return subject
        return source(subject, overrides, variant)

    caches = (subject._call.cache for subject in subjects if isinstance(subject, Result))
    options.setdefault("cache", next(caches, "cache"))
    made, all_named = call(data, options), list(map(named, subjects))
    if (data or overrides or variant) and all(isinstance(own, str) for own in all_named):
        raise PipelineError("`data`, `set` and `variant` apply to pipelines, not to recorded runs")
    return made, all_named


def _is_file(name: str) -> bool:
    return name.endswith((".yaml", ".yml")) or os.path.isfile(name)


def _record(result: Result) -> str:
    if result.record is None:
        raise PipelineError("a run that failed outright has no record")
    return result.record
