"""A feature: how many bars in a row the close has risen (positive) or fallen (negative)."""

import csv
import sys
from itertools import groupby

with open(sys.argv[1], newline="") as given, open(sys.argv[2], "w", newline="") as answer:
    writer = csv.writer(answer)
    writer.writerow(["time", "symbol", "streak"])
    for symbol, rows in groupby(csv.DictReader(given), key=lambda row: row["symbol"]):
        streak, previous = 0, float("nan")
        for row in rows:
            close = float(row["close"] or "nan")
            if close > previous:
                streak = max(streak, 0) + 1
            elif close < previous:
                streak = min(streak, 0) - 1
            else:
                streak = 0
            previous = close
            writer.writerow([row["time"], symbol, streak])
