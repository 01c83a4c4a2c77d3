# Will tomorrow's close be up or down? Boosted trees, refitted every 250 bars.
# For your own data, replace `source: sample` with `path: data/*.csv`.
split: {train: 1000, test: 250}
nodes:
  prices:  {kind: fetch, source: sample}
  ta:      {kind: indicators, input: prices, set: ratio14}
  scaled:  {kind: scale, input: ta}
  reduced: {kind: pca, input: scaled, variance: 0.95}
  smooth:  {kind: dwt, input: reduced, wavelet: db3, level: 2}
  target:  {kind: label, input: prices, method: direction}
  model:   {kind: classifier, input: smooth, labels: target, model: boosted_trees, max_depth: 3}
  trade:   {kind: backtest, input: model, positions: long_flat, cost_bps: 5}
