//! Measures of an equity curve. A curve may start at any level; an undefined measure is NaN.

use crate::numeric::simd::vectorized;
use crate::numeric::stats::{correlation, deviation, mean, sum_by};
use crate::table::{Curve, Metrics, Span, Time};

/// What turns figures for one bar into yearly ones.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Year {
    pub periods: f64,
    /// Yearly.
    pub risk_free: f64,
}

impl Year {
    pub fn of(curve: &Curve) -> Self {
        Self {
            periods: curve.periods_per_year,
            risk_free: curve.risk_free,
        }
    }

    pub fn risk_free_per_bar(self) -> f64 {
        self.risk_free / self.periods
    }

    /// The yearly ratio of a bar's mean return, less the risk-free rate, to a bar's risk.
    pub fn reward(self, mean: f64, risk: f64) -> f64 {
        ratio(mean - self.risk_free_per_bar(), risk) * self.periods.sqrt()
    }
}

/// The mean of the yearly rates that hold from each close of a curve to the next.
pub fn mean_rate(rates: &[f64]) -> f64 {
    rates.split_last().map_or(
        0.0,
        |(_, earned)| if earned.is_empty() { 0.0 } else { mean(earned) },
    )
}

/// NaN unless there is something to divide by.
pub fn ratio(amount: f64, base: f64) -> f64 {
    if base > 0.0 { amount / base } else { f64::NAN }
}

/// One fewer than the values of `equity`. An account at 0 returns 0.
pub fn returns(equity: &[f64]) -> Vec<f64> {
    let mut returns = vec![0.0; equity.len().saturating_sub(1)];
    let pairs = equity.iter().zip(equity.get(1..).unwrap_or_default());
    vectorized(
        #[inline(always)]
        || {
            for (earned, (&from, &to)) in returns.iter_mut().zip(pairs) {
                *earned = change(from, to);
            }
        },
    );
    returns
}

#[inline]
pub fn change(from: f64, to: f64) -> f64 {
    if from > 0.0 { to / from - 1.0 } else { 0.0 }
}

/// The curve that starts at 1 and earns `returns`.
pub fn compound(returns: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut equity = 1.0;
    let grown = returns.into_iter().map(|change| {
        equity *= 1.0 + change;
        equity
    });
    std::iter::once(1.0).chain(grown).collect()
}

pub fn total_return(equity: &[f64]) -> f64 {
    match equity {
        [] => f64::NAN,
        _ => change(equity[0], equity[equity.len() - 1]),
    }
}

pub fn sharpe(returns: &[f64], year: Year) -> f64 {
    year.reward(mean(returns), deviation(returns, 1))
}

/// At each close, the share lost since the highest one so far: 0 or more.
pub fn drawdowns(equity: &[f64]) -> impl Iterator<Item = f64> {
    let mut peak = 0.0;
    equity.iter().map(move |&value| {
        if value > peak {
            peak = value;
        }
        if peak > 0.0 { 1.0 - value / peak } else { 0.0 }
    })
}

/// The start of each calendar month that has a return, and that return.
pub fn monthly_returns(time: &[Time], equity: &[f64]) -> Vec<(Time, f64)> {
    let month = Span::Months(1);
    let (mut months, mut row) = (Vec::new(), 1);
    while row < time.len() {
        let period = month.period(time[row]);
        let next_month = month.period_start(period + 1);
        let end = time.partition_point(|&t| t < next_month).max(row + 1);
        let earned = change(equity[row - 1], equity[end - 1]);
        months.push((month.period_start(period), earned));
        row = end;
    }
    months
}

/// `total_return`, `cagr`, `volatility`, `sharpe`, `sortino`, `calmar` and `max_drawdown`.
pub fn curve_metrics(equity: &[f64], year: Year) -> Metrics {
    let returns = returns(equity);
    let bars = returns.len() as f64;
    let (mean, deviation) = (mean(&returns), deviation(&returns, 1));
    let floor = year.risk_free_per_bar();
    let shortfall = sum_by(&returns, |r| {
        if r < floor { r - floor } else { 0.0 }.powi(2)
    });
    let total = total_return(equity);
    let cagr = (ratio(year.periods, bars) * total.ln_1p()).exp_m1();
    let deepest = |most: f64, next: f64| if next > most { next } else { most };
    let drawdown = drawdowns(equity).fold(0.0, deepest);
    named([
        ("total_return", total),
        ("cagr", cagr),
        ("volatility", deviation * year.periods.sqrt()),
        ("sharpe", year.reward(mean, deviation)),
        ("sortino", year.reward(mean, (shortfall / bars).sqrt())),
        ("calmar", ratio(cagr, drawdown)),
        ("max_drawdown", drawdown),
    ])
}

/// `win_rate`, `profit_factor` and `trades`, from each trade's profit after costs.
pub fn trade_metrics(profits: &[f64]) -> Metrics {
    let trades = profits.len() as f64;
    let wins = sum_by(profits, |profit| f64::from(profit > 0.0));
    let gained = sum_by(profits, |profit| profit.max(0.0));
    let lost = sum_by(profits, |profit| (-profit).max(0.0));
    named([
        ("win_rate", ratio(wins, trades)),
        ("profit_factor", ratio(gained, lost)),
        ("trades", trades),
    ])
}

/// `benchmark_return` and `benchmark_sharpe`.
pub fn benchmark_metrics(benchmark: &[f64], year: Year) -> Metrics {
    named([
        ("benchmark_return", total_return(benchmark)),
        ("benchmark_sharpe", sharpe(&returns(benchmark), year)),
    ])
}

/// `excess_return`, `beta` and `information_ratio`, of two curves on the same bars.
pub fn relative_metrics(equity: &[f64], benchmark: &[f64], year: Year) -> Metrics {
    let (own, market) = (returns(equity), returns(benchmark));
    let active: Vec<f64> = own.iter().zip(&market).map(|(a, b)| a - b).collect();
    let beta = match ratio(deviation(&own, 1), deviation(&market, 1)) {
        0.0 => 0.0,
        scale => scale * correlation(&own, &market),
    };
    let excess = total_return(equity) - total_return(benchmark);
    let year = Year {
        risk_free: 0.0,
        ..year
    };
    named([
        ("excess_return", excess),
        ("beta", beta),
        ("information_ratio", sharpe(&active, year)),
    ])
}

/// A value that overflows is as undefined as one that is NaN.
pub fn named<const N: usize>(values: [(&str, f64); N]) -> Metrics {
    let defined = |value: f64| if value.is_finite() { value } else { f64::NAN };
    Metrics::from(values.map(|(name, value)| (name.to_owned(), defined(value))))
}
