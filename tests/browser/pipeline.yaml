# Draws every kind of chart, under names that would run if they were read as markup.
name: <img src=x onerror=alert(1)>
split: {train: 200, test: 100}
nodes:
  prices: {kind: fetch, path: prices.csv}
  ta:
    kind: indicators
    input: prices
    columns:
      "<img src=x onerror=alert(2)>": pct_change(close, 1)
      "</script><script>alert(3)</script>": pct_change(close, 5)
      rsi: rsi(close, 14)
  tamed:   {kind: outliers, input: ta, method: distance_iqr}
  scaled:  {kind: scale, input: tamed}
  reduced: {kind: pca, input: scaled, components: 3}
  regimes: {kind: gmm, input: reduced, clusters: 2}
  target:  {kind: label, input: prices, method: direction}
  look:    {kind: explore, input: ta, labels: target}
  model:   {kind: classifier, input: [reduced, regimes], labels: target, model: logistic}
  trade:   {kind: backtest, input: model}
variants:
  "<img src=x onerror=alert(4)>": {}
  "</script><script>alert(5)</script>": {trade.positions: long_short}
sweep:
  model.c: [0.01, 1]
  trade.cost_bps: [0, 5, 20]
