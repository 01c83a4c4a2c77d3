# A crossover rule, with and without a learned filter ("How to Enhance Algo Trading Win Rate with ML").
# The study uses hourly Bitcoin: --set prices.path=BTCUSD.csv.
split: {scheme: holdout, test: 0.3}
nodes:
  prices:    {kind: fetch, source: sample}
  crossover: {kind: rule, input: prices, long: "sma(close, 9) > sma(close, 20)", short: "sma(close, 9) < sma(close, 20)"}

  # Four bars in one, so 4-hour bars from hourly ones. Each joins the fast bars only once it has ended.
  slow:      {kind: resample, input: prices, every: 4}
  trend:     {kind: indicators, input: slow, columns: {slow_200: "sma(close, 200)"}}
  gaps:
    kind: indicators
    input: [prices, trend]
    columns:
      to_9: (close - sma(close, 9)) / sma(close, 9)
      to_200: (close - sma(close, 200)) / sma(close, 200)
      to_slow: (close - slow_200) / slow_200
      spread: (sma(close, 9) - sma(close, 20)) / sma(close, 20)
  buckets:   {kind: scale, input: gaps, method: quantile, buckets: 10, columns: [to_200, to_slow]}
  scaled:    {kind: scale, input: buckets}

  # A bar is `won` if the rule's side, taken there and held until it changes, earns more than it costs.
  winners:   {kind: label, input: prices, method: rule, side: crossover, from: next_open, cost_bps: 5}
  look:      {kind: explore, input: gaps, labels: winners}
  net:       {kind: classifier, input: scaled, labels: winners, model: mlp, layers: [128, 32], epochs: 20}

  trade:     {kind: backtest, input: crossover, filter: net, positions: long_short, start: first_test}

variants:
  rule: {trade.filter: null}
  filtered: {}
