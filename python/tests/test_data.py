"""Frames as people have them give what a clean file gives."""

import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import quantdag as qd
from pandas.testing import assert_frame_equal
from support import FETCH, bars, experiment, tasks_run

# LOW is a ticker and a price, and the others have the marks that part a ticker from a price.
SYMBOLS = ("BRK.B", "BTC-USD", "LOW")
TABLE = {"nodes": {"prices": {"kind": "table"}}}


def read(frame, pipeline=FETCH, **options):
    return qd.show(pipeline, "prices", data={"prices": frame}, **options)


def from_file(frame):
    frame.to_csv("prices.csv", index=False)
    return qd.show(FETCH, "prices", set={"prices.path": "prices.csv"})


def side_by_side(frame):
    """As yfinance downloads several symbols."""
    wide = frame.rename(columns=str.title).pivot(index="Date", columns="Symbol")
    return wide.rename_axis(columns=["Price", "Ticker"])


def by_symbol(frame):
    return {s: rows.drop(columns="symbol").set_index("date") for s, rows in frame.groupby("symbol")}


def at_midnight_in(zone):
    return lambda frame: frame.set_index("date").tz_localize(zone)


SHAPES = {
    "long": lambda f: f,
    "shuffled": lambda f: f.sample(frac=1, random_state=0),
    "date index": lambda f: f.set_index("date"),
    "unnamed date index": lambda f: f.set_index("date").rename_axis(None),
    "New York midnights": at_midnight_in("America/New_York"),
    "Tokyo midnights": at_midnight_in("Asia/Tokyo"),
    "dateutil's zone": at_midnight_in("dateutil/Europe/London"),
    "periods": lambda f: f.set_index("date").to_period("D"),
    "packed dates": lambda f: f.drop(columns="date").set_axis(
        f["date"].dt.strftime("%Y%m%d").astype(int).to_numpy()
    ),
    "date objects": lambda f: f.assign(date=f["date"].dt.date),
    "dates as text": lambda f: f.assign(date=f["date"].astype(str)),
    "date, symbol": lambda f: f.set_index(["date", "symbol"]).sort_index(),
    "symbol, date": lambda f: f.set_index(["symbol", "date"]),
    "unnamed levels": lambda f: f.set_index(["symbol", "date"]).rename_axis([None, None]),
    "unnamed levels of text": lambda f: (
        f.astype({"date": str}).set_index(["date", "symbol"]).rename_axis([None, None])
    ),
    "index kept as a column": lambda f: f.set_index("date", drop=False),
    "after groupby": lambda f: f.groupby("symbol").apply(lambda rows: rows),
    "after concat": lambda f: pd.concat(by_symbol(f)),
    "Qlib": lambda f: (
        f.set_index(["symbol", "date"]).rename_axis(["instrument", "datetime"]).add_prefix("$")
    ),
    "yfinance": side_by_side,
    "yfinance by ticker": lambda f: side_by_side(f).swaplevel(axis=1).sort_index(axis=1),
    "yfinance without an index": lambda f: side_by_side(f).reset_index(),
    "dict": by_symbol,
    "dict of polars": lambda f: {
        s: pl.from_pandas(rows.reset_index()) for s, rows in by_symbol(f).items()
    },
    "categorical": lambda f: f.astype({"symbol": "category"}),
    "categorical level": lambda f: f.astype({"symbol": "category"}).set_index(["date", "symbol"]),
    "nullable": lambda f: f.convert_dtypes(),
    "backed by Arrow": lambda f: f.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda f: f.astype(object),
    "mixed objects": lambda f: f.assign(
        volume=[str(v) if at % 2 else v for at, v in enumerate(f["volume"])]
    ),
    "decimals": lambda f: f.assign(volume=f["volume"].map(decimal.Decimal)),
    "columns of no use": lambda f: f.assign(notes=[[1, {}]] * len(f), wave=1j),
    "polars": pl.from_pandas,
    "polars, lazy": lambda f: pl.from_pandas(f).lazy().with_columns(pl.col("date").dt.date()),
    "polars, categorical": lambda f: pl.from_pandas(f).cast({"symbol": pl.Categorical}),
    "Arrow": pa.Table.from_pandas,
    "Arrow from an index": lambda f: pa.Table.from_pandas(f.set_index(["date", "symbol"])),
    "Arrow batch": lambda f: pa.Table.from_pandas(f).combine_chunks().to_batches()[0],
    "Arrow stream": lambda f: pa.Table.from_pandas(f).to_reader(max_chunksize=7),
}


@pytest.mark.filterwarnings("error::quantdag.RunWarning")
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_reads_as_the_file_does(shape):
    frame = bars(SYMBOLS, 30)
    assert_frame_equal(read(SHAPES[shape](frame)), from_file(frame), check_exact=True)


@pytest.mark.parametrize("seed", range(5))
def test_rows_come_back_as_they_went_in(seed):
    random = np.random.default_rng(seed)
    frame = bars(SYMBOLS, 40)[["date", "symbol"]].sample(frac=0.7, random_state=seed)
    values = random.normal(size=len(frame)) * 10.0 ** random.integers(-200, 200, len(frame))
    frame["x"] = np.where(random.random(len(frame)) < 0.2, np.nan, values)
    frame["y"] = pd.array(random.integers(9, size=len(frame)), dtype="Int64")
    frame.loc[frame.index[3], "y"] = pd.NA
    expected = frame.sort_values(["symbol", "date"])

    found = read(frame, TABLE, set={"prices.delay": "1d"})
    assert list(found["time"]) == list(expected["date"])
    assert list(found["symbol"]) == list(expected["symbol"])
    for column in "xy":
        np.testing.assert_array_equal(found[column], expected[column].astype(float))
    assert_frame_equal(read(found, TABLE, set={"prices.delay": "1d"}), found, check_exact=True)


@pytest.mark.parametrize("seed", range(4))
def test_whole_columns_read_as_rows_do(seed):
    """A `start` before all rows changes only the way in which they are read."""
    random = np.random.default_rng(seed)
    frame = bars(SYMBOLS, 2000).astype({"volume": "Int64", "open": "float32", "high": "Float64"})
    frame.loc[random.integers(len(frame), size=20), ["volume", "high"]] = pd.NA
    frame = frame.sort_values(["symbol", "date"] if seed % 2 else "date")
    frame = frame.astype({"symbol": "category" if seed // 2 else "str"})
    assert_frame_equal(
        read(frame), read(frame, set={"prices.start": "1990-01-01"}), check_exact=True
    )
    frame.iloc[5000, 1] = None
    with pytest.raises(qd.TaskError, match="row 5001, column `symbol`"):
        read(frame)


def test_a_series_or_one_column_for_each_symbol_is_closes():
    frame = bars(SYMBOLS, 30)
    expected = from_file(frame[["date", "symbol", "close"]])
    closes = frame.set_index(["date", "symbol"])["close"]
    for shape in [closes, closes.rename(None), closes.unstack(), dict(closes.unstack().items())]:
        assert_frame_equal(read(shape), expected, check_exact=True)


def test_a_frame_without_symbols_is_named_for_its_node():
    frame = by_symbol(bars(["AAA"], 30))["AAA"]
    assert set(read(frame)["symbol"]) == {"prices"}
    assert set(read(frame, set={"prices.symbol": "IBM"})["symbol"]) == {"IBM"}


def test_times_of_day_keep_their_zone():
    times = pd.date_range("2024-03-08 09:30", periods=90, freq="h", tz="America/New_York")
    found = read(pd.Series(np.linspace(100, 101, 90), times))
    assert str(found["time"].dt.tz) == "America/New_York"
    assert list(found["time"]) == list(times)


def test_the_frames_of_a_dict_are_apart_like_files():
    frames = by_symbol(bars(["7203.T", "BTC/USD", "a.csv"], 30))
    frames["7203.T"] = frames["7203.T"].tz_localize("Asia/Tokyo")
    frames["GONE"] = frames["a.csv"].iloc[:0]
    with pytest.warns(qd.RunWarning, match="GONE"):
        found = read(frames)
    dates = found.groupby("symbol", observed=True)["time"].agg(list).to_dict()
    assert dates == {key: list(frames["a.csv"].index) for key in ["7203.T", "BTC/USD", "a.csv"]}


def test_text_and_intervals_are_categories():
    sizes = pd.cut([1, 5], [0, 2, 9])
    sectors = pd.DataFrame({"sector": ["Oil", "Banks"], "size": sizes}, index=["AAA", "BBB"])
    found = read(sectors, TABLE, set={"prices.categories": ["size"]})
    assert found.astype(str).to_dict("list") == {
        "symbol": ["AAA", "BBB"],
        "sector": ["Oil", "Banks"],
        "size": ["(0, 2]", "(2, 9]"],
    }


def test_tables_come_back_in_each_library():
    frame = bars(rows=30)
    arrow = read(frame, library="arrow")
    assert arrow.column_names == ["time", "symbol", "open", "high", "low", "close", "volume"]
    assert read(frame, library="polars").to_dict(as_series=False) == arrow.to_pydict()
    found = read(frame)
    found.loc[0, "close"] = 0.0
    assert frame.loc[0, "close"] == arrow["close"][0].as_py() > 0


def test_an_edit_in_place_reruns_its_symbol_alone():
    frame = bars()
    before = qd.run(experiment(), data={"prices": frame})
    assert tasks_run(qd.run(experiment(), data={"prices": frame.copy()}).nodes) == 0
    original = frame.loc[200, "open"]
    frame.loc[200, "open"] = frame.loc[200, "low"]
    after = qd.run(experiment(), data={"prices": frame})
    assert after.nodes["ta"]["ran"] == 1
    assert after.table("prices").loc[200, "open"] == frame.loc[200, "low"]
    assert before.table("prices").loc[200, "open"] == original


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        (bars(), TypeError, "`data` must be a dict"),
        ({"prices": [1, 2]}, TypeError, r"data\['prices'\] is a list"),
        ({"prices": {"close": [1, 2]}}, TypeError, r"data\['prices'\]\['close'\] is a list"),
        ({"prices": pl.Series([1.0])}, qd.PipelineError, "is not a table"),
        ({"prices": {}}, qd.PipelineError, "no symbols"),
        ({"prices": bars().iloc[:0]}, qd.TaskError, "no rows"),
        ({"prices": pd.DataFrame()}, qd.TaskError, "prices"),
        ({"prices": bars().drop(columns=["date", "volume"])}, qd.TaskError, "date"),
        ({"prices": bars().assign(close="high")}, qd.TaskError, "row 1, column `close`"),
    ],
)
def test_bad_data_is_named(data, error, message):
    with pytest.raises(error, match=message):
        qd.show(FETCH, "prices", data=data)


def test_a_misspelt_name_does_not_fall_back_on_the_files():
    with pytest.raises(qd.PipelineError, match=r"(?s)`data` has `price`.*did you mean `prices`"):
        qd.run(experiment(source="sample"), data={"price": bars()})
