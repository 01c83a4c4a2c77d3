//! The sets `alpha158` and `alpha360`.

use quantdag::nodes::{Context, Inputs, Work, kinds};
use quantdag::sources::bars::COLUMNS;
use quantdag::table::{Frame, Values};
use serde_json::{Value, json};

use super::reference::{ROWS, assert_digest_within, assert_values, bars, csv, edit, on_bars};
use crate::support::{Project, metric};

const WARM_UP: usize = 60;

fn indicators(parameters: Value, bars: &Frame) -> Frame {
    let kind = kinds().find(|kind| kind.name == "indicators").unwrap();
    let (node, _) = (kind.parse)(parameters).unwrap();
    let Work::Transform(transform) = node.work() else {
        panic!("`indicators` is a transform");
    };
    let output = transform.apply(&Inputs::new(bars.clone()), &mut Context::default());
    output.unwrap().frames.remove(0)
}

fn alpha158(bars: &Frame) -> Frame {
    indicators(json!({"input": "prices", "set": "alpha158"}), bars)
}

/// The recipe is tests/reference/alpha.py. Qlib's arithmetic is partly in single precision.
#[test]
fn both_sets_agree_with_qlib() {
    let mut bars = bars(ROWS, 1);
    let last_close = bars.values("close").unwrap()[149];
    for name in COLUMNS {
        let halted = if name == "volume" { 1000.0 } else { last_close };
        edit(&mut bars, name, |row, value| match row {
            150..174 => f64::from(halted as f32),
            _ => f64::from(value as f32),
        });
    }
    let reference: Value =
        serde_json::from_str(include_str!("../../reference/alpha.json")).unwrap();
    for (set, count) in [("alpha158", 158), ("alpha360", 360)] {
        let node = format!("ta: {{kind: indicators, input: prices, set: {set}}}");
        let shown = on_bars(&bars, &node).show("ta", &[]);
        let columns = reference[set].as_object().unwrap();
        assert!(columns.len() == count && shown.columns[2..].iter().eq(columns.keys()));
        for (name, expected) in columns {
            assert_digest_within(1e-5, &shown.numbers(name)[WARM_UP..], expected, name);
        }
    }
}

#[test]
fn a_set_is_kept_in_single_precision_and_formulas_beside_it_in_double() {
    let columns = json!({"copy": "ma5", "own": "mean(close, 5) / close", "kmid": "kmid / 3"});
    let parameters = json!({"input": "prices", "set": "alpha158", "columns": columns});
    let frame = indicators(parameters, &bars(ROWS, 1));
    let is_double = |name: &&str| matches!(frame.get(name).unwrap().values, Values::Double(_));
    let doubles: Vec<&str> = frame.names().into_iter().filter(is_double).collect();
    assert_eq!(doubles, ["kmid", "copy", "own"]);
    let [kept, copy, own] = ["ma5", "copy", "own"].map(|name| &frame.values(name).unwrap()[4..]);
    assert!(kept == copy && kept != own);
    assert!(kept.iter().zip(own).all(|(a, b)| (a - b).abs() < 1e-7));
}

#[test]
fn no_row_of_a_set_depends_on_later_rows() {
    let mut whole = bars(1700, 3);
    edit(&mut whole, "volume", |row, volume| match row {
        700..720 | 1100 => 0.0,
        _ => volume,
    });
    let all = alpha158(&whole);
    for cut in [0, 1, 7, 61, 512, 513, 705, 1099, 1537] {
        let part = alpha158(&whole.slice(0..cut));
        assert!(part.columns == all.slice(0..cut).columns, "{cut}");
    }
}

#[test]
fn a_symbol_that_stands_still_warms_up_as_any_other() {
    let still: [&[&str]; 3] = [&["volume"], &COLUMNS[..4], &COLUMNS];
    for names in still {
        let mut bars = bars(200, 1);
        for &name in names {
            let level = if name == "volume" { 0.0 } else { 10.7 };
            edit(&mut bars, name, |_, _| level);
        }
        let frame = alpha158(&bars);
        assert_eq!(frame.warmup, WARM_UP, "{names:?}");
        let last = |name| frame.values(name).unwrap()[199];
        assert!(last("corr20").is_nan() && last("cord20").is_nan());
        if names.contains(&"close") {
            let columns = [
                "ma30", "std30", "beta30", "resi30", "sumd30", "qtlu30", "rsqr30",
            ];
            let expected = [1.0, 0.0, 0.0, 0.0, 0.0, 1.0, f64::NAN];
            assert_values(&columns.map(last), &expected);
        }
    }
}

#[test]
fn a_vwap_is_adjusted_like_the_prices_and_the_typical_price_stands_in_for_it() {
    let project = Project::new(
        "nodes:
           prices: {kind: fetch, path: A.csv, extra: [vwap]}
           ta: {kind: indicators, input: prices, set: alpha158}",
    );
    project.write(
        "A.csv",
        "date,open,high,low,close,adj close,volume,vwap
2020-01-01,16,20,12,16,8,100,18
2020-01-02,8,10,6,8,8,200,9
2020-01-03,8,13,6,8,8,200,
2020-01-06,8,10,3,8,8,0,0
",
    );
    let ratios = project.show("ta", &[]).numbers("vwap0");
    assert_values(&ratios, &[1.125, 1.125, 1.125, 0.875]);
}

#[test]
fn a_file_of_closes_is_skipped_beside_one_of_whole_bars() {
    let bars = bars(ROWS, 1);
    let project = on_bars(
        &bars,
        "ta: {kind: indicators, input: prices, set: alpha158}
         target: {kind: label, input: prices, method: return}
         model: {kind: regressor, input: ta, labels: target, trees: 2}",
    );
    let closes = csv(&[("close", bars.values("close").unwrap())]);
    project.write("data/B.csv", closes);
    let run = project.run(&[]);
    assert!(run.to_string().contains("which the bars lack"), "{run}");
    assert!(metric(&run, "model", "rmse") > 0.0);
}
