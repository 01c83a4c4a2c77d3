//! The rows that were asked for. The others are neither judged nor kept.

use crate::sources::window::Window;

#[derive(Clone, Copy, Default)]
pub struct Selection<'a> {
    /// None is every symbol.
    pub symbols: Option<&'a [String]>,
    pub window: Window,
}

impl Selection<'_> {
    pub fn has_symbol(self, symbol: &str) -> bool {
        self.symbols
            .is_none_or(|all| all.iter().any(|s| s == symbol))
    }
}
