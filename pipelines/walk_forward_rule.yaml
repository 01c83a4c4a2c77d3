# Walk-forward optimisation: each year trades the windows and the stop that did best in the four before.
split: {train: 4y, test: 1y, window: rolling}
params: {fast: 20, slow: 100}
nodes:
  prices: {kind: fetch, source: sample}
  cross:  {kind: rule, input: prices, long: "sma(close, $fast) > sma(close, $slow)"}
  tuned:
    kind: tune
    input: cross
    backtest: trade
    method: grid
    space:
      params.fast: [5, 10, 20, 40]
      params.slow: [50, 100, 200]
      trade.stop_loss: [null, 0.1]
  trade:  {kind: backtest, input: tuned, start: first_test}

variants:
  fixed: {trade.input: cross}
  tuned: {}
