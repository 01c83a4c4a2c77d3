"""Rebuild stocks.csv.gz from the PyPI package bokeh_sampledata 2026.3.

The prices are Quandl's WIKI data, which Quandl declared public domain. They are kept as published.
"""

import gzip
from importlib.resources import files
from pathlib import Path

KEPT = ("Ticker,", "AAPL,", "GOOG,", "IBM,", "MSFT,")

packed = (files("bokeh_sampledata") / "_data" / "stocks.csv.gz").read_bytes()
lines = gzip.decompress(packed).decode().splitlines()
text = "".join(f"{line}\n" for line in lines if line.startswith(KEPT))
Path(__file__).with_name("stocks.csv.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
