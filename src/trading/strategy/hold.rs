//! Equal parts of every symbol: bought and held, or evened out on a schedule.

use super::{Holding, Schedule, Strategy, Time};

pub struct Hold<'a> {
    /// For each market, 1 on the bars on which it is in the universe; absent means always.
    pub members: Vec<Option<&'a [u8]>>,
    pub schedule: Schedule<'a>,
}

impl Strategy for Hold<'_> {
    #[inline(always)]
    fn decide(&mut self, step: usize, now: Time, holdings: &mut [Holding]) {
        let wanted = |holding: &Holding, member: &Option<&[u8]>| {
            let row = holding.current_row(now);
            row.is_some_and(|row| member.is_none_or(|member| member[row] != 0))
        };
        let pairs = || holdings.iter().zip(&self.members);
        let has_changed =
            |(holding, member): (&Holding, _)| wanted(holding, member) != (holding.target > 0.0);
        let is_due = match self.schedule {
            Schedule::OnChange => pairs().any(has_changed),
            schedule => schedule.is_due(step),
        };
        if !is_due {
            return;
        }
        let count = pairs().filter(|pair| wanted(pair.0, pair.1)).count() as f64;
        for (holding, member) in holdings.iter_mut().zip(&self.members) {
            let wanted = wanted(holding, member);
            holding.aim(if wanted { 1.0 / count } else { 0.0 });
            holding.resize = true;
        }
    }

    #[inline(always)]
    fn rests(&self, step: usize, holding: &Holding) -> bool {
        let is_member = self.members[0].is_none_or(|member| member[step] != 0);
        !self.schedule.is_due(step) && is_member == (holding.target > 0.0)
    }
}
