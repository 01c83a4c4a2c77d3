//! The panels handed to a task, by port.

use crate::table::Panel;

#[derive(Clone, Debug, Default)]
pub struct Inputs(Vec<(&'static str, Panel)>);

impl Inputs {
    pub fn new(input: impl Into<Panel>) -> Self {
        Self::default().with("input", input)
    }

    pub fn with(mut self, port: &'static str, panel: impl Into<Panel>) -> Self {
        self.0.push((port, panel.into()));
        self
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
        let named = self.0.iter().filter(|(name, _)| *name == port);
        named.map(|(_, panel)| panel).collect()
    }
}
