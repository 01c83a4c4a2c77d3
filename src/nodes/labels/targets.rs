//! The `label` node's work: from bars to one target for each horizon.

use std::sync::Arc;

use anyhow::{Context as _, Result};
use rayon::prelude::*;

use super::formulas::Computed;
use super::label::{Flat, Label, Method, Normalize, Origin};
use super::rule;
use super::sides::sides;
use crate::nodes::{Context, Inputs, Transform};
use crate::signal::labels::{self, Barriers, Comparison, Fills, NextFills, Outcomes, Path};
use crate::table::{Class, Frame, Length, OUTCOMES, Panel, Role, Target};

const POLICIES: [(&str, i8); 4] = [
    ("long_hold", 1),
    ("short_hold", -1),
    ("long_swing", 1),
    ("short_swing", -1),
];

impl Label {
    pub(super) fn comparison(&self) -> Option<Comparison> {
        match (self.method, self.normalize) {
            (Method::Rank, _) => Some(Comparison::Extremes(self.share.unwrap_or(0.3))),
            (_, Some(Normalize::Rank)) => Some(Comparison::Rank),
            (_, Some(Normalize::Zscore)) => Some(Comparison::Zscore),
            _ => None,
        }
    }

    fn drops_flat(&self) -> bool {
        self.method == Method::Rank || self.flat == Some(Flat::Drop)
    }

    fn classes(&self) -> Option<Arc<[Class]>> {
        let has_flat =
            !self.drops_flat() && (self.band.is_some() || self.method == Method::Barrier);
        Some(Class::list(match self.method {
            Method::Return => return None,
            _ if self.side.is_some() => &OUTCOMES,
            Method::Policy => &POLICIES,
            Method::Rule => &rule::CLASSES,
            _ if has_flat => &[("down", -1), ("flat", 0), ("up", 1)],
            _ => &[("down", -1), ("up", 1)],
        }))
    }

    fn outcomes(
        &self,
        bars: &Frame,
        computed: &Computed,
        horizon: Length,
        inputs: &Inputs,
    ) -> Result<Outcomes> {
        horizon.ensure_covers_a_bar("horizon", &bars.index)?;
        let (prices, delay) = match self.from {
            Origin::Close => (bars.values("close")?, 0),
            Origin::NextOpen => (
                bars.values("open")
                    .context("`from: next_open` needs opens")?,
                1,
            ),
        };
        let fills = Fills {
            prices,
            known: &bars.index.known,
            delay,
        };
        let ends = labels::settling_rows(&bars.index, horizon);
        let path = || {
            let column = |name| bars.get(name).map(|column| &column.values[..]);
            let or_close = |name| column(name).or(column("close")).unwrap_or(prices);
            Path::new(column("open"), or_close("high"), or_close("low"))
        };
        let calls = inputs.optional("side").or(inputs.optional("signal"));
        let sides = calls.map(|calls| sides(calls, bars)).transpose()?;
        let (sides, cost) = (sides.as_deref(), self.cost_bps.unwrap_or(0.0) / 10_000.0);
        let mut outcomes = match self.method {
            Method::Direction => labels::directions(fills, &ends, self.band),
            Method::Return | Method::Rank => labels::forward_returns(fills, &ends),
            Method::Policy => labels::policies(fills, &ends, &path(), self.capture.unwrap_or(0.5)),
            Method::Barrier => {
                let distance = |own: &[f64], row: usize| Some(own[row]).filter(|d| !d.is_nan());
                labels::barriers(fills, &ends, &path(), |row| {
                    Some(Barriers {
                        side: Some(sides.map_or(1.0, |own| own[row])).filter(|s| s.abs() == 1.0)?,
                        take_profit: distance(&computed.take_profit, row)?,
                        stop_loss: distance(&computed.stop_loss, row)?,
                    })
                })
            }
            Method::Rule => labels::winning_trades(fills, sides.context("no rule is named")?, cost),
        };
        if let Some(sides) = sides.filter(|_| self.side.is_some()) {
            labels::judge_calls(&mut outcomes, sides, cost, self.method != Method::Return);
        }
        Ok(outcomes)
    }

    fn target(&self, mut outcomes: Outcomes, fills: &NextFills, suffix: &str) -> Target {
        let classes = self.classes();
        if let Some(classes) = classes.as_ref().filter(|_| self.method != Method::Policy) {
            // A side that has no class, as `flat` when it is dropped, gets no label.
            let position = |side| classes.iter().position(|class| class.side == side);
            let positions = [-1, 0, 1].map(|side| position(side).map_or(f64::NAN, |p| p as f64));
            for side in outcomes.label.iter_mut().filter(|side| !side.is_nan()) {
                *side = positions[(*side + 1.0) as usize];
            }
        }
        Target {
            suffix: suffix.to_owned(),
            role: classes.map_or(Role::Value, Role::Class),
            label: outcomes.label.into(),
            resolved: outcomes.resolved.into(),
            forward_return: outcomes.forward_return.into(),
            tradable: Some(fills.returns(&outcomes.ends)),
        }
    }
}

impl Transform for Label {
    fn apply(&self, inputs: &Inputs, context: &mut Context) -> Result<Panel> {
        let (bars, horizons) = (inputs.input(), self.horizons());
        let mut columns = vec![Vec::new(); bars.frames.len()];
        let joined = inputs.list("input").pop().unwrap_or(bars);
        let computed = self.compute(joined, &mut context.findings)?;
        for &horizon in horizons {
            let each = (bars.frames.par_iter().zip(&computed))
                .map(|(bars, computed)| self.outcomes(bars, computed, horizon, inputs));
            let mut outcomes = each
                .collect::<Vec<_>>()
                .into_iter()
                .collect::<Result<Vec<_>>>()?;
            if let Some(comparison) = self.comparison() {
                labels::compare_symbols(bars, &mut outcomes, comparison);
            }
            for (outcomes, computed) in outcomes.iter_mut().zip(&computed) {
                let others = outcomes
                    .label
                    .iter_mut()
                    .zip(0..)
                    .filter(|own| !computed.is_event(own.1));
                others.for_each(|(label, _)| *label = f64::NAN);
            }
            let suffix = self.suffix(horizon);
            if self.drops_flat() {
                for outcomes in &outcomes {
                    let dropped = outcomes.label.iter().filter(|&&side| side == 0.0).count();
                    context.findings.count(dropped, format!(
                        "{{n}} rows are neither up nor down and have no `label{suffix}`: accuracy and the other \
                         class scores leave them out, while `ic` and backtests cover every row"
                    ));
                }
            }
            (&mut columns, outcomes, &bars.frames)
                .into_par_iter()
                .for_each(|(columns, outcomes, bars)| {
                    columns.extend(
                        self.target(outcomes, &NextFills::new(bars), &suffix)
                            .into_columns(),
                    );
                });
        }
        if self.comparison().is_some() && bars.frames.len() == 1 {
            context
                .findings
                .warn("there is only one symbol to compare, so no row has a label");
        }
        if self.method == Method::Rule && self.side.is_none() {
            context.findings.warn(
                "a label is the rule's present side or `flat`, and features reveal that side, so accuracy \
                 beats its baseline even on noise; judge the model by a backtest, or write `side` for `signal`",
            );
        }
        let frame = |(bars, columns): (&Frame, _)| Frame {
            warmup: 0,
            ..bars.with_columns(columns)
        };
        Ok(Panel::from_iter(bars.frames.iter().zip(columns).map(frame)).share_equal_columns())
    }
}
