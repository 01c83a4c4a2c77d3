//! The tests that weigh a backtest against luck, as it ran and in its harsher replay.

use indexmap::IndexMap;
use serde::Serialize;

use super::period::against_benchmark;
use super::{LeaderboardRow, Standing};
use crate::numeric::stats::correlation;
use crate::table::{Curve, Harshness};
use crate::trading::luck::{
    CONFIDENCE, FEWEST_RETURNS, Hedged, SharpeIntervals, beyond_luck, deflated_sharpe,
    expected_best_sharpe, overfitting_probability, sharpe_intervals,
};
use crate::trading::performance::{Year, change, returns, sharpe, total_return};

/// A strategy that follows its benchmark more closely than this is a way of holding it.
const MOST_HEDGED_CORRELATION: f64 = 0.5;

/// What a backtest shows once luck is allowed for.
#[derive(Clone, Debug, Serialize)]
pub struct Luck {
    /// Of the backtest as it ran.
    #[serde(flatten)]
    pub tests: Tests,
    /// For the Sharpe ratio less the benchmark's, with 90% confidence.
    pub difference_interval: [f64; 2],
    /// The confidence that its Sharpe ratio is above the one expected of the luckiest trial.
    pub deflated_sharpe: f64,
    /// Its returns have little to do with the benchmark's.
    pub hedged: bool,
    /// Absent in a record of format 1.
    pub replay: Option<Replayed>,
}

/// The tests for skill of one equity curve.
#[derive(Clone, Debug, Serialize)]
pub struct Tests {
    /// It ends with more than it began with.
    pub profitable: bool,
    /// With 90% confidence, and so above its lower end with 95%.
    pub sharpe_interval: [f64; 2],
    /// The least of `deflated_alphas`.
    pub deflated_alpha: f64,
    /// The confidence that what is left after hedging out each baseline is not luck.
    pub deflated_alphas: IndexMap<Baseline, f64>,
}

/// A way to earn something with no skill.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Baseline {
    /// Buying the backtest's own symbols once.
    BuyAndHold,
    /// Restoring equal parts of them on the backtest's schedule.
    EqualWeights,
    /// Holding the bars that the backtest names as its `benchmark`.
    Benchmark,
}

/// What is left of a backtest on harsher terms.
#[derive(Clone, Debug, Serialize)]
pub struct Replayed {
    pub sharpe: f64,
    pub total_return: f64,
    /// The mean yearly return that each term took, largest first.
    pub losses: IndexMap<Harshness, f64>,
    /// Made only if the backtest itself passed.
    #[serde(flatten)]
    pub tests: Option<Tests>,
}

impl Luck {
    /// `trials` is the number of independent ones.
    pub(super) fn of(curve: &Curve, trials: f64) -> Option<Self> {
        let (own, year) = (returns(&curve.equity), Year::of(curve));
        if own.len() < FEWEST_RETURNS {
            return None;
        }
        let paired = against_benchmark(curve);
        let [beside, market] = [&paired.equity, &paired.benchmark].map(|equity| returns(equity));
        let compared = sharpe_intervals(&beside, &market, Year::of(&paired), 0);
        let alone = match paired.time.len() == curve.time.len() {
            true => compared,
            false => intervals(curve, &curve.equity),
        };
        let tests = Tests::new(curve, &curve.equity, alone, 0.0, trials);
        let replay = curve.evidence.replay.as_ref().map(|replay| Replayed {
            sharpe: sharpe(&returns(&replay.equity), year),
            total_return: total_return(&replay.equity),
            losses: replay.losses.iter().copied().collect(),
            tests: tests.pass().then(|| {
                let alone = intervals(curve, &replay.equity);
                Tests::new(curve, &replay.equity, alone, replay.financing_rate, trials)
            }),
        });
        let hurdle = expected_best_sharpe(trials.round() as usize, own.len(), year);
        let likeness = correlation(&beside, &market);
        Some(Self {
            tests,
            difference_interval: [compared.difference.low, compared.difference.high],
            deflated_sharpe: deflated_sharpe(&own, hurdle, year),
            hedged: likeness < MOST_HEDGED_CORRELATION || likeness.is_nan(),
            replay,
        })
    }
}

fn intervals(curve: &Curve, equity: &[f64]) -> SharpeIntervals {
    let (own, market) = (returns(equity), returns(&curve.benchmark));
    sharpe_intervals(&own, &market, Year::of(curve), 0)
}

impl Tests {
    /// `equity` has paid the yearly rate of `financing` on its exposure, so a hedge earns it back.
    fn new(
        curve: &Curve,
        equity: &[f64],
        intervals: SharpeIntervals,
        financing: f64,
        trials: f64,
    ) -> Self {
        let named = curve.evidence.named_benchmark.as_ref();
        let held = named.map_or(&curve.benchmark, |named| &named.buy_and_hold);
        let baselines = [
            (Baseline::BuyAndHold, Some(held)),
            (
                Baseline::EqualWeights,
                curve.evidence.equal_weights.as_ref(),
            ),
            (Baseline::Benchmark, named.map(|_| &curve.benchmark)),
        ];
        let mut deflated_alphas = IndexMap::new();
        for (baseline, market) in baselines {
            let Some(market) = market else { continue };
            // With one sound symbol, equal weights are buy and hold.
            if baseline == Baseline::EqualWeights && market == held {
                deflated_alphas.insert(baseline, deflated_alphas[&Baseline::BuyAndHold]);
                continue;
            }
            let partial = named.filter(|_| baseline == Baseline::Benchmark);
            let bars = partial.map(|named| {
                Vec::from_iter((0..equity.len()).filter(|&bar| named.shared[bar] != 0))
            });
            let above = |values: &[f64], yearly: f64| -> Vec<f64> {
                let cash = yearly / curve.periods_per_year;
                let excess = |pair: &[usize]| {
                    change(values[pair[0]], values[pair[1]]) - cash * (pair[1] - pair[0]) as f64
                };
                match &bars {
                    Some(bars) => bars.windows(2).map(excess).collect(),
                    None => returns(values).into_iter().map(|own| own - cash).collect(),
                }
            };
            let own = above(equity, curve.risk_free);
            let hedged = Hedged::new(&own, &above(market, curve.risk_free + financing));
            deflated_alphas.insert(baseline, beyond_luck(hedged.score(), trials));
        }
        let mut tests = Self {
            profitable: total_return(equity) > 0.0,
            sharpe_interval: [intervals.sharpe.low, intervals.sharpe.high],
            deflated_alpha: f64::NAN,
            deflated_alphas,
        };
        tests.deflated_alpha = tests.deflated_alphas[&tests.hardest()];
        tests
    }

    /// Whether it has a profit, an interval above zero and alpha against every baseline.
    pub fn pass(&self) -> bool {
        self.profitable && self.sharpe_interval[0] > 0.0 && self.deflated_alpha >= CONFIDENCE
    }

    /// The baseline against which its alpha is least sure, or cannot be measured.
    pub fn hardest(&self) -> Baseline {
        let alphas = self.deflated_alphas.iter();
        let least = alphas.min_by(|a, b| a.1.max(-1.0).total_cmp(&b.1.max(-1.0)));
        least.map_or(Baseline::BuyAndHold, |(baseline, _)| *baseline)
    }
}

impl Baseline {
    /// What a sentence calls it.
    pub fn name(self) -> &'static str {
        match self {
            Baseline::BuyAndHold => "buy and hold",
            Baseline::EqualWeights => "equal weights",
            Baseline::Benchmark => "the benchmark",
        }
    }
}

/// Over the sound rows, whose curves must be on the same bars.
pub fn overfitting(rows: &[LeaderboardRow]) -> Option<f64> {
    let sound = rows.iter().filter(|row| row.standing == Standing::Sound);
    let curves: Vec<_> = sound.filter_map(|row| row.curve.as_ref()).collect();
    if curves.len() < 2 {
        return None;
    }
    let returns: Vec<_> = curves.iter().map(|curve| returns(&curve.equity)).collect();
    let returns: Vec<_> = returns.iter().map(Vec::as_slice).collect();
    Some(overfitting_probability(&returns, Year::of(curves[0]))).filter(|share| !share.is_nan())
}
