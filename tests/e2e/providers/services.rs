//! Each service's replies, limits and refusals.

use serde_json::json;

use super::server::{KEY, Reply, Server, parameter};
use super::{DAY, MONDAY, chart, closes, days, now, project};

#[test]
fn yahoo_days_are_local_dates_once_each() {
    // Sydney opens at 23:00 UTC the day before. The last day comes again at its last trade.
    let open = 1_709_506_800;
    let bars = [
        (open, 10.0, 10.0),
        (open + DAY, f64::NAN, f64::NAN),
        (open + 2 * DAY, 11.0, 11.0),
        (open + 2 * DAY + 21_601, 12.0, 12.0),
    ];
    let server = Server::new(move |_, _| Reply::new(200, chart("Australia/Sydney", "1d", &bars)));
    let project = project("source: yahoo, symbols: '../^A&b=1'");
    let shown = server.show(&project, &[]);
    assert_eq!(
        closes(&shown.stdout),
        ["2024-03-04 10", "2024-03-05 ", "2024-03-06 12"]
    );
    assert!(server.requests()[0].starts_with("GET /v8/finance/chart/%2E.%2F%5EA%26b%3D1?period1="));
    assert!(
        project
            .path("cache/downloads/yahoo/1d/%2E.%2F%5EA%26b%3D1.csv")
            .is_file()
    );
}

#[test]
fn yahoo_gives_no_unfinished_bar() {
    let server = Server::new(|_, head| {
        let opened = now() / 60 * 60 - 600;
        let interval = if head.contains("interval=1h") {
            "1h"
        } else {
            "1d"
        };
        let mut reply = chart(
            "UTC",
            interval,
            &[(MONDAY, 10.0, 10.0), (opened, 11.0, 11.0)],
        );
        reply["chart"]["result"][0]["meta"]["currentTradingPeriod"] =
            json!({"regular": {"start": opened, "end": opened + 7200}});
        Reply::new(200, reply)
    });
    let project = project("source: yahoo, symbols: A");
    assert_eq!(
        closes(&server.show(&project, &[]).stdout),
        ["2024-03-04 10"]
    );
    let hourly = server.show(&project, &["--set", "prices.interval=1h"]);
    assert_eq!(closes(&hourly.stdout), ["2024-03-04T14:30:00+00:00 10"]);
}

#[test]
fn yahoo_minutes_come_a_week_at_a_time() {
    let server = Server::new(|_, head| {
        let (from, to) = (parameter(head, "period1"), parameter(head, "period2"));
        assert!(to - from <= 8 * DAY && now() - from < 30 * DAY);
        Reply::new(
            200,
            chart("UTC", "1m", &[(from / 60 * 60 + 60, 10.0, 10.0)]),
        )
    });
    let project = project("source: yahoo, symbols: A, interval: 1m, start: 2020-01-01");
    let shown = server.show(&project, &[]);
    assert_eq!(
        (closes(&shown.stdout).len(), server.requests().len()),
        (5, 5)
    );
    assert!(
        shown.stderr.contains("last 30 days only"),
        "{}",
        shown.stderr
    );
}

#[test]
fn binance_is_paged_up_to_the_last_finished_candle() {
    const MINUTE: i64 = 60_000;
    let running = now() * 1000;
    let first = running / MINUTE * MINUTE - 2500 * MINUTE;
    let server = Server::new(move |_, head| {
        let minutes = (0..=2500).filter(|&minute| minute != 7);
        let opens = minutes.map(|minute| first + minute * MINUTE);
        let opens = opens
            .filter(|&open| open >= parameter(head, "startTime"))
            .take(1000);
        let candle = |open: i64| {
            let closes = if open + MINUTE > running {
                open + 60 * MINUTE
            } else {
                open + MINUTE - 1
            };
            json!([open, "1.5", "2", "1", "1.75", "10", closes, "0"])
        };
        Reply::new(200, serde_json::Value::from_iter(opens.map(candle)))
    });
    let project = project("source: binance, symbols: BTCUSDT, interval: 1m");
    let shown = server.show(&project, &[]);
    assert_eq!(
        (closes(&shown.stdout).len(), server.requests().len()),
        (2499, 3)
    );
    assert_eq!(server.show(&project, &["--refresh"]).stdout, shown.stdout);
    assert_eq!(server.requests().len(), 4);
}

#[test]
fn tiingo_gets_its_key_in_a_header_and_nothing_else_does() {
    let server = Server::new(|earlier, _| match earlier {
        0 => Reply::new(403, json!({"detail": format!("Invalid token {KEY}")})),
        1 => Reply::new(200, "You have run over your hourly request allocation."),
        _ => {
            let row = |date, price| json!({"date": date, "open": price, "high": price, "low": price, "close": price, "volume": 5, "adjClose": 40});
            Reply::new(
                200,
                json!([
                    row("2024-03-07T00:00:00.000Z", 80),
                    row("2024-03-08T00:00:00.000Z", 40)
                ]),
            )
        }
    });
    let project = project("source: tiingo, symbols: A");
    let mut keyless = server.command(&project, &["run", "p.yaml"]);
    let keyless = keyless.env_remove("TIINGO_API_KEY").output().unwrap();
    assert!(String::from_utf8_lossy(&keyless.stderr).contains("TIINGO_API_KEY"));
    let refused = server.show(&project, &["-vv"]).stderr;
    assert!(
        refused.contains("the key is refused") && !refused.contains(KEY),
        "{refused}"
    );
    assert!(
        server
            .show(&project, &[])
            .stderr
            .contains("hourly request allocation")
    );
    assert_eq!(
        closes(&server.show(&project, &[]).stdout),
        ["2024-03-07 80", "2024-03-08 80"]
    );

    let request = &server.requests()[2];
    assert!(request.contains(&format!("Token {KEY}")) && request.matches(KEY).count() == 1);
    assert!(
        server
            .command(&project, &["run", "p.yaml"])
            .output()
            .unwrap()
            .status
            .success()
    );
    let files = glob::glob(project.path("**/*").to_str().unwrap())
        .unwrap()
        .flatten();
    for bytes in files.filter_map(|file| std::fs::read(file).ok()) {
        assert!(!String::from_utf8_lossy(&bytes).contains(KEY));
    }
}

#[test]
fn a_passing_fault_is_retried() {
    let server = Server::new(|earlier, _| match earlier {
        0 => Reply::new(0, ""),
        1 => Reply {
            headers: "Retry-After: 0\r\n",
            ..Reply::new(429, "Too Many Requests")
        },
        _ => days(&[(10.0, 10.0)]),
    });
    let shown = server.show(&project("source: yahoo, symbols: A"), &[]);
    assert_eq!(closes(&shown.stdout), ["2024-03-04 10"]);
}

#[test]
fn a_refusal_is_explained_after_a_bounded_number_of_requests() {
    let unknown = json!({"chart": {"result": null, "error": {"description": "may be delisted"}}});
    let empty = json!({"chart": {"result": [{"meta": {}, "indicators": {"quote": [{}]}}]}});
    let monthly = chart("UTC", "1mo", &[(MONDAY, 1.0, 1.0)]);
    for (status, headers, body, requests, words) in [
        (
            429,
            "Retry-After: 0\r\n",
            json!(""),
            4,
            "save the prices as a file",
        ),
        (
            418,
            "Retry-After: 7200\r\n",
            json!(""),
            1,
            "a wait of 7200 seconds",
        ),
        (451, "", json!(""), 1, "this region"),
        (404, "", unknown, 1, "(no such symbol): may be delisted"),
        (200, "", empty, 1, "no finished bars"),
        (200, "", monthly, 1, "bars of 1mo, not of 1d"),
    ] {
        let server = Server::new(move |_, _| Reply {
            headers,
            ..Reply::new(status, &body)
        });
        let shown = server.show(&project("source: yahoo, symbols: A"), &[]);
        assert_eq!((shown.code, server.requests().len()), (Some(1), requests));
        assert!(
            shown.stderr.contains("A from yahoo") && shown.stderr.contains(words),
            "{}",
            shown.stderr
        );
    }
}
