//! What a call to the engine can end in.

use crate::spec::SpecError;
use crate::table::{Failure, Span};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The pipeline or the call is wrong.
    #[error(transparent)]
    Invalid(#[from] SpecError),
    /// Tasks that the answer needs have failed.
    #[error("{}", Vec::from_iter(.0.iter().map(Failure::to_string)).join("\n"))]
    Failed(Vec<Failure>),
    /// The last bars are older than `predict` was told to accept.
    #[error(
        "the data is stale, older than {max_age}: {}; update it, or pass --refresh for downloads",
        Vec::from_iter(last_bars.iter().map(|(symbol, time)| format!("{symbol} ends on {time}"))).join(", ")
    )]
    Stale {
        max_age: Span,
        /// Each stale symbol, and the stamp of its last bar.
        last_bars: Vec<(String, String)>,
    },
    /// [`Engine::cancel`](super::Engine::cancel) was called. Finished tasks stay in the cache.
    #[error("cancelled")]
    Cancelled,
    /// The cache, a record or an output file cannot be read or written.
    #[error("{0:#}")]
    Io(anyhow::Error),
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        Error::Io(error)
    }
}
