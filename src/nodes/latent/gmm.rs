//! The `gmm` node.

use std::ops::RangeInclusive;

use anyhow::Result;
use ndarray::{Array2, Axis};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{numbers, regimes};
use crate::learn::latent::{Candidate, Covariance, Mixture, ModelSelection};
use crate::nodes::models::samples::Picked;
use crate::nodes::params::Many;
use crate::nodes::{Context, Edge, Fit, Inputs, Invalid, Node, Port, Traits, Width, Work};
use crate::table::Panel;

/// Clusters rows with a Gaussian mixture. It yields the likeliest `cluster` and each cluster's
/// probability, `p_0`, `p_1` and so on. Clusters are numbered by their mean's first coordinate. The
/// tables `criteria` and `centroids` describe the fit, and the metric `clusters` is the count chosen.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Gmm {
    /// The features to cluster. They should be scaled. Categories pass through.
    input: Many<String>,
    /// The number of clusters, or `{min, max}` to try every count in that range.
    #[serde(default)]
    clusters: Clusters,
    /// How to choose among the counts.
    #[serde(default)]
    choose_by: Criterion,
    /// The shape of a cluster.
    #[serde(default)]
    covariance: Covariance,
    /// How many random starts to try for each count. The fit with the highest likelihood is kept.
    #[serde(default = "one")]
    #[schemars(range(min = 1, max = 1000))]
    restarts: usize,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Clusters {
    Count(#[schemars(range(min = 1, max = 200))] usize),
    Range {
        /// The fewest clusters to try.
        #[serde(default = "one")]
        #[schemars(range(min = 1, max = 200))]
        min: usize,
        /// The most clusters to try.
        #[schemars(range(min = 1, max = 200))]
        max: usize,
    },
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Criterion {
    /// The lowest Bayesian information criterion.
    #[default]
    Bic,
    /// The lowest Akaike information criterion, which favours more clusters.
    Aic,
    /// The highest mean silhouette of up to 1,000 random training rows.
    Silhouette,
}

fn one() -> usize {
    1
}

impl Default for Clusters {
    fn default() -> Self {
        Self::Range { min: 1, max: 10 }
    }
}

impl Clusters {
    fn counts(&self) -> RangeInclusive<usize> {
        match *self {
            Self::Count(count) => count..=count,
            Self::Range { min, max } => min..=max,
        }
    }
}

impl Criterion {
    /// Lower is better.
    fn of(self, candidate: &Candidate) -> f64 {
        match self {
            Self::Bic => candidate.bic,
            Self::Aic => candidate.aic,
            Self::Silhouette if candidate.silhouette.is_nan() => f64::INFINITY,
            Self::Silhouette => -candidate.silhouette,
        }
    }
}

impl Node for Gmm {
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
        if self.clusters.counts().is_empty() {
            return Err(Invalid::new("clusters", "`min` is above `max`").inside("min"));
        }
        Ok(())
    }

    fn width(&self, _: Width) -> Width {
        Width::doubles(1 + self.clusters.counts().end())
    }

    fn traits(&self) -> Traits {
        Traits {
            seeded: true,
            streams: true,
            ..Traits::default()
        }
    }
}

impl Fit for Gmm {
    type State = Mixture;

    fn fit(&self, training: &Inputs, context: &mut Context) -> Result<Mixture> {
        let findings = &mut context.findings;
        let input = &numbers::of(training.input())?;
        let x = Picked::trainable(input, findings)?.samples(input, None).x;
        let selection = ModelSelection {
            clusters: self.clusters.counts(),
            covariance: self.covariance,
            restarts: self.restarts,
            seed: context.seed,
        };
        let candidates = selection.run(&x)?;
        let merit = |candidate| self.choose_by.of(candidate);
        let best = candidates
            .iter()
            .min_by(|a, b| merit(a).total_cmp(&merit(b)));
        let best = best.expect("a selection has a candidate");
        findings.count(
            usize::from(!best.converged),
            "{n} mixtures were still improving after 100 steps, and are used as they stood",
        );
        findings.metric("clusters", best.mixture.gaussians.len() as f64);
        findings.metric("silhouette", best.silhouette);
        regimes::report_criteria(&candidates, findings);
        regimes::report_clusters(&best.mixture, &x, &input.names(), findings);
        Ok(best.mixture.clone())
    }

    fn apply(&self, mixture: &Mixture, inputs: &Inputs, _: &mut Context) -> Result<Panel> {
        let name = |position| match position {
            0 => "cluster".to_owned(),
            _ => format!("p_{}", position - 1),
        };
        numbers::apply_to_rows(inputs.input(), name, |x| {
            let probabilities = mixture.probabilities(x);
            let likeliest = Mixture::likeliest(&probabilities);
            // A row too far out for any density has no cluster.
            let clusters = Array2::from_shape_fn((likeliest.len(), 1), |(row, _)| {
                likeliest[row] as f64 + 0.0 * probabilities[(row, 0)]
            });
            ndarray::concatenate![Axis(1), clusters, probabilities]
        })
    }
}
