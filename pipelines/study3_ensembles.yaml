# Four models over a whole universe, their vote and their stack (Michael Hsia, "ML algo trading" VI).
# Each is refitted monthly on 160 factors of the last five years, and holds its best stocks for a month.
# docs/studies.md gives the settings for an index's members, neutralised by sector.
scope: pooled
split: {train: 60mo, test: 1mo, window: rolling}
nodes:
  prices: {kind: fetch, source: sample}
  months: {kind: resample, input: prices, every: 1mo}

  # Each factor is compared across the symbols of its date. One that is missing counts as average.
  daily:  {kind: indicators, input: prices, set: alpha158, each: 'fill(cs_zscore(x), 0)'}
  slow:
    kind: indicators
    input: months
    columns: {momentum: 'lag(close, 1) / lag(close, 12)', volatility: 'std(pct_change(close), 12)'}
    each: fill(cs_zscore(x), 0)

  # `slow` comes first, so there is one row a month and no two labels overlap.
  scaled: {kind: scale, input: [slow, daily], method: robust}
  target: {kind: label, input: months, method: rank, horizon: 1, share: 0.3}
  alone:  {kind: factors, input: [slow, daily], horizons: 1}

  trees:  {kind: classifier, input: [slow, daily], labels: target, model: boosted_trees, max_depth: 3}
  linear: {kind: classifier, input: scaled, labels: target, model: logistic}
  svm:    {kind: classifier, input: scaled, labels: target, model: svm}
  net:    {kind: classifier, input: scaled, labels: target, model: mlp, layers: [256, 256], dropout: 0.1, epochs: 10}

  vote:   {kind: ensemble, input: [trees, linear, svm, net], method: soft}
  stack:  {kind: ensemble, input: [trees, svm, net], method: stack, model: logistic, inner_folds: 2}

  # `groups` draws the stratified plot: the return of each quantile of scores.
  trade:  {kind: backtest, input: vote, positions: top, top: 2, groups: 4}

sweep:
  trade.input: [trees, linear, svm, net, vote, stack]
