//! The `pca` node.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::numbers;
use crate::learn::latent::Components;
use crate::nodes::features::streaming;
use crate::nodes::models::samples::{self, Picked};
use crate::nodes::params::Many;
use crate::nodes::{Context, Edge, Fit, Inputs, Invalid, Node, Port, Traits, Width, Work};
use crate::table::{Axis, Cell, Column, Findings, Frame, Panel, Plot, ResultTable, Series};

const DEFAULT_VARIANCE: f64 = 0.95;

/// Replaces features by their principal components, as the columns `pc1`, `pc2` and so on. The
/// components are exact, and are fitted on the training rows. It centres the features but does not
/// scale them, so it usually follows `scale`. The largest loading of each component is positive,
/// and the table `loadings` lists them all.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Pca {
    /// The features to reduce. Categories pass through.
    input: Many<String>,
    /// Keep the fewest components that explain more than this share of the variance. It is 0.95
    /// unless `components` is given.
    #[schemars(range(max = 1), extend("exclusiveMinimum" = 0))]
    variance: Option<f64>,
    /// Keep this many components.
    #[schemars(range(min = 1, max = 5000))]
    components: Option<usize>,
}

impl Node for Pca {
    fn ports(&self) -> Vec<Port> {
        vec![Port::features(&self.input)]
    }

    fn output(&self) -> Edge {
        Edge::Features
    }

    fn work(&self) -> Work<'_> {
        Work::Fitted(self)
    }

    fn check(&self) -> Result<(), Invalid> {
        if self.variance.is_some() && self.components.is_some() {
            let message = "`variance` and `components` both say how many components to keep";
            return Err(Invalid::new("components", message).help("remove one, or set it to null"));
        }
        Ok(())
    }

    fn width(&self, input: Width) -> Width {
        Width::doubles(self.components.unwrap_or(input.columns))
    }

    fn working_bytes(&self, _: Width) -> usize {
        0
    }

    fn traits(&self) -> Traits {
        Traits {
            cheap: true,
            streams: true,
            stays_deferred: true,
            ..Traits::default()
        }
    }
}

impl Fit for Pca {
    type State = Components;

    fn fit(&self, training: &Inputs, context: &mut Context) -> Result<Components> {
        let input = &numbers::of(training.input())?;
        let names = input.names();
        let width = names.len();
        ensure!(
            self.components.is_none_or(|count| count <= width),
            "`components` is more than the {width} columns of the input"
        );
        let findings = &mut context.findings;
        let picked = Picked::trainable(input, findings)?;
        let mut components = Components::fit(&picked.columns(input))?;
        let variance = self.variance.unwrap_or(DEFAULT_VARIANCE);
        let kept = self.components.unwrap_or(components.needed_for(variance));
        draw_variance(&components.shares, findings);
        components.truncate(kept);
        findings.metric("components", kept as f64);
        findings.metric("explained_variance", components.shares.iter().sum());
        findings.table(loadings(&components, &names));
        Ok(components)
    }

    fn apply(&self, components: &Components, inputs: &Inputs, _: &mut Context) -> Result<Panel> {
        let own = components.clone();
        let project = move |frame: &Frame| {
            let projected = own.project(&samples::columns(frame)).into_iter();
            let column = |(values, position)| Column::new(name(position), values);
            samples::derived(frame, projected.zip(0..).map(column), 1)
        };
        numbers::apply(inputs.input(), |input| {
            streaming::derive(input, &("pca", components), project)
        })
    }
}

fn name(position: usize) -> String {
    format!("pc{}", position + 1)
}

fn draw_variance(shares: &[f64], findings: &mut Findings) {
    let cumulative = |count: usize| shares[..=count].iter().sum();
    let series = |name, value: &dyn Fn(usize) -> f64| {
        let points = Plot::thinned(shares.len()).map(|k| [k as f64 + 1.0, value(k)]);
        Series::new(name, points)
    };
    let plot = Plot::Lines {
        x: Axis::Number("component".into()),
        y: "share of variance".into(),
        series: vec![
            series("cumulative", &cumulative),
            series("each", &|k| shares[k]),
        ],
    };
    findings.figure("Explained variance", plot);
}

fn loadings(components: &Components, features: &[&str]) -> ResultTable {
    let headers = ["component", "explained_variance"].iter().chain(features);
    let mut table = ResultTable::new("loadings", headers.copied());
    for (position, loadings) in components.loadings.iter().enumerate() {
        let lead = [name(position).into(), components.shares[position].into()];
        let loadings = loadings.iter().map(|&loading| Cell::from(loading));
        table.rows.push(lead.into_iter().chain(loadings).collect());
    }
    table
}
