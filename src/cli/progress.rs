//! The progress bar, drawn on stderr if that is a terminal.

use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::engine::Progress;

const STEPS: u64 = 1000;

/// Cleared when it is dropped.
pub struct Bar(ProgressBar);

impl Bar {
    pub fn new(shown: bool) -> Self {
        let style = ProgressStyle::with_template("{bar:30} {percent:>3}% {elapsed} {msg}")
            .expect("the template is valid");
        let bar = if shown {
            ProgressBar::new(STEPS).with_style(style)
        } else {
            ProgressBar::hidden()
        };
        Self(bar)
    }

    /// Hides it until the next task.
    pub fn clear(&self) {
        self.0.finish_and_clear();
        self.0.set_message("");
    }

    pub fn listener(&self) -> Option<Arc<dyn Fn(Progress) + Send + Sync>> {
        let bar = Some(self.0.clone()).filter(|bar| !bar.is_hidden())?;
        Some(Arc::new(move |Progress { share, ran, cached }| {
            if bar.is_finished() {
                bar.reset();
            }
            if bar.message().is_empty() {
                bar.enable_steady_tick(Duration::from_millis(200));
            }
            bar.set_position((share * STEPS as f64) as u64);
            bar.set_message(format!("{ran} tasks ran, {cached} cached"));
        }))
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
