# Market regimes, and which of four trading policies pays best (a Georgia Tech CS 4641 report).
# Its forest scores over 80% because it shuffles rows whose labels overlap: compare the two variants.
# Other data: --set prices.path='data/*.csv'.
split: {scheme: holdout, test: 0.2}
nodes:
  prices:  {kind: fetch, source: sample}
  ta:      {kind: indicators, input: prices, set: ratio14}
  scaled:  {kind: scale, input: ta}
  kept:    {kind: outliers, input: scaled, method: distance_iqr}

  reduced: {kind: pca, input: kept, components: 3}
  regimes: {kind: gmm, input: reduced, clusters: {min: 1, max: 14}, choose_by: bic}

  # The report says 20 bars; its code uses 44.
  target:  {kind: label, input: prices, method: policy, horizon: 20}
  forest:  {kind: classifier, input: kept, labels: target, model: random_forest, trees: 100}
  bayes:   {kind: classifier, input: kept, labels: target, model: naive_bayes}
  svm:     {kind: classifier, input: kept, labels: target, model: svm, calibrate: false}
  knn:     {kind: classifier, input: kept, labels: target, model: knn}
  dense:   {kind: classifier, input: kept, labels: target, model: mlp, layers: [64, 32], epochs: 20}
  cnn:     {kind: classifier, input: kept, labels: target, model: cnn, window: 20, epochs: 10}
  lstm:    {kind: classifier, input: kept, labels: target, model: lstm, window: 28, epochs: 5}

variants:
  time_ordered: {}
  shuffled: {split: {scheme: shuffled, test: 0.2}}
