# PCA, wavelets and boosted trees, tuned by NSGA-II (Nobre and Neves, 2019).
# Other data: --set prices.path='data/*.csv'. The paper's size: --set tuned.population=128 --set tuned.generations=20.
split: {scheme: holdout, test: 0.2}     # with the tuner's validation share: 60/20/20
nodes:
  prices:  {kind: fetch, source: sample}
  ta:      {kind: indicators, input: prices, set: classic31}
  scaled:  {kind: scale, input: ta, method: minmax}
  reduced: {kind: pca, input: scaled, variance: 0.95}
  # The paper denoises its training block whole. Here each row sees only the 256 rows up to it.
  smooth:  {kind: dwt, input: reduced, wavelet: db3, level: 2, window: 256}
  target:  {kind: label, input: prices, method: direction}
  model:   {kind: classifier, input: smooth, labels: target, model: boosted_trees}
  tuned:
    kind: tune
    input: model
    validation: 0.25
    objectives: [accuracy, sharpe]
    backtest: trade
    population: 16
    generations: 5
    space:
      model.learning_rate: {min: 0.01, max: 0.3, log: true}
      model.max_depth: {min: 2, max: 8}
      model.min_child_weight: {min: 1, max: 10}
      model.subsample: {min: 0.5, max: 1.0}
  trade:   {kind: backtest, input: tuned, positions: long_short, cost_bps: 10}

variants:
  # The paper's three systems.
  basic:   {model.input: scaled}
  pca:     {model.input: reduced}
  pca_dwt: {}

  # Its 33 wavelet settings, each with the untuned model.
  wavelets:
    trade.input: model
    sweep:
      smooth.wavelet: [haar, db3, db6, db9, db15, db20, sym3, sym6, sym9, sym15, sym20]
      smooth.level: [2, 5, 7]

  # A review's four comparisons. No tuning at all is `wavelets` with db3 at level 2.
  flat_band: {target.band: 0.005}
  random:    {tuned.method: random, tuned.trials: 80}
  grid:
    tuned.method: grid
    tuned.space:
      model.learning_rate: [0.03, 0.1, 0.3]
      model.max_depth: [2, 5, 8]
      model.min_child_weight: [1, 5, 10]
      model.subsample: [0.5, 0.75, 1.0]
  bands:     {smooth.input: scaled, smooth.columns: close, smooth.output: bands, model.input: [reduced, smooth]}
  standard:  {scaled.method: standard}
