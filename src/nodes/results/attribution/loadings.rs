//! Regresses a backtest's return above cash on factor returns, and says what that shows.

use anyhow::{Result, ensure};

use super::Attribution;
use super::periods::{Period, Periods};
use super::regression::Regression;
use super::returns::FactorReturns;
use crate::nodes::results::backtest::Book;
use crate::numeric::inference::usual_lags;
use crate::numeric::stats::mean;
use crate::table::{Axis, Cell, Findings, Index, Plot, ResultTable, Series};
use crate::trading::performance::{change, compound};

/// Beyond one for each coefficient.
const SPARE_PERIODS: usize = 10;
/// Smaller yearly effects are not worth a warning.
const NOTABLE: f64 = 0.0025;

/// One value for each period that has them all.
struct Sample<'a> {
    /// The bar that ends it.
    ends: Vec<usize>,
    /// The backtest's return less `risk_free`.
    excess: Vec<f64>,
    risk_free: Vec<f64>,
    factors: Vec<(&'a str, Vec<f64>)>,
    per_year: f64,
}

impl Attribution {
    pub(super) fn regress(
        &self,
        book: &Book,
        table: &FactorReturns,
        findings: &mut Findings,
    ) -> Result<()> {
        let periods = Periods::new(&book.timeline, table.index)?;
        let sample = Sample::new(book, table, &periods.all);
        let (count, needed) = (sample.ends.len(), table.factors.len() + 1 + SPARE_PERIODS);
        let range =
            |index: &Index| format!("{} to {}", index.format(0), index.format(index.len() - 1));
        ensure!(
            count >= needed,
            "the backtest ({}) and `factors` ({}) share {count} whole periods of {}, and {needed} are needed",
            range(&book.timeline),
            range(table.index),
            periods.span
        );
        let lags = self.lags.unwrap_or(usual_lags(count));
        ensure!(
            lags < count,
            "`lags` must be fewer than the {count} periods"
        );
        let fit = Regression::new(&sample.excess, &sample.columns(0..count), lags)?;
        warn(book, &periods, &sample, &fit, findings);

        let alpha = &fit.estimates[0];
        findings.metric("factor_alpha", alpha.value * sample.per_year);
        findings.metric("factor_alpha_t", alpha.t);
        for ((name, _), estimate) in sample.factors.iter().zip(&fit.estimates[1..]) {
            findings.metric(&format!("beta_{name}"), estimate.value);
        }
        findings.metric("factor_r2", fit.r2);
        findings.metric("periods", count as f64);
        findings.metric("lags", lags as f64);
        let units = if table.were_percent {
            "percentages"
        } else {
            "fractions"
        };
        let title = format!(
            "Regression on {count} periods of {}, with factors read as {units}",
            periods.span
        );
        sample.describe(book, &fit, title, findings);
        Ok(())
    }
}

impl<'a> Sample<'a> {
    fn new(book: &Book, table: &FactorReturns<'a>, periods: &[Period]) -> Self {
        let earned = |values: &[f64], period: &Period| {
            let grown = |total: f64, value: &f64| total + value + total * value;
            values[period.rows.clone()].iter().fold(0.0, grown)
        };
        let columns = || table.factors.iter().map(|f| &f.1).chain(&table.risk_free);
        let is_whole =
            |period: &&Period| columns().all(|values| earned(values, period).is_finite());
        let kept = Vec::from_iter(periods.iter().filter(is_whole));
        let each = |of: &dyn Fn(&Period) -> f64| Vec::from_iter(kept.iter().map(|p| of(p)));
        let risk_free = each(&|period| match &table.risk_free {
            Some(rates) => earned(rates, period),
            None => (period.bars[0]..period.bars[1])
                .map(|bar| book.risk_free_per_bar(bar))
                .sum(),
        });
        let own = each(&|period| change(book.equity[period.bars[0]], book.equity[period.bars[1]]));
        let factor = |(name, values): &(&'a str, Vec<f64>)| (*name, each(&|p| earned(values, p)));
        let bars = mean(&each(&|period| (period.bars[1] - period.bars[0]) as f64));
        Self {
            ends: kept.iter().map(|period| period.bars[1]).collect(),
            excess: own
                .iter()
                .zip(&risk_free)
                .map(|(own, cash)| own - cash)
                .collect(),
            factors: table.factors.iter().map(factor).collect(),
            per_year: book.year.periods / bars,
            risk_free,
        }
    }

    fn columns(&self, periods: std::ops::Range<usize>) -> Vec<(&str, &[f64])> {
        let factors = self.factors.iter();
        factors
            .map(|(name, values)| (*name, &values[periods.clone()]))
            .collect()
    }

    fn describe(&self, book: &Book, fit: &Regression, title: String, findings: &mut Findings) {
        let names = || self.factors.iter().map(|factor| factor.0);
        let means = [1.0]
            .into_iter()
            .chain(self.factors.iter().map(|f| mean(&f.1)));
        let yearly = means
            .zip(&fit.estimates)
            .map(|(mean, e)| mean * e.value * self.per_year);
        let (terms, yearly) = (
            Vec::from_iter(["alpha"].into_iter().chain(names())),
            Vec::from_iter(yearly),
        );
        let mut table = ResultTable::new(
            "regression",
            ["term", "coefficient", "error", "t", "p", "yearly_return"],
        );
        for ((&term, own), &yearly) in terms.iter().zip(&fit.estimates).zip(&yearly) {
            let values = [own.value, own.error, own.t, own.p, yearly].map(Cell::from);
            table
                .rows
                .push([term.into()].into_iter().chain(values).collect());
        }
        findings.figure(title, Plot::Table(table.clone()));
        findings.table(table);
        let plot = Plot::Bars {
            categories: terms.into_iter().map(String::from).collect(),
            y: "return a year".to_owned(),
            series: vec![("return".to_owned(), yearly)],
        };
        findings.figure("Where the return above cash came from", plot);

        let alpha = fit.estimates[0].value;
        let line = |name, returns: Vec<f64>| {
            let grown = compound(returns);
            let point = |at: usize| [book.timeline.time[self.ends[at]] as f64, grown[at + 1]];
            Series::new(name, Plot::thinned(self.ends.len()).map(point))
        };
        let hedged = fit
            .residuals
            .iter()
            .map(|residual| residual + alpha)
            .collect();
        let plot = Plot::Lines {
            x: Axis::Time(book.timeline.clock),
            y: "growth of 1 above cash".to_owned(),
            series: vec![
                line("as traded", self.excess.clone()),
                line("with the factors hedged", hedged),
            ],
        };
        findings.figure("What the factors leave", plot);

        let keys = ["time", "excess_return", "risk_free", "residual"].into_iter();
        let mut table = ResultTable::new("returns", keys.chain(names()));
        for (at, &end) in self.ends.iter().enumerate() {
            let own = [self.excess[at], self.risk_free[at], fit.residuals[at]].into_iter();
            let values = own
                .chain(self.factors.iter().map(|f| f.1[at]))
                .map(Cell::from);
            table.rows.push(
                [Cell::time(&book.timeline, end)]
                    .into_iter()
                    .chain(values)
                    .collect(),
            );
        }
        findings.table(table);
    }
}

fn warn(
    book: &Book,
    periods: &Periods,
    sample: &Sample,
    fit: &Regression,
    findings: &mut Findings,
) {
    let (count, bars) = (sample.ends.len(), book.timeline.len() - 1);
    let covered = count as f64 * book.year.periods / sample.per_year;
    // The first and last periods are seldom whole.
    if covered * (1.0 + 2.0 / count as f64) < 0.95 * bars as f64 {
        let share = 100.0 * covered / bars as f64;
        findings.warn(format!("`factors` covers only {share:.0}% of the backtest's bars; the regression leaves out the rest"));
    }
    let shifts = [
        (1..count, 0..count - 1, "before"),
        (0..count - 1, 1..count, "after"),
    ];
    for (own, theirs, which) in shifts {
        let shifted = Regression::new(&sample.excess[own], &sample.columns(theirs), 0);
        // What factors that explain nothing would seem to.
        let chance = sample.factors.len() as f64 / count as f64;
        if shifted.is_ok_and(|shifted| shifted.r2 > fit.r2 + 0.2 + 3.0 * chance) {
            let span = periods.span;
            findings.warn(format!("the factors of {span} {which} explain the backtest far better, so their dates may be off by one period"));
        }
    }
    let held: f64 = book.symbols.iter().flat_map(|own| &own.weight).sum();
    let forgone = (1.0 - held / bars as f64) * mean(&sample.risk_free) * sample.per_year;
    let percent = 100.0 * forgone.abs();
    if forgone > NOTABLE {
        findings.warn(format!("the backtest pays no interest on cash, which lowers alpha by about {percent:.1}% a year"));
    } else if forgone < -NOTABLE && book.risk_free.is_none() && book.year.risk_free == 0.0 {
        findings.warn(format!("the backtest borrows for nothing, which raises alpha by about {percent:.1}% a year; set its `risk_free`"));
    }
}
