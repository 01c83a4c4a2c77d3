"""Writes alpha.json: what Qlib 0.9.7 makes of generated bars under Alpha158 and Alpha360.

The bars are those of features.py, in single precision as Qlib stores them, and stand still for a
while. Rows before the longest window is full are left out, since Qlib gives them partial windows.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import qlib
from features import ROWS, digest, make_bars
from qlib.contrib.data.loader import Alpha158DL, Alpha360DL
from qlib.data import D

WARM_UP = 60
HALT = slice(150, 174)


def write_store(root: Path) -> None:
    bars = make_bars(ROWS, 1).astype("f4").astype(float)
    bars.iloc[HALT, :4] = bars.close[HALT.start - 1]
    bars.iloc[HALT, 4] = 1000
    bars["vwap"] = (bars.high + bars.low + bars.close) / 3
    days = pd.date_range("2000-01-01", periods=ROWS).strftime("%Y-%m-%d")
    for folder in ["calendars", "instruments", "features/a"]:
        (root / folder).mkdir(parents=True)
    (root / "calendars/day.txt").write_text("\n".join(days))
    (root / "instruments/all.txt").write_text(f"A\t{days[0]}\t{days[-1]}\n")
    for field, values in bars.items():
        np.r_[0, values].astype("<f4").tofile(root / f"features/a/{field}.day.bin")


def section(formulas: list[str], names: list[str]) -> str:
    columns = D.features(["A"], formulas).to_numpy()[WARM_UP:].T
    digests = ([float(f"{number:.7g}") for number in digest(column)] for column in columns)
    return ",\n".join(f'"{name.lower()}": {json.dumps(d)}' for name, d in zip(names, digests))


def main() -> None:
    with tempfile.TemporaryDirectory() as root:
        write_store(Path(root))
        qlib.init(provider_uri=root, region="us", kernels=1, logging_level="ERROR")
        sets = {"alpha158": Alpha158DL, "alpha360": Alpha360DL}
        text = ",\n".join(
            f'"{name}": {{\n{section(*loader.get_feature_config())}\n}}'
            for name, loader in sets.items()
        )
    Path(__file__).with_suffix(".json").write_text(f"{{\n{text}\n}}\n")


if __name__ == "__main__":
    main()
