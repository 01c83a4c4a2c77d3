# A model's predictions as a book with no net exposure and no tilt towards volatile stocks.
# The bars are made up, with a trend that lasts a few days.
# Real bars: --set prices='{kind: fetch, path: "data/*.csv"}'
scope: pooled
split: {train: 500, test: 250}
nodes:
  prices: {kind: fetch, source: synthetic, symbols: 40, bars: 1250, signal: 0.1}
  ta:     {kind: indicators, input: prices, columns: {day: "pct_change(close, 1)", week: "pct_change(close, 5)"}}
  styles: {kind: indicators, input: prices, columns: {volatile: "cs_zscore(std(pct_change(close, 1), 60))"}}
  target: {kind: label, input: prices, method: return, horizon: 5, from: next_open}
  model:  {kind: regressor, input: ta, labels: target, model: linear}
  book:
    kind: portfolio
    input: model
    method: mean_variance
    net: 0
    max_weight: 0.05
    categories: styles
    bounds: {volatile: 0.02}
    max_turnover: 1
    rebalance: 1w
  trade:  {kind: backtest, input: book, cost_bps: 2}
