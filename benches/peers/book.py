"""Trades our scores with Qlib's top-50 strategy, and sets its book beside ours.

quantdag show factors.yaml model --to scores.parquet
quantdag show factors.yaml trade --set trade.slippage_bps=0 --to book.parquet
python -m peers.book STORE scores.parquet book.parquet   # STORE is from `peers.market convert`
"""

import json
import sys
from pathlib import Path

import pandas as pd

from peers.market import sharpe, top_book

COST = 0.0005


def by_date(file: Path, column: str) -> pd.DataFrame:
    rows = pd.read_parquet(file, columns=["time", "symbol", column])
    rows = rows.assign(time=pd.to_datetime(rows.time), symbol=rows.symbol.astype(str))
    return rows.pivot(index="time", columns="symbol", values=column)


def restored(held: pd.DataFrame, opens: pd.DataFrame, closes: pd.DataFrame) -> pd.Series:
    """The returns of the same names, if each open that changes them restores equal parts."""
    shares, cash, equity = pd.Series(0.0, held.columns), 1.0, {}
    for day, names in held.iterrows():
        if not names.equals(shares > 0):
            price = opens.loc[day]
            wanted = (names / names.sum() * (cash + (shares * price).sum()) / price).fillna(0)
            bought = (wanted - shares) * price
            shares, cash = wanted, cash - bought.sum() - COST * bought.abs().sum()
        equity[day] = cash + (shares * closes.loc[day]).sum()
    return pd.Series(equity).pct_change()


def compare(root: Path, scores: Path, book: Path) -> dict[str, float]:
    import qlib
    from qlib.data import D

    qlib.init(provider_uri=str(root), region="us", kernels=1, logging_level="ERROR")
    score = by_date(scores, "score")
    start, end = score.index[0], score.index[-1]
    bars = D.features(D.instruments("all"), ["$open", "$close"], start, end)
    stacked = score.stack().rename_axis(["datetime", "instrument"])
    members = stacked[stacked.index.isin(bars.swaplevel().index)].dropna()
    theirs, positions = top_book(members, codes=list(members.index.unique("instrument")))

    weights = pd.DataFrame({day: own.get_stock_weight_dict() for day, own in positions.items()}).T
    held = weights.notna()
    prices = D.features(list(held.columns), ["$open", "$close"], start, end).astype(float)
    opens, closes = (prices[field].unstack(0).ffill() for field in prices)
    ours = by_date(book, "equity").max(axis=1).pct_change().loc[theirs.index]
    picked = by_date(book, "position").shift(1).reindex_like(held) > 0
    same_sizing = restored(held, opens, closes)
    return {
        "our_sharpe": sharpe(ours),
        "their_sharpe": sharpe(theirs),
        "their_names_restored_sharpe": sharpe(same_sizing),
        "correlation": float(ours.corr(theirs)),
        "restored_correlation": float(ours.corr(same_sizing)),
        "shared_names": float((picked & held).sum().sum() / held.sum().sum()),
        "their_largest_weight": float(weights.max().max()),
    }


if __name__ == "__main__":
    print(json.dumps(compare(*map(Path, sys.argv[1:]))))
