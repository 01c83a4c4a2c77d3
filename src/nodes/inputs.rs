//! The panels handed to a task, by port.

use serde_json::Value;

use crate::table::{Panel, Time};

#[derive(Clone, Debug, Default)]
pub struct Inputs {
    panels: Vec<(&'static str, Panel)>,
    from_other_sources: Vec<&'static str>,
    changes: Vec<(Time, Value)>,
}

impl Inputs {
    pub fn new(input: impl Into<Panel>) -> Self {
        Self::default().with("input", input)
    }

    pub fn with(mut self, port: &'static str, panel: impl Into<Panel>) -> Self {
        self.panels.push((port, panel.into()));
        self
    }

    /// Says that a port's rows stem from another source than those of `input`.
    pub fn with_other_source(mut self, port: &'static str) -> Self {
        self.from_other_sources.push(port);
        self
    }

    pub fn with_changes(self, changes: Vec<(Time, Value)>) -> Self {
        Self { changes, ..self }
    }

    /// If a tuner chose the node's parameters: all of them for each fold, after the time from which
    /// they hold. They apply to the decisions on bars that are known later than that.
    pub fn changes(&self) -> &[(Time, Value)] {
        &self.changes
    }

    /// Whether a port's rows stem from the source of `input`, so that their clocks agree.
    pub fn same_source(&self, port: &str) -> bool {
        !self.from_other_sources.contains(&port)
    }

    /// The panel of the port `input`.
    pub fn input(&self) -> &Panel {
        self.port("input")
    }

    /// The panel of a port that the node declared.
    pub fn port(&self, port: &str) -> &Panel {
        self.optional(port).expect("the node declared this port")
    }

    pub fn optional(&self, port: &str) -> Option<&Panel> {
        self.list(port).into_iter().next()
    }

    /// Every panel of a port that reads several predictions.
    pub fn list(&self, port: &str) -> Vec<&Panel> {
        let named = self.panels.iter().filter(|(name, _)| *name == port);
        named.map(|(_, panel)| panel).collect()
    }
}
