"""Print the seconds that pandas takes to read a CSV file. Usage: python -m peers.reader FILE"""

import sys
import time

import pandas as pd

if __name__ == "__main__":
    start = time.perf_counter()
    table = pd.read_csv(sys.argv[1], parse_dates=["Date"])
    print(time.perf_counter() - start)
