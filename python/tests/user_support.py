"""Pipelines around the user's code, for the tests of Python nodes."""

import quantdag as qd
from support import bars, experiment

TRAIN, TEST = 120, 70


def run(pipeline, frame=None, **options):
    frame = bars() if frame is None else frame
    return qd.run(pipeline, data={"prices": frame}, progress=False, **options)


def with_function(function, **more):
    """The node `mine` alone."""
    mine = {"kind": "python", "input": "prices", "function": function, **more}
    return {"nodes": {"prices": {"kind": "fetch"}, "mine": mine}}


def with_features(function, **more):
    """A model that reads `mine`, and its backtest."""
    pipeline = experiment()
    pipeline["nodes"]["model"]["input"] = "mine"
    del pipeline["nodes"]["ta"]
    pipeline["nodes"] |= with_function(function, **more)["nodes"]
    return pipeline


def with_model(model, kind="classifier", **more):
    pipeline = experiment()
    node = {"kind": kind, "input": "ta", "labels": "target", "model": model, **more}
    pipeline["nodes"]["model"] = node
    if kind == "regressor":
        pipeline["nodes"]["target"]["method"] = "return"
    return pipeline


def with_transformer(transformer, **more):
    pipeline = experiment()
    pipeline["nodes"]["mine"] = {
        "kind": "python",
        "input": "ta",
        "transformer": transformer,
        **more,
    }
    pipeline["nodes"]["model"]["input"] = "mine"
    return pipeline


def of_symbol(table, symbol="AAA"):
    """One symbol's rows of a node's table, numbered from 0."""
    table = table.reset_index()
    return table[table["symbol"] == symbol].reset_index(drop=True)
