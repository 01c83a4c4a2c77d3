//! How many tries it is worth to keep some symbols, of many whose scores were already seen.
//!
//! With no skill, the scores of n symbols are n standard normal values, and the one of rank r is
//! about Φ⁻¹(1 − (r − ⅜) ÷ (n + ¼)). Trading m symbols alike then starts
//!
//! ```text
//! lead = |Σ the kept symbols' values| ÷ √m
//! ```
//!
//! standard errors ahead. The choice is worth the trials that raise the hurdle by as much, and no
//! more than the number of ways to make it.

use super::CONFIDENCE;
use super::normal::{trials_within, upper_quantile};

/// Beyond this lead the count would overflow, and no result passes anyway.
const LARGEST_LEAD: f64 = 25.0;

/// `ranks`, from 0 for the best, are those that were kept of `scored` symbols. `used` symbols are
/// traded now, new ones included. Keeping the worst counts too: they may be traded in reverse.
pub fn tries_in_choice(ranks: &[usize], scored: usize, used: usize) -> f64 {
    let value = |&rank: &usize| upper_quantile((rank as f64 + 0.625) / (scored as f64 + 0.25));
    let lead = ranks.iter().map(value).sum::<f64>().abs() / (used as f64).sqrt();
    let hurdle = upper_quantile((1.0 - CONFIDENCE) / 2.0) + lead.min(LARGEST_LEAD);
    let ways = (0..ranks.len().min(scored - ranks.len()))
        .map(|taken| (scored - taken) as f64 / (taken + 1) as f64)
        .product();
    trials_within(hurdle, CONFIDENCE).min(ways).max(1.0)
}
