"""A model: the share of training rows with the same streak on which the price then rose.

Call it as `frequency.py fit INPUT MODEL PRIOR` or `frequency.py predict INPUT MODEL OUTPUT`.
"""

import csv
import json
import sys
from collections import Counter
from pathlib import Path

step, source, model, last = sys.argv[1:]
with open(source, newline="") as given:
    rows = list(csv.DictReader(given))

if step == "fit":
    # Only the rows that may be learned from have a label.
    seen = Counter((row["streak"], row["label"]) for row in rows if row["label"])
    # Each class starts with this many rows, which draws a rare streak's share towards a half.
    prior = float(last)
    shares = {
        streak: (seen[streak, "up"] + prior)
        / (seen[streak, "up"] + seen[streak, "down"] + 2 * prior)
        for streak, _ in seen
    }
    Path(model).write_text(json.dumps(shares))
else:
    shares = json.loads(Path(model).read_text())
    with open(last, "w", newline="") as answer:
        writer = csv.writer(answer)
        writer.writerow(["time", "symbol", "p_up"])
        for row in rows:
            writer.writerow([row["time"], row["symbol"], shares.get(row["streak"], 0.5)])
