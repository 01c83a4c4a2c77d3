//! `backtest`, `explore` and the statistics of luck: on hand-made frames, and through the binary.

mod accounting;
mod calendars;
mod explore;
mod filters;
mod frictions;
mod halts;
mod harness;
mod junk;
mod luck;
mod pipelines;
mod portfolio;
mod properties;
mod ranking;
mod reference;
mod replay;
mod signals;
mod sizing;
mod summed;
mod weights;
