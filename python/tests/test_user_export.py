"""An exported model carries its Python code and its pickled fits."""

import json
from pathlib import Path

import pytest
import quantdag as qd
from sklearn.base import BaseEstimator
from support import PACKAGED, bars, command
from user_support import with_features, with_function, with_model

CODE = """
import numpy as np
from sklearn.base import BaseEstimator

HALF = 0.5

def smoothed(close, span):
    return close.ewm(span=span).mean()

def trend(bars, span=5):
    return bars.close / smoothed(bars.close, span) - 1

class Threshold(BaseEstimator):
    def __init__(self, steep=1.0):
        self.steep = steep

    def fit(self, x, y):
        self.middle_ = np.median(x.iloc[:, 0])
        return self

    def predict_proba(self, x):
        return HALF + HALF * np.tanh(self.steep * (x.iloc[:, 0] - self.middle_))
"""
ALLOWED = "--allow-commands"
FROM_MODEL = "predict", "--model", "model.qd", "--set", "prices.path=recent.csv", "--cache", "empty"
TUNED = {"kind": "tune", "input": "model", "method": "grid", "space": {"model.steep": [3, 30]}}


def figures(*arguments):
    said = json.loads(command(*arguments, ALLOWED, "--json", program=PACKAGED).stdout)
    return [(own["time"], own["score"], own["target_weight"]) for own in said["predictions"]]


@pytest.mark.parametrize("model", ["mine.Threshold", "sklearn.linear_model.LogisticRegression"])
def test_a_model_needs_leave_and_none_of_the_users_modules(model):
    pipeline = with_features("mine.trend", params={"span": 40})
    nodes = pipeline["nodes"]
    nodes["prices"]["path"] = "bars.csv"
    nodes["model"] = {"kind": "classifier", "input": "mine", "labels": "target", "model": model}
    if model == "mine.Threshold":
        nodes["tuned"], nodes["trade"]["input"] = TUNED, "tuned"
    Path("pipeline.yaml").write_text(json.dumps(pipeline))
    Path("mine.py").write_text(CODE)
    table = bars(rows=250)
    table.groupby("symbol").head(247).to_csv("bars.csv", index=False)
    command("export", ALLOWED, program=PACKAGED)
    table.to_csv("bars.csv", index=False)
    table.groupby("symbol").tail(5).to_csv("recent.csv", index=False)
    expected = figures("predict")
    Path("mine.py").unlink()

    assert figures(*FROM_MODEL) == expected
    assert all(score is not None for _, score, _ in expected)
    refused = command(*FROM_MODEL, program=PACKAGED, check=False)
    assert refused.returncode == 2
    assert ALLOWED in refused.stderr


def test_a_model_of_format_1_gives_the_scores_of_the_run_that_it_came_from():
    folder = Path(__file__).parents[2] / "tests/fixtures/models"
    recent = f"prices.path={folder / 'recent.csv'}"
    said = figures("predict", "--model", folder / "format1_code.qd", "--set", recent)
    expected = json.loads((folder / "format1_code.json").read_text())["predictions"]
    assert [score for _, score, _ in said] == pytest.approx([own["score"] for own in expected])


def test_objects_that_were_handed_over_are_exported_and_stay_as_they_were():
    scale = {"by": 50.0}

    class Mine(BaseEstimator):
        def fit(self, x, y):
            self.mean_ = y.mean()
            return self

        def predict(self, x):
            return self.mean_ + x.iloc[:, 0] * scale["by"]

    pipeline = with_model(Mine(), "regressor", input="mine")
    pipeline["nodes"] |= with_function(lambda rows: rows.close.pct_change(3))["nodes"]
    del pipeline["nodes"]["ta"]
    table, method = bars(rows=250), Mine.predict
    qd.export(pipeline, data={"prices": table.groupby("symbol").head(247)})
    expected = qd.predict(pipeline, data={"prices": table})["score"]
    assert Mine.predict is method

    scale["by"] = 0.0
    table.groupby("symbol").tail(5).to_csv("recent.csv", index=False)
    assert [score for _, score, _ in figures(*FROM_MODEL)] == list(expected)
