//! Files and providers to bars, and tables back to files.
//!
//! [`read`] turns a file into rows, through [`formats`], `layout` and [`cells`]. A symbol's rows
//! then pass [`merge`], [`timing`], [`window`], [`universe`] and [`bars`]. [`providers`] keep their
//! downloads as files, which take the same way.

pub mod bars;
pub mod cells;
pub mod export;
pub mod formats;
mod layout;
pub mod merge;
pub mod providers;
pub mod read;
pub mod resample;
pub mod sample;
pub mod synthetic;
pub mod timing;
pub mod universe;
pub mod window;
