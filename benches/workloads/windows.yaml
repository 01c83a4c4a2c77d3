# A crossover rule. The benchmark sweeps 50 values of each window.
params: {fast: 20, slow: 100}
nodes:
  prices: {kind: fetch, source: synthetic}
  cross:  {kind: rule, input: prices, long: 'sma(close, $fast) > sma(close, $slow)'}
  trade:  {kind: backtest, input: cross, cost_bps: 5, slippage_bps: 0}
