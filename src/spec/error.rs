//! A fault in a pipeline: its place, its cause and a way on.

use std::fmt;
use std::sync::Arc;

use miette::{Diagnostic, GraphicalReportHandler, GraphicalTheme, LabeledSpan, SourceCode};

use super::document::{Document, Place};
use super::yaml;
use crate::nodes::params::suggest;

/// Wider lines are not quoted.
const WIDEST_QUOTED_LINE: usize = 400;

#[derive(Clone, Debug)]
pub struct SpecError {
    message: String,
    help: Option<String>,
    location: Option<Location>,
}

#[derive(Clone, Debug)]
enum Location {
    Place(Place),
    Byte(Arc<Document>, usize),
}

impl SpecError {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            help: None,
            location: None,
        }
    }

    pub(super) fn at(place: Place, message: impl Into<String>) -> Self {
        Self {
            location: Some(Location::Place(place)),
            ..Self::new(message)
        }
    }

    pub(super) fn at_byte(document: &Arc<Document>, byte: usize, message: &str) -> Self {
        Self {
            location: Some(Location::Byte(document.clone(), byte)),
            ..Self::new(message)
        }
    }

    pub fn help(self, help: impl Into<Option<String>>) -> Self {
        Self {
            help: help.into().or(self.help),
            ..self
        }
    }

    /// Helps with the nearest of `known`, or else with all of them.
    pub fn among<'a>(self, word: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known = Vec::from_iter(known);
        let listed = || format!("expected one of: {}", known.join(", "));
        self.help(suggest(word, known.iter().copied()).unwrap_or_else(listed))
    }

    pub(super) fn within(self, context: &str) -> Self {
        Self {
            message: format!("{context}: {}", self.message),
            ..self
        }
    }

    pub(super) fn is_at(&self, place: &Place) -> bool {
        matches!(&self.location, Some(Location::Place(own))
            if own.number == place.number && Arc::ptr_eq(&own.document, &place.document))
    }

    pub fn message(&self) -> &str {
        &self.message
    }

    /// The fault after `heading`, with the line that holds it and the help.
    pub fn quoted(&self, heading: &str, in_colour: bool) -> String {
        let mut theme = match in_colour {
            true => GraphicalTheme::default(),
            false => GraphicalTheme::unicode_nocolor(),
        };
        theme.characters.error = heading.to_owned();
        let mut text = String::new();
        GraphicalReportHandler::new_themed(theme)
            .with_wrap_lines(false)
            .render_report(&mut text, self)
            .ok();
        text.trim().to_owned()
    }

    fn position(&self) -> Option<(&Document, usize)> {
        let (document, byte) = match self.location.as_ref()? {
            Location::Place(place) => (&*place.document, yaml::locate(place)),
            Location::Byte(document, byte) => (&**document, *byte),
        };
        Some((document, document.text.floor_char_boundary(byte)))
    }

    fn quotable(&self) -> Option<(&Document, usize)> {
        let narrow = |text: &str| text.lines().all(|line| line.len() <= WIDEST_QUOTED_LINE);
        self.position()
            .filter(|(document, _)| !document.text.is_empty() && narrow(&document.text))
    }
}

impl fmt::Display for SpecError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some((document, byte)) = self.position() {
            let before = &document.text[..byte];
            let line = before.matches('\n').count() + 1;
            let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
            write!(f, "{}:{line}:{column}: ", document.name)?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for SpecError {}

impl Diagnostic for SpecError {
    fn help(&self) -> Option<Box<dyn fmt::Display + '_>> {
        Some(Box::new(self.help.as_ref()?))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(&self.quotable()?.0.text)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let (document, byte) = self.quotable()?;
        let rest = &document.text[byte..];
        let word = rest
            .find([' ', ',', ':', '}', ']', '\r', '\n'])
            .unwrap_or(rest.len());
        Some(Box::new(std::iter::once(LabeledSpan::underline((
            byte, word,
        )))))
    }
}
