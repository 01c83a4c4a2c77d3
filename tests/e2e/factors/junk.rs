//! Markets in which nothing can be predicted, but a careless study would find that it can.

use rand::RngExt;
use rand_distr::{Distribution, StandardNormal};

use super::only;
use crate::fixtures::date;
use crate::support::Project;

const PIPELINE: &str = "\
nodes:
  prices: {kind: fetch, path: bars.csv}
  alpha:  {kind: indicators, input: prices, columns: {move: pct_change(close), level: close}}
  study:  {kind: factors, input: alpha, horizons: [1, 10], from: close}
";

/// Fair games from 100. `quote` is given a draw from 0 to 1 and the true price, and says what the
/// file shows: a price and a volume, or nothing once the symbol is gone.
fn market(symbols: u64, quote: impl Fn(f64, f64, f64) -> Option<(f64, u32)>) -> Project {
    let mut text = "date,symbol,open,close,volume\n".to_owned();
    for symbol in 0..symbols {
        let (mut rng, mut price, mut last) = (quantdag::numeric::rng(symbol, 7), 100.0, 100.0);
        for bar in 0..200 {
            let shock: f64 = StandardNormal.sample(&mut rng);
            price *= 1.0 + 0.02 * shock;
            let Some((shown, volume)) = quote(rng.random(), price, last) else {
                break;
            };
            text += &format!("{},S{symbol:03},{last},{shown},{volume}\n", date(bar));
            last = shown;
        }
    }
    let project = Project::new(PIPELINE);
    project.write("bars.csv", text);
    project
}

fn figure(project: &Project, factor: &str, horizon: &str, name: &str) -> f64 {
    let summary = project.show("study", &[]);
    only(&summary, &[("factor", factor), ("horizon", horizon)]).numbers(name)[0]
}

#[test]
fn a_bad_tick_is_no_reversal() {
    let tick = |draw, price: f64, _| Some((price * if draw < 0.03 { 10.0 } else { 1.0 }, 100));
    let project = market(40, tick);
    assert!(figure(&project, "move", "1", "ic").abs() < 0.03);
    assert!(figure(&project, "move", "1", "top_less_bottom").abs() < 0.002);
}

#[test]
fn a_halted_symbol_is_not_compared() {
    let halt = |draw, price, last| Some(if draw < 0.3 { (last, 0) } else { (price, 100) });
    let project = market(40, halt);
    assert!(figure(&project, "move", "1", "t").abs() < 2.5);
    // Seven in ten trade on a date.
    assert!((figure(&project, "move", "10", "symbols") - 28.0).abs() < 1.0);
}

#[test]
fn losers_that_are_delisted_still_count() {
    // Those near the barrier that survive ten more bars have risen, by selection alone.
    let project = market(300, |_, price, last| (last > 92.0).then_some((price, 100)));
    let groups = project.show("study", &["--table", "groups"]);
    let lowest = only(
        &groups,
        &[("factor", "level"), ("horizon", "10"), ("group", "1")],
    );
    assert!(
        lowest.numbers("excess_return")[0].abs() < 0.006,
        "{lowest:?}"
    );
    let [near, far] = ["1", "10"].map(|horizon| {
        let dates = project.show("study", &["--table", "ic"]);
        only(&dates, &[("factor", "level"), ("horizon", horizon)]).numbers("symbols")
    });
    assert_eq!(near[..far.len()], far);
}

#[test]
fn only_members_are_compared() {
    let project = market(8, |_, price, _| Some((price, 100)));
    let spell = |symbol| {
        format!(
            "S00{symbol},{},{}\n",
            date(0),
            date(if symbol < 3 { 300 } else { 99 })
        )
    };
    project.write(
        "members.csv",
        format!(
            "ticker,start_date,end_date\n{}",
            String::from_iter((0..5).map(spell))
        ),
    );
    let dates = project.show(
        "study",
        &["--table", "ic", "--set", "prices.universe=members.csv"],
    );
    let symbols = only(&dates, &[("factor", "level"), ("horizon", "10")]).numbers("symbols");
    // A member's return runs on after it has left.
    assert_eq!(
        (symbols[0], symbols[95], symbols[105], symbols.len()),
        (5.0, 5.0, 3.0, 190)
    );
}
