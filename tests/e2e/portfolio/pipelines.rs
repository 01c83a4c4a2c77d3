//! A portfolio between a model and a backtest.

use quantdag::{Engine, Options, Pipeline};
use serde_json::Value;

use super::{BARS, SYMBOLS, project, weights};
use crate::fixtures::{bars, date, ran};
use crate::support::Project;

fn behind_a_model(scope: &str) -> Project {
    let project = project("");
    let pipeline = format!(
        "scope: {scope}
split: {{train: 80, test: 25}}
nodes:
  prices:  {{kind: fetch, path: data/*.csv}}
  sectors: {{kind: table, path: sectors.csv}}
  ta:      {{kind: indicators, input: prices, columns: {{move: 'pct_change(close, 3)'}}}}
  target:  {{kind: label, input: prices, method: return}}
  model:   {{kind: regressor, input: ta, labels: target, model: linear}}
  book:    {{kind: portfolio, input: model, method: mean_variance, window: 40, rebalance: 10, max_turnover: 0.1, categories: sectors, bounds: {{sector: 0.6}}}}
  trade:   {{kind: backtest, input: book, fill: close, cost_bps: 0}}
"
    );
    project.write("p.yaml", pipeline);
    project
}

#[test]
fn holdings_and_schedule_carry_over_folds_and_the_backtest_trades_them() {
    for scope in ["symbol", "pooled"] {
        let project = behind_a_model(scope);
        let decisions = project.show("book", &["--table", "decisions"]);
        let dates = Vec::from_iter((80..BARS).step_by(10).map(date));
        assert_eq!(decisions.texts("time"), dates, "{scope}");
        let turnover = decisions.numbers("turnover");
        assert!(
            turnover[1..].iter().all(|&own| own < 0.1 + 1e-5),
            "{turnover:?}"
        );

        // Each symbol's shares are bought at a decision's close, and held until the next.
        let (book, trade) = (project.show("book", &[]), project.show("trade", &[]));
        let closes = project.show("prices", &[]).numbers("close");
        let growth = |from: usize| {
            let parts = SYMBOLS.iter().zip(closes.chunks(BARS));
            let to = (from + 10).min(BARS - 1);
            let parts = parts.map(|(symbol, own)| {
                weights(&book, symbol)[from - 80] * (own[to] / own[from] - 1.0)
            });
            1.0 + parts.sum::<f64>()
        };
        let by_hand: f64 = (80..BARS).step_by(10).map(growth).product();
        let equity = *trade.numbers("equity").last().unwrap();
        assert!(
            (equity - by_hand).abs() < 1e-6,
            "{scope}: {equity} and {by_hand}"
        );

        let run = project.run(&[]);
        assert_eq!(
            run["variants"][0]["metrics"]["book"]["overall"].get("ic"),
            None
        );
        let printed = project.ok(&["run", "p.yaml"]);
        assert!(!printed.contains("best of"), "{printed}");
        let changed = project.run(&["--set", "book.risk_aversion=9"]);
        assert_eq!(ran(&changed), ["book", "trade"]);
    }
}

#[test]
fn predict_gives_the_weights_that_a_later_run_shows() {
    let project = behind_a_model("symbol");
    let later = project.show("book", &[]);
    for (seed, symbol) in (1..).zip(SYMBOLS) {
        project.write(&format!("data/{symbol}.csv"), bars(seed, 151));
    }
    let latest = project.ok(&["predict", "p.yaml", "--json"]);
    let latest: Value = serde_json::from_str(&latest).unwrap();
    let latest = &latest["predictions"];
    for (position, symbol) in SYMBOLS.into_iter().enumerate() {
        assert_eq!(
            latest[position]["target_weight"],
            weights(&later, symbol)[70],
            "{latest}"
        );
    }
}

#[test]
fn a_shuffled_split_is_refused() {
    let arguments = [
        "run",
        "p.yaml",
        "--set",
        "split={scheme: shuffled, test: 0.2}",
        "--set",
        "trade=null",
    ];
    assert!(
        behind_a_model("pooled")
            .fails(2, &arguments)
            .contains("shuffled")
    );
}

#[test]
fn only_price_levels_in_the_scores_are_held_against_it() {
    let project =
        project("max_weight: 0.21, rebalance: 50, categories: sectors, bounds: {sector: 0.5}");
    let levels = |score: &str| {
        let scaled = "half={kind: rule, input: book, score: book.score / 2}";
        let trade = "trade={kind: backtest, input: half, positions: weights}";
        let pipeline = Pipeline::load(project.path("p.yaml"), &[score, scaled, trade]).unwrap();
        let options = Options {
            cache: project.path("cache"),
            ..Options::default()
        };
        let run = Engine::new(options).unwrap().run(&pipeline).unwrap();
        run.configurations[0].nodes["trade"].price_levels.clone()
    };
    assert_eq!(levels("signal.score=close / open"), [""; 0]);
    assert_eq!(levels("signal.score=close"), ["prices.close"]);
}
