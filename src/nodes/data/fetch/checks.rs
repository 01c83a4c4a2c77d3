//! Which of `fetch`'s parameters go with which source, and how much may be made up.

use super::Fetch;
use crate::nodes::Invalid;

const MOST_SYNTHETIC_SYMBOLS: usize = 10_000;
const MOST_SYNTHETIC_BARS: usize = 200_000_000;

impl Fetch {
    /// Refuses a parameter that would have no effect on this source.
    pub(super) fn check_relevance(&self) -> Result<(), Invalid> {
        let (options, is_file) = (&self.options, self.source.is_none());
        let for_files = [
            ("extra", self.extra.is_some()),
            ("stamped", self.stamped.is_some()),
            ("columns", options.columns.names().next().is_some()),
            ("date_format", options.date_format.is_some()),
            ("timezone", options.timezone.is_some()),
            ("encoding", options.encoding.is_some()),
            ("decimal", options.decimal.is_some()),
            ("missing", options.missing.is_some()),
            ("separator", options.separator.is_some()),
            ("sheet", options.sheet.is_some()),
            ("symbol", options.symbol.is_some()),
        ];
        if let Some((name, _)) = for_files.iter().find(|given| given.1 && !is_file) {
            let invalid = Invalid::new(name, format!("`{name}` applies only to files from `path`"));
            return Err(match *name {
                "symbol" => invalid.help("did you mean `symbols`?"),
                _ => invalid,
            });
        }
        let for_synthetic = [
            ("bars", self.bars.is_some()),
            ("signal", self.signal.is_some()),
            ("drift", self.drift.is_some()),
            ("volatility", self.volatility.is_some()),
        ];
        match for_synthetic
            .iter()
            .find(|given| given.1 && !self.is_synthetic())
        {
            Some((name, _)) => Err(Invalid::new(
                name,
                format!("`{name}` applies only to `source: synthetic`"),
            )),
            None => Ok(()),
        }
    }

    pub(super) fn check_synthetic(&self) -> Result<(), Invalid> {
        let (symbols, market) = (self.synthetic_symbols(), self.market());
        if !(1..=MOST_SYNTHETIC_SYMBOLS).contains(&symbols) {
            let message = format!(
                "for synthetic bars, `symbols` is a count from 1 to {MOST_SYNTHETIC_SYMBOLS}"
            );
            return Err(Invalid::new("symbols", message));
        }
        if symbols * market.bars > MOST_SYNTHETIC_BARS {
            let message = format!("that is over {MOST_SYNTHETIC_BARS} bars in all");
            return Err(Invalid::new("bars", message));
        }
        match market.fits_the_calendar() {
            true => Ok(()),
            false => Err(
                Invalid::new("bars", "so many bars would run past the year 9000")
                    .help("use fewer bars, or a shorter `interval`"),
            ),
        }
    }
}
