//! The `autoencoder` node.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::numbers;
use crate::learn::net::{self, Encoder};
use crate::nodes::models::report_history;
use crate::nodes::models::samples::Picked;
use crate::nodes::params::Many;
use crate::nodes::{Context, Edge, Fit, Inputs, Invalid, Node, Port, Traits, Width, Work};
use crate::table::Panel;

/// Compresses features into the columns `latent1`, `latent2` and so on, with a dense network that
/// learns to reconstruct them. Each feature is standardised first, so all count alike. The table
/// `history` holds the loss by epoch.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Autoencoder {
    /// The features to reduce. Categories pass through.
    input: Many<String>,
    #[serde(flatten)]
    network: net::Autoencoder,
}

impl Node for Autoencoder {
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
        let invalid = |error: anyhow::Error| Invalid::new("layers", error.to_string());
        self.network.check().map_err(invalid)
    }

    fn width(&self, _: Width) -> Width {
        Width::doubles(self.network.latent)
    }

    fn traits(&self) -> Traits {
        Traits {
            seeded: true,
            streams: true,
            ..Traits::default()
        }
    }
}

impl Fit for Autoencoder {
    type State = Encoder;

    fn fit(&self, training: &Inputs, context: &mut Context) -> Result<Encoder> {
        let input = &numbers::of(training.input())?;
        let mut train = Picked::trainable(input, &mut context.findings)?;
        let holdout = match self.network.needs().holdout {
            Some(share) => Some(train.split_off_last(share, input)?.0.samples(input, None).x),
            None => None,
        };
        let (x, mut history) = (train.samples(input, None).x, Vec::new());
        let holdout = holdout.as_ref().map(|rows| rows.view());
        let encoder = (self.network).fit(
            x.view(),
            holdout,
            context.seed,
            &context.cancel,
            &mut history,
        )?;
        report_history(&history, "epoch", "", &mut context.findings);
        Ok(encoder)
    }

    fn apply(&self, encoder: &Encoder, inputs: &Inputs, _: &mut Context) -> Result<Panel> {
        let name = |position| format!("latent{}", position + 1);
        numbers::apply_to_rows(inputs.input(), name, |x| encoder.encode(x.view()))
    }
}
