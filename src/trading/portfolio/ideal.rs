//! The weights that a method without an objective would hold, but for the limits on single assets,
//! on categories and on trading. They fill `gross` and `net`.

use anyhow::Result;

use super::limits::Limits;
use super::risk::Risk;
use crate::numeric::stats::sum_by;

/// Enough to narrow an interval to the precision of a double.
const HALVINGS: usize = 60;

/// In proportion to the scores, of which a missing one gets nothing. Where longs and shorts would
/// miss `net`, the scores are measured from the point that meets it: for 0, from their mean.
pub fn proportional(scores: &[f64], limits: &Limits) -> Vec<f64> {
    let largest = scores
        .iter()
        .fold(f64::MIN_POSITIVE, |most, s| s.abs().max(most));
    let from = |origin: f64| {
        let measured = scores.iter().map(|score| score / largest - origin);
        Vec::from_iter(measured.map(|own| if own.abs() > 1e-14 { own } else { 0.0 }))
    };
    if !limits.allows_shorts() {
        return sized(from(0.0), limits.net.high);
    }
    let tilt = |weights: &[f64]| sum_by(weights, |w| w) / sum_by(weights, f64::abs);
    let natural = from(0.0);
    let net = limits.gross * tilt(&natural);
    let wanted = limits.net.nearest(net);
    let present = || scores.iter().filter(|score| !score.is_nan());
    let mut low = present().fold(f64::MAX, |least, score| least.min(score / largest));
    let mut high = present().fold(f64::MIN, |most, score| most.max(score / largest));
    if net.is_nan() || wanted == net {
        return sized(natural, limits.gross);
    }
    if low == high {
        return sized(natural, (wanted * low.signum()).max(0.0));
    }
    for _ in 0..HALVINGS {
        let middle = low.midpoint(high);
        match limits.gross * tilt(&from(middle)) > wanted {
            true => low = middle,
            false => high = middle,
        }
    }
    sized(from(low), limits.gross)
}

/// Shares out the positive scores and the negative ones apart. `share` gives weights that sum to 1.
pub fn by_side(
    scores: &[f64],
    limits: &Limits,
    risk: &Risk,
    share: impl Fn(&Risk) -> Result<Vec<f64>>,
) -> Result<Vec<f64>> {
    let [longs, shorts] = [1.0, -1.0].map(|side: f64| {
        Vec::from_iter((0..scores.len()).filter(|&asset| side * scores[asset] > 0.0))
    });
    let (gross, net) = match limits.allows_shorts() {
        true => {
            let tilt = f64::from(!longs.is_empty()) - f64::from(!shorts.is_empty());
            (limits.gross, limits.net.nearest(tilt * limits.gross))
        }
        false => (limits.net.high, limits.net.high),
    };
    let mut weights = vec![0.0; scores.len()];
    for (assets, size) in [(longs, (net + gross) / 2.0), (shorts, (net - gross) / 2.0)] {
        if !assets.is_empty() {
            for (&asset, part) in assets.iter().zip(share(&risk.of(&assets))?) {
                weights[asset] = size * part;
            }
        }
    }
    Ok(weights)
}

fn sized(mut weights: Vec<f64>, gross: f64) -> Vec<f64> {
    let total = sum_by(&weights, f64::abs).max(f64::MIN_POSITIVE);
    weights.iter_mut().for_each(|w| *w = *w / total * gross);
    weights
}
