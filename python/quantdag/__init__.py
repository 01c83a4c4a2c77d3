"""Machine-learning trading experiments as cached pipelines, with no look-ahead.

    import quantdag as qd

    result = qd.run("pipeline.yaml", data={"prices": frame}, set={"trade.cost_bps": 2})
    result.verdict, result.metrics["trade"]["sharpe"], result.table("trade", "trades")

Each function does what the command of the same name does, on the same cache.
"""

from quantdag._commands import Audit, Plan, audit, plan, run, show
from quantdag._engine import __version__
from quantdag._errors import (
    Error,
    PipelineError,
    RunWarning,
    StaleDataError,
    StorageError,
    TaskError,
)
from quantdag._production import Orders, export, orders, predict, review
from quantdag._records import Difference, compare, diff, reproduce, runs
from quantdag._results import Comparison, Configuration, Result

__all__ = [
    "Audit",
    "Comparison",
    "Configuration",
    "Difference",
    "Error",
    "Orders",
    "PipelineError",
    "Plan",
    "Result",
    "RunWarning",
    "StaleDataError",
    "StorageError",
    "TaskError",
    "__version__",
    "audit",
    "compare",
    "diff",
    "export",
    "orders",
    "plan",
    "predict",
    "reproduce",
    "review",
    "run",
    "runs",
    "show",
]
