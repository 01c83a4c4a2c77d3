# Meta-labelling: a rule picks the side, and a model learns which of its calls to take.
scope: pooled
split: {train: 1000, test: 500}
params: {width: 2}
nodes:
  prices: {kind: fetch, source: sample}
  ta:     {kind: indicators, input: prices, set: ratio14}
  trend:  {kind: rule, input: prices, long: "close > sma(close, 50)", short: "close < sma(close, 50)"}

  # A call wins if it earns `width` average ranges before it loses as many, or is ahead after 10 bars.
  # Only the bars that follow a sizeable move are learnt from. `natr` is in percent.
  calls:
    kind: label
    input: [prices, ta]
    side: trend
    events: cusum(pct_change(close, 1), natr / 100) != 0
    method: barrier
    take_profit: $width * natr / 100
    stop_loss: $width * natr / 100
    horizon: 10
    from: next_open
  meta:   {kind: classifier, input: [ta, trend], labels: calls, model: random_forest, min_leaf: 50}

  trade:  {kind: backtest, input: meta, positions: long_short, start: first_test}

variants:
  rule: {trade.input: trend}
  meta: {}
