"""What reruns Python code and what does not: in one process, in fresh ones, and in a kernel."""

import json
import os
import re
import socket
import textwrap
import threading
from pathlib import Path

import nbclient
import nbformat
import polars as pl
import pytest
import quantdag as qd
from sklearn.naive_bayes import GaussianNB
from support import bars, finish, start
from user_support import run, with_function, with_model

# Each EDIT_ stands for a number that the function `mine` reaches in its own way.
CODE = """
import dataclasses, enum, functools, re, typing
import numpy as np, pandas as pd
from random import random
from numpy.random import default_rng, rand

WINDOW = EDIT_global
ARRAY = np.array([1.0, EDIT_array])
TABLE = pd.DataFrame({"name": ["a", "b"], "size": [1, EDIT_table]}).astype({"name": "category"})
NAMES = {"open", "high", "low", "EDIT_set"}
PATTERN = re.compile("EDIT_pattern")
LIMIT, FORMULA = EDIT_query, "close + @LIMIT"
DAY = pd.Timestamp("2020-01-0EDIT_day")

class Side(enum.Enum):
    LONG = EDIT_enum

class Pair(typing.NamedTuple):
    left: int = EDIT_tuple

@dataclasses.dataclass
class Settings:
    scale: float = 1.0

    @property
    def shift(self):
        return EDIT_property

    @staticmethod
    def static():
        return EDIT_static

SETTINGS = Settings(EDIT_instance)

def deepest(count):
    return EDIT_helper if count == 0 else deepest(count - 1)

@functools.lru_cache
def remembered():
    return EDIT_cached

@functools.singledispatch
def dispatched(value):
    return EDIT_dispatch

def scaled(factor):
    def decorate(function):
        @functools.wraps(function)
        def wrapper(*arguments):
            return function(*arguments) * factor + EDIT_wrapper
        return wrapper
    return decorate

def add(one, other):
    return one + other

plus = functools.partial(add, EDIT_partial)
vectorised = np.vectorize(lambda value: value + EDIT_vectorize)

@scaled(EDIT_closure)
def mine(frame, default=EDIT_default):
    parts = [deepest(2) for _ in range(2)] + [
        WINDOW, ARRAY[1], TABLE["size"].sum(), len(NAMES), len(PATTERN.pattern), Side.LONG.value,
        Pair().left, SETTINGS.scale, SETTINGS.shift, Settings.static(), remembered(), plus(1),
        dispatched(1), vectorised(1), default, "x" in {"x", "y", "z"},
        0 * (random() + rand() + default_rng(0).random()), pd.Timestamp(DAY).day,
    ]
    return frame.eval(FORMULA) + sum(parts)
"""
EDITS = sorted(set(re.findall(r"EDIT_(\w+)", CODE)))


def source(edited=None):
    code = CODE
    for name in sorted(EDITS, key=len, reverse=True):
        code = code.replace(f"EDIT_{name}", "3" if name == edited else "2")
    return code


def defined(code):
    space = {"__name__": "__main__"}
    exec(code, space)  # noqa: S102
    return space


def ran(function, **more):
    return run(with_function(function, **more), audit=False).nodes["mine"]["ran"]


@pytest.mark.filterwarnings("error")
def test_every_edit_reruns_it_and_nothing_else_does():
    assert ran(defined(source())["mine"]) == 2
    for edit in EDITS:
        assert ran(defined(source(edit))["mine"]) == 2, edit
    moved = "UNUSED = 1\n\n\n" + source().replace("def add", "# a remark\n\ndef add")
    assert ran(defined(moved)["mine"]) == 0


def test_the_plan_names_what_was_edited():
    ran(defined(source())["mine"])
    for edit, name in [("helper", "deepest"), ("global", "WINDOW")]:
        plan = qd.plan(with_function(defined(source(edit))["mine"]), data={"prices": bars()})
        assert plan.nodes["mine"]["why"] == [f"`{name}` changed"]


ESTIMATORS = """
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from lightgbm import LGBMClassifier

def tilt():
    return 0.1

class Tilted(BaseEstimator):
    def fit(self, x, y):
        self.share_ = y.mean()
        return self

    def predict_proba(self, x):
        return np.full(len(x), self.share_ + tilt())

def counts(**changes):
    pipeline = with_features(mine)
    model = {"kind": "classifier", "input": "mine", "labels": "target"}
    pipeline["nodes"]["own"] = {**model, "model": Tilted()}
    trees = make_pipeline(StandardScaler(), LGBMClassifier(n_estimators=2, max_bin=9))
    pipeline["nodes"]["trees"] = {**model, "model": trees}
    result = run(pipeline, set=changes)
    assert result.verdict != "unverified" and "not cached" not in str(result.warnings)
    print([result.nodes["mine"]["ran"], result.nodes["own"]["fits"], result.nodes["trees"]["fits"]])
"""
OPENING = "from user_support import *\n"


def test_fresh_interpreters_agree_until_a_package_changes():
    def counts(seed, before=""):
        code = OPENING + before + source() + ESTIMATORS + "counts()"
        out, errors = finish(start(code, env={**os.environ, "PYTHONHASHSEED": seed}))
        assert out, errors
        return json.loads(out)

    assert counts("1") == [2, 4, 4]
    assert counts("2", "import decimal\n\n\n") == [0, 0, 0]
    Path("site-packages/new-1.0.dist-info").mkdir(parents=True)
    assert counts("1", "sys.path.append('site-packages')\n") == [2, 4, 4]


def test_a_kernel_reruns_an_edit_in_another_cell_and_nothing_after_a_restart():
    def outputs(*cells):
        opening = f"import sys; sys.path.append({str(Path(__file__).parent)!r})\n" + OPENING
        cells = [nbformat.v4.new_code_cell(cell) for cell in (opening, *cells)]
        notebook = nbclient.NotebookClient(nbformat.v4.new_notebook(cells=cells)).execute()
        shown = (out for cell in notebook.cells for out in cell.outputs)
        text = "".join(out["text"] for out in shown if out.get("name") == "stdout")
        return [json.loads(line) for line in text.splitlines()]

    edits = ["def tilt():\n    return 0.2", "def deepest(count):\n    return 9"]
    cells = [
        source(),
        ESTIMATORS,
        "counts()",
        "counts()",
        edits[0],
        "counts()",
        edits[1],
        "counts()",
    ]
    assert outputs(*cells) == [[2, 4, 4], [0, 0, 0], [0, 4, 0], [2, 4, 4]]
    assert outputs("1 + 1", ESTIMATORS, source(), "counts()") == [[0, 0, 0]]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("LOCK.locked()", "`LOCK` holds an object of type lock"),
        ("globals()['OFFSET']", "calls `globals`"),
        ("os.path.exists('later.csv')", "asks whether a file is there"),
        ("0 * time.time()", "reads the clock"),
        ("len(bool.__subclasses__())", "__subclasses__"),
        ("len(os.listdir())", "lists a folder"),
        ("0 * datetime.date.today().day", "reads the clock"),
    ],
)
def test_what_cannot_be_fingerprinted_runs_every_time_and_says_so(body, words):
    opening = "import datetime, os, threading, time\nLOCK, OFFSET = threading.Lock(), 1\n"
    function = defined(opening + f"def mine(frame):\n    return frame.close + {body}")["mine"]
    for _ in range(2):
        with pytest.warns(UserWarning, match=f"it is not cached, since .*{words}"):
            assert ran(function) == 2


def test_nothing_is_stale_below_a_function_that_is_not_cached():
    class Hidden:
        def __reduce__(self):
            raise TypeError

    hidden = Hidden()
    pipeline = with_function(lambda frame: frame.close * 0 + hidden.value)
    pipeline["nodes"]["twice"] = {
        "kind": "indicators",
        "input": "mine",
        "columns": {"x": "2*close"},
    }
    for hidden.value in (1, 2, 1):
        assert set(run(pipeline).table("twice").x) == {2 * hidden.value}


@pytest.mark.parametrize("more", [{}, {"files": "*.txt"}])
def test_a_file_that_it_reads_counts_whether_listed_or_not(more):
    def offset(frame, symbol):
        with open(f"{symbol}.txt") as file:
            return frame.close * 0 + float(file.read())

    for value in (1, 2, 3, 1):
        for symbol in ("AAA", "BBB"):
            Path(f"{symbol}.txt").write_text(str(value))
        assert set(run(with_function(offset, **more)).table("mine").close) == {value}
    run(with_function(offset, **more))
    assert ran(offset, **more) == 0


def test_an_environment_variable_counts_even_if_its_name_is_put_together(monkeypatch):
    def weighted(frame, symbol):
        return frame.close * 0 + float(os.getenv(f"WEIGHT_{symbol}", "1"))

    for value in (1, 2):
        monkeypatch.setenv("WEIGHT_AAA", str(value))
        assert run(with_function(weighted)).table("mine").close.max() == value


def test_the_plan_blames_no_file_when_a_model_becomes_an_estimator():
    run(with_model("naive_bayes"))
    plan = qd.plan(with_model(GaussianNB()), data={"prices": bars()})
    assert plan.nodes["model"]["why"] and "a file" not in str(plan.nodes["model"]["why"])


def test_a_file_that_polars_reads_is_never_stale():
    def named(frame):
        return frame.close * 0 + pl.read_csv("AAA.csv")["size"][0]

    def computed(frame):
        return frame.close * 0 + pl.read_csv(f"{len(frame)}.csv")["size"][0]

    for value in (1, 2):
        for name in ("AAA", "260"):
            Path(f"{name}.csv").write_text(f"size\n{value}\n")
        for function in (named, computed):
            assert set(run(with_function(function)).table("mine").close) == {value}
    assert [ran(named), ran(computed)] == [0, 2]
    assert [ran(computed, files="2*.csv") for _ in range(2)] == [2, 0]


def test_a_memo_from_before_an_edit_is_not_used():
    space = defined("""
import functools
size = functools.cache(lambda: SIZE)
def mine(frame):
    return frame.close * 0 + size()
""")
    for space["SIZE"] in (1, 2):
        assert set(run(with_function(space["mine"])).table("mine").close) == {space["SIZE"]}


def test_a_function_that_opens_a_connection_is_not_cached():
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()

        def connected(frame):
            socket.create_connection(address).close()
            return frame.close

        assert ran(connected) == 2
        with pytest.warns(UserWarning, match="network connection"):
            assert ran(connected) == 2


def test_an_old_result_keeps_its_tables_and_never_stores_new_code_under_its_key():
    space = defined("SIZE = 1\ndef mine(frame):\n    return frame.close * 0 + SIZE")
    pipeline = with_function(space["mine"])
    pipeline["nodes"]["spare"] = {**pipeline["nodes"]["mine"], "across_symbols": True}
    before = run(pipeline, only="mine")
    space["SIZE"] = 2
    assert set(run(pipeline, only="mine").table("mine").close) == {2}
    assert set(before.table("mine").close) == {1}
    with pytest.raises(qd.TaskError, match="has changed since this pipeline was loaded"):
        before.table("spare")


def test_code_that_changes_its_own_globals_still_runs():
    calls = []
    pipeline = with_function(lambda frame: calls.append(1) or frame.close)
    pipeline["nodes"]["spare"] = {**pipeline["nodes"]["mine"], "across_symbols": True}
    assert len(run(pipeline, only="mine").table("spare")) == len(bars())


def test_a_module_that_is_edited_but_not_reloaded_is_pointed_out():
    Path("helpers.py").write_text("def size():\n    return 1\n")
    out, errors = finish(
        start("""
        import importlib, helpers
        from user_support import *

        def mine(frame):
            import helpers
            return frame.close * 0 + helpers.size()

        def show():
            result = run(with_function(mine))
            print(result.table("mine").close.max(), "reload it" in str(result.warnings))

        show()
        Path("helpers.py").write_text("def size():\\n    return 22\\n")
        show()
        importlib.reload(helpers)
        show()
    """)
    )
    assert out.splitlines() == ["1.0 False", "1.0 True", "22.0 False"], errors


def test_loading_a_fit_leaves_the_users_class_as_it_is():
    space = defined(
        textwrap.dedent("""
        SHARE = 0.3
        class Constant:
            def fit(self, x, y): pass
            def predict_proba(self, x): return [SHARE] * len(x)
    """)
    )
    for space["SHARE"] in (0.3, 0.4):
        shares = run(with_model(space["Constant"]())).table("model").iloc[:, -3:]
        assert (shares == space["SHARE"]).any(axis=1).all()


def test_runs_on_several_threads_keep_their_own_code():
    found = {}

    def work(size):
        pipeline = with_function(lambda frame: frame.close * 0 + size)
        found[size] = set(run(pipeline).table("mine").close)

    threads = [threading.Thread(target=work, args=[size]) for size in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert found == {size: {size} for size in range(3)}
