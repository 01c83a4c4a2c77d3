//! Text columns, and tables without dates.

use crate::fixtures::{bars, date, project, total, warns};
use crate::support::{Output, Project};

const SECTORS: &str = "Symbol,Security,Sector,Date added,CIK,Founded
A,3M,\"Oil, Gas\",1957-03-04,66740,1902
T,Tele Co,Media,,732717,1983 (1885)
LOW,Lows,Retail,1984-02-29,60667,1904/1946
OPEN,Door Co,,2020-01-02,1801169,2014
";

fn read(parameters: &str, content: &str) -> Output {
    let project = Project::new(&format!(
        "nodes:\n  t: {{kind: table, path: t.csv, {parameters}}}"
    ));
    project.write("t.csv", content);
    project.call(&["show", "p.yaml", "t"])
}

#[track_caller]
fn gives(parameters: &str, content: &str, table: &str) -> String {
    let shown = read(parameters, content);
    assert_eq!(shown.stdout, table, "{}", shown.stderr);
    shown.stderr
}

#[track_caller]
fn refuses(parameters: &str, content: &str, words: &str) {
    let shown = read(parameters, content);
    assert_ne!(shown.code, Some(0), "{}", shown.stdout);
    assert!(shown.stderr.contains(words), "{}", shown.stderr);
}

/// Bars of `A` and `B`, of which only `A` has a sector, and the further `nodes`.
fn joined(nodes: &str) -> Project {
    let project = project(&format!(
        "split: {{train: 100, test: 50}}
nodes:
  prices: {{kind: fetch, path: data/*.csv}}
  sectors: {{kind: table, path: sectors.csv, keep: Sector}}
  both: {{kind: select, input: [prices, sectors], keep: [open, close, Sector]}}
  {nodes}"
    ));
    project.write("sectors.csv", SECTORS);
    project
}

#[test]
fn a_list_of_companies_loads_as_it_is() {
    let table = "symbol,Security,Sector\nA,3M,\"Oil, Gas\"\nLOW,Lows,Retail\nOPEN,Door Co,\nT,Tele Co,Media\n";
    let said = gives("", SECTORS, table);
    assert!(
        said.contains("left out: `Date added`, `CIK`, `Founded`"),
        "{said}"
    );
    gives(
        "",
        &format!("Members\n\n{SECTORS}\nSource: made up\n"),
        table,
    );
    gives("start: 2020, timezone: Asia/Tokyo", SECTORS, table);
    gives("", table, table);
    gives("", &table.replace(' ', "\u{a0}"), table);
    gives(
        "symbols: T, keep: Sector",
        SECTORS,
        "symbol,Sector\nT,Media\n",
    );
    let plain = "symbol,sector\nA,Oil\nT,Media\nZ,Oil\n";
    gives("", plain, plain);
    gives("", r#"{"sector":{"A":"Oil","T":"Media","Z":"Oil"}}"#, plain);
    gives(
        "",
        r#"{"A":{"sector":"Oil"},"T":{"sector":"Media"},"Z":{"sector":"Oil"}}"#,
        plain,
    );
    gives("", ",sector\nA,Oil\nT,Media\nZ,Oil\n", plain);
    gives(
        "columns: {symbol: firm}",
        &plain.replace("symbol", "firm"),
        plain,
    );
    gives(
        "",
        r#"[{"symbol":"A","sector":"Oil"},{"symbol":"T","sector":"Media"},{"symbol":"Z","sector":"Oil"}]"#,
        plain,
    );
    refuses(
        "",
        &format!("{plain}A,Gas\n"),
        "lines 2 and 5 give different values for A;",
    );
}

#[test]
fn a_column_that_may_date_the_rows_does() {
    let filed = "symbol,filed,eps\nA,2020-04-20,1\nB,2020-04-21,2\n";
    gives(
        "",
        filed,
        "time,symbol,eps\n2020-04-20,A,1\n2020-04-21,B,2\n",
    );
    let said = gives("dated: false", filed, "symbol,eps\nA,1\nB,2\n");
    assert!(said.contains("even before they were known"), "{said}");
    let repeated = "symbol,added,n\nA,2020-04-20,1\nA,2020-04-21,2\n";
    gives(
        "",
        repeated,
        "time,symbol,n\n2020-04-20,A,1\n2020-04-21,A,2\n",
    );
    refuses(
        "",
        "symbol,report date,eps\nA,20200420,1\n",
        "no column of dates",
    );
    refuses("delay: 45d", "symbol,eps\nA,1\n", "column of dates");
    refuses("delay: 45d, dated: false", filed, "`delay` is about dates");
}

#[test]
fn a_typo_makes_no_category() {
    refuses(
        "",
        "symbol,size\nA,1.5\nB,2.x\nC,3\n",
        "line 3, column `size`: `2.x` is not a number",
    );
    let rows = |cell: &dyn Fn(usize) -> String| {
        let row = |row| format!("{},1,{}\n", date(row), cell(row));
        format!("date,x,y\n{}", String::from_iter((0..300).map(row)))
    };
    let first_is_wrong = rows(&|row| {
        if row == 0 {
            "oops".into()
        } else {
            row.to_string()
        }
    });
    refuses("", &first_is_wrong, "line 2, column `y`: `oops`");
    // A code on most rows, with the numbers past those that decide the layout.
    let coded = rows(&|row| {
        if row < 250 {
            "ND".into()
        } else {
            row.to_string()
        }
    });
    let shown = read("", &coded);
    assert!(shown.stdout.starts_with("time,symbol,x\n"));
    assert!(
        shown.stderr.contains("line 2") && shown.stderr.contains("`ND`"),
        "{}",
        shown.stderr
    );
    refuses("keep: y", &coded, "`ND` is not a number");
    assert!(read("missing: ND", &coded).stdout.ends_with(",1,299\n"));
}

#[test]
fn codes_and_missing_words_are_text_on_request() {
    let file = "symbol,sic,region\nA,0100,NA\nB,2834,EU\nC,,Asia\n";
    gives(
        "categories: sic",
        file,
        "symbol,sic,region\nA,0100,\nB,2834,EU\nC,,Asia\n",
    );
    gives("categories: sic, missing: []", file, file);
    let said = read("", "symbol,s\nA,Energy\nB,energy\n").stderr;
    assert!(said.contains("categories that look alike"), "{said}");
}

#[test]
fn attributes_join_to_their_own_symbol_alone() {
    let project = joined("wrong: {kind: select, input: [sectors, prices]}");
    let scopes = ["scope=symbol", "scope=pooled"];
    for (file, scope) in [SECTORS, "symbol,Sector\nA,\"Oil, Gas\"\n"]
        .iter()
        .flat_map(|f| scopes.map(|s| (f, s)))
    {
        project.write("sectors.csv", file);
        let shown = project.show("both", &["--set", scope]);
        assert_eq!(shown.rows.len(), project.show("prices", &[]).rows.len());
        for (symbol, sector) in shown.texts("symbol").into_iter().zip(shown.texts("Sector")) {
            assert_eq!(sector, if symbol == "A" { "Oil, Gas" } else { "" });
        }
    }
    let said = project.fails(1, &["show", "p.yaml", "wrong"]);
    assert!(said.contains("list `prices` first"), "{said}");
}

#[test]
fn dated_text_survives_files_joins_resampling_and_parquet() {
    let project = Project::new(
        "nodes:
  prices: {kind: fetch, path: 'd/*.csv', extra: state}
  weekly: {kind: resample, input: prices, every: 1w}
  ratings: {kind: table, path: r.csv, delay: 1d}
  both: {kind: select, input: [prices, ratings], keep: [state, rating]}
  back: {kind: table, path: out.parquet}",
    );
    project.write(
        "d/1.csv",
        "date,symbol,close,state\n2024-03-07,A,1,calm\n2024-03-08,A,2,=wild\n",
    );
    project.write("d/2.csv", "date,symbol,close,state\n2024-03-11,A,3,\n");
    project.write(
        "d/3.csv",
        "date,symbol,close,state\n2024-03-12,A,4,halted\n",
    );
    project.write(
        "r.csv",
        "when,symbol,rating\n2024-03-07,A,buy\n2024-03-11,A,sell\n",
    );
    assert_eq!(
        project.show("weekly", &[]).texts("state"),
        ["'=wild", "halted"]
    );
    let both = project.show("both", &[]);
    assert_eq!(both.texts("state"), ["calm", "'=wild", "", "halted"]);
    assert_eq!(both.texts("rating"), ["", "buy", "buy", "sell"]);
    assert_eq!(project.show("both", &[]), both);
    project.ok(&["show", "p.yaml", "both", "--to", "out.parquet"]);
    assert_eq!(project.show("back", &[]), both);

    project.write("d/2.csv", "date,symbol,close,state\n2024-03-11,A,3,7\n");
    let said = project.call(&["show", "p.yaml", "prices"]).stderr;
    assert!(
        said.contains("2.csv, column `state`: it holds numbers"),
        "{said}"
    );
}

#[test]
fn nodes_that_work_on_numbers_pass_categories_on() {
    for node in [
        "detrend",
        "dwt, window: 16",
        "outliers, action: clip",
        "outliers, method: distance_iqr, action: mean",
        "select, min_variance: 0, max_correlation: 0.5",
        "pca, components: 1",
        "gmm, clusters: 2",
        "autoencoder, latent: 1, layers: [], epochs: 1",
    ] {
        let project = joined(&format!(
            "with: {{input: both, kind: {node}}}
  numbers: {{kind: select, input: both, drop: Sector}}
  without: {{input: numbers, kind: {node}}}"
        ));
        let mut with = project.show("with", &[]);
        for (symbol, sector) in with.texts("symbol").into_iter().zip(with.texts("Sector")) {
            assert_eq!(
                sector,
                if symbol == "A" { "Oil, Gas" } else { "" },
                "{node}"
            );
        }
        with.rows.iter_mut().for_each(|row| _ = row.pop());
        assert_eq!(with.rows, project.show("without", &[]).rows, "{node}");
    }
    let project = joined("wrong: {kind: detrend, input: both, columns: [close, Sector]}");
    let said = project.fails(1, &["show", "p.yaml", "wrong"]);
    assert!(said.contains("`Sector` is a category"), "{said}");
}

#[test]
fn explore_counts_categories_and_averages_none() {
    let project = joined("look: {kind: explore, input: both, color: Sector}");
    let summary = project.show("look", &["--table", "summary"]);
    assert_eq!(summary.texts("column"), ["open", "close"]);
    let counts = project.show("look", &["--table", "categories"]);
    assert_eq!(counts.texts("category"), ["Oil, Gas"]);
    assert_eq!(counts.numbers("share"), [0.5]);
}

#[test]
fn a_later_category_refits_nothing() {
    let project = Project::new(
        "split: {train: 100, test: 50}
nodes:
  prices: {kind: fetch, path: A.csv, extra: state}
  reduced: {kind: pca, input: prices, components: 1}",
    );
    let write = |count: usize| {
        let state = |line| match line {
            0 => "state",
            1..=220 => "calm",
            _ => "wild",
        };
        let text = bars(1, count);
        let lines = text
            .lines()
            .enumerate()
            .map(|(n, line)| format!("{line},{}\n", state(n)));
        project.write("A.csv", String::from_iter(lines));
    };
    write(220);
    assert_eq!(total(&project.run(&[]), "fits"), 3);
    write(221);
    let run = project.run(&[]);
    assert!(total(&run, "fits") == 0 && !warns(&run, "state"));
    assert_eq!(
        project.show("reduced", &[]).texts("state").last(),
        Some(&"wild")
    );
}

#[test]
fn a_dated_change_of_sector_holds_from_the_next_day_until_the_next_change() {
    let project = joined("");
    let rows = format!(
        "date,symbol,Sector\n{},A,Tech\n{},A,Oil\n",
        date(1),
        date(33)
    );
    project.write("sectors.csv", rows);
    let shown = project.show("both", &[]);
    let runs = shown.texts("Sector");
    let runs = runs[..crate::fixtures::BARS].chunk_by(|a, b| a == b);
    let runs = Vec::from_iter(runs.map(|run| (run[0], run.len())));
    assert_eq!(runs, [("", 2), ("Tech", 32), ("Oil", 366)]);
}

#[test]
fn a_table_that_tells_who_survived_makes_a_result_fragile() {
    let project = Project::new(
        "nodes:
  prices: {kind: fetch, path: 'd/*.csv'}
  sectors: {kind: table, path: s.csv}
  rule: {kind: rule, input: [prices, sectors], score: 'fill(Sector == \"Oil\", -1)'}
  trade: {kind: backtest, input: rule, positions: top, top: 50%, bottom: 50%}",
    );
    // Those that are not listed fall, and end early.
    for number in 0..8_usize {
        let (drift, days) = if number < 4 {
            (0.002, 400)
        } else {
            (-0.002, 370)
        };
        let row = |day: usize| {
            let wobble = ((day * day * (number + 3)) % 101) as f64 / 1e4;
            let close = 50.0 * (drift * day as f64 + wobble).exp();
            format!("{},{close},{close}\n", date(day))
        };
        let rows = String::from_iter((0..days).map(row));
        project.write(
            &format!("d/S{number}.csv"),
            format!("date,open,close\n{rows}"),
        );
    }
    let listed = "symbol,Sector\nS0,Oil\nS1,Oil\nS2,Oil\nS3,Oil\n";
    project.write("s.csv", listed);
    for _ in ["cold", "cached"] {
        let said = project.ok(&["run", "p.yaml"]);
        let said = Vec::from_iter(said.split_whitespace()).join(" ");
        assert!(said.contains("Fragile:"), "{said}");
        assert!(
            said.contains("`sectors`, which has no dates and lacks 4 symbols"),
            "{said}"
        );
    }
    project.write("s.csv", format!("{listed}S4,Gas\nS5,Gas\nS6,Gas\nS7,Gas\n"));
    assert!(!project.ok(&["run", "p.yaml"]).contains("survived"));
}
