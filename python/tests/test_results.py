"""The arguments of a run, its result, and its errors."""

import datetime
import html.parser
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import quantdag as qd
from support import FETCH, bars, experiment, tasks_run


def run(pipeline=None, **options):
    return qd.run(pipeline or experiment(), data={"prices": bars()}, **options)


def test_python_values_mean_what_plain_ones_do():
    bars().to_csv("it's: #1.csv", index=False)
    plain = {
        "prices.path": "it's: #1.csv",
        "prices.symbols": ["AAA", "BBB"],
        "prices.start": "2020-01-06",
        "prices.end": "2020-12-18",
        "model.max_depth": 3,
        "model.learning_rate": 0.1,
        "trade.cost_bps": 0.00001,
        "split.train": "24w",
    }
    rich = {
        "prices.path": Path("it's: #1.csv"),
        "prices.symbols": pd.Index(["AAA", "BBB"]),
        "prices.start": np.datetime64("2020-01-06"),
        "prices.end": pd.Timestamp("2020-12-18"),
        "model.max_depth": np.int64(3),
        "model.learning_rate": np.float32(0.1),
        "trade.cost_bps": np.float64(1e-5),
        "split.train": datetime.timedelta(weeks=24),
    }
    both = {"split.test": "10w"}
    first, second = (qd.run(experiment(), set=own | both) for own in (plain, rich))
    assert tasks_run(first.nodes) > 0 == tasks_run(second.nodes)
    assert first.record == second.record


@pytest.mark.parametrize("symbol", ["NO", "null", "0700", "1e3", "a: b", "株", "😀", "[x", "*"])
def test_text_stays_text(symbol):
    frame = bars(["AAA"], 30).drop(columns="symbol")
    written = {"nodes": {"prices": {"kind": "fetch", "symbol": symbol}}}
    for pipeline, changes in [(written, {}), (FETCH, {"prices.symbol": symbol})]:
        found = qd.show(pipeline, "prices", data={"prices": frame}, set=changes)
        assert set(found["symbol"]) == {symbol}


def test_a_sweep_speaks_for_its_best_configuration():
    result = run({**experiment(), "sweep": {"trade.cost_bps": np.array([90, 0, 40])}})
    assert [own.set["trade.cost_bps"] for own in result.configurations] == [0, 40, 90]
    board = result.leaderboard
    assert list(board["rank"]) == [1, 2, 3]
    assert list(board["sharpe"]) == [c.metrics["trade"]["sharpe"] for c in result.configurations]
    assert result.metrics["trade"]["sharpe"] == board["sharpe"].max()
    for own, cost in [(result, 0), (result.configurations[2], 90)]:
        alone = run(set={"trade.cost_bps": cost})
        assert own.table("trade").equals(alone.table("trade"))


def test_variants_nodes_and_folds_can_be_chosen():
    pipeline = {**experiment(), "variants": {"plain": {}, "deep": {"model.max_depth": 4}}}
    result = run(pipeline, variant="deep", only="model", library="polars")
    assert [own.variant for own in result.configurations] == ["deep"]
    assert "model" in result.metrics and "trade" not in result.nodes
    assert isinstance(result.leaderboard, pl.DataFrame)
    assert set(result.table("target", fold=0)["part"]) == {"train", "test"}
    with pytest.warns(qd.RunWarning, match="showing `plain`, the first of 2"):
        qd.show(pipeline, "model", data={"prices": bars()})


def test_a_table_is_computed_again_if_the_cache_is_gone():
    result = run()
    trades = result.table("trade", "trades")
    shutil.rmtree("cache")
    assert len(trades) > 0 and result.table("trade", "trades").equals(trades)


def test_results_pipelines_and_records_can_be_compared():
    free, dear = (run(set={"trade.cost_bps": cost}, cache="own") for cost in (0, 90))
    compared = qd.compare(
        dear, free.record, experiment(), labels=["dear", "free", "usual"], data={"prices": bars()}
    )
    assert list(compared.leaderboard["source"]) == ["free", "usual", "dear"]
    assert compared.metrics["trade"]["sharpe"] == free.metrics["trade"]["sharpe"]
    assert len(compared.configurations[1].table("trade")) > 0
    with pytest.raises(qd.PipelineError, match="`free` is a record"):
        compared.table("trade")
    assert list(qd.compare(dear, free).leaderboard["source"]) == ["pipeline 2", "pipeline 1"]
    compared.write("both.csv")
    assert list(pd.read_csv("both.csv")["source"]) == ["free", "usual", "dear"]


def test_the_report_is_written_only_when_asked_for():
    result = run()
    assert [path.name for path in Path().iterdir()] == ["cache"]
    assert result.sentence.split()[0] in repr(result)
    result.write(Path("one.html"))
    assert Path("one.html").read_text() == result.html()
    run(out="two")
    assert Path("two/index.html").read_text().startswith("<!DOCTYPE html>")


def test_the_inline_report_is_one_sandboxed_frame():
    result = run({**experiment(), "name": '"><script>&amp;'})
    tags = []
    parser = html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(result._repr_html_())
    [(tag, attributes)] = tags
    assert tag == "iframe" and "allow-same-origin" not in attributes["sandbox"]
    assert attributes["srcdoc"].replace('<base href="about:srcdoc">', "") == result.html()


def test_warnings_point_at_the_caller():
    frame = pd.concat([bars(), bars(["NEW"], 20)])
    with pytest.warns(qd.RunWarning, match="NEW") as caught:
        result = qd.run(experiment(), data={"prices": frame})
    assert [str(warning.message) for warning in caught] == result.warnings
    assert {warning.filename for warning in caught} == {__file__}
    assert "NEW" in [omitted["name"] for omitted in result.left_out]


def test_a_failure_is_raised_with_what_the_rest_found():
    broken = {"ta.columns": {"x": "no_such_column"}}
    with pytest.raises(qd.TaskError, match="no_such_column") as raised:
        run({**experiment(), "variants": {"sound": {}, "broken": broken}})
    assert raised.value.result.configurations[0].variant == "sound"
    assert "sharpe" in raised.value.result.metrics["trade"]
    assert pickle.loads(pickle.dumps(raised.value)).failures == raised.value.failures


def endless():
    nodes = {}
    nodes["again"] = nodes
    return {"nodes": nodes}


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"pipeline": "absent.yaml"}, qd.PipelineError, "cannot read absent.yaml"),
        ({"pipeline": 3}, TypeError, "a dict or a path"),
        ({"pipeline": endless()}, qd.PipelineError, "holds itself"),
        ({"set": ["model.trees=3"]}, TypeError, "`set` must be a dict"),
        ({"set": {"model.tres": 3}}, qd.PipelineError, "did you mean `trees`"),
        ({"set": {"model.trees": np.nan}}, qd.PipelineError, "model.trees`: nan is not a finite"),
        ({"set": {"sweep": {"seed": range(10**12)}}}, qd.PipelineError, "at most 1,000,000"),
        ({"cach": "x"}, TypeError, "no option `cach`"),
        ({"cache": __file__}, qd.StorageError, "as the cache"),
        ({"jobs": -1}, qd.PipelineError, "`jobs` must be from 1"),
        ({"memory": "much"}, qd.PipelineError, "`memory`: write a size"),
        ({"library": "numpy"}, qd.PipelineError, "`library` is"),
    ],
)
def test_a_wrong_call_is_named(options, error, message):
    with pytest.raises(error, match=message):
        run(**options)


def test_a_program_needs_leave_to_start():
    program = {
        "kind": "command",
        "input": "prices",
        "run": ["touch", "started", "{input}", "{output}"],
    }
    with pytest.raises(qd.PipelineError, match="allow-commands"):
        run({"nodes": {"prices": {"kind": "fetch"}, "mine": program}})
    assert not Path("started").exists()
