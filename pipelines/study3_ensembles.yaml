# Four models over a whole universe, their vote and their stack (Michael Hsia, "ML algo trading" VI).
# Each is refitted monthly on the last five years, and holds its best stocks for a month.
# Other data: --set prices.path='data/*.csv'. For a large universe, raise trade.top and trade.groups.
scope: pooled
split: {train: 60mo, test: 1mo, window: rolling}
nodes:
  prices: {kind: fetch, source: sample}
  ta:     {kind: indicators, input: prices, set: ratio14}
  scaled: {kind: scale, input: ta, method: robust}
  target: {kind: label, input: prices, method: rank, horizon: 1mo, share: 0.3}

  # One row a month, so that no two labels overlap.
  trees:  {kind: classifier, input: ta, labels: target, sample: 1mo, model: boosted_trees, max_depth: 3}
  linear: {kind: classifier, input: scaled, labels: target, sample: 1mo, model: logistic}
  svm:    {kind: classifier, input: scaled, labels: target, sample: 1mo, model: svm}
  net:    {kind: classifier, input: scaled, labels: target, sample: 1mo, model: mlp, layers: [256, 256], dropout: 0.1, epochs: 10}

  vote:   {kind: ensemble, input: [trees, linear, svm, net], method: soft}
  stack:  {kind: ensemble, input: [trees, svm, net], method: stack, model: logistic, inner_folds: 2}

  # `groups` draws the stratified plot: the return of each quantile of scores.
  trade:  {kind: backtest, input: vote, positions: top, top: 2, rebalance: 1mo, groups: 4}

sweep:
  trade.input: [trees, linear, svm, net, vote, stack]
