//! Finds the fitted model behind a node's input, and the job that explains its test rows.

use std::sync::Arc;

use anyhow::anyhow;
use serde_json::json;

use super::{Demand, EvalContext, PortInput, wire};
use crate::nodes::Work;
use crate::nodes::inner::Job;
use crate::spec::Step;
use crate::tasks::{Output, TaskResult};

impl EvalContext<'_> {
    /// A tuner stands for its winner.
    pub(super) async fn explanation(&self, asker: &Step, input: &Arc<Step>) -> TaskResult<Job> {
        let mut model = input.clone();
        while let Work::Nested(nested) = model.work() {
            let decision = self.decision(&model, nested).await?;
            match (&decision.requests[..], &decision.combine) {
                ([winner], None) => model = self.member(&model, winner)?,
                _ => break,
            }
        }
        if !matches!(model.work(), Work::Fitted(_)) {
            let error = anyhow!(
                "SHAP values need one model of trees, which `{}` is not; name one, or use `method: permutation`",
                input.name()
            );
            return Err(self.runtime.tasks.fail(&self.origin(asker), error));
        }
        let ports = &PortInput::all_of(&model)[..1];
        let rows = self
            .rows_to_apply(&model, &ports[0], &Demand::Test(None))
            .await?;
        let (node, wire) = (
            model.declared.node.clone(),
            wire(ports, model.traits.streams),
        );
        Ok(Job {
            settings: json!(["explain", model.declared.key]),
            inputs: vec![rows, self.state_of(&model).await?],
            is_fit: false,
            run: Arc::new(move |inputs, context| match node.work() {
                Work::Fitted(fitted) => {
                    (fitted.explain_bytes(inputs[1].bytes(), &wire(inputs), context))
                        .map(Output::Panel)
                }
                _ => unreachable!("it was just checked"),
            }),
        })
    }
}
