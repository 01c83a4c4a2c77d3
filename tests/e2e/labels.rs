//! Labels and rules.

use quantdag::nodes::{Context, Inputs, Work, kinds};
use quantdag::table::time::{DAY, HOUR};
use quantdag::table::{Clock, Frame, Index, Panel, Target};

use crate::features::reference::{
    MISSING, ROWS, assert_digest, assert_values, bars, csv, of_symbol, project, section,
};
use crate::support::metric;

fn transform(kind: &str, parameters: &str, inputs: &Inputs) -> Panel {
    let kind = kinds().find(|known| known.name == kind).unwrap();
    let parameters = serde_yaml::from_str(&format!("{{input: prices, {parameters}}}")).unwrap();
    let (node, _) = (kind.parse)(parameters).unwrap();
    node.check().unwrap();
    let Work::Transform(transform) = node.work() else {
        panic!("not a transform")
    };
    transform.apply(inputs, &mut Context::default()).unwrap()
}

/// Each frame's target. A rule label follows `signal`, which is long while the bar rose.
fn targets(parameters: &str, bars: impl Into<Panel>) -> Vec<Target> {
    let mut inputs = Inputs::new(bars);
    if parameters.contains("signal") {
        let signal = transform(
            "rule",
            "long: diff(close) > 0, short: diff(close) < -1",
            &inputs,
        );
        inputs = inputs.with("signal", signal);
    }
    transform("label", parameters, &inputs)
        .frames
        .iter()
        .flat_map(Target::all)
        .collect()
}

/// The row of consecutive days that settles each label.
fn settling_rows(target: &Target) -> Vec<f64> {
    target
        .resolved
        .iter()
        .map(|known| known / DAY as f64 - 1.0)
        .collect()
}

fn closes(symbol: &str, closes: &[f64]) -> Frame {
    Frame::daily(symbol, &[("close", closes)])
}

#[test]
fn labels_agree_with_numpy() {
    for (parameters, expected) in section("labels") {
        assert_digest(
            &targets(parameters, bars(ROWS, 1))[0].label,
            expected,
            parameters,
        );
    }
}

#[test]
fn a_label_is_the_same_on_bars_that_end_when_it_is_resolved() {
    // One symbol is halted for three weeks, and one ends early.
    let trading: Vec<usize> = (0..90).filter(|row| !(30..51).contains(row)).collect();
    let frames = [
        bars(90, 1),
        bars(90, 2),
        bars(90, 3).take(&trading),
        bars(70, 4),
    ];
    let named = |(frame, symbol): (Frame, &str)| Frame {
        symbol: symbol.into(),
        ..frame
    };
    let whole: Panel = frames
        .into_iter()
        .zip(["A", "B", "C", "D"])
        .map(named)
        .collect();
    let methods = [
        "method: direction, horizon: 3, band: 0.01, flat: drop",
        "method: return, horizon: 1w",
        "method: return, normalize: zscore, horizon: 2",
        "method: rank, horizon: 5d",
        "method: policy, horizon: 7",
        "method: rule, signal: rule, cost_bps: 10",
        "method: barrier, horizon: 9, take_profit: 0.03, stop_loss: 0.02",
    ];
    for (method, from) in methods
        .into_iter()
        .flat_map(|m| [(m, "close"), (m, "next_open")])
    {
        let parameters = format!("{method}, from: {from}");
        let all = targets(&parameters, whole.clone());
        assert!(
            all[0].label.iter().filter(|label| !label.is_nan()).count() > 30,
            "{parameters}"
        );
        for now in (0..90).map(|day| day * DAY) {
            let known = whole
                .frames
                .iter()
                .map(|frame| frame.slice(0..frame.index.known_by(now)));
            let settled = |target: &Target| -> Vec<_> {
                let rows = (0..target.label.len()).filter(|&row| !target.label[row].is_nan());
                let rows = rows.filter(|&row| target.resolved[row] <= now as f64);
                rows.map(|row| (row, target.label[row], target.forward_return[row].to_bits()))
                    .collect()
            };
            for (early, late) in targets(&parameters, known.collect::<Panel>())
                .iter()
                .zip(&all)
            {
                assert_eq!(
                    settled(early),
                    settled(late),
                    "{parameters} on day {}",
                    now / DAY
                );
            }
        }
    }
}

#[test]
fn the_last_row_has_no_label_and_is_still_predicted() {
    let nodes = "target: {kind: label, input: prices, method: return}
                 model: {kind: regressor, input: prices, labels: target, model: linear}";
    let project = project(
        "split: {train: 3, test: 3}",
        nodes,
        &[("close", &[8.0, 9.0, 11.0, 10.0, 12.0, 9.0])],
    );
    assert_values(
        &project.show("target", &[]).numbers("label")[3..],
        &[0.2, -0.25, MISSING],
    );
    assert!(project.show("model", &[]).numbers("score")[2].is_finite());
}

#[test]
fn rows_whose_labels_reach_the_test_rows_train_nothing() {
    let nodes = "target: {kind: label, input: prices, method: return, horizon: 2}
                 model: {kind: regressor, input: prices, labels: target, model: linear}";
    let closes: Vec<f64> = (1..=12).map(f64::from).collect();
    let project = project("split: {train: 8, test: 4}", nodes, &[("close", &closes)]);
    // The baseline is the mean training label: that of rows 0 to 5. Rows 8 and 9 are scored.
    let mean = closes[..6].iter().map(|close| 2.0 / close).sum::<f64>() / 6.0;
    let error = (mean - 2.0 / 9.0).hypot(mean - 2.0 / 10.0) / 2.0_f64.sqrt();
    assert_values(
        &[metric(&project.run(&[]), "model", "baseline_rmse")],
        &[error],
    );
}

#[test]
fn a_move_on_the_edge_of_the_band_is_flat() {
    let nodes =
        "target: {kind: label, input: prices, method: direction, band: 0.1, horizon: [1, 2d]}";
    let project = project("", nodes, &[("close", &[3.0, 3.3, 4.0, 4.0, 3.0])]);
    let shown = project.show("target", &[]);
    assert_eq!(shown.texts("label_1"), ["flat", "up", "flat", "down", ""]);
    assert_eq!(shown.texts("label_2d"), ["up", "up", "down", "", ""]);
    let plain = project.show("target", &["--set", "target.band=null"]);
    assert_eq!(plain.texts("label_1"), ["up", "up", "up", "down", ""]);
}

#[test]
fn dropped_flat_rows_are_predicted_and_the_run_says_how_they_are_scored() {
    let project = crate::features::reference::generated(
        "target: {kind: label, input: prices, method: direction, band: 0.01, flat: drop}
         model: {kind: classifier, input: prices, labels: target, model: naive_bayes}",
    );
    let shown = project.show("model", &[]);
    assert_eq!(
        shown.columns[2..],
        ["prediction", "p_down", "p_up", "score"]
    );
    assert_eq!(
        shown
            .numbers("score")
            .iter()
            .filter(|score| score.is_finite())
            .count(),
        100
    );
    assert!(
        project.run(&[])["warnings"]
            .to_string()
            .contains("neither up nor down")
    );
}

#[test]
fn a_span_ends_at_the_first_bar_that_is_at_least_so_late() {
    let weekdays = closes("A", &[1.0; 9]).take(&[0, 1, 4, 5, 6, 7, 8]);
    let ends = settling_rows(&targets("horizon: 2d", weekdays)[0]);
    assert_values(&ends, &[4.0, 4.0, 6.0, 7.0, 8.0, MISSING, MISSING]);

    // Summer time starts after the first bar, so the second comes only 23 hours later.
    let mut index = Index::new(
        Clock::Zoned,
        vec![14 * HOUR, DAY + 13 * HOUR, 2 * DAY + 13 * HOUR],
        0,
    );
    index.offsets = Some(vec![-5 * 3600, -4 * 3600, -4 * 3600].into());
    let zoned = Frame {
        index,
        ..closes("A", &[1.0, 2.0, 8.0])
    };
    assert_values(
        &targets("method: return, horizon: 1d", zoned)[0].label,
        &[1.0, 3.0, MISSING],
    );
}

#[test]
fn a_barrier_label_is_known_at_the_touch() {
    let bars = Frame::daily(
        "A",
        &[
            (
                "open",
                &[100.0, 100.0, 100.0, 100.0, 112.0, 100.0, 100.0, 100.0],
            ),
            (
                "high",
                &[100.0, 110.0, 100.0, 115.0, 112.0, 100.0, 100.0, 100.0],
            ),
            (
                "low",
                &[100.0, 100.0, 100.0, 85.0, 85.0, 100.0, 100.0, 100.0],
            ),
            ("close", &[100.0; 8]),
        ],
    );
    let target = &targets(
        "method: barrier, horizon: 3, take_profit: 0.1, stop_loss: 0.1",
        bars,
    )[0];
    // An exact touch; both in one bar, twice; a bar that opens in profit; time runs out.
    assert_values(&target.label[..6], &[2.0, 0.0, 0.0, 2.0, 1.0, MISSING]);
    assert_values(&settling_rows(target)[..5], &[1.0, 3.0, 3.0, 4.0, 7.0]);
}

#[test]
fn the_bars_of_a_losing_trade_are_flat() {
    // No signal, long from 11 to 9, short from 9 to 5, flat, long from 6 to 6.5, flat, open long.
    let bars = closes("A", &[10.0, 11.0, 12.0, 9.0, 5.0, 5.0, 6.0, 7.0, 6.5, 8.0]);
    let target = &targets("method: rule, signal: rule", bars.clone())[0];
    assert_values(
        &target.label,
        &[MISSING, 1.0, 1.0, 0.0, 0.0, 1.0, 2.0, 2.0, 1.0, MISSING],
    );
    assert_values(
        &settling_rows(target)[1..9],
        &[3.0, 3.0, 5.0, 5.0, 5.0, 8.0, 8.0, 8.0],
    );
    // The last trade gains 0.5 on 12.5 traded: 400 basis points.
    for (cost, class) in [(399, 2.0), (400, 1.0)] {
        let parameters = format!("method: rule, signal: rule, cost_bps: {cost}");
        assert_eq!(targets(&parameters, bars.clone())[0].label[6], class);
    }
}

#[test]
fn ranks_take_a_share_from_each_end_of_the_universe() {
    let nodes = "target: {kind: label, input: prices, method: rank}
                 scaled: {kind: label, input: prices, method: return, normalize: rank}
                 standard: {kind: label, input: prices, method: return, normalize: zscore}";
    let project = project("scope: pooled", nodes, &[("close", &[100.0, 101.0])]);
    for (symbol, close) in ('B'..='K').zip(102..) {
        project.write(
            &format!("data/{symbol}.csv"),
            csv(&[("close", &[100.0, close.into()])]),
        );
    }
    let members: String = ('A'..='J')
        .map(|symbol| format!("{symbol},1970-01-01,\n"))
        .collect();
    project.write(
        "universe.csv",
        format!("symbol,from,to\n{members}K,1970-01-02,\n"),
    );
    let show = |node| project.show(node, &["--set", "prices.universe=universe.csv"]);
    let shown = show("target");
    let first_day = shown
        .texts("time")
        .into_iter()
        .zip(shown.texts("label"))
        .filter(|row| row.0 == "1970-01-01");
    let labels: Vec<&str> = first_day.map(|row| row.1).collect();
    assert_eq!(
        labels,
        ["down", "down", "down", "", "", "", "", "up", "up", "up", ""]
    );
    assert_values(&of_symbol(&show("scaled"), "B", "label"), &[0.2, MISSING]);
    assert_values(
        &of_symbol(&show("standard"), "J", "label"),
        &[4.5 / 8.25_f64.sqrt(), MISSING],
    );
}

#[test]
fn a_comparison_is_resolved_by_its_last_symbol() {
    let holiday = closes("B", &[10.0, 10.0, 10.0, 12.0]).take(&[0, 3]);
    let panel: Panel = [closes("A", &[10.0, 11.0, 11.0, 11.0]), holiday]
        .into_iter()
        .collect();
    for (target, class) in targets("method: rank", panel).iter().zip([0.0, 1.0]) {
        assert_eq!((target.label[0], settling_rows(target)[0]), (class, 3.0));
    }
}

#[test]
fn a_rule_predicts_nothing_during_warm_up() {
    let nodes = "mean: {kind: indicators, input: prices, columns: {mean: 'sma(close, 3)'}}
                 rule: {kind: rule, input: [prices, mean], long: close > mean}";
    let project = project("", nodes, &[("close", &[5.0, 4.0, 3.0])]);
    assert_values(
        &project.show("mean", &[]).numbers("mean"),
        &[MISSING, MISSING, 4.0],
    );
    assert_eq!(
        project.show("rule", &[]).texts("prediction"),
        ["", "", "flat"]
    );
}

#[test]
fn a_rule_reads_columns_called_long_and_short_and_labels_follow_it() {
    let nodes =
        "means: {kind: indicators, input: prices, columns: {short: close, long: 'sma(close, 2)'}}
                 rule: {kind: rule, input: means, long: short >= long, short: short <= long}
                 target: {kind: label, input: prices, method: rule, signal: rule}";
    let project = project("", nodes, &[("close", &[5.0, 6.0, 8.0, 7.0, 7.0])]);
    assert_values(
        &project.show("rule", &[]).numbers("score"),
        &[MISSING, 1.0, 1.0, -1.0, 0.0],
    );
    assert_eq!(
        project.show("target", &[]).texts("label"),
        ["", "long", "long", "flat", "flat"]
    );
    assert!(
        project.run(&[])["warnings"]
            .to_string()
            .contains("both hold on 1 rows")
    );
}

#[test]
fn parameters_of_another_method_are_refused() {
    for (parameters, message) in [
        (
            "method: return, band: 0.01",
            "`band` needs `method: direction`",
        ),
        ("method: barrier, take_profit: 0.1", "needs `stop_loss`"),
        ("method: rule", "needs `signal`"),
        ("flat: drop", "needs a `band`"),
        ("horizon: 0", "cannot be zero"),
        ("horizon: [1w, 7d]", "listed twice"),
        ("method: rank", "pooled"),
    ] {
        let node = format!("target: {{kind: label, input: prices, {parameters}}}");
        let error = project("", &node, &[("close", &[1.0])]).fails(2, &["check", "p.yaml"]);
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_horizon_shorter_than_a_bar_is_refused() {
    let project = crate::support::Project::new(
        "nodes:
  prices: {kind: fetch, source: synthetic, bars: 100}
  target: {kind: label, input: prices, horizon: [5, 1m]}",
    );
    let said = project.fails(1, &["show", "p.yaml", "target"]);
    assert!(said.contains("did you mean `1mo`"), "{said}");
}

#[test]
fn rows_on_which_both_sides_hold_are_counted_once_over_folds() {
    let project = crate::support::Project::new(
        "split: {train: 100, test: 20}
nodes:
  prices: {kind: fetch, source: synthetic, bars: 300}
  scaled: {kind: scale, input: prices}
  signal: {kind: rule, input: scaled, long: close > -99, short: close > -99}
  trade: {kind: backtest, input: signal}",
    );
    let warnings = project.run(&[])["warnings"].to_string();
    assert!(warnings.contains("both hold on 300 rows"), "{warnings}");
}
