//! Sums separate accounts into one, moving capital when an account joins or leaves.
//!
//! One that joins gets an equal part of the whole, which the others give up in proportion to what
//! they have. One that leaves hands its capital to the others in the same way. An account whose
//! holding is halted takes no part.

use super::strategy::Schedule;
use crate::table::Time;
use crate::table::spacing::LONG_WEEKEND;

/// One account. Each series has a value for each of its closes.
pub struct Member<'a> {
    pub time: &'a [Time],
    pub equity: &'a [f64],
    /// It is to have capital until its next close.
    pub funded: &'a [bool],
    /// It holds something after this close, so moving capital means trading.
    pub invested: &'a [bool],
    pub slippage: &'a [f64],
    /// Missing where nothing traded.
    pub close: &'a [f64],
}

/// For each stamp. The amounts are those of moving capital, not of the accounts' own trades.
pub struct Pooled {
    pub equity: Vec<f64>,
    pub costs: Vec<f64>,
    pub traded: Vec<f64>,
}

#[derive(Clone, Copy, Default)]
struct Stake {
    seen: usize,
    /// The multiple of the account's own equity that the pool owns.
    units: f64,
    value: f64,
    wanted: bool,
    is_halted: bool,
}

/// The pool starts at 1. `cost` is the commission. For each bar that an account has with capital,
/// `visit` is given the step, the account, its row and the units of it that the pool owned.
pub fn pool(
    timeline: &[Time],
    members: &[Member],
    cost: f64,
    schedule: Schedule,
    mut visit: impl FnMut(usize, usize, usize, f64),
) -> Pooled {
    let zeros = || vec![0.0; timeline.len()];
    let (mut equity, mut costs, mut traded) = (zeros(), zeros(), zeros());
    let (mut stakes, mut cash) = (vec![Stake::default(); members.len()], 1.0);
    let mut is_owed = false;
    for (step, now) in timeline.iter().enumerate() {
        let (mut total, mut has_changed) = (cash, is_owed);
        for (position, (member, stake)) in members.iter().zip(&mut stakes).enumerate() {
            let row = stake.seen;
            if member.time.get(row) == Some(now) {
                if stake.units > 0.0 {
                    visit(step, position, row, stake.units);
                }
                let wanted = member.funded[row] && member.equity[row] > 0.0;
                has_changed |= wanted != stake.wanted;
                (stake.seen, stake.wanted) = (row + 1, wanted);
                stake.value = stake.units * member.equity[row];
            }
            total += stake.value;
        }
        if total <= 0.0 {
            break;
        }
        let evens_out = schedule.is_due(step);
        if (has_changed || evens_out) && step + 1 < timeline.len() {
            let mut free = cash;
            for (member, stake) in members.iter().zip(&mut stakes) {
                let is_halted = |row: usize| {
                    member.invested[row]
                        && (member.close[row].is_nan() || now - member.time[row] > LONG_WEEKEND)
                };
                stake.is_halted =
                    !evens_out && stake.wanted && stake.value > 0.0 && is_halted(stake.seen - 1);
                free += if stake.is_halted { 0.0 } else { stake.value };
            }
            if free > 0.0 {
                (cash, costs[step], traded[step]) =
                    move_capital(members, &mut stakes, free, cost, evens_out);
            }
            is_owed = stakes
                .iter()
                .any(|stake| stake.wanted && (stake.value == 0.0 || cash > 0.0));
        }
        equity[step] = total - costs[step];
    }
    Pooled {
        equity,
        costs,
        traded,
    }
}

/// Returns the cash that no account takes, the costs, and the value traded.
fn move_capital(
    members: &[Member],
    stakes: &mut [Stake],
    total: f64,
    cost: f64,
    evens_out: bool,
) -> (f64, f64, f64) {
    let (mut count, mut staying, mut kept) = (0.0, 0.0, 0.0);
    for stake in stakes
        .iter()
        .filter(|stake| stake.wanted && !stake.is_halted)
    {
        count += 1.0;
        (staying, kept) = (staying + f64::from(stake.value > 0.0), kept + stake.value);
    }
    let (part, scale) = (total / count, total / kept * staying / count);
    let (mut costs, mut traded) = (0.0, 0.0);
    for (member, stake) in members
        .iter()
        .zip(stakes.iter_mut())
        .filter(|(_, stake)| !stake.is_halted)
    {
        let value = match stake.wanted {
            false => 0.0,
            true if evens_out || stake.value == 0.0 => part,
            true => stake.value * scale,
        };
        // At its first close, an account's own equity has yet to show what it has bought.
        if stake.seen > 1 && member.invested[stake.seen - 1] {
            let moved = (value - stake.value).abs();
            costs += moved * (cost + member.slippage[stake.seen - 1]);
            traded += moved;
        }
        stake.value = value;
    }
    let costs = costs.min(total);
    for (member, stake) in members
        .iter()
        .zip(stakes)
        .filter(|(_, stake)| !stake.is_halted)
    {
        stake.value *= 1.0 - costs / total;
        stake.units = match stake.wanted {
            true => stake.value / member.equity[stake.seen - 1],
            false => 0.0,
        };
    }
    (
        if count == 0.0 { total - costs } else { 0.0 },
        costs,
        traded,
    )
}
