//! All of an account in one symbol, on the side that its model wants.

use super::{Holding, Strategy, Time};

/// Each slice has a value for each bar.
pub struct Follow<'a> {
    /// 1, -1 or 0.
    pub sides: &'a [i8],
    /// The side that may be entered.
    pub filter: Option<&'a [i8]>,
    /// The bars on which to decide, and to restore the weight. Without it, every bar decides.
    pub rebalances: Option<&'a [bool]>,
}

impl Strategy for Follow<'_> {
    #[inline(always)]
    fn decide(&mut self, step: usize, _: Time, holdings: &mut [Holding]) {
        let holding = &mut holdings[0];
        match self.rebalances {
            Some(due) if !due[step] => return,
            Some(_) => (holding.stopped, holding.resize) = (0, true),
            None => {}
        }
        let side = self.sides[step];
        let allowed = holding.may_take(side, self.filter.map(|filter| filter[step]));
        holding.aim(if allowed { f64::from(side) } else { 0.0 });
    }

    #[inline(always)]
    fn rests(&self, step: usize, holding: &Holding) -> bool {
        match (self.rebalances, holding.stopped) {
            (Some(due), _) => !due[step],
            (None, 0) => f64::from(self.sides[step]) == holding.target,
            (None, stopped) => self.sides[step] == stopped,
        }
    }
}
