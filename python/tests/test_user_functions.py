"""Functions as nodes: what they get, what they may return, and their audit."""

import os
import signal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import quantdag as qd
from support import bars, finish, start
from user_support import of_symbol, run, with_features, with_function


def momentum(frame, window=5):
    return frame.close.pct_change(window).rename("momentum")


def expected(window=5):
    return of_symbol(bars()).close.pct_change(window)


@pytest.mark.parametrize(
    "shaped",
    [
        lambda series: series,
        lambda series: series.to_frame(),
        lambda series: series.to_numpy(),
        lambda series: series.to_numpy()[:, None],
        lambda series: series.tolist(),
        lambda series: series.dropna(),
        lambda series: series.iloc[::-1],
        lambda series: series.reset_index(),
        lambda series: series.astype("Float64"),
        lambda series: {"momentum": series},
        lambda series: pl.DataFrame({"momentum": series.to_numpy()}),
    ],
)
def test_an_answer_may_take_many_forms(shaped):
    table = run(with_function(lambda frame: shaped(momentum(frame))), audit=False).table("mine")
    np.testing.assert_allclose(of_symbol(table).iloc[:, -1], expected())


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda frame: None, "returned None"),
        (lambda frame: 1.5, "returned a float"),
        (lambda frame: frame.close.to_numpy()[1:], "259 rows without their times for the 260"),
        (lambda frame: frame.close.resample("W").last(), "which it was not given"),
        (lambda frame: pd.concat([frame.close, frame.close]), "two rows for 2020-01-01"),
        (lambda frame: frame[["close", "close"]], "two columns named `close`"),
        (lambda frame: frame[[]], "no columns"),
        (lambda frame: frame.assign(day=frame.index), "column `day` holds datetime"),
    ],
)
def test_a_wrong_answer_is_explained(function, words):
    with pytest.raises(qd.TaskError, match=words):
        run(with_function(function))


def test_it_gets_one_symbols_rows_by_time_and_may_change_them():
    def wreck(frame, symbol):
        assert frame.index.name == "time" and str(frame.index.tz) == "America/New_York"
        assert list(frame.columns) == ["open", "high", "low", "close", "volume"]
        frame.loc[:, "close"] = 0.0
        return frame.assign(name=symbol, is_early=frame.index.hour == 10)

    zoned = bars()
    zoned["date"] = (zoned.date + pd.Timedelta("10h")).dt.tz_localize("America/New_York")
    result = run(with_function(wreck), zoned)
    mine = of_symbol(result.table("mine"), "BBB")
    assert set(mine.name) == {"BBB"} and set(mine.is_early) == {1} and set(mine.close) == {0}
    assert (result.table("prices").close > 0).all()


@pytest.mark.parametrize(
    "rank",
    [
        lambda frame: frame.close.groupby("time").rank(),
        lambda frame: frame.close.unstack().rank(axis=1),
        lambda frame: frame.close.groupby("time").rank().swaplevel().sort_index(),
    ],
)
def test_across_symbols_it_gets_all_of_them(rank):
    frame = bars(["AAA", "BBB", "CCC"]).drop(index=range(260, 300))
    table = run(with_function(rank, across_symbols=True), frame).table("mine")
    ranks = frame.assign(rank=frame.groupby("date").close.rank())
    for symbol in ("AAA", "BBB"):
        assert list(of_symbol(table, symbol).iloc[:, -1]) == list(of_symbol(ranks, symbol)["rank"])


def test_across_symbols_it_never_sees_a_symbol_outside_the_universe():
    with open("members.csv", "w") as file:
        file.write("symbol,start,end\nAAA,2019-01-01,\nBBB,2020-07-01,\n")
    pipeline = with_function(
        lambda f: f.close.groupby("time").transform("size"), across_symbols=True
    )
    counts = of_symbol(run(pipeline, set={"prices.universe": "members.csv"}).table("mine"))
    assert list(counts.close) == list(1 + (pd.to_datetime(counts.time) >= "2020-07-01"))


def test_params_are_set_swept_and_tuned():
    pipeline = with_features(momentum, params={"window": 3})
    table = run(pipeline, set={"mine.params.window": 7}).table("mine")
    np.testing.assert_allclose(of_symbol(table).momentum, expected(7))
    board = run({**pipeline, "sweep": {"mine.params.window": [2, 4]}}).leaderboard
    assert sorted(board["mine.params.window"].astype(int)) == [2, 4]
    space = {"mine.params.window": {"min": 2, "max": 9}}
    tuner = {"kind": "tune", "input": "model", "space": space, "method": "random", "trials": 3}
    result = run(pipeline, set={"tuned": tuner, "trade.input": "tuned"})
    assert result.table("tuned", "trials")["mine.params.window"].nunique() > 1
    assert result.verdict != "unverified"
    with pytest.raises(qd.PipelineError, match="did you mean `window`"):
        run(pipeline, set={"mine.params.windw": 7})


def test_params_reach_it_as_they_were_passed():
    def weighted(frame, symbol, weights, pair, limit):
        assert isinstance(pair, tuple)
        return frame.close.clip(upper=limit) * weights[symbol]

    def first(weight):
        params = {"weights": pd.Series({"AAA": weight, "BBB": 1}), "pair": (1, 2), "limit": np.inf}
        return of_symbol(run(with_function(weighted, params=params)).table("mine")).close[0]

    assert first(3.0) == pytest.approx(3 * first(1.0))


LEAKS = {
    "next": lambda frame: frame.close.pct_change().shift(-1),
    "centred": lambda frame: frame.close / frame.close.rolling(5, center=True).mean(),
    "z-score": lambda frame: (frame.close - frame.close.mean()) / frame.close.std(),
    "month": lambda frame: frame.close / frame.close.groupby(frame.index.month).transform("last"),
}


@pytest.mark.parametrize("leak", LEAKS)
@pytest.mark.parametrize("across_symbols", [False, True])
def test_a_run_finds_a_leak_and_says_so(leak, across_symbols):
    def each(frame):
        parts = {name: LEAKS[leak](own.droplevel(1)) for name, own in frame.groupby("symbol")}
        return pd.concat(parts, names=["symbol"])

    pipeline = with_features(each if across_symbols else LEAKS[leak], across_symbols=across_symbols)
    for _ in range(2):
        with pytest.warns(UserWarning, match="mine: it has failed the audit"):
            result = run(pipeline)
        assert result.verdict == "unverified" and "`mine` looks ahead" in result.sentence


def test_the_verdict_names_a_leak_where_nothing_is_traded():
    result = run(with_function(LEAKS["next"]))
    assert result.verdict == "unverified" and "`mine` looks ahead" in result.sentence


@pytest.mark.parametrize(
    "kept", [lambda close: close.shift(-1), lambda close: close.to_numpy(), lambda c: c.mean()]
)
def test_a_function_that_answers_from_memory_stays_unverified(kept):
    memo = {}

    def remembering(frame, symbol):
        if symbol not in memo:
            memo[symbol] = kept(frame.close)
        return frame.close / np.resize(memo[symbol], len(frame))

    for _ in range(2):
        with pytest.warns(UserWarning, match="it cannot be audited, since it keeps values"):
            assert run(with_features(remembering)).verdict == "unverified"
    with pytest.raises(qd.TaskError, match="cannot be audited"):
        qd.audit(with_function(remembering), data={"prices": bars()}, cuts=1)


def test_a_memo_in_a_file_or_from_before_the_run_is_no_way_round_the_audit():
    def on_disk(frame, symbol):
        if not os.path.exists(symbol):
            LEAKS["next"](frame).to_pickle(symbol)
        return pd.read_pickle(symbol).reindex(frame.index)

    def as_text(frame, symbol):
        try:
            with open(f"{symbol}.txt") as file:
                return frame.close / float(file.read())
        except FileNotFoundError:
            with open(f"{symbol}.txt", "w") as file:
                print(frame.close.mean(), file=file)
            return frame.close / frame.close.mean()

    def filled(frame, symbol):
        return memo.setdefault(symbol, frame.close).reindex(frame.index)

    memo = {name: own.set_index("date").close.shift(-1) for name, own in bars().groupby("symbol")}
    for function in (on_disk, as_text, filled):
        assert run(with_features(function)).verdict == "unverified"


def test_counting_its_calls_does_not_leave_a_function_unverified():
    calls = []
    result = run(with_features(lambda frame: calls.append(len(frame)) or momentum(frame)))
    assert calls and result.verdict != "unverified"


def test_a_sweep_tells_lambdas_apart():
    functions = [lambda frame: momentum(frame, 2), lambda frame: momentum(frame, 3)]
    board = run({**with_features(momentum), "sweep": {"mine.function": functions}}).leaderboard
    assert set(board["mine.function"]) == {"lambda", "lambda #2"}


def test_a_function_cannot_call_the_engine():
    with pytest.raises(qd.TaskError, match="cannot call quantdag"):
        run(with_function(lambda frame: run(with_function(momentum)).table("mine")))


def test_a_pass_is_remembered_and_costs_few_calls():
    def counted(frame):
        with open("calls", "a") as log:
            log.write(".")
        return momentum(frame)

    def calls():
        with open("calls") as log:
            return len(log.read())

    pipeline = with_features(counted)
    unaudited = run(pipeline, audit=False)
    assert (unaudited.verdict, unaudited.nodes["mine"]["ran"]) == ("unverified", 2)
    before = calls()
    assert run(pipeline).verdict != "unverified"
    assert 0 < calls() - before < 30
    before = calls()
    assert run(pipeline, set={"trade.cost_bps": 9}).verdict != "unverified"
    assert calls() == before


def test_a_function_after_a_fit_is_audited_too():
    pipeline = with_features(lambda frame: frame.diff(), input="scaled")
    pipeline["nodes"]["scaled"] = {"kind": "scale", "input": "prices"}
    assert run(pipeline).verdict != "unverified"
    leaky = run(pipeline, set={"mine.function": lambda frame: frame.diff(-1)})
    assert "looks ahead" in leaky.sentence


def test_a_table_that_the_audit_cannot_change_is_pointed_out():
    future = of_symbol(bars()).set_index("date").close.shift(-1)
    with pytest.warns(UserWarning, match="a table of times in `future`"):
        run(with_function(lambda frame: future.reindex(frame.index)))
    nested = {"AAA": future.to_dict()}
    with pytest.warns(UserWarning, match="a table of times in `nested`"):
        run(with_function(lambda frame: frame.index.map(nested["AAA"]).to_numpy()))


def test_random_numbers_follow_the_seed():
    def noise(frame, seed):
        return {
            "a": np.random.rand(len(frame)),
            "b": np.random.default_rng(seed).random(len(frame)),
        }

    state = np.random.get_state()[1].copy()
    tables = [run(with_features(noise), cache=cache).table("mine") for cache in "ab"]
    assert tables[0].equals(tables[1]) and tables[0].a.is_unique
    other = run(with_features(noise), set={"seed": 1})
    assert other.verdict != "unverified" and not other.table("mine").b.equals(tables[0].b)
    assert (np.random.get_state()[1] == state).all()


def test_an_exception_is_the_cause_of_the_error():
    def broken(frame):
        return frame["nothing"]

    with pytest.raises(qd.TaskError, match=r'in broken: return frame\["nothing"\]') as caught:
        run(with_function(broken))
    assert isinstance(caught.value.__cause__, KeyError)


def test_ctrl_c_stops_a_function_that_never_ends():
    process = start("""
        from user_support import *

        def endless(frame):
            print("started", flush=True)
            while True:
                pass

        try:
            run(with_function(endless))
        except KeyboardInterrupt:
            print("then", run(with_function(lambda frame: frame.close)).nodes["mine"]["ran"])
    """)
    assert process.stdout.readline() == "started\n"
    process.send_signal(signal.SIGINT)
    assert finish(process)[0].endswith("then 2\n") and process.returncode == 0
