//! Yahoo's oddities: its weeks, its currencies, its limits, and symbols that it lacks.

use rand::RngExt;
use serde_json::{Value, json};

use super::server::{Reply, Server, parameter};
use super::{DAY, MONDAY, chart, closes, days, project};

/// Weekdays from [`MONDAY`], at 10, 11, 12 and so on, with a volume of 1.
fn weekdays(count: i64) -> Vec<(i64, f64, f64)> {
    let bar = |day: i64| {
        (
            MONDAY + (day / 5 * 7 + day % 5) * DAY,
            10.0 + day as f64,
            10.0 + day as f64,
        )
    };
    (0..count).map(bar).collect()
}

#[test]
fn weeks_and_months_are_built_from_days() {
    let server = Server::new(|_, head| {
        assert!(head.contains("interval=1d"));
        Reply::new(200, chart("America/New_York", "1d", &weekdays(22)))
    });
    let project = project("source: yahoo, symbols: A, interval: 1w, start: 2024-03-08");
    let weeks = "time,symbol,open,high,low,close,volume\n2024-03-11,A,15,19,15,19,5\n2024-03-18,A,20,24,20,24,5\n2024-03-25,A,25,29,25,29,5\n";
    assert_eq!(server.show(&project, &[]).stdout, weeks);
    let earlier = server
        .show(&project, &["--set", "prices.start=2024-02-28"])
        .stdout;
    assert_eq!(earlier.replace("2024-03-04,A,10,14,10,14,5\n", ""), weeks);
    let months = server.show(
        &project,
        &[
            "--set",
            "prices.start=2024-03",
            "--set",
            "prices.interval=1mo",
        ],
    );
    assert!(
        months
            .stdout
            .ends_with("volume\n2024-03-01,A,10,29,10,29,20\n"),
        "{}",
        months.stdout
    );
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn a_dividend_inside_a_week_adjusts_only_the_days_before_it() {
    let prices = [
        (20.0, 10.0),
        (20.0, 10.0),
        (10.0, 10.0),
        (10.0, 10.0),
        (10.0, 10.0),
    ];
    let server = Server::new(move |_, _| days(&prices));
    let project = project("source: yahoo, symbols: A, interval: 1w");
    assert!(
        server
            .show(&project, &[])
            .stdout
            .ends_with("2024-03-04,A,10,10,10,10,7\n")
    );
    assert!(
        server
            .show(&project, &["--set", "prices.adjust=false"])
            .stdout
            .ends_with("2024-03-04,A,20,20,10,10,5\n")
    );
}

#[test]
fn kept_weeks_open_until_they_are_refreshed() {
    let server = Server::new(|_, _| Reply::new(200, chart("America/New_York", "1d", &weekdays(5))));
    let project = project("source: yahoo, symbols: A, interval: 1w");
    let (path, kept) = (
        "cache/downloads/yahoo/1w/A.csv",
        "# quantdag download format=1\ntime,symbol,open,high,low,close,volume\n2024-03-01,A,7,7,7,7,1\n",
    );
    project.write(path, kept);
    let shown = server.show(&project, &[]);
    assert_eq!(
        (closes(&shown.stdout), server.requests().len()),
        (vec!["2024-03-01 7".to_owned()], 0)
    );
    assert!(
        shown.stderr.contains("`--refresh` builds them"),
        "{}",
        shown.stderr
    );
    for more in [&["--refresh"][..], &[]] {
        let shown = server.show(&project, more);
        assert_eq!(
            (closes(&shown.stdout), &*shown.stderr),
            (vec!["2024-03-04 14".to_owned()], "")
        );
    }
    assert_eq!(project.read(path), kept);
}

#[test]
fn a_day_stamped_an_hour_early_is_its_own_day() {
    // 2017-10-13 00:00 and 2017-10-15 23:00 in São Paulo, across the change of its clocks.
    let bars = [(1_507_863_600, 10.0, 10.0), (1_508_115_600, 11.0, 11.0)];
    let server = Server::new(move |_, _| Reply::new(200, chart("America/Sao_Paulo", "1d", &bars)));
    let shown = server.show(&project("source: yahoo, symbols: A"), &[]);
    assert_eq!(closes(&shown.stdout), ["2017-10-13 10", "2017-10-16 11"]);
}

#[test]
fn a_saved_weekly_reply_counts_its_live_row_once() {
    let midnight = MONDAY - 34_200;
    let mut reply = chart(
        "America/New_York",
        "1wk",
        &[
            (midnight, 10.0, 10.0),
            (MONDAY + 2 * DAY + 23_401, 11.0, 11.0),
        ],
    );
    reply["chart"]["result"][0]["indicators"]["quote"][0]["volume"] = json!([30, 10]);
    reply["chart"]["result"][0]["meta"]["symbol"] = json!("A");
    let project = project("path: A.json");
    project.write("A.json", reply.to_string());
    assert!(
        project
            .ok(&["show", "p.yaml", "prices"])
            .ends_with("volume\n2024-03-04,A,10,11,10,11,30\n")
    );
}

#[test]
fn no_request_spans_a_century_and_no_early_bar_is_lost() {
    // 1920-01-02 at 10:00 in New York.
    const FIRST: i64 = -1_577_782_800;
    let server = Server::new(|_, head| {
        let (from, to) = (parameter(head, "period1"), parameter(head, "period2"));
        let bars = [(FIRST, 10.0, 10.0), (MONDAY, 11.0, 11.0)];
        let bars = Vec::from_iter(bars.into_iter().filter(|bar| (from..to).contains(&bar.0)));
        let mut reply = chart("America/New_York", "1d", &bars);
        reply["chart"]["result"][0]["meta"]["firstTradeDate"] = json!(FIRST);
        Reply::new(if to - from < 36_500 * DAY { 200 } else { 422 }, reply)
    });
    let shown = server.show(&project("source: yahoo, symbols: A"), &[]);
    assert_eq!(closes(&shown.stdout), ["1920-01-02 10", "2024-03-04 11"]);
}

#[test]
fn a_symbol_that_the_service_lacks_is_left_out_and_not_asked_for_again() {
    let server = Server::new(|earlier, head| {
        let error = |said| json!({"chart": {"result": null, "error": {"description": said}}});
        match head {
            _ if head.contains("/LATER?") => Reply::new(
                400,
                error("Data doesn't exist for startDate = 1, endDate = 2"),
            ),
            _ if head.contains("/GONE?") || earlier > 2 => {
                Reply::new(404, error("No data found, symbol may be delisted"))
            }
            _ => days(&[(10.0, 10.0)]),
        }
    });
    let project = project("source: yahoo, symbols: [A, GONE, LATER], end: 2024-12-31");
    for _ in 0..2 {
        let shown = server.show(&project, &[]);
        assert_eq!(
            (closes(&shown.stdout), server.requests().len()),
            (vec!["2024-03-04 10".to_owned()], 3)
        );
        assert!(
            shown.stderr.contains("GONE") && shown.stderr.contains("LATER"),
            "{}",
            shown.stderr
        );
    }
    let delisted = server.show(&project, &["--refresh"]);
    assert_eq!(
        (closes(&delisted.stdout).len(), server.requests().len()),
        (1, 6)
    );
    assert!(
        delisted
            .stderr
            .contains("(A): the service no longer has the symbol"),
        "{}",
        delisted.stderr
    );
}

/// Open, high, low and close of a random walk that never pauses, in 24 steps a day.
fn currency_days(count: usize) -> Vec<[f64; 4]> {
    let (mut random, mut price) = (quantdag::numeric::rng(1, 0), 1.0_f64);
    let day = |_| {
        let mut bar = [price; 4];
        for _ in 0..24 {
            price += random.random_range(-0.001..0.001);
            bar = [bar[0], bar[1].max(price), bar[2].min(price), price];
        }
        bar
    };
    (0..count).map(day).collect()
}

#[test]
fn a_currencys_close_is_put_right() {
    let truth = currency_days(200);
    let true_closes = |count: usize| Vec::from_iter(truth[..count].iter().map(|bar| bar[3]));
    let file = |close: &dyn Fn(usize) -> usize| {
        let row = |(day, bar): (usize, &[f64; 4])| {
            format!(
                "{},{},{},{},{},0\n",
                crate::fixtures::date(day),
                bar[0],
                bar[1],
                bar[2],
                bar[close(day)]
            )
        };
        format!(
            "date,open,high,low,close,volume\n{}",
            String::from_iter(truth.iter().enumerate().map(row))
        )
    };
    let saved = project("path: EURUSD.csv");
    for (close, rows) in [(0, 199), (3, 200)] {
        saved.write("EURUSD.csv", file(&|_| close));
        assert_eq!(
            saved.show("prices", &[]).numbers("close"),
            true_closes(rows)
        );
    }
    saved.write("EURUSD.csv", file(&|day| if day < 64 { 3 } else { 0 }));
    assert_eq!(
        saved.show("prices", &[]).numbers("close")[128..],
        true_closes(199)[128..]
    );

    let opens =
        Vec::from_iter((0..3).map(|day| (MONDAY + day as i64 * DAY, truth[day][0], truth[day][0])));
    let reply: Value = chart("Europe/London", "1d", &opens);
    let server = Server::new(move |_, _| Reply::new(200, &reply));
    let shown = server.show(&project("source: yahoo, symbols: EURUSD=X"), &[]);
    assert_eq!(
        closes(&shown.stdout),
        [
            format!("2024-03-04 {}", truth[0][3]),
            format!("2024-03-05 {}", truth[1][3])
        ]
    );
    assert!(
        shown.stderr.contains("replaced by the next bar's open"),
        "{}",
        shown.stderr
    );
}

#[test]
fn an_exported_model_downloads_its_recent_bars_with_refresh() {
    let project = project("source: yahoo, symbols: A");
    let call = |prices: &'static [(f64, f64)], arguments: &[&str]| {
        let server = Server::new(move |_, _| days(prices));
        let output = server.command(&project, arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        (output.stdout, server.requests().len())
    };
    let rule = "rule={kind: rule, input: prices, score: close}";
    call(
        &[(10.0, 10.0), (12.0, 12.0)],
        &["export", "p.yaml", "--set", rule],
    );
    // A split of two for one has come since.
    let now = &[(5.0, 5.0), (6.0, 6.0), (7.0, 7.0)];
    let predict = [
        "predict", "--model", "model.qd", "--cache", "empty", "--json",
    ];
    assert_eq!(call(now, &predict).1, 0);
    let (said, _) = call(now, &[&predict[..], &["--refresh"]].concat());
    let said = &serde_json::from_slice::<Value>(&said).unwrap()["predictions"][0];
    assert_eq!([&said["close"], &said["score"]], [7.0, 14.0]);
}
