//! The formula language and the `indicators` node.

use std::collections::BTreeSet;

use quantdag::numeric::rng;
use quantdag::signal::formula::{
    DEEPEST, Definition, Formula, Function, LONGEST, Precision, Program, functions,
};
use quantdag::table::Frame;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::reference::{
    MISSING, ROWS, assert_digest, assert_values, bars, bits, csv, generated, project, section,
};

/// Compiles the formulas together. Later ones read them as `f0`, `f1` and so on.
pub fn evaluate_all(texts: &[&str], precision: Precision, frame: &Frame) -> Vec<Vec<f64>> {
    let parse = |text: &&str| Formula::parse(text).unwrap_or_else(|bad| panic!("{text}: {bad:?}"));
    let names = (0..).map(|position| format!("f{position}"));
    let named: Vec<(Formula, String)> = texts.iter().map(parse).zip(names).collect();
    let program = Program::compile(named.iter().map(|(formula, name)| Definition {
        name: Some(name),
        formula,
        precision,
        is_result: true,
    }));
    let results = program.run(std::slice::from_ref(frame));
    let results = results.unwrap_or_else(|error| panic!("{texts:?}: {error}"));
    results[0].iter().map(|values| values.to_vec()).collect()
}

pub fn evaluate(text: &str, frame: &Frame) -> Vec<f64> {
    evaluate_all(&[text], Precision::Double, frame).remove(0)
}

/// A call on columns of bars, with as many of `parameters` as the function takes.
fn call(function: &Function, parameters: &[String]) -> String {
    let series = function.inputs.iter().map(|&input| match input {
        "open" | "high" | "low" | "close" | "volume" => input,
        "y" | "b" | "other" | "market" => "open",
        "periods" => "low / 10",
        "condition" => "close > open",
        "change" => "diff(close)",
        "threshold" => "close / 50",
        _ => "close",
    });
    let signature = function.signature();
    let most = signature.split(',').count() - usize::from(signature.ends_with("()"));
    let arguments: Vec<&str> = series
        .chain(parameters.iter().map(String::as_str))
        .take(most)
        .collect();
    format!("{}({})", function.name, arguments.join(", "))
}

#[test]
fn every_function_agrees_with_talib() {
    let (bars, reference) = (bars(ROWS, 1), section("talib"));
    let mut unchecked: Vec<&Function> = functions().filter(|f| f.is_from_talib()).collect();
    for info in ta_lib::abstract_api::FUNCS {
        let name = info.name.to_lowercase();
        let in_family = |f: &mut &Function| {
            f.about == info.hint && (f.name == name || f.name.starts_with(&format!("{name}_")))
        };
        let family: Vec<&Function> = unchecked.extract_if(.., in_family).collect();
        assert_eq!(family.len(), info.outputs.len(), "{name}");
        for function in family {
            // TA-Lib's own name for an output ends as ours does.
            let ending = function.name.rsplit('_').next().unwrap();
            let is_named = |output: &ta_lib::abstract_api::OutputInfo| {
                output
                    .param_name
                    .to_lowercase()
                    .trim_end_matches("band")
                    .ends_with(ending)
            };
            let output = match function.name == name {
                true => 0,
                false => info.outputs.iter().rposition(is_named).unwrap(),
            };
            let text = format!(
                "{}({})",
                function.name,
                reference[&name]["arguments"].as_str().unwrap()
            );
            assert_digest(
                &evaluate(&text, &bars),
                &reference[&name]["outputs"][output],
                &text,
            );
        }
    }
    assert!(unchecked.is_empty());
}

#[test]
fn the_vector_oscillators_agree_with_talib_on_halts_and_junk() {
    let mut frame = bars(1500, 3);
    for column in &mut frame.columns {
        let (mut values, is_volume) = (column.values.to_vec(), column.name == "volume");
        values[200..400].fill(if is_volume { 0.0 } else { 10.1 });
        values[500..700].iter_mut().for_each(|v| *v = v.round());
        if column.name == "close" {
            values[900] *= 3.0;
        }
        column.values = values.into();
    }
    let [h, l, c, v] = ["high", "low", "close", "volume"].map(|name| frame.values(name).unwrap());
    let (core, last, simple) = (ta_lib::Core::new(), frame.len() - 1, ta_lib::MAType::SMA);
    for n in [2, 5, 14, 33, 150, 1500] {
        let [mut cci, mut mfi, mut willr, mut k, mut d] = [(); 5].map(|()| vec![0.0; frame.len()]);
        let [mut adx, mut rsi, mut roc, mut ppo] = [(); 4].map(|()| vec![0.0; frame.len()]);
        let slow = 1 + n % 4;
        let stoch = core.stoch(0, last, h, l, c, n, slow, simple, 3, simple, &mut k, &mut d);
        let (lines, prices) = (
            format!("high, low, close, {n}, {slow}, 0, 3, 0"),
            format!("high, low, close, {n}"),
        );
        let calls = [
            (
                "cci",
                prices.clone(),
                core.cci(0, last, h, l, c, n, &mut cci),
                &cci,
            ),
            (
                "mfi",
                format!("high, low, close, volume, {n}"),
                core.mfi(0, last, h, l, c, v, n, &mut mfi),
                &mfi,
            ),
            (
                "willr",
                prices.clone(),
                core.willr(0, last, h, l, c, n, &mut willr),
                &willr,
            ),
            ("adx", prices, core.adx(0, last, h, l, c, n, &mut adx), &adx),
            (
                "rsi",
                format!("close, {n}"),
                core.rsi(0, last, c, n, &mut rsi),
                &rsi,
            ),
            (
                "roc",
                format!("close, {n}"),
                core.roc(0, last, c, n, &mut roc),
                &roc,
            ),
            (
                "ppo",
                format!("close, {n}, 12, 0"),
                core.ppo(0, last, c, n, 12, simple, &mut ppo),
                &ppo,
            ),
            ("stoch_k", lines.clone(), stoch, &k),
            ("stoch_d", lines, stoch, &d),
        ];
        for (name, arguments, range, expected) in calls {
            let text = format!("{name}({arguments})");
            let found = evaluate(&text, &frame);
            let (warmup, found) = found.split_at(frame.len() - range.unwrap().count);
            assert!(warmup.iter().all(|value| value.is_nan()), "{text}");
            for (row, (found, expected)) in found.iter().zip(expected).enumerate() {
                assert!(
                    (found - expected).abs() < 1e-7,
                    "{text}, row {row}: {found}, {expected}"
                );
            }
        }
    }
}

#[test]
fn a_long_series_starts_as_a_short_one_does() {
    let long = bars(70_000, 4);
    let text = "ema(rsi(close), 5) + sma(close, 9) * cci(high, low, close) - max(atr(high, low, close), 4)";
    let bits = |bars| Vec::from_iter(evaluate(text, bars)[..500].iter().map(|v| v.to_bits()));
    let short = long.slice(0..500);
    assert_eq!(bits(&long), bits(&short));
}

#[test]
fn the_other_functions_agree_with_pandas() {
    let bars = bars(ROWS, 1);
    for (text, expected) in section("formulas") {
        assert_digest(&evaluate(text, &bars), expected, text);
    }
}

#[test]
fn every_function_is_causal_and_outlives_a_gap() {
    let mut whole = bars(300, 2);
    for column in &mut whole.columns {
        let mut values = column.values.to_vec();
        (values[0], values[140]) = (MISSING, MISSING);
        column.values = values.into();
    }
    let mut rng = rng(1, 0);
    for function in functions().filter(|function| !function.crosses_symbols()) {
        let period = rng.random_range(3..20).to_string();
        let texts = [
            call(function, &[]),
            call(function, std::slice::from_ref(&period)),
            call(function, &[period, "0.3".into()]),
            call(function, &["0.3".into()]),
        ];
        let texts: BTreeSet<_> = texts
            .into_iter()
            .filter(|text| Formula::parse(text).is_ok())
            .collect();
        assert!(!texts.is_empty(), "{}", function.name);
        for text in texts {
            let all = evaluate(&text, &whole);
            let out_of_domain = ["acos", "asin"].contains(&&*function.name);
            assert!(out_of_domain || all[299].is_finite(), "{text}");
            for _ in 0..8 {
                let cut = rng.random_range(0..300);
                assert_eq!(
                    bits(&evaluate(&text, &whole.slice(0..cut))),
                    bits(&all[..cut]),
                    "{text} at {cut}"
                );
            }
        }
    }
}

#[test]
fn operators_bind_as_in_python() {
    let one_row = Frame::daily(
        "A",
        &[("x", &[3.0]), ("index.close", &[5.0]), ("52w high", &[7.0])],
    );
    for (text, expected) in [
        ("1 + 2 * x - 8 / 4 / 2", 6.0),
        ("-x ^ 2", -9.0),
        ("2 ** x ^ 2", 512.0),
        ("2 ^ -1 * x", 1.5),
        ("not x > 4 and x >= 3 or 0", 1.0),
        ("1 or x and 0", 1.0),
        ("(x == 3) + (x != 3) + (x <= 2)", 1.0),
        ("1.5e+1 - .5 - 1e-1", 14.4),
        ("index.close + \"52w high\" + '52w high' + `x`", 22.0),
        ("lag(x, 2 * (1 - 1))", 3.0),
    ] {
        assert_values(&evaluate(text, &one_row), &[expected]);
    }
}

#[test]
fn a_missing_value_is_never_zero_or_false() {
    let frame = Frame::daily("A", &[("x", &[2.0, MISSING, 0.0, 4.0, 4.0])]);
    for (text, expected) in [
        ("x > 1", [1.0, MISSING, 0.0, 1.0, 1.0]),
        ("not x", [0.0, MISSING, 1.0, 0.0, 0.0]),
        ("0 and x", [0.0, MISSING, 0.0, 0.0, 0.0]),
        ("x ^ 0", [1.0, MISSING, 1.0, 1.0, 1.0]),
        ("greatest(x, 3)", [3.0, MISSING, 3.0, 4.0, 4.0]),
        ("8 / x", [4.0, MISSING, MISSING, 2.0, 2.0]),
        ("ln(x) * 0", [0.0, MISSING, MISSING, 0.0, 0.0]),
        ("if(x, 8 / x, 7)", [4.0, MISSING, 7.0, 2.0, 2.0]),
        ("fill(x, 9) + is_missing(x)", [2.0, 10.0, 0.0, 4.0, 4.0]),
        ("lag(x)", [MISSING, 2.0, MISSING, 0.0, 4.0]),
        ("sma(x, 2)", [MISSING, MISSING, 1.0, 2.0, 4.0]),
        ("corr(x, x, 2)", [MISSING, MISSING, 1.0, 1.0, MISSING]),
        ("minindex(x, 3)", [MISSING, MISSING, MISSING, 2.0, 2.0]),
    ] {
        assert_values(&evaluate(text, &frame), &expected);
    }
}

#[test]
fn mistakes_have_a_place_and_a_way_on() {
    let deep = format!("{}x{}", "(".repeat(DEEPEST + 1), ")".repeat(DEEPEST + 1));
    let long = "x+".repeat(LONGEST / 2) + "x";
    for (text, position, words) in [
        ("lag(close, -1)", 11, "cannot look ahead"),
        ("mom(close, 1 - 3)", 11, "cannot look ahead"),
        ("sma(close, 2.5)", 11, "a whole number from 1 to 100000"),
        ("sma(close, 1e9)", 11, "a whole number from 1 to 100000"),
        ("quantile(close, 20, 80)", 20, "a number from 0 to 1"),
        ("sma(close, open)", 11, "must be a number"),
        ("max(open, close)", 10, "greatest(a, b)"),
        (
            "1 + atr(close, 14)",
            4,
            "atr(high, low, close, timeperiod=14)",
        ),
        ("atr(high, low, 14)", 15, "must be a series"),
        (
            "bbands(close)",
            0,
            "bbands_lower, bbands_middle, bbands_upper",
        ),
        ("shift(close, 1)", 0, "`lag`"),
        ("sma(close, 9", 12, "close the bracket"),
        ("1 < x < 2", 6, "cannot be chained"),
        ("é = 2", 2, "`==`"),
        ("52w_high", 0, "in quotes"),
        ("close open", 6, "expected an operator"),
        ("", 0, "the end of the formula"),
        (&deep, DEEPEST + 1, "at most 64 deep"),
        (&long, LONGEST, "at most 10000 characters"),
    ] {
        let mistake = Formula::parse(text).err().expect(text);
        let said = format!("{} {}", mistake.message, mistake.help.unwrap_or_default());
        assert!(
            said.contains(words) && mistake.position == position,
            "{text}: {said} at {}",
            mistake.position
        );
    }
    assert_values(
        &evaluate(&long[2..], &Frame::daily("A", &[("x", &[1.0])])),
        &[5000.0],
    );
}

/// `FUZZ_ROUNDS=1000000` runs it for longer.
#[test]
fn random_formulas_are_refused_or_give_no_infinity() {
    const PIECES: [&str; 22] = [
        "(", ")", ",", "-", "^", " not ", " and ", "<", "*", "/", "'", "é", "\0", ".", "e", "1e",
        "0", " ", "close", "lag(", "if(", "sma(",
    ];
    const NUMBERS: [&str; 14] = [
        "0", "1", "2", "3", "4", "5", "7", "9", "13", "0.5", "0.02", "-1", "100000", "1e30",
    ];
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(5000, |rounds| rounds.parse().unwrap());
    let (all, mut evaluated): (Vec<_>, usize) = (functions().collect(), 0);
    for round in 0..rounds {
        let mut rng = rng(2, round);
        let mut frame = bars(rng.random_range(0..70), round);
        for column in &mut frame.columns {
            let odd_share = *[0.0, 0.1, 1.0].choose(&mut rng).unwrap();
            let spoil = |&value: &f64| match rng.random_bool(odd_share) {
                true => *[MISSING, 0.0, 0.0, -5.0, 1e308, -1e308, 1e-320]
                    .choose(&mut rng)
                    .unwrap(),
                false => value,
            };
            column.values = column.values.iter().map(spoil).collect();
        }
        let numbers =
            (0..rng.random_range(0..9)).map(|_| NUMBERS.choose(&mut rng).unwrap().to_string());
        let numbers: Vec<String> = numbers.collect();
        let mut text = call(all.choose(&mut rng).unwrap(), &numbers);
        while rng.random_bool(0.5) {
            let start = text.floor_char_boundary(rng.random_range(0..=text.len()));
            let end = text.floor_char_boundary(start + rng.random_range(0..3));
            text.replace_range(start..end, PIECES.choose(&mut rng).unwrap());
        }
        match Formula::parse(&text) {
            Err(mistake) => assert!(mistake.position <= text.chars().count(), "{text}"),
            Ok(formula) if formula.columns().all(|name| frame.get(name).is_some()) => {
                let values = evaluate(&text, &frame);
                assert!(
                    values.len() == frame.len() && !values.iter().any(|v| v.is_infinite()),
                    "{text}"
                );
                evaluated += 1;
            }
            Ok(_) => {}
        }
    }
    assert!(evaluated > rounds as usize / 4);
}

#[test]
fn the_manual_gives_every_function_its_arguments_and_an_example() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/functions.md");
    let page = std::fs::read_to_string(path).unwrap();
    let cells = |line| Vec::from_iter(str::trim_matches(line, ['|', ' ']).split(" | "));
    let rows = Vec::from_iter(page.lines().map(cells).filter(|row| row.len() == 3));
    let name_of = |call: &str| call.split(['(', '`']).next().unwrap().to_owned();
    for function in functions() {
        let (name, signature) = (&function.name, function.signature());
        let lists_it = |row: &&Vec<&str>| row[0].split('`').any(|call| name_of(call) == *name);
        let row = rows.iter().find(lists_it);
        let row = row.unwrap_or_else(|| panic!("docs/functions.md lacks {signature}"));
        assert!(row[0].contains(&signature[name.len()..]), "{signature}");
        assert!(
            function.is_from_talib() || row[1] == function.about,
            "{name}"
        );
        let example = row[2].trim_matches('`');
        assert!(Formula::parse(example).is_ok(), "{example}");
    }
}

#[test]
fn beta_takes_the_prices_of_the_market_and_then_of_the_stock() {
    // A stock whose every return is twice that of `close`.
    let stock = "exp(cumsum(log1p(2 * pct_change(close))))";
    let beta = evaluate(&format!("beta(close, {stock}, 60)"), &bars(ROWS, 1));
    assert!(beta[61..].iter().all(|beta| (beta - 2.0).abs() < 1e-6));
}

#[test]
fn both_sets_agree_with_talib() {
    for (set, columns) in section("sets") {
        let shown = generated(&format!(
            "ta: {{kind: indicators, input: prices, set: {set}}}"
        ))
        .show("ta", &[]);
        let columns = columns.as_object().unwrap();
        assert!(shown.columns[2..].iter().eq(columns.keys()));
        for (name, expected) in columns {
            assert_digest(&shown.numbers(name), expected, name);
        }
    }
}

#[test]
fn formulas_read_earlier_formulas_and_joined_columns() {
    let project = project(
        "",
        "index: {kind: fetch, path: index.csv, delay: 0d}
         ta: {kind: indicators, input: [prices, index], columns: {z: close * 2, close: z + 1, a: close + index.close}}",
        &[("close", &[1.0, 2.0])],
    );
    project.write("index.csv", csv(&[("close", &[100.0, 200.0])]));
    let shown = project.show("ta", &[]);
    assert_eq!(shown.columns[2..], ["z", "close", "a"]);
    assert_values(&shown.numbers("a"), &[103.0, 205.0]);
}

#[test]
fn a_formula_replaces_the_column_of_a_set_in_its_place() {
    let project =
        generated("ta: {kind: indicators, input: prices, set: ratio14, columns: {rsi: rsi / 100}}");
    let shown = project.show("ta", &[]);
    assert_eq!((shown.columns.len(), &*shown.columns[2]), (16, "rsi"));
    assert!(
        shown.numbers("rsi")[14..]
            .iter()
            .all(|rsi| (0.0..=1.0).contains(rsi))
    );
}

#[test]
fn users_are_told_what_they_probably_meant() {
    let indicators = |formula: &str| {
        generated(&format!(
            "ta: {{kind: indicators, input: prices, columns: {{a: '{formula}'}}}}"
        ))
    };
    let error = indicators("1 + rolling_mean(close, 3)").fails(2, &["check", "p.yaml"]);
    assert!(
        error.contains("character 5") && error.contains("did you mean `mean`?"),
        "{error}"
    );
    for (code, command) in [(1, "run"), (2, "check")] {
        let error = indicators("sma(clsoe, 3)").fails(code, &[command, "p.yaml"]);
        assert!(
            error.contains("`clsoe`") && error.contains("did you mean `close`?"),
            "{error}"
        );
    }
}

#[test]
fn check_follows_columns_through_joins_and_fits_where_the_files_are_at_hand() {
    let project = generated(
        "sectors: {kind: table, path: sectors.csv}
         ta: {kind: indicators, input: prices, set: ratio14}
         scaled: {kind: scale, input: ta}
         r: {kind: rule, input: [scaled, sectors], score: rsi * sector}",
    );
    project.ok(&["check", "p.yaml"]);
    project.write("sectors.csv", "symbol,sector\nA,Energy\nB,Banks\n");
    let error = project.fails(2, &["check", "p.yaml"]);
    assert!(
        error.contains("p.yaml:7:") && error.contains("is a category"),
        "{error}"
    );
    let error = project.fails(2, &["check", "p.yaml", "--set", "r.score=close"]);
    assert!(error.contains("reads the column `close`"), "{error}");
    project.ok(&["check", "p.yaml", "--set", "r.score=sector == 'Energy'"]);
    assert!(!project.path("cache").exists());
}
