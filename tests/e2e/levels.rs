//! Which columns bring price levels into a score that compares symbols.

use quantdag::{Engine, Options};

use crate::support::Project;

const PIPELINE: &str = "scope: pooled
split: {train: 300, test: 100}
nodes:
  prices: {kind: fetch, source: synthetic, bars: 500, symbols: 4}
  ta:
    kind: indicators
    input: prices
    columns: {level: close, avg: 'sma(close, 20)', rsi: 'rsi(close, 14)', day: pct_change(close), traded: close * volume}
  target: {kind: label, input: prices, method: return}
";
const MODEL: &str = "{kind: regressor, input: given, labels: target, model: linear}";

/// The columns that are named for a backtest of `model`, which may read `given`.
fn named(given: &str, model: &str, overrides: &[&str]) -> Vec<String> {
    let project = Project::new(&format!(
        "{PIPELINE}  given: {given}\n  model: {model}\n  trade: {{kind: backtest, input: model}}"
    ));
    project.write(
        "mine.py",
        "import csv, sys
with open(sys.argv[2], 'w') as out:
    out.write('time,symbol,score\\n')
    for row in csv.DictReader(open(sys.argv[1])):
        close, first = float(row['close']), float(row['open'])
        out.write(f\"{row['time']},{row['symbol']},{eval(sys.argv[3])}\\n\")",
    );
    let sectors = (1..=12).map(|number| format!("SYN{number:03},sector {}\n", number / 2));
    project.write(
        "sectors.csv",
        format!("symbol,sector\n{}", String::from_iter(sectors)),
    );
    let options = Options {
        cache: project.path("cache"),
        allow_commands: true,
        ..Options::default()
    };
    let engine = Engine::new(options).unwrap();
    let pipeline = engine.load(project.path("p.yaml"), overrides).unwrap();
    let [cold, warm] = [(); 2].map(|()| {
        let run = engine.run(&pipeline).unwrap();
        assert_eq!(run.failures, []);
        run.configurations[0].nodes["trade"].price_levels.clone()
    });
    assert_eq!(cold, warm);
    cold
}

#[test]
fn levels_are_followed_through_every_node_to_a_pooled_model() {
    let both = &["ta.level", "ta.avg"][..];
    for (given, expected) in [
        ("{kind: scale, input: ta, method: rank}", both),
        ("{kind: scale, input: ta, method: quantile}", both),
        ("{kind: pca, input: ta, components: 2}", both),
        ("{kind: select, input: ta, max_correlation: 0.5}", both),
        (
            "{kind: select, input: ta, drop: avg, min_variance: 0}",
            &["ta.level"],
        ),
        ("{kind: select, input: ta, keep: [rsi, day, traded]}", &[]),
        (
            "{kind: detrend, input: ta, columns: [level, avg], method: log}",
            &[],
        ),
        (
            "{kind: detrend, input: ta, columns: [level, avg], method: difference}",
            both,
        ),
        (
            "{kind: select, input: [ta, prices], keep: [day, volume]}",
            &["prices.volume"],
        ),
        (
            "{kind: indicators, input: ta, columns: {ratio: level / avg, gap: level - avg, cheap: level < 5}}",
            &["given.gap", "given.cheap"],
        ),
        // Chaikin's oscillator is in shares, but swings about zero.
        ("{kind: indicators, input: prices, set: ratio14}", &[]),
        ("{kind: indicators, input: prices, set: alpha158}", &[]),
        (
            "{kind: indicators, input: prices, columns: {size: 'mean(volume, 5)', gap: close - open}}",
            &["given.size", "given.gap"],
        ),
    ] {
        assert_eq!(named(given, MODEL, &[]), expected, "{given}");
    }
}

#[test]
fn levels_are_followed_through_comparisons_of_symbols() {
    let given = "{kind: indicators, input: [ta, sectors], columns: {cheap: 'cs_rank(level, sector)', \
        own: 'cs_residual(day, rsi, traded, log(avg))', fair: 'cs_zscore(day, sector)', large: cs_rank(traded)}}
  sectors: {kind: table, path: sectors.csv}";
    let found = named(
        given,
        MODEL,
        &[
            "prices.symbols=12",
            "model.model=boosted_trees",
            "model.trees=2",
        ],
    );
    assert_eq!(found, ["given.cheap", "given.own"]);
}

const ALONE: &str = "scope=symbol";
const TOP: [&str; 3] = [ALONE, "trade.positions=top", "trade.top=1"];

#[test]
fn nothing_is_compared_by_one_symbols_own_model() {
    let given = "{kind: scale, input: ta}";
    assert!(named(given, MODEL, &TOP).is_empty());
    assert!(named(given, MODEL, &["prices.symbols=1"]).is_empty());
}

#[test]
fn a_rule_is_named_only_for_what_its_score_depends_on() {
    let rule = |long: &str, overrides: &[&str]| {
        let model = format!("{{kind: rule, input: given, long: '{long}'}}");
        named("{kind: select, input: [prices, ta]}", &model, overrides)
    };
    assert!(rule("close > avg", &TOP).is_empty());
    assert_eq!(rule("close < 10", &[ALONE]), ["prices.close"]);
    assert_eq!(rule("close > open and avg > 5", &TOP), ["ta.avg"]);
}

#[test]
fn a_program_is_tried_where_its_scores_are_ranked() {
    let program = |score: &str, overrides: &[&str]| {
        let model = format!(
            "{{kind: command, input: given, output: predictions, run: [python3, mine.py, '{{input}}', '{{output}}', {score}]}}"
        );
        named("{kind: select, input: prices}", &model, overrides)
    };
    assert_eq!(program("close - first", &TOP), ["model.score"]);
    assert!(program("close - first", &[ALONE]).is_empty());
    assert!(program("close / first - 1", &TOP).is_empty());
}

#[test]
fn a_tuner_answers_for_its_trials() {
    let tuner = format!(
        "{{kind: tune, input: inner, method: grid, space: {{given.keep: [rsi, level]}}}}\n  inner: {MODEL}"
    );
    assert_eq!(
        named("{kind: select, input: ta, keep: rsi}", &tuner, &[]),
        ["ta.level"]
    );
}

#[test]
fn what_a_stop_reads_is_no_part_of_the_score() {
    let (given, rule) = (
        "{kind: select, input: ta}",
        "{kind: rule, input: given, score: day}",
    );
    assert!(named(given, rule, &["trade.stop_loss=0.05 * avg / level"]).is_empty());
}
