# A tour of data preparation (alphaAI, "Machine Learning for Stock Trading", part 2).
# Every statistic comes from training rows only. Other data, as CSV, Excel or JSON: --set prices.path=prices.xlsx.
split: {scheme: holdout, test: 0.25}
nodes:
  prices:  {kind: fetch, source: sample}
  look:    {kind: explore, input: prices}

  filled:  {kind: impute, input: prices, method: forward}
  changes: {kind: detrend, input: filled, method: percent}
  derived:
    kind: indicators
    input: filled
    columns:
      range: (high - low) / close
      rsi: rsi(close, 14)
      above_20: close / sma(close, 20) - 1
      above_50: close / sma(close, 50) - 1
      volatility: stddev(pct_change(close, 1), 20)
      turnover: volume / sma(volume, 20)
  tamed:   {kind: outliers, input: [changes, derived], method: iqr, factor: 3, action: clip}
  scaled:  {kind: scale, input: tamed}
  reduced: {kind: select, input: scaled, max_correlation: 0.8}

  target:  {kind: label, input: prices, method: direction}
  model:   {kind: classifier, input: reduced, labels: target, model: logistic}
  weight:  {kind: importance, input: model}
  inspect: {kind: explore, input: reduced, labels: target}

# Each variant changes one step of the checklist.
variants:
  checklist:   {}
  impute_mean: {filled.method: mean}
  trim:        {tamed.method: zscore, tamed.action: drop}
  replace:     {tamed.action: median}
  pca:         {reduced: {kind: pca, input: scaled, variance: 0.9}}
  autoencoder: {reduced: {kind: autoencoder, input: scaled, latent: 4, layers: [16], epochs: 10}}
  permutation: {reduced: {kind: select, input: scaled, labels: target, top: 5}}
  three_class: {target.band: 0.005}
  horizons:    {target.horizon: [1, 5, 20]}
  continuous:
    target.method: return
    model: {kind: regressor, input: reduced, labels: target, model: linear}
