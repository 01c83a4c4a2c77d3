//! The panels handed to a task, by port.

use crate::table::Panel;

#[derive(Clone, Debug, Default)]
pub struct Inputs {
    panels: Vec<(&'static str, Panel)>,
    from_other_sources: Vec<&'static str>,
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
