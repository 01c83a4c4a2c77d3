//! Files and providers to bars, and tables back to files.
//!
//! The modules form layers, and each uses only those listed before it:
//!
//! 1. [`cells`] reads one cell as a number or a time; [`window`], [`timing`], [`bars`],
//!    [`resample`], [`synthetic`], [`sample`] and [`export`] know nothing of reading files.
//! 2. [`options`] is what a user says about a file, and [`partitions`] what its folders say;
//!    [`merge`] puts rows in order, [`stack`] sorts many small files by symbol,
//!    [`splice`] continues stored rows with recent ones, and [`currency`] repairs Yahoo's closes.
//! 3. [`formats`] turns a file into blocks of cells.
//! 4. `layout` finds which column holds what.
//! 5. [`read`] turns a file into a frame for each symbol; [`universe`] reads spells of membership,
//!    and [`holdings`] an account's shares.
//! 6. [`providers`] keep their downloads as files, which are read like any other.
//!
//! A symbol's rows as read then pass [`merge`], [`timing`], [`window`], [`universe`] and [`bars`].

pub mod bars;
pub mod cells;
pub mod currency;
pub mod export;
pub mod formats;
pub mod holdings;
mod layout;
pub mod merge;
pub mod options;
pub mod partitions;
pub mod providers;
pub mod read;
pub mod resample;
pub mod sample;
pub mod splice;
pub mod stack;
pub mod synthetic;
pub mod timing;
pub mod universe;
pub mod window;
