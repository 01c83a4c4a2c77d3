//! `backtest`, `explore` and the statistics of luck: on hand-made frames, and through the binary.

mod accounting;
mod explore;
mod harness;
mod luck;
mod pipelines;
mod portfolio;
mod properties;
mod reference;
mod signals;
