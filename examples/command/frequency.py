"""A model: the share of training rows with the same streak on which the price then rose."""

import csv
import sys
from collections import Counter

with open(sys.argv[1], newline="") as given:
    rows = list(csv.DictReader(given))

# Only the rows that may be learned from have a label.
seen = Counter((row["streak"], row["label"]) for row in rows if row["label"])

with open(sys.argv[2], "w", newline="") as answer:
    writer = csv.writer(answer)
    writer.writerow(["time", "symbol", "p_up", "p_down"])
    for row in rows:
        up, down = seen[row["streak"], "up"] + 1, seen[row["streak"], "down"] + 1
        writer.writerow([row["time"], row["symbol"], up / (up + down), down / (up + down)])
