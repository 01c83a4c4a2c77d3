//! Every rule that sets one series' times against another's. No other module repeats them.

mod as_of;
mod purge;
mod same_closes;
mod union;

pub use as_of::as_of;
pub use purge::{is_settled, purge};
pub use same_closes::same_closes;
pub use union::{place_of, steps, timeline, union};
