"""What `run` and `compare` return."""

from __future__ import annotations

import json
import math
import os
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from quantdag import _engine, _frames
from quantdag._call import Call, fold_number
from quantdag._errors import warn
from quantdag._frames import Frame, Library
from quantdag._source import Path

if TYPE_CHECKING:
    from typing_extensions import Self

Verdict: TypeAlias = Literal[
    "skill", "fragile", "inconclusive", "no_skill", "leaky", "unverified", "untested"
]
Metrics: TypeAlias = dict[str, float]

# A sandbox with no `allow-same-origin` keeps the report and the notebook's page from each other.
INLINE = (
    '<iframe title="quantdag report" sandbox="allow-scripts allow-downloads" srcdoc="{}" '
    'style="width: 100%; height: 720px; border: 0; resize: vertical"></iframe>'
)
# Without it, a link to `#section` would lead to the notebook's own address.
BASE = '<base href="about:srcdoc">'


class Comparison:
    """Runs on one leaderboard, with the verdict on the best. In a notebook it shows the report.

    Where there are several configurations, `metrics` and `table` are those of the best.
    """

    __module__ = "quantdag"

    def __init__(
        self, compared: _engine.Compared, call: Call, library: Library, sources: object
    ) -> None:
        self._compared = compared
        self._call = call._replace(refresh=False)
        self._library = library
        self._sources = sources

    @property
    def verdict(self) -> Verdict:
        """What the evidence supports about the best configuration."""
        verdict: Verdict = self.evidence["verdict"]
        return verdict

    @property
    def sentence(self) -> str:
        """The verdict and its reason, in words."""
        return str(self.evidence["sentence"])

    @cached_property
    def evidence(self) -> dict[str, Any]:
        """All that is behind the verdict, as `quantdag compare --json` prints it."""
        return dict(json.loads(self._compared.evidence))

    @property
    def leaderboard(self) -> Frame:
        """One row for each backtest, or each model that nothing trades; best first."""
        table = self._compared.leaderboard()
        table = table.set_column(0, "rank", table.column(0).cast("int64"))
        return _frames.frame(table, self._library)

    @cached_property
    def configurations(self) -> list[Configuration]:
        """Each variant at each point of its sweep, best first."""
        return [Configuration(self, place) for place in self._compared.ranking]

    @property
    def metrics(self) -> dict[str, Metrics]:
        """Each node's scores over all symbols, as in `metrics["trade"]["sharpe"]`."""
        return self.configurations[0].metrics

    @property
    def warnings(self) -> list[str]:
        return self._compared.warnings

    def table(
        self,
        node: str,
        table: str | None = None,
        *,
        fold: int | None = None,
        library: Library | None = None,
    ) -> Frame:
        """A node's output, or one of its tables, such as a backtest's `trades`."""
        return self.configurations[0].table(node, table, fold=fold, library=library)

    def html(self) -> str:
        """The report, as one page that needs no network."""
        return self._compared.html(self._call._replace(data=[]))

    def write(self, path: Path) -> None:
        """Writes the report to an .html file, or the leaderboard to a .csv or .json file."""
        self._compared.write(self._call._replace(data=[]), os.path.expanduser(path))

    def _concluded(self) -> Self:
        """Shows the warnings, and raises what went wrong."""
        warn(self.warnings)
        error = self._compared.error()
        if error is None:
            return self
        error.result = self
        raise error

    @cached_property
    def _outcomes(self) -> list[dict[str, Any]]:
        return list(json.loads(self._compared.outcomes()))

    def __repr__(self) -> str:
        return self._compared.text.rstrip()

    def _repr_html_(self) -> str:
        page = self.html().replace("<head>", "<head>" + BASE, 1)
        return INLINE.format(page.replace("&", "&amp;").replace('"', "&quot;"))


class Result(Comparison):
    """One run. In a notebook it shows the report.

    Where there are several configurations, `metrics` and `table` are those of the best.
    """

    __module__ = "quantdag"

    @property
    def nodes(self) -> dict[str, dict[str, int]]:
        """For each node, the tasks that `ran`, were `cached` and `failed`, and its `fits`."""
        return dict(self._outcomes[0]["nodes"])

    @property
    def record(self) -> str | None:
        """The id of its record. A run that failed before anything was scored has none."""
        record: str | None = self._outcomes[0]["record"]
        return record

    @property
    def left_out(self) -> list[dict[str, Any]]:
        """The tables, symbols and folds that the scores do not cover."""
        return list(self._outcomes[0]["left_out"])

    @property
    def seconds(self) -> float:
        return float(self._outcomes[0]["seconds"])


class Configuration:
    """One variant of a pipeline, at one point of its sweep."""

    __module__ = "quantdag"

    source: str
    """The name of its run."""
    variant: str
    set: dict[str, Any]
    """The sweep's values."""

    def __init__(self, owner: Comparison, place: tuple[int, int]) -> None:
        # It does not hold its owner, since a cycle would keep large tables in memory.
        self._compared, self._call, self._library = owner._compared, owner._call, owner._library
        self._sources, self._place = owner._sources, place
        outcome = owner._outcomes[place[0]]
        own = outcome["variants"][place[1]]
        self.source, self.variant, self.set = outcome["label"], own["name"], own["set"]
        self._scores: dict[str, Any] = own["metrics"]

    @property
    def metrics(self) -> dict[str, Metrics]:
        """Each node's scores over all symbols. One that is undefined is NaN."""
        return {node: _numbers(scores["overall"]) for node, scores in self._scores.items()}

    @property
    def metrics_by_symbol(self) -> dict[str, dict[str, Metrics]]:
        """As in `metrics_by_symbol["trade"]["IBM"]["sharpe"]`."""
        return {
            node: {symbol: _numbers(own) for symbol, own in scores["symbols"].items()}
            for node, scores in self._scores.items()
        }

    def table(
        self,
        node: str,
        table: str | None = None,
        *,
        fold: int | None = None,
        library: Library | None = None,
    ) -> Frame:
        """A node's output, or one of its tables. `fold` gives all that one fold sees."""
        rows, warnings = self._call.make(
            self._compared.show, self._place, node, table, fold_number(fold)
        )
        said = frozenset(self._compared.warnings)
        warn([warning for warning in warnings if warning not in said])
        return _frames.frame(rows, library or self._library)

    def __repr__(self) -> str:
        return f"Configuration(source={self.source!r}, variant={self.variant!r}, set={self.set!r})"


def _numbers(metrics: dict[str, float | None]) -> Metrics:
    return {name: math.nan if value is None else value for name, value in metrics.items()}
